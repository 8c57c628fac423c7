"""Sets up the models that agents may consult."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import PROVIDER_PRESETS, ModelProvider, Settings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.settings_form import Form, mistake_label

_ABOUT = "Your agents can send these prompts and project files, masked, at your cost. With none, nothing is ever sent."


class ModelsPage(QFrame):
    def __init__(self, app: Pantheon, form: Form) -> None:
        super().__init__()
        self._app, self._form = app, form
        self._known = widgets.column(margins=(16, 12, 16, 12), name="card")
        self.name = widgets.named(QComboBox(editable=True), "Provider")
        self.name.addItems([*PROVIDER_PRESETS])
        self.name.currentTextChanged.connect(self._suggest)
        self.url = widgets.named(QLineEdit(placeholderText="An OpenAI-compatible endpoint"), "Address")
        self.model = widgets.named(QLineEdit(placeholderText="Its id, as the provider spells it"), "Model")
        self.key = widgets.named(QLineEdit(placeholderText="Kept in the system's keyring"), "Key")
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.size_of_window = widgets.NumberBox("Window", 1000, 100_000_000, 8000, " tokens")
        self.add, self.mistake = widgets.button("Add", self._add), mistake_label()
        fields = (self.name, self.url, self.model, self.key, self.size_of_window)
        page = widgets.scrolling_page(
            *(widgets.label("Models", scale=1.5, bold=True), widgets.label(_ABOUT, tone="muted"), self._known),
            widgets.column(*(widgets.titled(box.accessibleName(), box) for box in fields), gap=6),
            widgets.column(widgets.row(1, self.add), self.mistake, gap=2),
            form.number("threads", "max_turns", "Turns in a thread", "Questions and answers.", (2, 10_000, 2)),
            form.number("threads", "timeout_hours", "A thread stays live for", "", (1, 100_000, 1), " hours"),
            form.number("threads", "wait_seconds", "Wait for an answer", "", (1, 3600, 30), " seconds"),
        )
        widgets.fill(self, page)
        self._suggest(self.name.currentText())

    def show_settings(self, settings: Settings) -> None:
        rows = [self._row(name, provider) for name, provider in settings.providers.items()]
        widgets.refill(self._known, *rows or [widgets.label("No model is set up.", tone="muted")])

    def _row(self, name: str, provider: ModelProvider) -> QFrame:
        about = widgets.label(f"{provider.url} · {short_number(provider.window)} tokens", tone="muted", scale=0.92)
        words = widgets.column(widgets.label(f"{name}/{provider.model}"), about, gap=0)
        remove = partial(self._form.save, self.mistake, lambda: self._app.models.remove_provider(name))
        return widgets.stretch(
            widgets.row(words, widgets.named(widgets.button("Remove", remove), f"Remove {name}")), words
        )

    def _suggest(self, name: str) -> None:
        preset = PROVIDER_PRESETS.get(name, ModelProvider("", ""))
        self.url.setText(preset.url)
        self.size_of_window.setValue(preset.window)

    def _add(self) -> None:
        name, model, url, key = self.name.currentText().strip(), self.model.text(), self.url.text(), self.key.text()
        window = self.size_of_window.value()
        self._form.save(
            self.mistake,
            lambda: self._app.models.add_provider(name, model, url=url, window=window, key=key),
            self.key.clear,
        )
