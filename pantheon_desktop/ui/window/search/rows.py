"""Paints the rows of the search results."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QPointF, QRect
from PySide6.QtGui import QColor, QPainter, QTextCharFormat, QTextLayout, QTextOption
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.core.text import ELLIPSIS
from pantheon_desktop.query.browse.search_results import SearchResult
from pantheon_desktop.ui.window import font_scales, lists, times
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.widgets import draw_elided_text, line_height

_SNIPPET_LINES = 2
_TOP_PADDING_PX = 7
_BOTTOM_PADDING_PX = 8
_SNIPPET_GAP_PX = 2
_DATE_GAP_PX = 10


def result_row_height() -> int:
    """Return the height in pixels of a result's row, which has a caption above a snippet."""
    text_height = (1 + _SNIPPET_LINES) * line_height()
    return _TOP_PADDING_PX + text_height + _SNIPPET_GAP_PX + _BOTTOM_PADDING_PX


class ResultDelegate(QStyledItemDelegate):
    """Paints a heading, or a result as a caption above a snippet whose matches are highlighted.

    `row_at` returns a row's result, or its text if the row is a heading. `session_name` takes a session's id.
    """

    def __init__(
        self,
        parent: QObject,
        theme: Theme,
        row_at: Callable[[int], SearchResult | str],
        session_name: Callable[[str], str],
    ) -> None:
        super().__init__(parent)
        self._theme = theme
        self._row_at = row_at
        self._session_name = session_name

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.ModelIndex) -> None:
        row = self._row_at(index.row())
        painter.save()
        if isinstance(row, str):
            lists.draw_heading(painter, option.rect, row, self._theme.colours)
        else:
            lists.draw_selection(painter, option, self._theme.colours)
            self._draw_result(painter, option.rect, row)
        painter.restore()

    def _draw_result(self, painter: QPainter, rect: QRect, result: SearchResult) -> None:
        line = rect.adjusted(lists.LEFT_MARGIN_PX, _TOP_PADDING_PX, -lists.RIGHT_MARGIN_PX, 0)
        line.setHeight(line_height())
        self._draw_caption(painter, line, result)
        self._draw_snippet(painter, QPointF(line.x(), line.bottom() + _SNIPPET_GAP_PX), line.width(), result)

    def _draw_caption(self, painter: QPainter, line: QRect, result: SearchResult) -> None:
        """Draw the speaker, the session and the date."""
        muted = self._theme.colours.muted
        line = lists.draw_note(painter, line, times.short_date(result.time), muted, gap=_DATE_GAP_PX)
        caption = f"{result.speaker} · {self._session_name(result.session)}"
        draw_elided_text(painter, line, caption, font(font_scales.NOTE), muted)

    def _draw_snippet(self, painter: QPainter, origin: QPointF, width: int, result: SearchResult) -> None:
        """Draw the first lines of the result's text, and an ellipsis if the text goes on."""
        layout = _lay_out_snippet(result, width, self._theme.colours.match)
        lines = [layout.lineAt(number) for number in range(layout.lineCount())]
        if not lines:
            return

        painter.setPen(QColor(self._theme.colours.text))
        for line in lines:
            line.draw(painter, origin)

        last = lines[-1]
        if last.textStart() + last.textLength() < _utf16_length(result.text):
            end_of_baseline = QPointF(last.naturalTextWidth(), last.y() + last.ascent())
            painter.setFont(font())
            painter.drawText(origin + end_of_baseline, ELLIPSIS)


def _lay_out_snippet(result: SearchResult, width: int, highlight_colour: str) -> QTextLayout:
    """Break the start of a result's text into at most `_SNIPPET_LINES` lines."""
    wrapping = QTextOption()
    wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout = QTextLayout(result.text, font())
    layout.setTextOption(wrapping)
    layout.setFormats(_highlights(result, highlight_colour))

    layout.beginLayout()
    for number in range(_SNIPPET_LINES):
        line = layout.createLine()
        if not line.isValid():
            break
        room_for_ellipsis = line_height() if number == _SNIPPET_LINES - 1 else 0
        line.setLineWidth(width - room_for_ellipsis)
        line.setPosition(QPointF(0, number * line_height()))
    layout.endLayout()
    return layout


def _highlights(result: SearchResult, colour: str) -> list[QTextLayout.FormatRange]:
    text_format = QTextCharFormat()
    text_format.setBackground(QColor(colour))

    highlights = []
    for start, end in result.highlight_spans:
        highlight = QTextLayout.FormatRange()
        highlight.start = _utf16_length(result.text[:start])
        highlight.length = _utf16_length(result.text[start:end])
        highlight.format = text_format
        highlights.append(highlight)
    return highlights


def _utf16_length(text: str) -> int:
    """Return the length of a text as Qt counts it, in UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2
