"""Builds the headings, notes and cards that the pages of settings, problems and memory are made of."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QWidget

from pantheon_desktop.ui.window import widgets

_TITLE_SCALE = 1.5
_NOTE_SCALE = 0.92
_CARD_MARGINS = (16, 12, 16, 12)
_CARD_GAP_PX = 4
_LIST_CARD_MARGINS = (4, 4, 4, 4)


def page_title(text: str) -> QLabel:
    """Return the large title at the top of a page."""
    return widgets.label(text, scale=_TITLE_SCALE, bold=True, wraps=False)


def heading(title: str, about: str, *controls: QWidget) -> QFrame:
    """Return a page's title with any controls to its right, above a sentence that says what the page is for."""
    return widgets.column(widgets.row(page_title(title), 1, *controls), widgets.label(about, tone="muted"))


def note(text: str = "", *, tone: str = "muted") -> QLabel:
    """Return a label in smaller type, for a hint or a detail."""
    return widgets.label(text, tone=tone, scale=_NOTE_SCALE)


def card(*parts: QWidget | int, margins: Sequence[int] = _CARD_MARGINS, gap: int = _CARD_GAP_PX) -> QFrame:
    """Return a column with a rounded border."""
    return widgets.column(*parts, margins=margins, gap=gap, name="card")


def list_card(rows: QListWidget) -> QFrame:
    """Return a card that fits closely round a list."""
    return card(rows, margins=_LIST_CARD_MARGINS)


def selectable(label: QLabel) -> QLabel:
    """Let the user select a label's text with the mouse, and return the label."""
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def select_nearest_row(rows: QListWidget, index: int) -> None:
    """Select the row at `index`, or the first or last row if `index` is out of range."""
    rows.setCurrentRow(min(max(0, index), rows.count() - 1))
