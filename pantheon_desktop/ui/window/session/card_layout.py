"""Lays out the text of a transcript's card, and finds positions, links and matches in that text."""

from PySide6.QtCore import QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QFontMetrics, QTextCursor, QTextDocument

from pantheon_desktop.ui.window import font_scales
from pantheon_desktop.ui.window.session import markup
from pantheon_desktop.ui.window.session.cards import Card, CardStyle
from pantheon_desktop.ui.window.theme import Colours, font
from pantheon_desktop.ui.window.widgets import line_height

MAX_CARD_WIDTH_PX = 980
CARD_MARGIN_PX = 14
"""The distance from the side of a row to the shaded box of a prompt."""
TEXT_MARGIN_PX = CARD_MARGIN_PX + 12
"""The distance from the side of a row to its text."""
ARROW_INDENT_PX = 18
"""The room that a heading gives to the arrow that folds its card."""

_HEADING_PADDING_PX = 5
_LIST_INDENT_PX = 22
_SPACE_ABOVE_PX: dict[CardStyle, int] = {"prompt": 14, "reply": 4, "compact": 0, "divider": 12}
_SPACE_BELOW_PX: dict[CardStyle, int] = {"prompt": 18, "reply": 8, "compact": 8, "divider": 8}

_TAB_AS_SPACES = "    "
_MAX_HIGHLIGHTS = 1000


def card_heading_height() -> int:
    """Return the height in pixels of a card's heading, which is all that a folded compact card shows."""
    return line_height() + 2 * _HEADING_PADDING_PX


class CardLayout:
    """A card with its text wrapped to one width, the matches in that text, and the user's selection.

    All points are measured from the top left corner of the card's row.
    """

    def __init__(self, card: Card, colours: Colours, highlight: str) -> None:
        self.card = card
        self.width = 0
        """The width of the row that the text is wrapped for, or 0 before the first call of `wrap_to`."""
        self.document = _build_document(card, colours) if card.html else None
        self.matches = _find_all(self.document, highlight) if self.document and highlight else []
        self.selection: QTextCursor | None = None

    @property
    def text_origin(self) -> QPoint:
        """The top left corner of the text, which is just below the heading."""
        indent = ARROW_INDENT_PX if self.card.style == "compact" else 0
        return QPoint(TEXT_MARGIN_PX + indent, _SPACE_ABOVE_PX[self.card.style] + card_heading_height())

    @property
    def current_match(self) -> QTextCursor | None:
        """The match that the find bar is at, if it is in this card."""
        if self.card.current_match is None or not self.matches:
            return None
        return self.matches[min(self.card.current_match, len(self.matches) - 1)]

    def wrap_to(self, width: int) -> int:
        """Wrap the text for a row of this width, and return the height that the row needs."""
        self.width = width
        origin = self.text_origin
        if not self.document:
            return origin.y()
        self.document.setTextWidth(min(width, MAX_CARD_WIDTH_PX) - origin.x() - TEXT_MARGIN_PX)
        return origin.y() + round(self.document.size().height()) + _SPACE_BELOW_PX[self.card.style]

    def is_fold_toggle_at(self, point: QPoint) -> bool:
        """Return whether a click at a point would fold or unfold the card."""
        return self.card.can_fold and point.y() < self.text_origin.y()

    def link_at(self, point: QPoint) -> str:
        """Return the address of the link at a point, or "" if there is no link."""
        if not self.document:
            return ""
        return self.document.documentLayout().anchorAt(QPointF(point - self.text_origin))

    def position_at(self, point: QPoint) -> int:
        """Return the position in the text that is nearest to a point."""
        if not self.document:
            return 0
        point_in_text = QPointF(point - self.text_origin)
        return max(0, self.document.documentLayout().hitTest(point_in_text, Qt.HitTestAccuracy.FuzzyHit))

    def match_y(self) -> int:
        """Return the top of the line with the current match, or else with the first match, or 0 without matches."""
        if not self.document or not self.matches:
            return 0
        match = self.current_match or self.matches[0]
        block = match.block()
        top = self.document.documentLayout().blockBoundingRect(block).top()
        line = block.layout().lineForTextPosition(match.positionInBlock())
        if line.isValid():
            top += line.y()
        return self.text_origin.y() + round(top)

    def select_range(self, start: int, end: int) -> None:
        """Select the text between two positions, which may be in either order."""
        if self.document:
            cursor = QTextCursor(self.document)
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            self.selection = cursor if cursor.hasSelection() else None

    def select_word(self, position: int) -> None:
        """Select the word at a position."""
        if self.document:
            self.selection = QTextCursor(self.document)
            self.selection.setPosition(position)
            self.selection.select(QTextCursor.SelectionType.WordUnderCursor)


class _SealedDocument(QTextDocument):
    """A document that never loads an image or any other resource."""

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """Load nothing. A card's HTML names no resource, so this is only a second safeguard."""


def _build_document(card: Card, colours: Colours) -> QTextDocument:
    code_font = font(font_scales.CODE, fixed=True)
    document = _SealedDocument()
    document.setUndoRedoEnabled(False)
    document.setDocumentMargin(0)
    document.setIndentWidth(_LIST_INDENT_PX)

    text_option = document.defaultTextOption()
    text_option.setTabStopDistance(QFontMetrics(code_font).horizontalAdvance(_TAB_AS_SPACES))
    document.setDefaultTextOption(text_option)

    document.setDefaultFont(font(font_scales.TOOL_TEXT) if card.style == "compact" else font())
    document.setDefaultStyleSheet(markup.style_sheet(colours, code_font))
    document.setHtml(card.html)
    return document


def _find_all(document: QTextDocument, text: str) -> list[QTextCursor]:
    """Return a cursor that selects each occurrence of a text, ignoring case, up to `_MAX_HIGHLIGHTS`."""
    matches: list[QTextCursor] = []
    match = document.find(text)
    while not match.isNull() and len(matches) < _MAX_HIGHLIGHTS:
        matches.append(match)
        match = document.find(text, match)
    return matches
