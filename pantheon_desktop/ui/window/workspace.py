"""The window's main page, which holds the panes and passes a choice in one pane on to the others."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.query.browse.timeline import TimelineEntry
from pantheon_desktop.ui.controller import Controller, Snapshot
from pantheon_desktop.ui.window.handoff.pane import HandoffPane
from pantheon_desktop.ui.window.search.pane import SearchPane
from pantheon_desktop.ui.window.session.pane import SessionPane
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme
from pantheon_desktop.ui.window.timeline.pane import TimelinePane
from pantheon_desktop.ui.window.welcome import Welcome

_SIDEBAR_WIDTH_PX = 350
_CENTRE_WIDTH_PX = 700
_HANDOFF_WIDTH_PX = 370
_MIN_SIDEBAR_WIDTH_PX = 270
_MIN_CENTRE_WIDTH_PX = 380
_MIN_HANDOFF_WIDTH_PX = 310
_MIN_WIDTH_FOR_THREE_COLUMNS_PX = 1080
_HANDLE_WIDTH_PX = 1


class Workspace(QSplitter):
    """Three columns: the timeline or the search results, the open session, and that session's handoff.

    On the first run, a welcome page stands in the centre until a session is opened.
    """

    message_posted = Signal(str)
    """Carries a message for the status bar."""
    failed = Signal(str)
    """Carries the reason why a citation could not be opened."""
    settings_requested = Signal(str)
    """The user asked for the settings page with this title."""
    changed = Signal()
    """The open session, the timeline or the handoff pane's visibility may have changed."""

    def __init__(self, app: Pantheon, controller: Controller, theme: Theme, session_menu: QMenu) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._app = app
        self._snapshot = Snapshot(loading=True)
        self._open_entry: TimelineEntry | None = None
        """The open session's timeline entry as last seen. A different entry means that the session has changed."""
        self._session_to_restore = ""
        self._should_restore_handoff = False

        self._locator = TaskRunner(self)
        self._locator.failed.connect(self.failed)

        self.welcome: Welcome | None = None
        self.timeline_pane = TimelinePane(app, theme)
        self.search_pane = SearchPane(app, theme)
        self.session_pane = SessionPane(app, theme, session_menu)
        self.handoff_pane = HandoffPane(app, controller, theme)
        self._add_columns()
        self._size_columns()
        self._connect_panes()

    def _add_columns(self) -> None:
        self._sidebar = QStackedWidget()
        self._sidebar.setObjectName("side")
        self._sidebar.addWidget(self.timeline_pane)
        self._sidebar.addWidget(self.search_pane)
        self.addWidget(self._sidebar)

        self._centre = QStackedWidget()
        self._centre.setObjectName("page")
        self._centre.addWidget(self.session_pane)
        self.addWidget(self._centre)

        self.handoff_pane.setObjectName("side")
        self.addWidget(self.handoff_pane)
        self.handoff_pane.hide()

    def _size_columns(self) -> None:
        self._sidebar.setMinimumWidth(_MIN_SIDEBAR_WIDTH_PX)
        self._centre.setMinimumWidth(_MIN_CENTRE_WIDTH_PX)
        self.handoff_pane.setMinimumWidth(_MIN_HANDOFF_WIDTH_PX)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(_HANDLE_WIDTH_PX)
        self.setStretchFactor(self.indexOf(self._centre), 1)
        self.setSizes([_SIDEBAR_WIDTH_PX, _CENTRE_WIDTH_PX, _HANDOFF_WIDTH_PX])

    def _connect_panes(self) -> None:
        self.timeline_pane.session_selected.connect(self._show_session)
        self.timeline_pane.activated.connect(self.session_pane.setFocus)
        self.timeline_pane.rows_changed.connect(self._on_timeline_changed)

        self.search_pane.result_selected.connect(self.open)
        self.search_pane.activated.connect(self.session_pane.setFocus)

        self.session_pane.header.session_requested.connect(self.open)
        self.session_pane.message_posted.connect(self.message_posted)

        self.handoff_pane.citation_requested.connect(self.open_citation)
        self.handoff_pane.close_requested.connect(lambda: self.show_handoff(False))
        self.handoff_pane.message_posted.connect(self.message_posted)

    def restore_last_view(self, session_id: str, *, is_first_run: bool, with_handoff: bool) -> None:
        """Load the timeline, then reopen the session and the handoff pane as they were when the window last closed."""
        self._session_to_restore = session_id
        self._should_restore_handoff = with_handoff
        if is_first_run:
            self._show_welcome()
        self.timeline_pane.refresh()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Pass the controller's latest state on to the panes."""
        self._snapshot = snapshot
        self.handoff_pane.add_profiles(snapshot.profiles)
        self.timeline_pane.set_scanning(snapshot.loading or snapshot.status.percent is not None)
        if self.welcome:
            self.welcome.show_progress(snapshot, self.timeline_pane.arrangement.total)

    # Opening sessions

    def open(self, session_id: str, turn_id: str | None = None, highlight: str = "") -> None:
        """Open a session and select it in the timeline. Optionally go to a turn, and highlight a text."""
        self.timeline_pane.reveal(session_id)
        self._show_session(session_id, turn_id, highlight)

    def open_latest(self) -> None:
        """Open the session that the tray shows as current, or else the first session in the timeline."""
        current = self._snapshot.current
        if current and self.timeline_pane.find_entry(current.id):
            self.open(current.id)
            return
        for row in self.timeline_pane.arrangement.rows:
            if row.session:
                self.open(row.session.id)
                return

    def open_citation(self, reference: str) -> None:
        """Open the session or turn that a citation names.

        The handoff pane keeps its handoff, whose items may cite earlier sessions of the lineage.
        """
        if reference.strip():
            self._locator.run_latest(partial(self._app.browser.locate, reference), self._show_cited)

    def _show_cited(self, location: tuple[str, str | None]) -> None:
        session_id, turn_id = location
        self.timeline_pane.reveal(session_id)
        self._show_session(session_id, turn_id, keep_handoff=True)

    def _show_session(
        self, session_id: str, turn_id: str | None = None, highlight: str = "", *, keep_handoff: bool = False
    ) -> None:
        """Show a session in the centre. An open handoff pane switches to that session too, unless `keep_handoff`."""
        self._remove_welcome()
        if session_id != self.session_pane.session_id:
            self._open_entry = self.timeline_pane.find_entry(session_id)
        self.session_pane.open(session_id, turn_id, highlight)

        is_other_handoff = Citation.parse(self.handoff_pane.reference).session != session_id
        if is_other_handoff and not keep_handoff and not self.handoff_pane.isHidden():
            self.handoff_pane.open(session_id)
        self.changed.emit()

    def _show_welcome(self) -> None:
        vault_folder = self._app.paths()["vault"][0]
        self.welcome = Welcome(str(vault_folder))
        self.welcome.latest_session_requested.connect(self.open_latest)
        self.welcome.settings_requested.connect(self.settings_requested)
        self._centre.addWidget(self.welcome)
        self._centre.setCurrentWidget(self.welcome)

    def _remove_welcome(self) -> None:
        if self.welcome:
            self._centre.removeWidget(self.welcome)
            self.welcome.deleteLater()
            self.welcome = None

    # Commands from the menus and the search box

    def copy_text(self) -> None:
        """Copy the selected handoff item if its list has the keyboard focus, or else text from the transcript."""
        if self.handoff_pane.item_list.hasFocus():
            self.handoff_pane.copy_item()
        else:
            self.session_pane.copy_text()

    def search(self, query: str) -> None:
        """Show the results of a query in place of the timeline. A blank query brings the timeline back."""
        if query.strip():
            self._sidebar.setCurrentWidget(self.search_pane)
            self.search_pane.search(query, self.timeline_pane.filter_bar.filter.space, self.timeline_pane.timeline)
            self._uncover_sidebar()
        else:
            self._sidebar.setCurrentWidget(self.timeline_pane)
            self.search_pane.clear()
            self.session_pane.transcript.set_highlight("")

    def focus_list(self) -> None:
        """Give the keyboard focus to the timeline, or to the search results and select the first result."""
        self._uncover_sidebar()
        pane = self.search_pane if self._sidebar.currentWidget() is self.search_pane else self.timeline_pane
        pane.setFocus()
        self.search_pane.select_first()

    def show_handoff(self, visible: bool, reference: str | None = None) -> None:
        """Open or close the handoff pane. It shows the handoff of `reference`, or by default of the open session."""
        if visible and not self.session_pane.session_id:
            self.open_latest()

        session_id = self.session_pane.session_id
        self.handoff_pane.setVisible(visible and bool(session_id))
        self._update_sidebar_visibility()
        if visible and session_id:
            self.handoff_pane.open(reference or session_id)
            self.handoff_pane.setFocus()
        else:
            self.session_pane.setFocus()
        self.changed.emit()

    # Making room

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_sidebar_visibility()

    def _update_sidebar_visibility(self) -> None:
        """Hide the sidebar while the handoff pane is open in a window too narrow for both."""
        self._sidebar.setVisible(self.handoff_pane.isHidden() or self.width() >= _MIN_WIDTH_FOR_THREE_COLUMNS_PX)

    def _uncover_sidebar(self) -> None:
        """Close the handoff pane if it has taken the sidebar's room."""
        if self._sidebar.isHidden():
            self.show_handoff(False)

    # Following the archive

    def _on_timeline_changed(self) -> None:
        self.show_snapshot(self._snapshot)
        if self.session_pane.session_id:
            self._update_open_session(self.session_pane.session_id)
        elif not self.welcome:
            self._restore_session()
        self.changed.emit()

    def _restore_session(self) -> None:
        """Open the session that was open last time, or else the latest session."""
        if self.timeline_pane.find_entry(self._session_to_restore):
            self.open(self._session_to_restore)
        else:
            self.open_latest()
        if self._should_restore_handoff:
            self.show_handoff(True)
        self.timeline_pane.setFocus()

    def _update_open_session(self, session_id: str) -> None:
        """Reload the open session if it has changed, or close it if it has left the archive."""
        entry = self.timeline_pane.find_entry(session_id)
        if entry == self._open_entry:
            return

        self._open_entry = entry
        if entry:
            self.session_pane.refresh()
            self.handoff_pane.refresh()
        else:
            self._session_to_restore = ""
            self._should_restore_handoff = False
            self.show_handoff(False)
            self.session_pane.show_forgotten()
