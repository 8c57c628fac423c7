"""The bar that finds text in the open session."""

import bisect
import itertools
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

TYPING_DELAY_MS = 160
"""How long a search box waits after a keystroke before it searches."""
MAX_QUERY_CHARS = 2000
"""The most characters that a search box accepts."""

_MARGINS_PX = (16, 6, 10, 6)
_GAP_PX = 6

_CountsByTurn = list[tuple[str, int]]
"""The id of each turn that has matches, with its number of matches, in the session's order."""


class _Matches:
    """All the matches in a session, numbered from 0."""

    def __init__(self, counts: _CountsByTurn) -> None:
        self._turn_ids = [turn_id for turn_id, _ in counts]
        self._starts = list(itertools.accumulate((count for _, count in counts), initial=0))
        """The number of each turn's first match, followed by the total."""

    def __len__(self) -> int:
        return self._starts[-1]

    def locate(self, number: int) -> TextMatch:
        """Return the turn that a match is in, and which of that turn's matches it is."""
        index = bisect.bisect_right(self._starts, number) - 1
        return TextMatch(self._turn_ids[index], number - self._starts[index])


class FindBar(QFrame):
    """Counts a text's matches in one session as the user types, and steps through the matches."""

    query_changed = Signal(str)
    """Carries the text to highlight, or "" for none."""
    match_selected = Signal(object)
    """Carries the `TextMatch` to go to."""
    closed = Signal()

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._session_id = ""
        self._matches = _Matches([])
        self._match_number = 0

        self._build_controls(theme)
        self._finder = TaskRunner(self)
        self._finder.failed.connect(self.count_label.setText)
        self._typing_timer = QTimer(self, singleShot=True, interval=TYPING_DELAY_MS)
        self._typing_timer.timeout.connect(self._start_search)
        self.query_box.textChanged.connect(lambda: self._typing_timer.start())
        self.hide()

    def _build_controls(self, theme: Theme) -> None:
        box = QLineEdit(placeholderText="Find in this session", maxLength=MAX_QUERY_CHARS)
        self.query_box = widgets.named(box, "Find in this session")
        self.count_label = widgets.label(tone="muted", wraps=False)
        row = widgets.row(
            self.query_box,
            self.count_label,
            widgets.IconButton(theme, "up", "Previous match (Shift+Enter)", lambda: self.step(-1)),
            widgets.IconButton(theme, "down", "Next match (Enter)", lambda: self.step(1)),
            widgets.IconButton(theme, "close", "Close (Esc)", self.dismiss),
            margins=_MARGINS_PX,
            gap=_GAP_PX,
            name="header",
        )
        widgets.fill(self, row)

    def open(self) -> None:
        """Show the bar, search for any text that it holds, and select that text so that typing replaces it."""
        if self.isHidden():
            self.show()
            self._start_search()
        self.query_box.setFocus()
        self.query_box.selectAll()

    def dismiss(self) -> None:
        """Hide the bar and remove the highlights."""
        self.hide()
        self._finder.cancel()
        self.query_changed.emit("")
        self.closed.emit()

    def set_session(self, session_id: str) -> None:
        """Hide the bar, and search this session from now on."""
        self._session_id = session_id
        self._matches = _Matches([])
        self._finder.cancel()
        self.hide()

    def prefill(self, text: str) -> None:
        """Put a text into the hidden bar without searching, so that the next search starts with that text."""
        if text and self.isHidden():
            with QSignalBlocker(self.query_box):
                self.query_box.setText(text)

    def refresh(self) -> None:
        """Count the matches again after the session has grown, without leaving the current match."""
        is_searching = self._finder.is_busy or self._typing_timer.isActive()
        if self.query_box.text().strip() and not self.isHidden() and not is_searching:
            self._count_matches(self._show_counts)

    def step(self, direction: int) -> None:
        """Go to the next match if `direction` is 1, or to the previous match if it is -1. Both wrap around."""
        self._go_to_match(self._match_number + direction)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _start_search(self) -> None:
        self._matches = _Matches([])
        self._finder.cancel()

        query = self.query_box.text()
        if query.strip():
            self.count_label.setText("Finding…")
            self.query_changed.emit(query)
            self._count_matches(self._show_first_match)
        else:
            self.count_label.setText("")
            self.query_changed.emit("")

    def _count_matches(self, on_done: Callable[[_CountsByTurn], None]) -> None:
        self._finder.run_latest(partial(self._app.browser.find, self._session_id, self.query_box.text()), on_done)

    def _show_first_match(self, counts: _CountsByTurn) -> None:
        self._match_number = 0
        self._show_counts(counts)
        self._go_to_match(0)

    def _show_counts(self, counts: _CountsByTurn) -> None:
        self._matches = _Matches(counts)
        self._update_count_label()

    def _go_to_match(self, number: int) -> None:
        if not self._matches or self.isHidden():
            return
        self._match_number = number % len(self._matches)
        self._update_count_label()
        self.match_selected.emit(self._matches.locate(self._match_number))

    def _update_count_label(self) -> None:
        if self._matches:
            self.count_label.setText(f"{self._match_number + 1:,} of {len(self._matches):,}")
        else:
            self.count_label.setText("No matches")
