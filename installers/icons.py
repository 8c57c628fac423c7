"""Renders Pantheon's SVG icon into the format that each system needs."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from pantheon_desktop.core.locations import resource

_FULL_SIZE_PX = 1024
_PNG_SIZE_PX = 256


def render(folder: Path) -> Path:
    """Write the icons for Windows, macOS and Linux into a folder, and return the folder."""
    canvas = QImage(_FULL_SIZE_PX, _FULL_SIZE_PX, QImage.Format.Format_RGBA8888)
    canvas.fill(Qt.GlobalColor.transparent)
    with QPainter(canvas) as painter:
        QSvgRenderer(str(resource("icons/pantheon.svg"))).render(painter)
    image = Image.frombytes("RGBA", (_FULL_SIZE_PX, _FULL_SIZE_PX), bytes(canvas.constBits()))

    folder.mkdir(parents=True, exist_ok=True)
    image.save(folder / "pantheon.ico")
    image.save(folder / "pantheon.icns")
    image.resize((_PNG_SIZE_PX, _PNG_SIZE_PX)).save(folder / "pantheon.png")
    return folder
