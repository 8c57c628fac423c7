"""The pane that lists every session by day, under its filters and its activity strip."""

from datetime import date
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.arrangement import Arrangement, TimelineRow, arrange
from pantheon_desktop.query.browse.timeline import Timeline, TimelineEntry
from pantheon_desktop.ui.window import lists, widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme
from pantheon_desktop.ui.window.timeline.activity import ActivityStrip
from pantheon_desktop.ui.window.timeline.filter_bar import FilterBar
from pantheon_desktop.ui.window.timeline.rows import (
    SUBAGENT_TOGGLE_WIDTH_PX,
    TimelineDelegate,
    describe_row,
    session_row_height,
)

_HEADER_MARGINS_PX = (12, 10, 12, 6)
_HEADER_GAP_PX = 10


class _LoadResult(NamedTuple):
    """The sessions and their rows, as read in the background."""

    timeline: Timeline
    arrangement: Arrangement
    is_same_order: bool
    """Every row is where it was, so the list needs only to be repainted."""


class _ScrollAnchor(NamedTuple):
    """A session that should stay at the same place on screen when rows are added or removed."""

    session_id: str
    viewport_y: int


class _SessionList(lists.VirtualList):
    """The timeline's list. Its signals carry the number of a row whose subagents should be shown or hidden."""

    expand_requested = Signal(int)
    collapse_requested = Signal(int)
    toggle_requested = Signal(int)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        has_selection = self.current_row >= 0
        if event.key() == Qt.Key.Key_Right and has_selection:
            self.expand_requested.emit(self.current_row)
        elif event.key() == Qt.Key.Key_Left and has_selection:
            self.collapse_requested.emit(self.current_row)
        elif event.key() == Qt.Key.Key_Home:
            self.select(lists.FIRST_ROW_UNDER_HEADING)
        elif event.key() == Qt.Key.Key_End:
            self.select(self.model().rowCount() - 1)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        number = self.rowAt(int(event.position().y()))
        is_on_toggle = event.position().x() > self.viewport().width() - SUBAGENT_TOGGLE_WIDTH_PX
        if number >= 0 and is_on_toggle:
            self.toggle_requested.emit(number)


class TimelinePane(widgets.Pane):
    """Lists the archive's sessions, and keeps the selection and the scroll position as the archive changes."""

    session_selected = Signal(str)
    """The user selected the session with this id."""
    activated = Signal()
    """The user activated the selected session, as by pressing Enter."""
    rows_changed = Signal()
    """A load has ended, and has changed `arrangement`."""

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self.timeline = Timeline()
        self.arrangement = Arrangement()
        self._expanded_ids: frozenset[str] = frozenset()
        """The sessions whose subagents are listed."""
        self._selected_id: str | None = None
        self._is_scanning = True
        self._is_updating = False
        """The pane itself is changing the selection, so `session_selected` must not be emitted."""
        self._is_refresh_pending = False
        self._is_reveal_pending = False
        """The selected session has no row yet. The list should scroll to the row when it appears."""

        self._loader = TaskRunner(self)
        self._loader.failed.connect(self._show_failure)

        header = self._build_header(theme)
        self._build_list(theme)
        self._build_pages()
        widgets.fill(self, header, self._pages, grows=self._pages)
        self.focus_target = self.list

    def _build_header(self, theme: Theme) -> QFrame:
        self.filter_bar = FilterBar()
        self.filter_bar.changed.connect(self._apply_filter)

        self._activity = ActivityStrip(theme)
        self._activity.day_chosen.connect(self._scroll_to_day)
        self._activity.hide()
        return widgets.column(
            self.filter_bar, self._activity, margins=_HEADER_MARGINS_PX, gap=_HEADER_GAP_PX, name="header"
        )

    def _build_list(self, theme: Theme) -> None:
        self._model = lists.RowModel(
            self,
            describe=lambda number: describe_row(self._row(number)),
            is_heading=lambda number: not self._row(number).session,
        )
        self.list = _SessionList("Timeline", session_row_height())
        self.list.setModel(self._model)
        self.list.setItemDelegate(TimelineDelegate(self, theme, self._row))

        self.list.selectionModel().currentChanged.connect(self._on_selection_changed)
        self.list.activated.connect(self.activated)
        self.list.expand_requested.connect(self._expand)
        self.list.collapse_requested.connect(self._collapse)
        self.list.toggle_requested.connect(self._toggle_subagents)
        self.list.verticalScrollBar().valueChanged.connect(self._mark_top_day)

    def _build_pages(self) -> None:
        self._placeholder = widgets.Placeholder()
        self._placeholder.show_message("", "Loading sessions…")
        self._pages = QStackedWidget()
        self._pages.addWidget(self._placeholder)
        self._pages.addWidget(self.list)

    def find_entry(self, session_id: str) -> TimelineEntry | None:
        """Return a session's entry, even if it is filtered out, or None if the timeline does not have the session."""
        return self.timeline.sessions.get(session_id)

    def refresh(self) -> None:
        """Catch up with the archive in the background, after any load that is under way."""
        if self._loader.is_busy:
            self._is_refresh_pending = True
        else:
            self._load(rearrange=False)

    def set_scanning(self, is_scanning: bool) -> None:
        """Record whether a scan is under way, which decides what an empty timeline says."""
        if is_scanning != self._is_scanning:
            self._is_scanning = is_scanning
            self.refresh()

    def reveal(self, session_id: str) -> None:
        """Select and scroll to a session that was opened from elsewhere, without emitting `session_selected`."""
        self._selected_id = session_id
        self._is_reveal_pending = True

        session = self.find_entry(session_id)
        if session_id in self.arrangement.index_by_session:
            self._restore_selection()
        elif session and session.parent:
            self._expanded_ids |= {session.parent}
            self._load(rearrange=True)
        else:
            self.list.clearSelection()

    def clear_filters(self) -> None:
        """List the sessions of every space, client and health."""
        self.filter_bar.clear()

    def _row(self, number: int) -> TimelineRow:
        return self.arrangement.rows[number]

    # Loading

    def _load(self, *, rearrange: bool) -> None:
        """Read the timeline in the background. With `rearrange`, work out the rows even if no session has changed."""
        old_timeline = self.timeline
        old_arrangement = self.arrangement
        session_filter = self.filter_bar.filter
        expanded_ids = self._expanded_ids

        def read() -> _LoadResult:
            timeline = self._app.browser.timeline(old_timeline)
            if timeline is old_timeline and not rearrange:
                return _LoadResult(timeline, old_arrangement, is_same_order=True)
            arrangement = arrange(timeline.sessions, session_filter, expanded_ids)
            return _LoadResult(timeline, arrangement, _is_same_order(old_arrangement, arrangement))

        self._is_refresh_pending = False
        self._loader.run_latest(read, self._show_loaded)

    def _show_loaded(self, loaded: _LoadResult) -> None:
        old = self.arrangement
        new = loaded.arrangement
        anchor = self._scroll_anchor()
        self.timeline = loaded.timeline
        self.arrangement = new

        if not loaded.is_same_order:
            self._rebuild_list(anchor)
        if new.spaces != old.spaces or new.clients != old.clients:
            self.filter_bar.set_choices(new.spaces, new.clients)
        if new is not old:
            self._activity.show_activity(new.activity)
            self._mark_top_day()
        self.list.viewport().update()
        self._pages.setCurrentWidget(self.list if new.rows else self._placeholder)
        self._update_placeholder()

        if new is not old:
            self.rows_changed.emit()
        if self._is_refresh_pending:
            self.refresh()

    def _update_placeholder(self) -> None:
        """Set the explanation that is shown while the list is empty."""
        if self.arrangement.total:
            self._placeholder.show_message("No sessions match", "", "Clear the filters", self.clear_filters)
        elif self._is_scanning:
            self._placeholder.show_message("", "Looking for sessions…")
        else:
            self._placeholder.show_message(
                "No sessions yet", "Start a session in a coding agent. It will appear here as you work."
            )

    def _show_failure(self, message: str) -> None:
        if not self.arrangement.rows:
            self._placeholder.show_message("The sessions could not be read", message, "Try again", self.refresh)

    # Keeping the user's place

    def _scroll_anchor(self) -> _ScrollAnchor | None:
        """Return the first session in view, or None at the top of the list, where new sessions should appear."""
        top = self.list.rowAt(0)
        if top <= 0:
            return None
        # If the top row is a heading, the next row is a session.
        for number, row in enumerate(self.arrangement.rows[top : top + 2], start=top):
            if row.session:
                return _ScrollAnchor(row.session.id, self.list.rowViewportPosition(number))
        return None

    def _rebuild_list(self, anchor: _ScrollAnchor | None) -> None:
        """Give the list the arrangement's rows, then restore the selection and the scroll position."""
        self._is_updating = True
        self._model.clear()
        self._model.reset(len(self.arrangement.rows))
        heading_height = lists.heading_height()
        for number in self.arrangement.index_by_day.values():
            self.list.setRowHeight(number, heading_height)
        self.list.updateGeometries()
        self._is_updating = False

        keeps_scroll_position = not self._is_reveal_pending
        self._restore_selection()
        if keeps_scroll_position:
            self._scroll_to_anchor(anchor)

    def _restore_selection(self) -> None:
        """Select the row of the selected session, if the session is listed."""
        number = self.arrangement.index_by_session.get(self._selected_id or "")
        if number is None:
            return
        self._is_updating = True
        self.list.select(number)
        self._is_updating = False
        self._is_reveal_pending = False

    def _scroll_to_anchor(self, anchor: _ScrollAnchor | None) -> None:
        """Scroll the anchor's session back to its place, or scroll to the top if it is not listed."""
        offset = 0
        if anchor and anchor.session_id in self.arrangement.index_by_session:
            number = self.arrangement.index_by_session[anchor.session_id]
            offset = self.list.row_top(number) - anchor.viewport_y
        self.list.verticalScrollBar().setValue(offset)

    # Responding to the user

    def _on_selection_changed(self) -> None:
        if self._is_updating or self.list.current_row < 0:
            return
        if session := self._row(self.list.current_row).session:
            self._selected_id = session.id
            self.session_selected.emit(session.id)

    def _expand(self, number: int) -> None:
        if not self._row(number).is_open:
            self._toggle_subagents(number)

    def _collapse(self, number: int) -> None:
        """Hide a row's subagents. On a subagent that shows none of its own, select its parent."""
        row = self._row(number)
        if row.subagent_count and row.is_open:
            self._toggle_subagents(number)
        elif row.depth and row.session and row.session.parent:
            self.list.select(self.arrangement.index_by_session[row.session.parent])

    def _toggle_subagents(self, number: int) -> None:
        row = self._row(number)
        if row.session and row.subagent_count:
            self._expanded_ids ^= {row.session.id}
            self._load(rearrange=True)

    def _apply_filter(self) -> None:
        self.list.scrollToTop()
        self._load(rearrange=True)

    def _scroll_to_day(self, day: date) -> None:
        heading = self._model.index(self.arrangement.index_by_day[day])
        self.list.scrollTo(heading, QAbstractItemView.ScrollHint.PositionAtTop)

    def _mark_top_day(self) -> None:
        """Highlight the day of the top row in the activity strip."""
        top = self.list.rowAt(0)
        if 0 <= top < len(self.arrangement.rows):
            self._activity.set_current_day(self._row(top).day)


def _is_same_order(old: Arrangement, new: Arrangement) -> bool:
    return new.index_by_session == old.index_by_session and new.index_by_day == old.index_by_day
