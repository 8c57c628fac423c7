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

    said = Signal(str)
    """Carries a message for the status bar."""
    failed = Signal(str)
    """Carries the reason why a citation could not be opened."""
    settings_wanted = Signal(str)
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
        self.timeline = TimelinePane(app, theme)
        self.results = SearchPane(app, theme)
        self.reader = SessionPane(app, theme, session_menu)
        self.handoff = HandoffPane(app, controller, theme)
        self._add_columns()
        self._size_columns()
        self._connect_panes()

    def _add_columns(self) -> None:
        self._sidebar = QStackedWidget()
        self._sidebar.setObjectName("side")
        self._sidebar.addWidget(self.timeline)
        self._sidebar.addWidget(self.results)
        self.addWidget(self._sidebar)

        self._centre = QStackedWidget()
        self._centre.setObjectName("page")
        self._centre.addWidget(self.reader)
        self.addWidget(self._centre)

        self.handoff.setObjectName("side")
        self.addWidget(self.handoff)
        self.handoff.hide()

    def _size_columns(self) -> None:
        self._sidebar.setMinimumWidth(_MIN_SIDEBAR_WIDTH_PX)
        self._centre.setMinimumWidth(_MIN_CENTRE_WIDTH_PX)
        self.handoff.setMinimumWidth(_MIN_HANDOFF_WIDTH_PX)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(_HANDLE_WIDTH_PX)
        self.setStretchFactor(self.indexOf(self._centre), 1)
        self.setSizes([_SIDEBAR_WIDTH_PX, _CENTRE_WIDTH_PX, _HANDOFF_WIDTH_PX])

    def _connect_panes(self) -> None:
        self.timeline.session_selected.connect(self._show_session)
        self.timeline.activated.connect(self.reader.setFocus)
        self.timeline.rows_changed.connect(self._on_timeline_changed)

        self.results.result_selected.connect(self.open)
        self.results.activated.connect(self.reader.setFocus)

        self.reader.header.session_requested.connect(self.open)
        self.reader.message_posted.connect(self.said)

        self.handoff.citation_requested.connect(self.follow)
        self.handoff.close_requested.connect(lambda: self.show_handoff(False))
        self.handoff.message_posted.connect(self.said)

    def begin(self, session_id: str, *, is_first_run: bool, with_handoff: bool) -> None:
        """Load the timeline, then reopen the session and the handoff pane as they were when the window last closed."""
        self._session_to_restore = session_id
        self._should_restore_handoff = with_handoff
        if is_first_run:
            self._show_welcome()
        self.timeline.refresh()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Pass the controller's latest state on to the panes."""
        self._snapshot = snapshot
        self.handoff.offer_profiles(snapshot.profiles)
        self.timeline.set_scanning(snapshot.loading or snapshot.status.percent is not None)
        if self.welcome:
            self.welcome.show_progress(snapshot, self.timeline.arrangement.total)

    # Opening sessions

    def open(self, session_id: str, turn_id: str | None = None, highlight: str = "") -> None:
        """Open a session and select it in the timeline. Optionally go to a turn, and highlight a text."""
        self.timeline.reveal(session_id)
        self._show_session(session_id, turn_id, highlight)

    def open_latest(self) -> None:
        """Open the session that the tray shows as current, or else the first session in the timeline."""
        current = self._snapshot.current
        if current and self.timeline.brief(current.id):
            self.open(current.id)
            return
        for row in self.timeline.arrangement.rows:
            if row.session:
                self.open(row.session.id)
                return

    def follow(self, reference: str) -> None:
        """Open the session or turn that a citation names.

        The handoff pane keeps its handoff, whose items may cite earlier sessions of the lineage.
        """
        if reference.strip():
            self._locator.ask(partial(self._app.browser.locate, reference), self._show_cited)

    def _show_cited(self, location: tuple[str, str | None]) -> None:
        session_id, turn_id = location
        self.timeline.reveal(session_id)
        self._show_session(session_id, turn_id, keep_handoff=True)

    def _show_session(
        self, session_id: str, turn_id: str | None = None, highlight: str = "", *, keep_handoff: bool = False
    ) -> None:
        """Show a session in the centre. An open handoff pane switches to that session too, unless `keep_handoff`."""
        self._remove_welcome()
        if session_id != self.reader.session:
            self._open_entry = self.timeline.brief(session_id)
        self.reader.open(session_id, turn_id, highlight)

        is_other_handoff = Citation.parse(self.handoff.reference).session != session_id
        if is_other_handoff and not keep_handoff and not self.handoff.isHidden():
            self.handoff.open(session_id)
        self.changed.emit()

    def _show_welcome(self) -> None:
        vault_folder = self._app.paths()["vault"][0]
        self.welcome = Welcome(str(vault_folder))
        self.welcome.finished.connect(self.open_latest)
        self.welcome.settings_wanted.connect(self.settings_wanted)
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
        if self.handoff.item_list.hasFocus():
            self.handoff.copy_item()
        else:
            self.reader.copy_text()

    def search(self, query: str) -> None:
        """Show the results of a query in place of the timeline. A blank query brings the timeline back."""
        if query.strip():
            self._sidebar.setCurrentWidget(self.results)
            self.results.search(query, self.timeline.filter_bar.filter.space, self.timeline.timeline)
            self._uncover_sidebar()
        else:
            self._sidebar.setCurrentWidget(self.timeline)
            self.results.clear()
            self.reader.view.set_highlight("")

    def focus_list(self) -> None:
        """Give the keyboard focus to the timeline, or to the search results and select the first result."""
        self._uncover_sidebar()
        pane = self.results if self._sidebar.currentWidget() is self.results else self.timeline
        pane.setFocus()
        self.results.select_first()

    def show_handoff(self, visible: bool, reference: str | None = None) -> None:
        """Open or close the handoff pane. It shows the handoff of `reference`, or by default of the open session."""
        if visible and not self.reader.session:
            self.open_latest()

        session_id = self.reader.session
        self.handoff.setVisible(visible and bool(session_id))
        self._update_sidebar_visibility()
        if visible and session_id:
            self.handoff.open(reference or session_id)
            self.handoff.setFocus()
        else:
            self.reader.setFocus()
        self.changed.emit()

    # Making room

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_sidebar_visibility()

    def _update_sidebar_visibility(self) -> None:
        """Hide the sidebar while the handoff pane is open in a window too narrow for both."""
        self._sidebar.setVisible(self.handoff.isHidden() or self.width() >= _MIN_WIDTH_FOR_THREE_COLUMNS_PX)

    def _uncover_sidebar(self) -> None:
        """Close the handoff pane if it has taken the sidebar's room."""
        if self._sidebar.isHidden():
            self.show_handoff(False)

    # Following the archive

    def _on_timeline_changed(self) -> None:
        self.show_snapshot(self._snapshot)
        if self.reader.session:
            self._update_open_session(self.reader.session)
        elif not self.welcome:
            self._restore_session()
        self.changed.emit()

    def _restore_session(self) -> None:
        """Open the session that was open last time, or else the latest session."""
        if self.timeline.brief(self._session_to_restore):
            self.open(self._session_to_restore)
        else:
            self.open_latest()
        if self._should_restore_handoff:
            self.show_handoff(True)
        self.timeline.setFocus()

    def _update_open_session(self, session_id: str) -> None:
        """Reload the open session if it has changed, or close it if it has left the archive."""
        entry = self.timeline.brief(session_id)
        if entry == self._open_entry:
            return

        self._open_entry = entry
        if entry:
            self.reader.refresh()
            self.handoff.refresh()
        else:
            self._session_to_restore = ""
            self._should_restore_handoff = False
            self.show_handoff(False)
            self.reader.show_forgotten()
