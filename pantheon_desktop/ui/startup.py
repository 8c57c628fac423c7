"""Starts Qt. Run as a script it does nothing more, which shows whether Qt can start here."""

import sys
from pathlib import Path

import PySide6
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from pantheon_desktop.core.executable import is_frozen
from pantheon_desktop.core.locations import resource


def start_qt() -> QApplication:
    if is_frozen():  # PyInstaller's own hook for this would load Qt in every process, and tell every child of it.
        package = Path(PySide6.__file__).parent
        QApplication.addLibraryPath(str(package / ("plugins" if sys.platform == "win32" else "Qt/plugins")))
        QApplication.setDesktopFileName("pantheon-desktop")
    application = QApplication(["Pantheon"])
    application.setWindowIcon(QIcon(str(resource("icons/pantheon.svg"))))
    return application


def show_failure(message: str) -> None:
    _application = start_qt()
    box = QMessageBox(QMessageBox.Icon.Critical, "Pantheon cannot start", message)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()


if __name__ == "__main__":
    start_qt()
