"""The window's colours, type and icons. Text that can be used has a contrast of at least 4.5 on its ground."""

import functools
from dataclasses import asdict, dataclass

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from pantheon_desktop.core.locations import resource


@dataclass(frozen=True)
class Colours:
    page: str
    side: str
    inset: str
    """Behind code and prompts."""
    line: str
    control: str
    text: str
    muted: str
    faint: str
    """Of what is disabled."""
    accent: str
    on_accent: str
    selected: str
    match: str
    healthy: str
    watch: str
    handoff: str
    added: str
    removed: str


LIGHT = Colours(
    page="#ffffff", side="#f6f7f9", inset="#f1f3f6", line="#e0e3e8", control="#c5cad3", text="#1c2128",
    muted="#5b6472", faint="#a3aab5", accent="#2459c9", on_accent="#ffffff", selected="#e3ebfb", match="#ffe58a",
    healthy="#17753f", watch="#8a5a00", handoff="#bc2b20", added="#e0f5e5", removed="#fde7e5",
)  # fmt: skip
DARK = Colours(
    page="#191c21", side="#14161a", inset="#23272e", line="#2d323b", control="#454c58", text="#e2e5ea",
    muted="#9ba4b2", faint="#5f6775", accent="#82adff", on_accent="#0e1626", selected="#24324b", match="#675514",
    healthy="#5fd394", watch="#e9b949", handoff="#ff8b7e", added="#173323", removed="#41221f",
)  # fmt: skip

# Strokes on a 16 by 16 grid.
_ICONS = {
    "up": "M4 10l4-4 4 4",
    "down": "M4 6l4 4 4-4",
    "right": "M6 4l4 4-4 4",
    "left": "M10 4l-4 4 4 4",
    "close": "M4 4l8 8M12 4l-8 8",
    "search": "M10.5 10.5L14 14M11.5 7a4.5 4.5 0 1 1-9 0a4.5 4.5 0 0 1 9 0",
    "more": "M3 8h.01M8 8h.01M13 8h.01",
}


class Theme(QObject):
    """Follows the system, unless told which to be."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.colours = DARK if _system_is_dark() else LIGHT
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_the_system)

    def use(self, colours: Colours) -> None:
        self.colours = colours
        self.changed.emit()

    def _follow_the_system(self) -> None:
        self.use(DARK if _system_is_dark() else LIGHT)

    def style_sheet(self) -> str:
        sheet = resource("window.qss").read_text(encoding="utf-8")
        icons = resource("icons").as_posix()
        for name, value in sorted((asdict(self.colours) | {"icons": icons}).items(), reverse=True):
            sheet = sheet.replace(f"@{name}", value)
        return sheet

    def palette(self) -> QPalette:
        colours, role = self.colours, QPalette.ColorRole
        palette = QPalette(QColor(colours.inset), QColor(colours.page))
        roles = {
            colours.page: (role.Base,),
            colours.text: (role.Text, role.WindowText, role.ButtonText),
            colours.muted: (role.PlaceholderText,),
            colours.accent: (role.Highlight, role.Link, role.Accent),
            colours.on_accent: (role.HighlightedText,),
        }
        for colour, names in roles.items():
            for name in names:
                palette.setColor(name, QColor(colour))
        for name in roles[colours.text]:
            palette.setColor(QPalette.ColorGroup.Disabled, name, QColor(colours.control))
        return palette

    def icon(self, name: str) -> QIcon:
        return _icon(name, self.colours.muted)


def _system_is_dark() -> bool:
    scheme = QGuiApplication.styleHints().colorScheme()
    if scheme == Qt.ColorScheme.Unknown:
        return QApplication.palette().window().color().lightness() < 128
    return scheme == Qt.ColorScheme.Dark


@functools.cache
def _icon(name: str, colour: str) -> QIcon:
    stroke = f'fill="none" stroke="{colour}" stroke-width="{2.6 if name == "more" else 1.6}" stroke-linecap="round"'
    drawing = f'<svg viewBox="0 0 16 16"><path d="{_ICONS[name]}" {stroke} stroke-linejoin="round"/></svg>'
    renderer, icon = QSvgRenderer(QByteArray(drawing.encode())), QIcon()
    for size in (16, 20, 24, 32, 48):
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        icon.addPixmap(pixmap)
    return icon


@functools.cache
def font(scale: float = 1, *, bold: bool = False, fixed: bool = False) -> QFont:
    """Sizes are relative to the system's, which the user may have enlarged."""
    usual = QApplication.font()
    chosen = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if fixed else QFont(usual)
    chosen.setPointSizeF(max(9.5, usual.pointSizeF()) * scale)
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    if fixed:
        chosen.setStyleHint(QFont.StyleHint.Monospace)
    return chosen
