"""A strip of bars that shows when work was done, and jumps there."""

from collections import Counter
from datetime import date, timedelta

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from pantheon_desktop.core.text import counted
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.times import day_name
from pantheon_desktop.ui.window.widgets import draw_line, line_height

_BAR_HEIGHT = 22
_FEWEST_BARS, _MOST_BARS = 30, 60


class ActivityStrip(QWidget):
    jumped = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._bars: list[list[date]] = []
        """Oldest first, the days with sessions that each one stands for."""
        self._activity: Counter[date] = Counter()
        self._first = self._last = self._shown = date.min
        self.setFixedHeight(_BAR_HEIGHT + line_height(0.85) + 6)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMouseTracking(True)
        self.setAccessibleName("Activity over time")
        self.setAccessibleDescription("Left and Right jump to an earlier or later day")

    def show_activity(self, activity: Counter[date]) -> None:
        self._activity = activity
        self.setVisible(bool(activity))
        if activity:
            self._last = max(activity)
            span = max(_FEWEST_BARS, (self._last - min(activity)).days + 1)
            days = -(-span // _MOST_BARS)
            self._bars = [[] for _ in range(-(-span // days))]
            self._first = self._last - timedelta(span - 1)
            for day in sorted(activity):
                self._bars[-1 - (self._last - day).days // days].append(day)
        self.update()

    def mark(self, day: date | None) -> None:
        """The day that the list is at."""
        if day and day != self._shown:
            self._shown = day
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        sizes = [sum(map(self._activity.__getitem__, days)) for days in self._bars]
        width, most = self.width() / max(1, len(sizes)), max(sizes, default=1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for at, (days, size) in enumerate(zip(self._bars, sizes, strict=True)):
                height = 4 + (_BAR_HEIGHT - 4) * (size / most) ** 0.6 if size else 2
                painter.setBrush(
                    QColor(colours.accent if self._shown in days else colours.control if size else colours.line)
                )
                painter.drawRoundedRect(QRectF(at * width, _BAR_HEIGHT - height, max(1, width - 1.5), height), 1, 1)
            below = QRect(0, _BAR_HEIGHT + 3, self.width(), line_height(0.85))
            ink = colours.accent if self.hasFocus() else colours.muted
            for day, right in ((self._first, False), (self._last, True)):
                year = f" {day.year}" * (self._first.year != self._last.year)
                draw_line(painter, below, f"{day.day} {day:%b}{year}", font(0.85), ink, right=right)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if days := self._nearest(event.position().x()):
            self._jump(days[-1])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)
        elif days := self._nearest(event.position().x()):
            sessions = counted(sum(map(self._activity.__getitem__, days)), "session")
            self.setToolTip(f"{day_name(days[0])}{f' to {day_name(days[-1])}' * (len(days) > 1)}: {sessions}")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        earlier = [days[-1] for days in self._bars if days and days[-1] < self._shown]
        later = [days[-1] for days in self._bars if days and days[0] > self._shown]
        keys = {Qt.Key.Key_Left: earlier[-1:], Qt.Key.Key_Right: later[:1], Qt.Key.Key_Home: earlier[:1]}
        keys[Qt.Key.Key_End] = later[-1:]
        if event.key() not in keys:
            super().keyPressEvent(event)
        for day in keys.get(Qt.Key(event.key()), []):
            self._jump(day)

    def _nearest(self, x: float) -> list[date]:
        wanted = x / self.width() * len(self._bars) - 0.5
        return min(((abs(at - wanted), days) for at, days in enumerate(self._bars) if days), default=(0, []))[1]

    def _jump(self, day: date) -> None:
        self.jumped.emit(day)
        self.mark(day)
