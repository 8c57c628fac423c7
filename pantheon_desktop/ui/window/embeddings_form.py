"""The controls that turn embeddings on, which downloads a model or tries an endpoint first."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import EmbeddingSettings
from pantheon_desktop.ui.window import page_parts, widgets
from pantheon_desktop.ui.window.settings_form import Form, mistake_label

_ABOUT = (
    "Turning this on downloads the model, about 90 MB. With an endpoint, what was said in your sessions is sent to it."
)


class EmbeddingsForm(QFrame):
    """A switch for embeddings, with the model, the endpoint and the key that it uses."""

    def __init__(self, app: Pantheon, form: Form) -> None:
        super().__init__()
        self._app = app
        self._form = form
        self._switch = QCheckBox("Use learned embeddings, which help with paraphrases")
        self._model = widgets.named(QLineEdit(), "Embedding model")
        self._url = widgets.named(
            QLineEdit(placeholderText="None: the model runs on this machine"), "Embedding endpoint"
        )
        self._key = widgets.named(QLineEdit(placeholderText="Kept in the system's keyring"), "Endpoint's key")
        self._key.setEchoMode(QLineEdit.EchoMode.Password)
        self._working = widgets.label("Getting the model ready…", tone="muted")
        self._working.hide()
        self._mistake = mistake_label()

        self._switch.clicked.connect(self._turn)
        self._model.editingFinished.connect(partial(self._save_text, "model", self._model))
        self._url.editingFinished.connect(partial(self._save_text, "url", self._url))
        controls = widgets.column(
            self._switch,
            page_parts.note(_ABOUT),
            widgets.labelled_field("Model", self._model),
            widgets.labelled_field("Endpoint", self._url),
            widgets.labelled_field("Key", self._key),
            self._working,
            self._mistake,
            gap=6,
        )
        widgets.fill(self, controls)

    def show_settings(self, settings: EmbeddingSettings) -> None:
        """Show the saved values. They can be edited only while embeddings are off."""
        self._switch.setChecked(settings.enabled)
        self._switch.setEnabled(True)
        self._working.hide()
        for box in (self._model, self._url, self._key):
            box.setEnabled(not settings.enabled)
        if not self._model.isModified():
            self._model.setText(settings.model)
        if not self._url.isModified():
            self._url.setText(settings.url)

    def _turn(self, is_on: bool) -> None:
        self._switch.setEnabled(False)
        self._working.setVisible(is_on)
        if not is_on:
            self._form.save(self._mistake, self._app.disable_embeddings, self._key.clear)
            return

        model = self._model.text().strip()
        url = self._url.text().strip()
        key = self._key.text().strip() or None
        self._form.save(self._mistake, partial(self._app.enable_embeddings, model, url=url, key=key), self._key.clear)

    def _save_text(self, key: str, box: QLineEdit) -> None:
        if box.isModified():
            save = partial(self._app.save_settings, "embeddings", {key: box.text().strip() or None})
            self._form.save(self._mistake, save, partial(box.setModified, False))
