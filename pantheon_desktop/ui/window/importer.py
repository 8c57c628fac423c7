"""Imports files and conversations that the user drops on the window, chooses or pastes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.file_import import ImportResult
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner

_Import = Callable[[str], ImportResult]
"""Imports one file or text into the named space."""

_DEFAULT_SPACE = "inbox"


class Importer(QObject):
    """Asks which space an import goes to, and then runs the import in the background."""

    started = Signal(str)
    """Carries a message for the status bar."""
    finished = Signal(ImportResult)
    """Emitted once for each file or text."""
    failed = Signal(str)

    def __init__(self, window: QWidget, app: Pantheon) -> None:
        super().__init__(window)
        self._window = window
        self._app = app
        self._runner = TaskRunner(self)
        self._runner.failed.connect(self.failed)
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def choose_files(self) -> None:
        """Open a file chooser, and import the chosen files."""
        dialog = QFileDialog(self._window, "Import exports or session files", str(Path.home()))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self._import_files)
        dialog.open()

    def import_clipboard(self) -> None:
        """Import the files or the text on the clipboard."""
        self._import_data(QGuiApplication.clipboard().mimeData() or QMimeData())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Accept files and text that are dragged in from another program."""
        if not isinstance(event, QDropEvent):  # Qt's drag events are drop events too.
            return False
        if event.source():  # The drag began within the window.
            return False

        data = event.mimeData()
        is_drop = event.type() == QEvent.Type.Drop
        if is_drop or isinstance(event, QDragEnterEvent):
            event.setAccepted(data.hasUrls() or data.hasText())
        if is_drop:
            self._import_data(data)
        return True

    def _import_data(self, data: QMimeData) -> None:
        files = [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
        if files:
            self._import_files(files)
        elif data.text().strip():
            self._begin([partial(self._app.import_text, data.text())])
        else:
            self.failed.emit("There is nothing to import. Copy a conversation first.")

    def _import_files(self, files: list[str]) -> None:
        self._begin([partial(self._app.import_file, file) for file in files])

    def _begin(self, imports: list[_Import]) -> None:
        """Load the list of spaces, and then ask which of them the imports go to."""
        self._runner.run_queued(self._app.spaces, partial(self._ask_for_space, imports))

    def _ask_for_space(self, imports: list[_Import], spaces: list[SpaceView]) -> None:
        other_names = [space.name for space in spaces if space.name != _DEFAULT_SPACE]
        widgets.ask_for_choice(
            self._window,
            "Import",
            "Choose a space for the imported sessions, or type a new name:",
            "Import",
            partial(self._run_imports, imports),
            [_DEFAULT_SPACE, *other_names],
            editable=True,
        )

    def _run_imports(self, imports: list[_Import], space: str) -> None:
        self.started.emit("Importing…")
        for import_into in imports:
            self._runner.run_queued(partial(import_into, space), self.finished.emit)
