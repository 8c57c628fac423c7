"""Starts Qt. Run as a script, it does nothing more, and so its exit status shows whether Qt can start here."""

import sys
from pathlib import Path

import PySide6
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from pantheon_desktop.core.executable import is_frozen
from pantheon_desktop.core.locations import resource


def start_qt() -> QApplication:
    """Create the process's QApplication, with Pantheon's icon."""
    if is_frozen():
        # PyInstaller has a hook that finds the plug-ins, but it would load Qt in every process, and would pass their
        # folder on to every child.
        plugins = "plugins" if sys.platform == "win32" else "Qt/plugins"
        QApplication.addLibraryPath(str(Path(PySide6.__file__).parent / plugins))
        QApplication.setDesktopFileName("pantheon-desktop")
    application = QApplication(["Pantheon"])
    application.setWindowIcon(QIcon(str(resource("icons/pantheon.svg"))))
    return application


def show_failure(message: str) -> None:
    """Show why Pantheon cannot start in a dialog, and wait until the user closes it."""
    _application = start_qt()  # The name keeps the application alive while the dialog is open.
    dialog = QMessageBox(QMessageBox.Icon.Critical, "Pantheon cannot start", message)
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.exec()


if __name__ == "__main__":
    start_qt()
