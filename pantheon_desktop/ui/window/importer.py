"""Imports what is dropped on the window, chosen or pasted, after asking which space it goes to."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.file_import import Imported
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner


class Importer(QObject):
    began = Signal(str)
    finished = Signal(Imported)
    failed = Signal(str)

    def __init__(self, window: QWidget, app: Pantheon) -> None:
        super().__init__(window)
        self._window, self._app = window, app
        self._lane = TaskRunner(self)
        self._lane.failed.connect(self.failed)
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def choose_files(self) -> None:
        dialog = QFileDialog(self._window, "Import exports or session files", str(Path.home()))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self._import_files)
        dialog.open()

    def paste(self) -> None:
        self._take(QGuiApplication.clipboard().mimeData())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent) or event.source():  # Not what is dragged within the window.
            return False
        if isinstance(event, QDragEnterEvent) or event.type() == QEvent.Type.Drop:
            event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())
        if event.type() == QEvent.Type.Drop:
            self._take(event.mimeData())
        return True

    def _take(self, data: QMimeData | None) -> None:
        if files := [url.toLocalFile() for url in (data.urls() if data else ()) if url.isLocalFile()]:
            self._import_files(files)
        elif data and data.text().strip():
            self._ask([partial(self._app.import_text, data.text())])
        else:
            self.failed.emit("Copy a conversation first.")

    def _import_files(self, files: list[str]) -> None:
        self._ask([partial(self._app.import_file, file) for file in files])

    def _ask(self, imports: list[Callable[[str], Imported]]) -> None:
        def run(space: str) -> None:
            self.began.emit("Importing…")
            for work in imports:
                self._lane.order(partial(work, space), self.finished.emit)

        def ask(spaces: list[SpaceView]) -> None:
            names = list(dict.fromkeys(["inbox", *(space.name for space in spaces)]))
            question = "The space for new sessions. Choose one, or type a new name."
            widgets.ask(self._window, "Import", question, "Import", run, names).setComboBoxEditable(True)

        self._lane.order(self._app.spaces, ask)
