"""The pane that shows the open session."""

import bisect
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QStackedWidget, QToolButton

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.query.browse.chart import Chart
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.query.browse.transcript import Outline, Slot
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.session.cards import whole_text
from pantheon_desktop.ui.window.session.find_bar import FindBar
from pantheon_desktop.ui.window.session.header import SessionHeader
from pantheon_desktop.ui.window.session.transcript_view import TranscriptView
from pantheon_desktop.ui.window.session.turn_viewer import fit_for_viewer, open_turn_viewer
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_MIN_LINES_FOR_FULL_HEADER = 32
"""A pane that is lower than this many lines of text gets the compact header."""


@dataclass(frozen=True)
class _Destination:
    """Where the transcript should go once its outline has loaded."""

    turn_id: str | None
    """None stands for the end of the session."""


class _LoadResult(NamedTuple):
    """An outline as read in the background, with the result of `_changed_rows`."""

    outline: Outline
    changed_rows: list[int] | None


class SessionPane(widgets.Pane):
    """Loads one session, and shows its header, find bar and transcript.

    `menu` holds the actions on a session and a turn. The More button and a right-click on the transcript open it.
    """

    message_posted = Signal(str)
    """Carries a message for the status bar."""
    tools_needed = Signal()
    """The turn to go to is hidden with the tool calls. The pane goes there once tool calls are shown."""

    def __init__(self, app: Pantheon, theme: Theme, menu: QMenu) -> None:
        super().__init__()
        self._app = app
        self._menu = menu
        self.session_id: str | None = None
        """The id of the open session, which may still be loading."""
        self._destination: _Destination | None = None
        self._hides_tools = False
        self._is_refresh_pending = False

        self._outline_loader = TaskRunner(self)
        self._outline_loader.failed.connect(self._show_failure)
        self._chart_loader = TaskRunner(self)
        self._job_runner = TaskRunner(self)
        """Copies, views and exports text."""
        self._job_runner.failed.connect(self.message_posted)

        self.find_bar = FindBar(app, theme)
        self.header = self._build_header(theme)
        self.transcript = TranscriptView(app, theme)
        self._build_pages()
        self._connect_parts()
        widgets.fill(self, self._pages)
        self.focus_target = self.transcript

    def _build_header(self, theme: Theme) -> SessionHeader:
        more_button = widgets.IconButton(theme, "more", "More")
        more_button.setMenu(self._menu)
        more_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        buttons = [
            widgets.IconButton(theme, "up", "Previous prompt (Alt+Up)", lambda: self.step_prompt(-1)),
            widgets.IconButton(theme, "down", "Next prompt (Alt+Down)", lambda: self.step_prompt(1)),
            widgets.IconButton(theme, "search", "Find in this session (Ctrl+F)", self.find_bar.open),
            more_button,
        ]
        return SessionHeader(theme, buttons)

    def _build_pages(self) -> None:
        self._placeholder = widgets.Placeholder()
        self._placeholder.show_message("", "Choose a session to read it.")
        self._content = QFrame()
        widgets.fill(self._content, self.header, self.find_bar, self.transcript, grows=self.transcript)

        self._pages = QStackedWidget()
        self._pages.addWidget(self._placeholder)
        self._pages.addWidget(self._content)

    def _connect_parts(self) -> None:
        self.header.turn_requested.connect(self._go_to_turn)
        self.header.chart_view.turn_picked.connect(lambda turn_id: self._go_to_turn(turn_id, unfold=False))

        self.find_bar.query_changed.connect(self.transcript.set_highlight)
        self.find_bar.match_selected.connect(self._go_to_match)
        self.find_bar.closed.connect(self.transcript.setFocus)

        self.transcript.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.transcript.customContextMenuRequested.connect(self._open_context_menu)
        self.transcript.position_changed.connect(self.header.chart_view.move_cursor)
        self.transcript.whole_turn_requested.connect(self.open_whole_turn)
        self.transcript.failed.connect(self._show_failure)

    @property
    def outline(self) -> Outline | None:
        """The outline of the open session, or None until it has loaded."""
        outline = self.transcript.outline
        return outline if outline and outline.session.id == self.session_id else None

    @property
    def citation(self) -> str | None:
        """The citation of the turn that the user is reading, if there is such a turn."""
        slot = self._reading_slot()
        return str(Citation(self.session_id, slot.id)) if self.session_id and slot else None

    def _reading_slot(self) -> Slot | None:
        outline = self.outline
        return outline.slots[self.transcript.reading_row] if outline and outline.slots else None

    # What is shown

    def open(self, session_id: str, turn_id: str | None = None, highlight: str = "") -> None:
        """Show a session at a turn, with a text highlighted.

        Without a turn, a new session opens at its end, and the session that is already open stays where it is.
        """
        self.transcript.set_highlight(highlight)
        shows_placeholder = self._pages.currentWidget() is self._placeholder
        if session_id != self.session_id or shows_placeholder:
            self.session_id = session_id
            self._destination = _Destination(turn_id)
            self.find_bar.set_session(session_id)
            self._chart_loader.cancel()
            if shows_placeholder:
                self._placeholder.show_message("", "Opening…")
            self._load()
        elif turn_id:
            self._go_to_turn(turn_id)
        self.find_bar.prefill(highlight)

    def refresh(self) -> None:
        """Load the open session's changes in the background, after any load that is under way."""
        if self._outline_loader.is_busy or self._chart_loader.is_busy:
            self._is_refresh_pending = True
        elif self.session_id:
            self._load(previous=self.outline)

    def show_forgotten(self) -> None:
        """Close the open session, and say that it was forgotten."""
        self.session_id = None
        self._outline_loader.cancel()
        self._chart_loader.cancel()
        self._placeholder.show_message("This session was forgotten")
        self._pages.setCurrentWidget(self._placeholder)

    def set_tools_hidden(self, hide_tools: bool) -> None:
        """Hide or show the tool calls and notices between the prompts and replies, keeping the user's place."""
        self._hides_tools = hide_tools
        if not self.session_id:
            return
        if self._destination:
            self._load()
        else:
            slot = self._reading_slot()
            self._destination = _Destination(slot.id if slot else None)
            self._load(unfold=False)

    def set_chart_visible(self, visible: bool) -> None:
        """Show or hide the context chart and the reasons under it."""
        self.header.set_details_visible(visible)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.header.set_compact(self.height() < _MIN_LINES_FOR_FULL_HEADER * widgets.line_height())

    # Moving through the transcript

    def step_prompt(self, direction: int) -> None:
        """Go to the next prompt if `direction` is 1, or to the previous prompt if it is -1."""
        if not self.outline:
            return
        prompt_rows = self.outline.prompt_indexes
        if direction > 0:
            index = bisect.bisect_right(prompt_rows, self.transcript.reading_row)
        else:
            index = bisect.bisect_left(prompt_rows, self.transcript.reading_row) - 1

        if index < 0:
            self.message_posted.emit("There is no earlier prompt.")
        elif index >= len(prompt_rows):
            self.message_posted.emit("There is no later prompt.")
        else:
            self.transcript.go_to(prompt_rows[index])

    def _go_to_turn(self, turn_id: str, *, unfold: bool = True) -> None:
        """Go to a turn of the open session, first loading the session again if the turn is not in its outline.

        To unfold a hidden turn, the pane asks for tool calls to be shown. Without `unfold`, it goes to the row
        before the hidden turn.
        """
        outline = self.outline
        if not outline or turn_id not in outline.index_by_turn:
            self._destination = _Destination(turn_id)
            self.refresh()
        elif unfold and turn_id in outline.hidden:
            self._destination = _Destination(turn_id)
            self.tools_needed.emit()
        else:
            self.transcript.go_to(outline.index_by_turn[turn_id], unfold=unfold)

    def _go_to_match(self, match: TextMatch) -> None:
        self.transcript.set_current_match(match)
        self._go_to_turn(match.turn)

    # Copying, viewing and exporting

    def copy_citation(self) -> None:
        """Copy the citation of the turn that the user is reading."""
        if citation := self.citation:
            self._copy(citation, message=f"Copied the citation {citation}.")

    def copy_text(self) -> None:
        """Copy the selected text, or else the whole of the turn that the user is reading."""
        if selected := self.transcript.selected_text():
            self._copy(selected, message="Copied the selection.")
        elif slot := self._reading_slot():
            self._job_runner.run_queued(
                lambda: self._read_whole_text(slot), partial(self._copy, message="Copied the turn.")
            )

    def open_whole_turn(self) -> None:
        """Open the whole of the turn that the user is reading in a dialog."""
        if slot := self._reading_slot():
            self._job_runner.run_queued(lambda: fit_for_viewer(self._read_whole_text(slot)), self._open_viewer)

    def export(self, path: Path) -> None:
        """Write the open session to a Markdown file in the background."""
        session_id = self.session_id or ""

        def write() -> None:
            with path.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(self._app.export(session_id))

        self.message_posted.emit("Exporting…")
        self._job_runner.run_queued(write, lambda _: self.message_posted.emit(f"Exported to {path}."))

    def _read_whole_text(self, slot: Slot) -> str:
        """Return the full text of a turn and its tool results. Runs in the background."""
        [block] = self._app.browser.blocks([slot], whole=True)
        return whole_text(block)

    def _open_viewer(self, text: str) -> None:
        open_turn_viewer(self, f"Turn {self.citation}", text)

    def _copy(self, text: str, *, message: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.message_posted.emit(message)

    def _open_context_menu(self, point: QPoint) -> None:
        self._menu.popup(self.transcript.viewport().mapToGlobal(point))

    # Loading

    def _load(self, *, previous: Outline | None = None, unfold: bool = True) -> None:
        """Read the open session's outline in the background, and then its chart.

        If the new outline extends `previous`, the transcript keeps its unchanged rows. `unfold` says whether to
        unfold the destination's turn on arrival.
        """
        session_id = self.session_id or ""
        hides_tools = self._hides_tools

        def read() -> _LoadResult:
            outline = self._app.browser.outline(session_id, spoken_only=hides_tools)
            return _LoadResult(outline, _changed_rows(previous, outline))

        self._is_refresh_pending = False
        self._outline_loader.run_latest(read, partial(self._show_loaded, unfold=unfold))

    def _show_loaded(self, loaded: _LoadResult, *, unfold: bool) -> None:
        outline, changed_rows = loaded
        destination = self._destination
        self._destination = None

        if not self.outline:  # The chart on display belongs to another session.
            self.header.chart_view.show_chart(None)
        self.header.show_session(outline.session)
        self.transcript.show_outline(outline, changed_rows)
        self._pages.setCurrentWidget(self._content)

        if destination and destination.turn_id in outline.index_by_turn:
            self._go_to_turn(destination.turn_id, unfold=unfold)
        elif destination or changed_rows is None:
            self.transcript.go_to_end()

        self.find_bar.refresh()
        self._chart_loader.run_latest(partial(self._app.browser.chart, outline.session), self._show_loaded_chart)

    def _show_loaded_chart(self, chart: Chart) -> None:
        self.header.chart_view.show_chart(chart)
        if self._is_refresh_pending:
            self.refresh()

    def _show_failure(self, message: str) -> None:
        retry = partial(self.open, self.session_id or "")
        self._placeholder.show_message("This session could not be read", message, "Try again", retry)
        self._pages.setCurrentWidget(self._placeholder)


def _changed_rows(old: Outline | None, new: Outline) -> list[int] | None:
    """Return the rows of `old` that differ in `new`, such as a tool call whose result has arrived.

    Return None unless `new` starts with all the turns of `old`, in the same order.
    """
    if not old or len(new.slots) < len(old.slots):
        return None
    changed = []
    for row, (old_slot, new_slot) in enumerate(zip(old.slots, new.slots, strict=False)):
        if old_slot.id != new_slot.id:
            return None
        if old_slot != new_slot:
            changed.append(row)
    return changed
