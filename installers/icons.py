"""Makes each system's form of the icon from the one SVG."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from pantheon_desktop.core.locations import resource

_SIZE = 1024


def render(folder: Path) -> Path:
    drawn = QImage(_SIZE, _SIZE, QImage.Format.Format_RGBA8888)
    drawn.fill(Qt.GlobalColor.transparent)
    with QPainter(drawn) as painter:
        QSvgRenderer(str(resource("icons/pantheon.svg"))).render(painter)
    image = Image.frombytes("RGBA", (_SIZE, _SIZE), bytes(drawn.constBits()))
    folder.mkdir(parents=True, exist_ok=True)
    image.save(folder / "pantheon.ico")
    image.save(folder / "pantheon.icns")
    image.resize((256, 256)).save(folder / "pantheon.png")
    return folder
