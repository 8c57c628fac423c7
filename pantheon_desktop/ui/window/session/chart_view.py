"""Draws the context filling over a session."""

import bisect
import itertools

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from pantheon_desktop.core.text import counted, short_number
from pantheon_desktop.query.browse.chart import Chart, ChartPoint, Mark
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.widgets import STATES, draw_line, line_height

_NEAR = 6


class ChartView(QWidget):
    picked = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.chart: Chart | None = None
        self._here = 1.0
        self._picked = 1.1
        self.set_compact(False)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Context over the session")

    def set_compact(self, compact: bool) -> None:
        self.setFixedHeight((48 if compact else 78) + line_height(0.85))

    def show_chart(self, chart: Chart | None) -> None:
        self.chart = chart
        if chart:
            peak = short_number(max((point.tokens or 0 for point in chart.points), default=0))
            marks = f"{counted(len(chart.compactions), 'compaction')}, {counted(len(chart.corrections), 'correction')}"
            keys = "Left and Right go to each of them, and to each change of health."
            self.setAccessibleDescription(f"At most {peak} of {short_number(chart.window)} tokens, {marks}. {keys}")
        self.update()

    def mark(self, here: float) -> None:
        if abs(here - self._here) * self.width() >= 1:
            self._here = here
            self.update()

    @property
    def plot(self) -> QRectF:
        return QRectF(40, 7, self.width() - 44, self.height() - 19 - line_height(0.85))

    def paintEvent(self, event: QPaintEvent) -> None:
        chart, colours, plot = self.chart, self._theme.colours, self.plot
        with QPainter(self) as painter:
            painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), QColor(colours.control))
            if not chart:
                return
            top = max(chart.window, *(point.tokens or 0 for point in chart.points), 1)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_load(painter, chart, top)
            limit = plot.bottom() - plot.height() * chart.window / top
            painter.setPen(QPen(QColor(colours.control), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(plot.left(), limit), QPointF(plot.right(), limit))
            for value, y in ((chart.window, limit), (0, plot.bottom())):
                draw_line(
                    painter, QRect(0, round(y) - 8, 35, 16), short_number(value), font(0.8), colours.muted, right=True
                )
            for mark in chart.compactions:
                self._draw_compaction(painter, self._x(mark.x), plot.top(), plot.bottom())
            for mark in chart.corrections:
                self._draw_correction(painter, QPointF(self._x(mark.x), plot.bottom() + 6))
            painter.setPen(QPen(QColor(colours.accent), 2.5 if self.hasFocus() else 1.2))
            painter.drawLine(QPointF(self._x(self._here), plot.top()), QPointF(self._x(self._here), plot.bottom()))
            self._draw_legend(painter, chart)

    def _draw_load(self, painter: QPainter, chart: Chart, top: int) -> None:
        """One band for each stretch of one state."""
        plot, points = self.plot, chart.points

        def place(point: ChartPoint) -> QPointF:
            return QPointF(self._x(point.x), plot.bottom() - plot.height() * (point.tokens or 0) / top)

        ends = [*points[1:], *(point._replace(x=1) for point in points[-1:])]
        for state, group in itertools.groupby(zip(points, ends, strict=True), lambda pair: pair[0].state):
            steps = list(group)
            line = QPainterPath(place(steps[0][0]))
            for point, end in steps:
                if not end.tokens:  # It stays full up to a compaction.
                    line.lineTo(place(point._replace(x=end.x)))
                line.lineTo(place(end))
            left, right = self._x(steps[0][0].x), self._x(steps[-1][1].x)
            colour = QColor(getattr(self._theme.colours, state))
            painter.strokePath(line, QPen(colour, 1))
            line.lineTo(right, plot.bottom())
            line.lineTo(left, plot.bottom())
            colour.setAlphaF(0.18)
            painter.fillPath(line, colour)
            colour.setAlphaF(0 if state == "healthy" else 0.08)
            painter.fillRect(QRectF(left, plot.top(), right - left, plot.height()), colour)

    def _draw_compaction(self, painter: QPainter, x: float, top: float, bottom: float) -> None:
        painter.setPen(QPen(QColor(self._theme.colours.text), 1, Qt.PenStyle.DotLine))
        painter.drawLine(QPointF(x, top), QPointF(x, bottom))

    def _draw_correction(self, painter: QPainter, tip: QPointF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self._theme.colours.handoff))
        painter.drawPolygon([tip + QPointF(0, -3), tip + QPointF(3.5, 3), tip + QPointF(-3.5, 3)])

    def _draw_legend(self, painter: QPainter, chart: Chart) -> None:
        colours, height = self._theme.colours, line_height(0.85)
        line = QRect(round(self.plot.left()), self.height() - height, round(self.plot.width()), height)
        states = [state for state in STATES if any(point.state == state for point in chart.points)]
        if not any(point.tokens for point in chart.points):
            draw_line(painter, line, "The client recorded no context sizes.", font(0.85), colours.muted)
            return
        # Where they do not all fit, the colours are the ones that explain themselves.
        for name in (*["compaction"] * bool(chart.compactions), *["correction"] * bool(chart.corrections), *states):
            if QFontMetrics(font(0.85)).horizontalAdvance(name) + 20 > line.width():
                break
            middle = QPointF(line.x() + 4, line.center().y() + 1)
            if name == "compaction":
                self._draw_compaction(painter, middle.x(), line.top() + 1, line.bottom())
            elif name == "correction":
                self._draw_correction(painter, middle)
            else:
                painter.fillRect(QRectF(line.x(), middle.y() - 4, 8, 8), QColor(getattr(colours, name)))
            line.adjust(13, 0, 0, 0)
            line.adjust(
                draw_line(painter, line, name.replace("hando", "hand o"), font(0.85), colours.muted) + 14, 0, 0, 0
            )

    def _x(self, share: float) -> float:
        return self.plot.left() + self.plot.width() * share

    def _at(self, x: float) -> tuple[ChartPoint | Mark, str] | None:
        """What is there, and how to say it."""
        if not self.chart or not self.chart.points:
            return None
        marks = [(mark, "Compaction") for mark in self.chart.compactions]
        marks += [(mark, "A correction") for mark in self.chart.corrections]
        if near := [pair for pair in marks if abs(self._x(pair[0].x) - x) <= _NEAR]:
            return min(near, key=lambda pair: abs(self._x(pair[0].x) - x))
        share = (x - self.plot.left()) / self.plot.width()
        point = self.chart.points[max(0, bisect.bisect(self.chart.points, share, key=lambda point: point.x) - 1)]
        size = f"{short_number(point.tokens)} tokens, {point.tokens / self.chart.window:.0%}. " if point.tokens else ""
        return point, size + STATES[point.state]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        found = self._at(event.position().x())
        self.setToolTip(found[1] if found else "")
        if event.buttons():
            self.mousePressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if found := self._at(event.position().x()):
            self._pick(found[0])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.chart or event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            super().keyPressEvent(event)
            return
        changes = [next(points) for _, points in itertools.groupby(self.chart.points, lambda point: point.state)]
        stops: list[ChartPoint | Mark] = [*changes, *self.chart.compactions, *self.chart.corrections]
        way = -1 if event.key() == Qt.Key.Key_Left else 1
        if ahead := [stop for stop in stops if (stop.x - self._picked) * way > 0]:
            self._pick(min(ahead, key=lambda stop: stop.x * way))

    def _pick(self, point: ChartPoint | Mark) -> None:
        self._picked = point.x
        self.picked.emit(point.turn)
