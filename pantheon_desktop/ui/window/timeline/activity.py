"""The strip of bars above the timeline, which shows when work was done and jumps to a day."""

import math
from collections import Counter
from datetime import date, timedelta

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from pantheon_desktop.core.text import counted
from pantheon_desktop.ui.window import font_scales
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.times import day_and_month, day_name
from pantheon_desktop.ui.window.widgets import draw_elided_text, line_height

_MIN_SPAN_DAYS = 30
_MAX_BARS = 60

_MAX_BAR_HEIGHT_PX = 22
_MIN_BAR_HEIGHT_PX = 4
_EMPTY_BAR_HEIGHT_PX = 2
_BAR_GAP_PX = 1.5
_BAR_RADIUS_PX = 1
_DATE_PADDING_PX = 3
_HEIGHT_EXPONENT = 0.6  # Below 1, so that quiet days stay visible beside a busy day.


class ActivityStrip(QWidget):
    """A small bar chart of the number of sessions over time. Each bar covers the same number of days."""

    day_chosen = Signal(object)
    """The user chose a `date` that has sessions."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._sessions_per_day: Counter[date] = Counter()
        self._bars: list[list[date]] = []
        """For each bar, the days in it that have sessions. Both the bars and the days are oldest first."""
        self._first_day = date.min
        self._last_day = date.min
        self._current_day = date.min

        self.setFixedHeight(_MAX_BAR_HEIGHT_PX + line_height(font_scales.CAPTION) + 2 * _DATE_PADDING_PX)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMouseTracking(True)
        self.setAccessibleName("Activity over time")
        self.setAccessibleDescription("Left and Right jump to an earlier or later day")

    def show_activity(self, sessions_per_day: Counter[date]) -> None:
        """Draw these counts, or hide the strip if there are none."""
        self._sessions_per_day = sessions_per_day
        self.setVisible(bool(sessions_per_day))
        if sessions_per_day:
            self._group_into_bars(sorted(sessions_per_day))
        self.update()

    def set_current_day(self, day: date | None) -> None:
        """Highlight the bar of the day that the timeline is scrolled to."""
        if day and day != self._current_day:
            self._current_day = day
            self.update()

    def _group_into_bars(self, days: list[date]) -> None:
        """Share sorted days among the bars. The last bar ends on the newest day."""
        self._last_day = days[-1]
        span_days = max(_MIN_SPAN_DAYS, (self._last_day - days[0]).days + 1)
        self._first_day = self._last_day - timedelta(days=span_days - 1)

        days_per_bar = math.ceil(span_days / _MAX_BARS)
        self._bars = [[] for _ in range(math.ceil(span_days / days_per_bar))]
        for day in days:
            bars_from_end = (self._last_day - day).days // days_per_bar
            self._bars[-1 - bars_from_end].append(day)

    def _count_sessions(self, days: list[date]) -> int:
        return sum(self._sessions_per_day[day] for day in days)

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_bars(painter)
            self._draw_dates(painter)

    def _draw_bars(self, painter: QPainter) -> None:
        if not self._bars:
            return
        highest_count = max(self._count_sessions(days) for days in self._bars)
        pitch = self.width() / len(self._bars)
        width = max(1, pitch - _BAR_GAP_PX)

        painter.setPen(Qt.PenStyle.NoPen)
        for index, days in enumerate(self._bars):
            height = _bar_height(self._count_sessions(days), highest_count)
            bar = QRectF(index * pitch, _MAX_BAR_HEIGHT_PX - height, width, height)
            painter.setBrush(QColor(self._bar_colour(days)))
            painter.drawRoundedRect(bar, _BAR_RADIUS_PX, _BAR_RADIUS_PX)

    def _bar_colour(self, days: list[date]) -> str:
        colours = self._theme.colours
        if self._current_day in days:
            return colours.accent
        return colours.control if days else colours.line

    def _draw_dates(self, painter: QPainter) -> None:
        """Draw the first and last dates under the bars. Their colour shows whether the strip has the focus."""
        colours = self._theme.colours
        colour = colours.accent if self.hasFocus() else colours.muted
        caption_font = font(font_scales.CAPTION)
        line = QRect(0, _MAX_BAR_HEIGHT_PX + _DATE_PADDING_PX, self.width(), line_height(font_scales.CAPTION))
        with_year = self._first_day.year != self._last_day.year

        draw_elided_text(painter, line, day_and_month(self._first_day, with_year=with_year), caption_font, colour)
        draw_elided_text(
            painter, line, day_and_month(self._last_day, with_year=with_year), caption_font, colour, right=True
        )

    # Mouse and keyboard

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if days := self._days_nearest(event.position().x()):
            self._choose(days[-1])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)
        elif days := self._days_nearest(event.position().x()):
            self.setToolTip(self._describe(days))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End):
            super().keyPressEvent(event)
            return

        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Home):
            bars = [days for days in reversed(self._bars) if days and days[-1] < self._current_day]
        else:
            bars = [days for days in self._bars if days and days[0] > self._current_day]
        if bars:
            goes_to_the_end = event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End)
            days = bars[-1] if goes_to_the_end else bars[0]
            self._choose(days[-1])

    def _days_nearest(self, x: float) -> list[date]:
        """Return the days of the bar nearest to `x` that has sessions, or an empty list if no bar has any."""
        indexes = [index for index, days in enumerate(self._bars) if days]
        if not indexes:
            return []
        position = x / self.width() * len(self._bars) - 0.5  # A whole number at the middle of a bar.
        return self._bars[min(indexes, key=lambda index: abs(index - position))]

    def _describe(self, days: list[date]) -> str:
        """Return a bar's tooltip, such as "Yesterday to Today: 3 sessions"."""
        period = day_name(days[0])
        if len(days) > 1:
            period += f" to {day_name(days[-1])}"
        return f"{period}: {counted(self._count_sessions(days), 'session')}"

    def _choose(self, day: date) -> None:
        self.day_chosen.emit(day)
        self.set_current_day(day)


def _bar_height(count: int, highest_count: int) -> float:
    if not count:
        return _EMPTY_BAR_HEIGHT_PX
    share = math.pow(count / highest_count, _HEIGHT_EXPONENT)
    return _MIN_BAR_HEIGHT_PX + (_MAX_BAR_HEIGHT_PX - _MIN_BAR_HEIGHT_PX) * share
