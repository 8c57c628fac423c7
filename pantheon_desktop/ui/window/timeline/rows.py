"""How a day and a session look in the timeline."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.browse.arrangement import Row, day_of
from pantheon_desktop.query.browse.timeline import TimelineEntry
from pantheon_desktop.ui.window.lists import Index, draw_selection
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.times import day_name, short_time
from pantheon_desktop.ui.window.widgets import STATES, draw_line, line_height

_LIVE = timedelta(minutes=2)
_RING_X, _TEXT_X, _INDENT = 26, 44, 20
TOGGLE_WIDTH = 64
"""At the right of a row's second line, where a click opens its subagents."""


def describe(row: Row) -> str:
    if not (brief := row.session):
        return day_name(row.day)
    notes = [row.title, brief.space, label_of(brief.client), STATES[brief.health], short_time(_time_of(brief))]
    if brief.branch:
        notes.append(f"on the branch {brief.branch}")
    notes += ["subagent"] * bool(row.depth) + ["continues an earlier session"] * bool(brief.continues)
    notes += [f"{counted(row.subagents, 'subagent')}, {'shown' if row.is_open else 'hidden'}"] * bool(row.subagents)
    return ", ".join(filter(None, notes))


def _time_of(brief: TimelineEntry) -> datetime | None:
    return datetime.fromtimestamp(brief.updated / 1000, UTC) if brief.updated else None


class TimelineDelegate(QStyledItemDelegate):
    def __init__(self, parent: QObject, theme: Theme, row_at: Callable[[int], Row]) -> None:
        super().__init__(parent)
        self._theme, self._row_at = theme, row_at

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, rect, colours = self._row_at(index.row()), option.rect, self._theme.colours
        painter.save()
        if row.session:
            draw_selection(painter, option, colours)
            self._draw_ring(painter, rect, row, row.session)
            self._draw_text(painter, rect, row, row.session)
        else:
            draw_line(painter, rect.adjusted(16, 8, -12, 0), day_name(row.day), font(0.9, bold=True), colours.muted)
        painter.restore()

    def _draw_ring(self, painter: QPainter, rect: QRect, row: Row, brief: TimelineEntry) -> None:
        """It fills with the context, and is a link of its lineage's chain."""
        colours, radius = self._theme.colours, 5 if row.depth else 7
        centre = QPointF(_RING_X + _INDENT * row.depth, rect.center().y() + 0.5)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.accent), 1.5))
        gap = 0 if row.depth else radius + 3
        if row.joins_above:
            painter.drawLine(QPointF(_RING_X, rect.top()), QPointF(_RING_X, centre.y() - gap))
        if row.joins_below:
            painter.drawLine(QPointF(_RING_X, centre.y() + gap), QPointF(_RING_X, rect.bottom() + 1))
        ring = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(colours.control), 2.5))
        painter.drawEllipse(ring)
        painter.setPen(QPen(QColor(getattr(colours, brief.health)), 2.5, c=Qt.PenCapStyle.FlatCap))
        painter.drawArc(ring, 90 * 16, -round(360 * 16 * min(1, brief.share or 0)))

    def _draw_text(self, painter: QPainter, rect: QRect, row: Row, brief: TimelineEntry) -> None:
        colours, small = self._theme.colours, font(0.88)
        left, height = _TEXT_X + _INDENT * row.depth, line_height() + 1
        top = QRect(left, rect.center().y() - height + 1, rect.right() - left - 14, height)
        time = _time_of(brief)
        is_live = time is not None and abs(datetime.now(UTC) - time) < _LIVE
        when = short_time(time, with_day=day_of(brief) != row.day).partition(",")[0]
        taken = draw_line(
            painter, top, "Live" if is_live else when, small, colours.accent if is_live else colours.muted, right=True
        )
        draw_line(painter, top.adjusted(0, 0, -taken - 10, 0), row.title, font(), colours.text)
        below = top.translated(0, height)
        if row.subagents:
            taken = draw_line(painter, below, str(row.subagents), small, colours.muted, right=True)
            arrow = QRect(below.right() - taken - 14, below.center().y() - 6, 14, 14)
            self._theme.icon("down" if row.is_open else "right").paint(painter, arrow)
            below.adjust(0, 0, -taken - 20, 0)
        if brief.health != "healthy":  # In words too, as colour alone is not enough.
            state = "Watch" if brief.health == "watch" else "Hand off"
            taken = draw_line(painter, below, state, small, getattr(colours, brief.health), right=True)
            below.adjust(0, 0, -taken - 10, 0)
        facts = ["Subagent"] if row.depth else [brief.space, one_line(brief.branch, 24), label_of(brief.client)]
        facts += ["background"] if brief.background else [counted(brief.turns, "turn")]
        draw_line(painter, below, " · ".join(filter(None, facts)), small, colours.muted)
