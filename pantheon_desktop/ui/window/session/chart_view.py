"""The chart of how a session's context filled up."""

import bisect
import itertools
from typing import NamedTuple

from PySide6.QtCore import QMarginsF, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from pantheon_desktop.core.text import counted, short_number
from pantheon_desktop.query.browse.chart import Chart, ChartPoint, Mark
from pantheon_desktop.ui.window import font_scales
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.widgets import HEALTH_LABELS, draw_elided_text, line_height

# The heights and the margins leave out the legend, which is one line at the bottom.
_HEIGHT_PX = 78
_COMPACT_HEIGHT_PX = 48
_PLOT_MARGINS_PX = QMarginsF(40, 7, 4, 12)
_AXIS_LABEL_WIDTH_PX = 35
_AXIS_LABEL_HEIGHT_PX = 16

_AREA_OPACITY = 0.18
_UNHEALTHY_BACKGROUND_OPACITY = 0.08
_CURSOR_WIDTH_PX = 1.2
_FOCUSED_CURSOR_WIDTH_PX = 2.5
_CORRECTION_BELOW_AXIS_PX = 6
_CORRECTION_TRIANGLE_PX = (QPointF(0, -3), QPointF(3.5, 3), QPointF(-3.5, 3))
_MARK_SNAP_PX = 6
"""The pointer picks a compaction or a correction from this far away."""

_LEGEND_SYMBOL_SIZE_PX = 8
_LEGEND_TEXT_INDENT_PX = 13
_LEGEND_MIN_SPARE_PX = 20
"""An entry is drawn only if there is this much room besides its text."""
_LEGEND_GAP_PX = 14
_LEGEND_LABELS = {
    "compaction": "compaction",
    "correction": "correction",
    "healthy": "healthy",
    "watch": "watch",
    "handoff": "hand off",
}

_PAST_THE_END = 1.1
"""A position to the right of every point, from which the Left key reaches the last stop."""


class _Segment(NamedTuple):
    """The part of the curve from one point to the next. It has the health of its start."""

    start: ChartPoint
    end: ChartPoint


class _Target(NamedTuple):
    """A point or mark that the mouse pointer picks, with its tooltip."""

    point: ChartPoint | Mark
    tooltip: str


class ChartView(QWidget):
    """Plots the size of the context over a session, in the colour of the session's health at each point.

    Compactions and the user's corrections are marked, and a cursor shows where the transcript is. A "position" is
    how far through the session's turns something is, from 0 to 1.
    """

    turn_picked = Signal(str)
    """The user picked the turn with this id."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.chart: Chart | None = None
        self._cursor_position = 1.0
        self._picked_position = _PAST_THE_END

        self.set_compact(False)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Context over the session")

    @property
    def plot_area(self) -> QRectF:
        """The part of the widget that the curve is drawn in."""
        above_legend = QRectF(0, 0, self.width(), self.height() - _legend_height())
        return above_legend.marginsRemoved(_PLOT_MARGINS_PX)

    def set_compact(self, compact: bool) -> None:
        """Switch between the full height and a lower height for short windows."""
        height = _COMPACT_HEIGHT_PX if compact else _HEIGHT_PX
        self.setFixedHeight(height + _legend_height())

    def show_chart(self, chart: Chart | None) -> None:
        """Plot a chart. With None, only the baseline is drawn."""
        self.chart = chart
        if chart:
            self.setAccessibleDescription(_describe(chart))
        self.update()

    def move_cursor(self, position: float) -> None:
        """Move the cursor to a position, unless it would move by less than a pixel."""
        if abs(position - self._cursor_position) * self.width() >= 1:
            self._cursor_position = position
            self.update()

    def _x_of(self, position: float) -> float:
        plot = self.plot_area
        return plot.left() + plot.width() * position

    def _y_of(self, tokens: int | None, top_tokens: int) -> float:
        """Return the y coordinate of a token count, on an axis that reaches `top_tokens`."""
        plot = self.plot_area
        return plot.bottom() - plot.height() * (tokens or 0) / top_tokens

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = self.plot_area
        with QPainter(self) as painter:
            baseline = QRectF(plot.left(), plot.bottom(), plot.width(), 1)
            painter.fillRect(baseline, QColor(self._theme.colours.control))
            if not self.chart:
                return

            top_tokens = max(self.chart.window, _peak_tokens(self.chart), 1)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for health, segments in itertools.groupby(_segments(self.chart), lambda segment: segment.start.state):
                self._draw_band(painter, health, list(segments), top_tokens)
            self._draw_axis(painter, self.chart.window, top_tokens)
            self._draw_marks(painter, self.chart)
            self._draw_cursor(painter)
            self._draw_legend(painter, self.chart)

    def _draw_band(self, painter: QPainter, health: str, segments: list[_Segment], top_tokens: int) -> None:
        """Draw a stretch of the curve that has one health, and shade the area under it."""
        plot = self.plot_area
        left = self._x_of(segments[0].start.x)
        right = self._x_of(segments[-1].end.x)
        colour = QColor(getattr(self._theme.colours, health))

        path = QPainterPath(QPointF(left, self._y_of(segments[0].start.tokens, top_tokens)))
        for start, end in segments:
            end_x = self._x_of(end.x)
            if not end.tokens:  # The context stays full up to a compaction, and then drops at once.
                path.lineTo(end_x, self._y_of(start.tokens, top_tokens))
            path.lineTo(end_x, self._y_of(end.tokens, top_tokens))
        painter.strokePath(path, QPen(colour, 1))

        path.lineTo(right, plot.bottom())
        path.lineTo(left, plot.bottom())
        colour.setAlphaF(_AREA_OPACITY)
        painter.fillPath(path, colour)

        if health != "healthy":
            colour.setAlphaF(_UNHEALTHY_BACKGROUND_OPACITY)
            painter.fillRect(QRectF(left, plot.top(), right - left, plot.height()), colour)

    def _draw_axis(self, painter: QPainter, window_tokens: int, top_tokens: int) -> None:
        """Draw a dashed line at the size of the context window, and label that line and zero."""
        plot = self.plot_area
        colours = self._theme.colours
        window_y = self._y_of(window_tokens, top_tokens)
        painter.setPen(QPen(QColor(colours.control), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(plot.left(), window_y), QPointF(plot.right(), window_y))

        for tokens in (window_tokens, 0):
            top = round(self._y_of(tokens, top_tokens)) - _AXIS_LABEL_HEIGHT_PX // 2
            box = QRect(0, top, _AXIS_LABEL_WIDTH_PX, _AXIS_LABEL_HEIGHT_PX)
            draw_elided_text(painter, box, short_number(tokens), font(font_scales.AXIS), colours.muted, right=True)

    def _draw_marks(self, painter: QPainter, chart: Chart) -> None:
        plot = self.plot_area
        for mark in chart.compactions:
            self._draw_compaction(painter, self._x_of(mark.x), plot.top(), plot.bottom())
        for mark in chart.corrections:
            self._draw_correction(painter, QPointF(self._x_of(mark.x), plot.bottom() + _CORRECTION_BELOW_AXIS_PX))

    def _draw_compaction(self, painter: QPainter, x: float, top: float, bottom: float) -> None:
        painter.setPen(QPen(QColor(self._theme.colours.text), 1, Qt.PenStyle.DotLine))
        painter.drawLine(QPointF(x, top), QPointF(x, bottom))

    def _draw_correction(self, painter: QPainter, centre: QPointF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self._theme.colours.handoff))
        painter.drawPolygon([centre + corner for corner in _CORRECTION_TRIANGLE_PX])

    def _draw_cursor(self, painter: QPainter) -> None:
        plot = self.plot_area
        x = self._x_of(self._cursor_position)
        width = _FOCUSED_CURSOR_WIDTH_PX if self.hasFocus() else _CURSOR_WIDTH_PX
        painter.setPen(QPen(QColor(self._theme.colours.accent), width))
        painter.drawLine(QPointF(x, plot.top()), QPointF(x, plot.bottom()))

    def _draw_legend(self, painter: QPainter, chart: Chart) -> None:
        """Draw as many entries of the legend as fit on one line."""
        plot = self.plot_area
        muted = self._theme.colours.muted
        legend_font = font(font_scales.CAPTION)
        line = QRect(round(plot.left()), self.height() - _legend_height(), round(plot.width()), _legend_height())
        if not _peak_tokens(chart):
            draw_elided_text(painter, line, "The client recorded no context sizes.", legend_font, muted)
            return

        for entry in _legend_entries(chart):
            label = _LEGEND_LABELS[entry]
            if QFontMetrics(legend_font).horizontalAdvance(label) + _LEGEND_MIN_SPARE_PX > line.width():
                break
            self._draw_legend_symbol(painter, line, entry)
            line.setLeft(line.left() + _LEGEND_TEXT_INDENT_PX)
            label_width = draw_elided_text(painter, line, label, legend_font, muted)
            line.setLeft(line.left() + label_width + _LEGEND_GAP_PX)

    def _draw_legend_symbol(self, painter: QPainter, line: QRect, entry: str) -> None:
        size = _LEGEND_SYMBOL_SIZE_PX
        centre = QPointF(line.x() + size / 2, line.center().y() + 1)
        if entry == "compaction":
            self._draw_compaction(painter, centre.x(), line.top() + 1, line.bottom())
        elif entry == "correction":
            self._draw_correction(painter, centre)
        else:
            swatch = QRectF(line.x(), centre.y() - size / 2, size, size)
            painter.fillRect(swatch, QColor(getattr(self._theme.colours, entry)))

    # Mouse and keyboard

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        target = self._target_at(event.position().x())
        self.setToolTip(target.tooltip if target else "")
        if target and event.buttons():
            self._pick(target.point)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if target := self._target_at(event.position().x()):
            self._pick(target.point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.chart and event.key() == Qt.Key.Key_Left:
            earlier = [stop for stop in _keyboard_stops(self.chart) if stop.x < self._picked_position]
            if earlier:
                self._pick(max(earlier, key=lambda stop: stop.x))
        elif self.chart and event.key() == Qt.Key.Key_Right:
            later = [stop for stop in _keyboard_stops(self.chart) if stop.x > self._picked_position]
            if later:
                self._pick(min(later, key=lambda stop: stop.x))
        else:
            super().keyPressEvent(event)

    def _target_at(self, x: float) -> _Target | None:
        """Return the nearest mark within reach of `x`, or else the last point of the curve before `x`."""
        chart = self.chart
        if not chart or not chart.points:
            return None

        def distance(target: _Target) -> float:
            return abs(self._x_of(target.point.x) - x)

        marks = [_Target(mark, "Compaction") for mark in chart.compactions]
        marks += [_Target(mark, "Your correction") for mark in chart.corrections]
        nearest = min(marks, key=distance, default=None)
        if nearest and distance(nearest) <= _MARK_SNAP_PX:
            return nearest

        plot = self.plot_area
        position = (x - plot.left()) / plot.width()
        index = bisect.bisect(chart.points, position, key=lambda point: point.x) - 1
        point = chart.points[max(0, index)]
        return _Target(point, _describe_point(point, chart.window))

    def _pick(self, point: ChartPoint | Mark) -> None:
        self._picked_position = point.x
        self.turn_picked.emit(point.turn)


def _legend_height() -> int:
    return line_height(font_scales.CAPTION)


def _peak_tokens(chart: Chart) -> int:
    return max((point.tokens or 0 for point in chart.points), default=0)


def _segments(chart: Chart) -> list[_Segment]:
    """Return the segments of the curve. The last segment runs level from the last point to the right edge."""
    if not chart.points:
        return []
    right_edge = chart.points[-1]._replace(x=1)
    return [_Segment(start, end) for start, end in itertools.pairwise([*chart.points, right_edge])]


def _legend_entries(chart: Chart) -> list[str]:
    """Return the keys of `_LEGEND_LABELS` that a chart needs.

    The colours come last, so that they are the first to be dropped for lack of room: they explain themselves.
    """
    entries = []
    if chart.compactions:
        entries.append("compaction")
    if chart.corrections:
        entries.append("correction")
    states_in_chart = {point.state for point in chart.points}
    entries.extend(state for state in HEALTH_LABELS if state in states_in_chart)
    return entries


def _keyboard_stops(chart: Chart) -> list[ChartPoint | Mark]:
    """Return the places that Left and Right stop at: each change of health, each compaction and each correction."""
    health_changes = [next(points) for _, points in itertools.groupby(chart.points, lambda point: point.state)]
    return [*health_changes, *chart.compactions, *chart.corrections]


def _describe(chart: Chart) -> str:
    """Return what a screen reader says of a chart."""
    peak = short_number(_peak_tokens(chart))
    compactions = counted(len(chart.compactions), "compaction")
    corrections = counted(len(chart.corrections), "correction")
    return (
        f"At most {peak} of {short_number(chart.window)} tokens, {compactions}, {corrections}. "
        "Left and Right step through the compactions, corrections and changes of health."
    )


def _describe_point(point: ChartPoint, window_tokens: int) -> str:
    """Return a point's tooltip, such as "84k tokens, 42%. Healthy"."""
    health = HEALTH_LABELS[point.state]
    if not point.tokens:
        return health
    return f"{short_number(point.tokens)} tokens, {point.tokens / window_tokens:.0%}. {health}"
