"""Paints the timeline's rows, and describes them for screen readers."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.browse.arrangement import TimelineRow, day_of
from pantheon_desktop.query.browse.timeline import TimelineEntry
from pantheon_desktop.ui.window import font_scales, lists, times
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.widgets import HEALTH_LABELS, draw_elided_text, line_height

SUBAGENT_TOGGLE_WIDTH_PX = 64
"""A click this near the right edge of a row shows or hides the row's subagents."""

_LIVE_PERIOD = timedelta(minutes=2)
_MAX_BRANCH_BYTES = 24

_ROW_PADDING_PX = 9
_INDENT_PX = 20
_TEXT_LEFT_PX = 44
_NOTE_GAP_PX = 10
_ARROW_SIZE_PX = 14
_ARROW_GAP_PX = 6

_RING_CENTRE_X_PX = 26
_RING_RADIUS_PX = 7
_SUBAGENT_RING_RADIUS_PX = 5
_RING_STROKE_PX = 2.5
_LINEAGE_STROKE_PX = 1.5
_LINEAGE_GAP_PX = 3

# Qt measures arcs in sixteenths of a degree, anticlockwise from three o'clock.
_TWELVE_O_CLOCK = 90 * 16
_FULL_CIRCLE = 360 * 16


def session_row_height() -> int:
    """Return the height in pixels of a session's row, which has two lines of text."""
    return 2 * line_height() + 2 * _ROW_PADDING_PX


def describe_row(row: TimelineRow) -> str:
    """Return what a screen reader says of a row."""
    session = row.session
    if not session:
        return times.day_name(row.day)

    updated = times.date_and_time(_updated_time(session))
    parts = [row.title, session.space, label_of(session.client), HEALTH_LABELS[session.health], updated]
    if session.branch:
        parts.append(f"on the branch {session.branch}")
    if row.depth:
        parts.append("subagent")
    if session.continues:
        parts.append("continues an earlier session")
    if row.subagent_count:
        parts.append(counted(row.subagent_count, "subagent"))
        parts.append("shown" if row.is_open else "hidden")
    return ", ".join(part for part in parts if part)


class TimelineDelegate(QStyledItemDelegate):
    """Paints a day as a heading, and a session as a ring beside two lines of text."""

    def __init__(self, parent: QObject, theme: Theme, row_at: Callable[[int], TimelineRow]) -> None:
        super().__init__(parent)
        self._theme = theme
        self._row_at = row_at

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.ModelIndex) -> None:
        row = self._row_at(index.row())
        painter.save()
        if row.session:
            lists.draw_selection(painter, option, self._theme.colours)
            self._draw_session(painter, option.rect, row, row.session)
        else:
            lists.draw_heading(painter, option.rect, times.day_name(row.day), self._theme.colours)
        painter.restore()

    def _draw_session(self, painter: QPainter, rect: QRect, row: TimelineRow, session: TimelineEntry) -> None:
        indent = _INDENT_PX * row.depth
        centre = QPointF(_RING_CENTRE_X_PX + indent, rect.center().y() + 0.5)
        radius = _SUBAGENT_RING_RADIUS_PX if row.depth else _RING_RADIUS_PX
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_lineage(painter, rect, row, centre.y())
        self._draw_ring(painter, centre, radius, session)

        left = _TEXT_LEFT_PX + indent
        height = line_height() + 1
        title_line = QRect(left, rect.center().y() - height + 1, rect.right() - left - lists.RIGHT_MARGIN_PX, height)
        self._draw_title_line(painter, title_line, row, session)
        self._draw_facts_line(painter, title_line.translated(0, height), row, session)

    def _draw_lineage(self, painter: QPainter, rect: QRect, row: TimelineRow, centre_y: float) -> None:
        """Draw this row's part of the line that joins the rings of a lineage."""
        # A subagent's ring is indented, so the line passes it unbroken.
        gap = 0 if row.depth else _RING_RADIUS_PX + _LINEAGE_GAP_PX
        x = _RING_CENTRE_X_PX
        painter.setPen(QPen(QColor(self._theme.colours.accent), _LINEAGE_STROKE_PX))
        if row.joins_above:
            painter.drawLine(QPointF(x, rect.top()), QPointF(x, centre_y - gap))
        if row.joins_below:
            painter.drawLine(QPointF(x, centre_y + gap), QPointF(x, rect.bottom() + 1))

    def _draw_ring(self, painter: QPainter, centre: QPointF, radius: int, session: TimelineEntry) -> None:
        """Draw a ring that is as full as the session's context, in the colour of the session's health."""
        colours = self._theme.colours
        ring = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(colours.control), _RING_STROKE_PX))
        painter.drawEllipse(ring)

        share = min(1, session.context_share or 0)
        painter.setPen(QPen(QColor(getattr(colours, session.health)), _RING_STROKE_PX, c=Qt.PenCapStyle.FlatCap))
        painter.drawArc(ring, _TWELVE_O_CLOCK, -round(_FULL_CIRCLE * share))

    def _draw_title_line(self, painter: QPainter, line: QRect, row: TimelineRow, session: TimelineEntry) -> None:
        """Draw the title, and at its right when the session was last active."""
        colours = self._theme.colours
        updated = _updated_time(session)
        if updated and abs(datetime.now(UTC) - updated) < _LIVE_PERIOD:
            line = lists.draw_note(painter, line, "Live", colours.accent, gap=_NOTE_GAP_PX)
        else:
            is_under_its_own_day = day_of(session) == row.day
            when = times.time_of_day(updated) if is_under_its_own_day else times.short_date(updated)
            line = lists.draw_note(painter, line, when, colours.muted, gap=_NOTE_GAP_PX)
        draw_elided_text(painter, line, row.title, font(), colours.text)

    def _draw_facts_line(self, painter: QPainter, line: QRect, row: TimelineRow, session: TimelineEntry) -> None:
        """Draw the session's facts, and at their right its health and its number of subagents."""
        colours = self._theme.colours
        if row.subagent_count:
            line = self._draw_subagent_toggle(painter, line, row)
        if session.health != "healthy":  # The ring's colour alone is not enough for everyone.
            state = "Watch" if session.health == "watch" else "Hand off"
            line = lists.draw_note(painter, line, state, getattr(colours, session.health), gap=_NOTE_GAP_PX)
        draw_elided_text(painter, line, _facts(row, session), font(font_scales.NOTE), colours.muted)

    def _draw_subagent_toggle(self, painter: QPainter, line: QRect, row: TimelineRow) -> QRect:
        """Draw an arrow and the number of subagents, and return the part of the line that is still free."""
        line = lists.draw_note(painter, line, str(row.subagent_count), self._theme.colours.muted, gap=_ARROW_SIZE_PX)
        top = line.center().y() - _ARROW_SIZE_PX // 2 + 1
        arrow = QRect(line.right(), top, _ARROW_SIZE_PX, _ARROW_SIZE_PX)
        self._theme.icon("down" if row.is_open else "right").paint(painter, arrow)
        return line.adjusted(0, 0, -_ARROW_GAP_PX, 0)


def _facts(row: TimelineRow, session: TimelineEntry) -> str:
    """Return a row's second line, such as "shop · main · Codex · 12 turns"."""
    if row.depth:
        facts = ["Subagent"]
    else:
        facts = [session.space, one_line(session.branch, _MAX_BRANCH_BYTES), label_of(session.client)]
    facts.append("background" if session.background else counted(session.turns, "turn"))
    return " · ".join(fact for fact in facts if fact)


def _updated_time(session: TimelineEntry) -> datetime | None:
    return datetime.fromtimestamp(session.updated_ms / 1000, UTC) if session.updated_ms else None
