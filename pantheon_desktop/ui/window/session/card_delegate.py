"""Paints the cards of a transcript."""

from collections.abc import Callable

from PySide6.QtCore import QMarginsF, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QAbstractTextDocumentLayout, QColor, QPainter, QPalette, QTextCursor
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.ui.window import font_scales, lists
from pantheon_desktop.ui.window.session.card_layout import (
    ARROW_INDENT_PX,
    CARD_MARGIN_PX,
    MAX_CARD_WIDTH_PX,
    TEXT_MARGIN_PX,
    CardLayout,
    card_heading_height,
)
from pantheon_desktop.ui.window.session.cards import Card
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.times import date_and_time
from pantheon_desktop.ui.window.widgets import draw_elided_text

_PROMPT_BOX_MARGINS_PX = QMarginsF(CARD_MARGIN_PX, 10, CARD_MARGIN_PX, 6)
_PROMPT_BOX_RADIUS_PX = 8
_NAME_GAP_PX = 10
_NOTE_GAP_PX = 12
_ARROW_SIZE_PX = 16
_ARROW_OVERHANG_PX = 3  # The icon has a blank border.

_REWOUND_STRIPE_LEFT_PX = 8
_REWOUND_STRIPE_WIDTH_PX = 2
_REWOUND_OPACITY = 0.7

_LOADING_BAR_TOP_PX = 9
_LOADING_BAR_HEIGHT_PX = 8
_LOADING_BAR_MIN_WIDTH_PX = 140
# The bars of neighbouring rows differ in width, so that they look like lines of text.
_LOADING_BAR_WIDTH_STEP_PX = 67
_LOADING_BAR_WIDTH_RANGE_PX = 200


class CardDelegate(QStyledItemDelegate):
    """Paints a card as a heading above its text, or a grey bar while `layout_at` has no card for the row."""

    def __init__(self, parent: QObject, theme: Theme, layout_at: Callable[[int], CardLayout | None]) -> None:
        super().__init__(parent)
        self._theme = theme
        self._layout_at = layout_at

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.ModelIndex) -> None:
        rect = QRect(option.rect)
        rect.setWidth(min(rect.width(), MAX_CARD_WIDTH_PX))

        painter.save()
        painter.setClipRect(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if layout := self._layout_at(index.row()):
            visible = option.widget.rect() if option.widget else rect
            self._draw_card(painter, rect, layout, visible)
        else:
            self._draw_loading_bar(painter, rect, index.row())

        option.rect = rect  # The outline follows the card, which can be narrower than its row.
        lists.draw_selection(painter, option, self._theme.colours, filled=False)
        painter.restore()

    def _draw_loading_bar(self, painter: QPainter, rect: QRect, row: int) -> None:
        width = _LOADING_BAR_MIN_WIDTH_PX + (row * _LOADING_BAR_WIDTH_STEP_PX) % _LOADING_BAR_WIDTH_RANGE_PX
        bar = QRectF(rect.x() + TEXT_MARGIN_PX, rect.y() + _LOADING_BAR_TOP_PX, width, _LOADING_BAR_HEIGHT_PX)
        self._draw_shaded_box(painter, bar, radius=_LOADING_BAR_HEIGHT_PX / 2)

    def _draw_shaded_box(self, painter: QPainter, box: QRectF, radius: float) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self._theme.colours.inset))
        painter.drawRoundedRect(box, radius, radius)

    def _draw_card(self, painter: QPainter, rect: QRect, layout: CardLayout, visible: QRect) -> None:
        """Draw a card in `rect`. Text outside `visible` is skipped."""
        card = layout.card
        if card.style == "prompt":
            self._draw_shaded_box(painter, QRectF(rect).marginsRemoved(_PROMPT_BOX_MARGINS_PX), _PROMPT_BOX_RADIUS_PX)

        height = card_heading_height()
        top = rect.y() + layout.text_origin.y() - height
        heading = QRect(rect.x() + TEXT_MARGIN_PX, top, rect.width() - 2 * TEXT_MARGIN_PX, height)
        if card.is_rewound:
            heading = self._draw_rewound_marks(painter, rect, heading)
            painter.setOpacity(_REWOUND_OPACITY)

        self._draw_heading(painter, heading, card)
        self._draw_text(painter, rect, layout, visible)
        painter.setOpacity(1)

    # The heading. Each step that takes a line and returns a QRect returns the part of the line that is still free.

    def _draw_rewound_marks(self, painter: QPainter, rect: QRect, line: QRect) -> QRect:
        colour = self._theme.colours.watch
        stripe = QRect(rect.x() + _REWOUND_STRIPE_LEFT_PX, rect.y(), _REWOUND_STRIPE_WIDTH_PX, rect.height())
        painter.fillRect(stripe, QColor(colour))
        return lists.draw_note(painter, line, "Rewound", colour, gap=_NOTE_GAP_PX)

    def _draw_heading(self, painter: QPainter, line: QRect, card: Card) -> None:
        line = self._draw_status(painter, line, card)
        if card.can_fold or card.style == "compact":
            line = self._draw_fold_arrow(painter, line, card)
        line = self._draw_name(painter, line, card)

        if card.style == "divider":
            painter.fillRect(line.x(), line.center().y() + 1, line.width(), 1, QColor(self._name_colour(card)))
        elif card.style == "compact":
            self._draw_summary(painter, line, card)

    def _draw_status(self, painter: QPainter, line: QRect, card: Card) -> QRect:
        notes = []
        if card.status:
            notes.append(card.status)
        if card.style == "prompt" and card.time:
            notes.append(date_and_time(card.time))

        colours = self._theme.colours
        colour = colours.handoff if card.is_error else colours.muted
        return lists.draw_note(painter, line, " · ".join(notes), colour, gap=_NOTE_GAP_PX)

    def _draw_fold_arrow(self, painter: QPainter, line: QRect, card: Card) -> QRect:
        top = line.center().y() - _ARROW_SIZE_PX // 2 + 1
        arrow = QRect(line.x() - _ARROW_OVERHANG_PX, top, _ARROW_SIZE_PX, _ARROW_SIZE_PX)
        self._theme.icon("down" if card.is_unfolded else "right").paint(painter, arrow)
        return line.adjusted(ARROW_INDENT_PX, 0, 0, 0)

    def _draw_name(self, painter: QPainter, line: QRect, card: Card) -> QRect:
        name_font = font(font_scales.HEADING, bold=card.style != "compact")
        width = draw_elided_text(painter, line, card.name, name_font, self._name_colour(card))
        return line.adjusted(width + _NAME_GAP_PX, 0, 0, 0)

    def _name_colour(self, card: Card) -> str:
        colours = self._theme.colours
        if card.style == "prompt":
            return colours.accent
        if card.style == "divider":
            return colours.handoff if card.is_error else colours.watch
        return colours.muted

    def _draw_summary(self, painter: QPainter, line: QRect, card: Card) -> None:
        """Draw a compact card's summary. Prose needs none once it is unfolded, as the text starts the same way."""
        colours = self._theme.colours
        if card.is_code:
            draw_elided_text(painter, line, card.summary, font(font_scales.HEADING, fixed=True), colours.text)
        elif not card.is_unfolded:
            draw_elided_text(painter, line, card.summary, font(font_scales.HEADING), colours.muted)

    # The text

    def _draw_text(self, painter: QPainter, rect: QRect, layout: CardLayout, visible: QRect) -> None:
        if not layout.document:
            return
        origin = rect.topLeft() + layout.text_origin
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Text, QColor(self._theme.colours.text))

        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = palette
        context.clip = QRectF(visible.translated(-origin))
        context.selections = self._highlights(layout)

        painter.translate(origin)
        layout.document.documentLayout().draw(painter, context)
        painter.translate(-origin)

    def _highlights(self, layout: CardLayout) -> list[QAbstractTextDocumentLayout.Selection]:
        """Return the highlights of all the matches, then the stronger highlights of the current match and selection."""
        colours = self._theme.colours
        highlights = [_highlight(match, colours.match, colours.text) for match in layout.matches]
        for cursor in (layout.current_match, layout.selection):
            if cursor:
                highlights.append(_highlight(cursor, colours.accent, colours.on_accent))
        return highlights


def _highlight(cursor: QTextCursor, background: str, foreground: str) -> QAbstractTextDocumentLayout.Selection:
    highlight = QAbstractTextDocumentLayout.Selection()
    highlight.cursor = cursor
    highlight.format.setBackground(QColor(background))
    highlight.format.setForeground(QColor(foreground))
    return highlight
