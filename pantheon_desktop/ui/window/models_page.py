"""The settings page for the models that agents may consult."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import PROVIDER_PRESETS, ProviderSettings, Settings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import card, heading, note
from pantheon_desktop.ui.window.settings_form import Form, mistake_label

_ABOUT = (
    "Agents can ask these models. Prompts and project files are sent, masked, and billed to you. "
    "Nothing is sent until you add a model."
)

# The minimum, the maximum and the step of each number.
_WINDOW_TOKENS_RANGE = (1000, 100_000_000, 8000)

_PROVIDER_GAP_PX = 8
_FIELD_GAP_PX = 6


class ModelsPage(QFrame):
    """Lists the providers that are set up, adds and removes them, and sets the limits of threads."""

    def __init__(self, app: Pantheon, form: Form) -> None:
        super().__init__()
        self._app = app
        self._form = form
        self._providers = card(gap=_PROVIDER_GAP_PX)
        self._error = mistake_label()

        page = widgets.scrolling_page(
            heading("Models", _ABOUT),
            self._providers,
            self._build_provider_form(),
            *self._build_thread_limits(),
        )
        widgets.fill(self, page)

    def show_settings(self, settings: Settings) -> None:
        """List the providers in the settings."""
        rows = [self._make_provider_row(name, provider) for name, provider in settings.providers.items()]
        if rows:
            widgets.replace_children(self._providers, *rows)
        else:
            widgets.replace_children(self._providers, widgets.label("No model is set up.", tone="muted"))

    def _build_provider_form(self) -> QFrame:
        self._name = widgets.named(QComboBox(editable=True), "Provider")
        self._name.addItems(list(PROVIDER_PRESETS))
        self._url = widgets.named(QLineEdit(placeholderText="An OpenAI-compatible endpoint"), "Address")
        self._model = widgets.named(QLineEdit(placeholderText="The model's id, as the provider spells it"), "Model")
        self._key = widgets.named(QLineEdit(placeholderText="Kept in the system's keyring"), "Key")
        self._key.setEchoMode(QLineEdit.EchoMode.Password)
        self._window_tokens = widgets.NumberBox("Context size", *_WINDOW_TOKENS_RANGE, " tokens")

        self._name.currentTextChanged.connect(self._fill_in_preset)
        self._fill_in_preset(self._name.currentText())

        controls = (self._name, self._url, self._model, self._key, self._window_tokens)
        fields = [widgets.labelled_field(control.accessibleName(), control) for control in controls]
        add_button = widgets.button("Add", self._add_provider)
        return widgets.column(*fields, widgets.row(1, add_button), self._error, gap=_FIELD_GAP_PX)

    def _build_thread_limits(self) -> list[QFrame]:
        return self._form.controls("threads")

    def _make_provider_row(self, name: str, provider: ProviderSettings) -> QFrame:
        title = widgets.label(f"{name}/{provider.model}")
        details = note(f"{provider.url} · {short_number(provider.window)} tokens")
        description = widgets.column(title, details, gap=0)
        remove_button = widgets.named(widgets.button("Remove", partial(self._remove_provider, name)), f"Remove {name}")
        return widgets.stretch(widgets.row(description, remove_button), description)

    def _fill_in_preset(self, name: str) -> None:
        """Fill in the address and context size of a well-known provider, or reset them for any other name."""
        preset = PROVIDER_PRESETS.get(name, ProviderSettings("", ""))
        self._url.setText(preset.url)
        self._window_tokens.setValue(preset.window)

    def _add_provider(self) -> None:
        name = self._name.currentText().strip()
        model = self._model.text()
        url = self._url.text()
        window = self._window_tokens.value()
        key = self._key.text()

        def add() -> None:
            self._app.models.add_provider(name, model, url=url, window=window, key=key)

        self._form.save(self._error, add, self._key.clear)

    def _remove_provider(self, name: str) -> None:
        self._form.save(self._error, lambda: self._app.models.remove_provider(name))
