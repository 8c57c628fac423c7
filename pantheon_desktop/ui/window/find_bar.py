"""Finds text in the open session."""

import bisect
import itertools

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

TYPING_MS = 160
LONGEST_QUERY = 2000


class FindBar(QFrame):
    sought = Signal(str)
    found = Signal(object)
    closed = Signal()

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._session = ""
        self._turns: list[str] = []
        self._passed = [0]
        """How many matches come before each of those turns, and then how many there are."""
        self._at = 0
        self._lane = TaskRunner(self)
        self.box = widgets.named(
            QLineEdit(placeholderText="Find in this session", maxLength=LONGEST_QUERY), "Find in this session"
        )
        self.count = widgets.label(tone="muted", wraps=False)
        self._lane.failed.connect(self.count.setText)
        self._pause = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._pause.timeout.connect(self._find)
        self.box.textChanged.connect(lambda: self._pause.start())
        buttons = [
            widgets.IconButton(theme, "up", "Previous match (Shift+Enter)", lambda: self.step(-1)),
            widgets.IconButton(theme, "down", "Next match (Enter)", lambda: self.step(1)),
            widgets.IconButton(theme, "close", "Close (Esc)", self.dismiss),
        ]
        widgets.fill(self, widgets.row(self.box, self.count, *buttons, margins=(16, 6, 10, 6), gap=6, name="header"))
        self.hide()

    def open(self) -> None:
        if self.isHidden():
            self.show()
            self._find()
        self.box.setFocus()
        self.box.selectAll()

    def dismiss(self) -> None:
        self.hide()
        self._lane.cancel()
        self.sought.emit("")
        self.closed.emit()

    def look_in(self, session: str) -> None:
        self._session, self._turns = session, []
        self._lane.cancel()
        self.hide()

    def offer(self, text: str) -> None:
        """What is highlighted already is what a find should start with."""
        if text and self.isHidden():
            self.box.blockSignals(True)
            self.box.setText(text)
            self.box.blockSignals(False)

    def refresh(self) -> None:
        """The session has grown."""
        text, session = self.box.text(), self._session
        if text.strip() and not (self.isHidden() or self._lane.is_busy or self._pause.isActive()):
            self._lane.ask(lambda: self._app.browser.find(session, text), self._count)

    def step(self, way: int) -> None:
        if self._turns and not self.isHidden():
            self._at = (self._at + way) % self._passed[-1]
            self._say_where()
            turn = bisect.bisect_right(self._passed, self._at) - 1
            self.found.emit(TextMatch(self._turns[turn], self._at - self._passed[turn]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _find(self) -> None:
        text, session = self.box.text(), self._session
        self._turns = []
        self._lane.cancel()
        self.count.setText("Finding…" if text.strip() else "")
        self.sought.emit(text if text.strip() else "")
        if text.strip():
            self._lane.ask(lambda: self._app.browser.find(session, text), self._show)

    def _show(self, counts: list[tuple[str, int]]) -> None:
        self._at = 0
        self._count(counts)
        self.step(0)

    def _count(self, counts: list[tuple[str, int]]) -> None:
        self._turns = [turn for turn, _ in counts]
        self._passed = [0, *itertools.accumulate(count for _, count in counts)]
        self._say_where()

    def _say_where(self) -> None:
        self.count.setText(f"{self._at + 1:,} of {self._passed[-1]:,}" if self._turns else "No matches")
