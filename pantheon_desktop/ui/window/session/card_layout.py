"""Lays a transcript's cards out, and draws them."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QPoint, QPointF, QRect, QRectF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFontMetrics,
    QPainter,
    QPalette,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.ui.window.lists import Index, draw_selection
from pantheon_desktop.ui.window.session import markup
from pantheon_desktop.ui.window.session.cards import Card
from pantheon_desktop.ui.window.theme import Colours, Theme, font
from pantheon_desktop.ui.window.times import short_time
from pantheon_desktop.ui.window.widgets import draw_line, line_height

_MARGIN, _PADDING, _WIDEST = 14, 12, 980
_MOST_MATCHES = 1000


def folded_height() -> int:
    return line_height() + 10


class _SealedDocument(QTextDocument):
    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """The markup names no resource. If it ever did, nothing would be loaded."""


class Sheet:
    """A card at one width."""

    def __init__(self, card: Card, colours: Colours, seek: str) -> None:
        self.card = card
        self.width = 0
        self.selection: QTextCursor | None = None
        self.matches: list[QTextCursor] = []
        self.document: QTextDocument | None = None
        if card.html:
            self.document = document = _SealedDocument()
            document.setUndoRedoEnabled(False)
            document.setDocumentMargin(0)
            document.setIndentWidth(22)
            wrapping = document.defaultTextOption()
            wrapping.setTabStopDistance(QFontMetrics(font(0.92, fixed=True)).horizontalAdvance("    "))
            document.setDefaultTextOption(wrapping)
            document.setDefaultFont(font(0.95 if card.look == "folded" else 1))
            document.setDefaultStyleSheet(markup.style_sheet(colours, font(0.92, fixed=True)))
            document.setHtml(card.html)
            found = document.find(seek) if seek else QTextCursor()
            while not found.isNull() and len(self.matches) < _MOST_MATCHES:
                self.matches.append(found)
                found = document.find(seek, found)

    @property
    def origin(self) -> QPoint:
        """Of the text, within the row."""
        heading = {"prompt": 14, "reply": 4, "divider": 12, "folded": 0}[self.card.look] + folded_height()
        return QPoint(_MARGIN + _PADDING + 18 * (self.card.look == "folded"), heading)

    def lay_out(self, width: int) -> int:
        """Returns the row's height."""
        self.width = width
        if not self.document:
            return self.origin.y()
        self.document.setTextWidth(min(width, _WIDEST) - self.origin.x() - _MARGIN - _PADDING)
        return self.origin.y() + round(self.document.size().height()) + (18 if self.card.look == "prompt" else 8)

    def position_at(self, point: QPoint) -> int:
        layout = self.document.documentLayout() if self.document else None
        return max(0, layout.hitTest(QPointF(point - self.origin), Qt.HitTestAccuracy.FuzzyHit)) if layout else 0

    def link_at(self, point: QPoint) -> str:
        return self.document.documentLayout().anchorAt(QPointF(point - self.origin)) if self.document else ""

    @property
    def current_match(self) -> QTextCursor | None:
        at = self.card.current_match
        return self.matches[min(at, len(self.matches) - 1)] if self.matches and at is not None else None

    def match_y(self) -> int:
        """Of the current match, or else of the first."""
        if not (self.document and self.matches):
            return 0
        match = self.current_match or self.matches[0]
        block, position = match.block(), match.positionInBlock()
        line = block.layout().lineForTextPosition(position)
        top = self.document.documentLayout().blockBoundingRect(block).top() + (line.y() if line.isValid() else 0)
        return self.origin.y() + round(top)


class SheetDelegate(QStyledItemDelegate):
    def __init__(self, parent: QObject, theme: Theme, sheet_at: Callable[[int], Sheet | None]) -> None:
        super().__init__(parent)
        self._theme, self._sheet_at = theme, sheet_at

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        sheet, colours = self._sheet_at(index.row()), self._theme.colours
        rect = QRect(option.rect)
        rect.setWidth(min(rect.width(), _WIDEST))
        painter.save()
        painter.setClipRect(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.inset))
        if not sheet:  # It is on its way.
            painter.drawRoundedRect(QRectF(rect.x() + 26, rect.y() + 9, 140 + index.row() * 67 % 200, 8), 4, 4)
        else:
            if sheet.card.look == "prompt":
                painter.drawRoundedRect(QRectF(rect).adjusted(_MARGIN, 10, -_MARGIN, -6), 8, 8)
            self._draw_heading(painter, rect, sheet)
            self._draw_text(painter, rect, sheet, option.widget.rect() if option.widget else rect)
            painter.setOpacity(1)
        option.rect = rect
        draw_selection(painter, option, colours, filled=False)
        painter.restore()

    def _draw_heading(self, painter: QPainter, rect: QRect, sheet: Sheet) -> None:
        card, colours, height = sheet.card, self._theme.colours, folded_height()
        inset = _MARGIN + _PADDING
        line = QRect(rect.x() + inset, rect.y() + sheet.origin.y() - height, rect.width() - 2 * inset, height)
        if card.is_rewound:
            painter.fillRect(rect.x() + 8, rect.y(), 2, rect.height(), QColor(colours.watch))
            line.adjust(0, 0, -draw_line(painter, line, "Rewound", font(0.88), colours.watch, right=True) - 12, 0)
            painter.setOpacity(0.7)
        aside = " · ".join(filter(None, [card.status, short_time(card.time) * (card.look == "prompt")]))
        ink = colours.handoff if card.is_trouble else colours.muted
        line.adjust(0, 0, -draw_line(painter, line, aside, font(0.88), ink, right=True) - 12, 0)
        if card.can_fold or card.look == "folded":
            arrow = QRect(line.x() - 3, line.center().y() - 7, 16, 16)
            self._theme.icon("down" if card.is_open else "right").paint(painter, arrow)
            line.adjust(18, 0, 0, 0)
        inks = {"prompt": colours.accent, "divider": colours.handoff if card.is_trouble else colours.watch}
        name = font(0.9, bold=card.look != "folded")
        line.adjust(draw_line(painter, line, card.name, name, inks.get(card.look, colours.muted)) + 10, 0, 0, 0)
        if card.look == "divider":
            painter.fillRect(line.x(), line.center().y() + 1, line.width(), 1, QColor(inks["divider"]))
        elif card.look == "folded" and (card.is_code or not card.is_open):
            draw_line(
                painter,
                line,
                card.summary,
                font(0.9, fixed=card.is_code),
                colours.text if card.is_code else colours.muted,
            )

    def _draw_text(self, painter: QPainter, rect: QRect, sheet: Sheet, visible: QRect) -> None:
        if not sheet.document:
            return
        colours, origin = self._theme.colours, rect.topLeft() + sheet.origin
        context = QAbstractTextDocumentLayout.PaintContext()
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Text, QColor(colours.text))
        context.palette = palette
        context.clip = QRectF(visible.translated(-origin))
        marked = [(cursor, colours.match, colours.text) for cursor in sheet.matches]
        marked += [(at, colours.accent, colours.on_accent) for at in (sheet.current_match, sheet.selection) if at]
        context.selections = [_highlight(*mark) for mark in marked]
        painter.translate(origin)
        sheet.document.documentLayout().draw(painter, context)
        painter.translate(-origin)


def _highlight(cursor: QTextCursor, ground: str, ink: str) -> QAbstractTextDocumentLayout.Selection:
    selection = QAbstractTextDocumentLayout.Selection()
    selection.cursor = cursor
    selection.format.setBackground(QColor(ground))
    selection.format.setForeground(QColor(ink))
    return selection
