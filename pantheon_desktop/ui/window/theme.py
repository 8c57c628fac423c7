"""Defines the window's colours, fonts and icons."""

import functools
from dataclasses import asdict, dataclass

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from pantheon_desktop.core.locations import resource

_MIN_FONT_POINTS = 9.5
_MID_LIGHTNESS = 128  # Lightness runs from 0 to 255.

_ICON_SIZES_PX = (16, 20, 24, 32, 48)
_LINE_WIDTH = 1.6
_DOT_WIDTH = 2.6
# SVG paths on a 16 by 16 grid, which are stroked and not filled.
_ICON_PATHS = {
    "up": "M4 10l4-4 4 4",
    "down": "M4 6l4 4 4-4",
    "right": "M6 4l4 4-4 4",
    "left": "M10 4l-4 4 4 4",
    "close": "M4 4l8 8M12 4l-8 8",
    "search": "M10.5 10.5L14 14M11.5 7a4.5 4.5 0 1 1-9 0a4.5 4.5 0 0 1 9 0",
    "more": "M3 8h.01M8 8h.01M13 8h.01",
}


@dataclass(frozen=True)
class Colours:
    """The colours of one theme. `resources/window.qss` refers to each as `@name`.

    All text but that of disabled controls has a contrast of at least 4.5 against its background.
    """

    page: str
    """The main background."""
    side: str
    """The background of the side panes and the bars."""
    inset: str
    """The background of code and prompts."""
    line: str
    """Dividers, and the borders of cards."""
    control: str
    """The borders of controls."""
    text: str
    muted: str
    """Secondary text."""
    faint: str
    """The text of disabled controls."""
    accent: str
    """Links, the focus outline and the primary button."""
    on_accent: str
    """Text on the accent colour."""
    selected: str
    """The background of a selected row."""
    match: str
    """The background of a search match."""
    healthy: str
    """A healthy session, or a success."""
    watch: str
    """A session that is worth watching, or a warning."""
    handoff: str
    """A session that needs a handoff, or an error."""
    added: str
    """The background of a diff's added lines."""
    removed: str
    """The background of a diff's removed lines."""


LIGHT = Colours(
    page="#ffffff",
    side="#f6f7f9",
    inset="#f1f3f6",
    line="#e0e3e8",
    control="#c5cad3",
    text="#1c2128",
    muted="#5b6472",
    faint="#a3aab5",
    accent="#2459c9",
    on_accent="#ffffff",
    selected="#e3ebfb",
    match="#ffe58a",
    healthy="#17753f",
    watch="#8a5a00",
    handoff="#bc2b20",
    added="#e0f5e5",
    removed="#fde7e5",
)
DARK = Colours(
    page="#191c21",
    side="#14161a",
    inset="#23272e",
    line="#2d323b",
    control="#454c58",
    text="#e2e5ea",
    muted="#9ba4b2",
    faint="#5f6775",
    accent="#82adff",
    on_accent="#0e1626",
    selected="#24324b",
    match="#675514",
    healthy="#5fd394",
    watch="#e9b949",
    handoff="#ff8b7e",
    added="#173323",
    removed="#41221f",
)


class Theme(QObject):
    """Holds the current colours, and follows the system's choice of light or dark."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.colours = _system_colours()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_the_system)

    def set_colours(self, colours: Colours) -> None:
        """Switch to the given colours, until the system's theme next changes."""
        self.colours = colours
        self.changed.emit()

    def style_sheet(self) -> str:
        """Return the window's style sheet, with the current colours filled in."""
        sheet = resource("window.qss").read_text(encoding="utf-8")
        values = asdict(self.colours)
        values["icons"] = resource("icons").as_posix()
        # In reverse order, a name is replaced before any shorter name that it starts with.
        for name in sorted(values, reverse=True):
            sheet = sheet.replace(f"@{name}", values[name])
        return sheet

    def palette(self) -> QPalette:
        """Return a palette in the current colours, for what the style sheet does not cover."""
        colours = self.colours
        role = QPalette.ColorRole
        palette = QPalette(QColor(colours.inset), QColor(colours.page))

        palette.setColor(role.Base, QColor(colours.page))
        palette.setColor(role.PlaceholderText, QColor(colours.muted))
        palette.setColor(role.HighlightedText, QColor(colours.on_accent))
        for accent_role in (role.Highlight, role.Link, role.Accent):
            palette.setColor(accent_role, QColor(colours.accent))
        for text_role in (role.Text, role.WindowText, role.ButtonText):
            palette.setColor(text_role, QColor(colours.text))
            palette.setColor(QPalette.ColorGroup.Disabled, text_role, QColor(colours.control))
        return palette

    def icon(self, name: str) -> QIcon:
        """Return the named icon, in the colour of secondary text."""
        return _render_icon(name, self.colours.muted)

    def _follow_the_system(self) -> None:
        self.set_colours(_system_colours())


@functools.cache
def font(scale: float = 1, *, bold: bool = False, fixed: bool = False) -> QFont:
    """Return the window's font, or with `fixed` the system's monospaced font.

    `scale` is relative to the system's font size, which the user may have enlarged.
    """
    system_font = QApplication.font()
    if fixed:
        result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        result.setStyleHint(QFont.StyleHint.Monospace)
    else:
        result = QFont(system_font)
    result.setPointSizeF(max(_MIN_FONT_POINTS, system_font.pointSizeF()) * scale)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return result


def _system_colours() -> Colours:
    """Return the colours that suit the system's theme. Where it does not name one, its window colour decides."""
    scheme = QGuiApplication.styleHints().colorScheme()
    if scheme == Qt.ColorScheme.Unknown:
        is_dark = QApplication.palette().window().color().lightness() < _MID_LIGHTNESS
    else:
        is_dark = scheme == Qt.ColorScheme.Dark
    return DARK if is_dark else LIGHT


@functools.cache
def _render_icon(name: str, colour: str) -> QIcon:
    width = _DOT_WIDTH if name == "more" else _LINE_WIDTH
    svg = (
        f'<svg viewBox="0 0 16 16"><path d="{_ICON_PATHS[name]}" fill="none" stroke="{colour}" '
        f'stroke-width="{width}" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    renderer = QSvgRenderer(QByteArray(svg.encode()))

    icon = QIcon()
    for size in _ICON_SIZES_PX:
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        icon.addPixmap(pixmap)
    return icon
