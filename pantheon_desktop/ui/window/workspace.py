"""The three panes, and how a choice in one reaches the others."""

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

_ROOM_FOR_THREE = 1080


class Workspace(QSplitter):
    said = Signal(str)
    settings_wanted = Signal(str)
    failed = Signal(str)
    changed = Signal()
    """Which session is open, or whether the handoff is."""

    def __init__(self, app: Pantheon, controller: Controller, theme: Theme, menu: QMenu) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._app = app
        self._snapshot = Snapshot(loading=True)
        self._seen: TimelineEntry | None = None
        self._remembered, self._wants_handoff = "", False
        self._lane = TaskRunner(self)
        self._lane.failed.connect(self.failed)
        self.welcome: Welcome | None = None
        self.timeline, self.results = TimelinePane(app, theme), SearchPane(app, theme)
        self.reader, self.handoff = SessionPane(app, theme, menu), HandoffPane(app, controller, theme)
        self._side, self._middle = QStackedWidget(), QStackedWidget()
        self._side.setObjectName("side")
        self._middle.setObjectName("page")
        self._side.addWidget(self.timeline)
        self._side.addWidget(self.results)
        self._middle.addWidget(self.reader)
        self.handoff.setObjectName("side")
        for pane, least in ((self._side, 270), (self._middle, 380), (self.handoff, 310)):
            self.addWidget(pane)
            pane.setMinimumWidth(least)
        self.handoff.hide()
        self.setChildrenCollapsible(False)
        self.setHandleWidth(1)
        self.setStretchFactor(1, 1)
        self.setSizes([350, 700, 370])

        self.timeline.chosen.connect(self._show)
        self.timeline.loaded.connect(self._on_timeline)
        self.results.chosen.connect(self.open)
        for source in (self.timeline, self.results):
            source.entered.connect(self.reader.setFocus)
        self.handoff.cited.connect(self.follow)
        self.reader.header.session_wanted.connect(self.open)
        self.handoff.closed.connect(lambda: self.show_handoff(False))
        self.reader.said.connect(self.said)
        self.handoff.said.connect(self.said)

    def begin(self, session: str, *, is_first_run: bool, with_handoff: bool) -> None:
        """As it was left last time."""
        self._remembered, self._wants_handoff = session, with_handoff
        if is_first_run:
            self.welcome = Welcome(str(self._app.paths()["vault"][0]))
            self.welcome.finished.connect(self.open_latest)
            self.welcome.settings_wanted.connect(self.settings_wanted)
            self._middle.addWidget(self.welcome)
            self._middle.setCurrentWidget(self.welcome)
        self.timeline.refresh()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.handoff.offer_profiles(snapshot.profiles)
        self.timeline.set_scanning(snapshot.loading or snapshot.status.percent is not None)
        if self.welcome:
            self.welcome.show_progress(snapshot, self.timeline.arrangement.total)

    def open_latest(self) -> None:
        rows = (row.session.id for row in self.timeline.arrangement.rows if row.session)
        current = self._snapshot.current
        if session := current.id if current and self.timeline.brief(current.id) else next(rows, None):
            self.open(session)

    def open(self, session: str, turn: str | None = None, seek: str = "") -> None:
        self.timeline.reveal(session)
        self._show(session, turn, seek)

    def follow(self, reference: str) -> None:
        """Open a citation, and leave the handoff that it came from as it is."""

        def show(found: tuple[str, str | None]) -> None:
            self.timeline.reveal(found[0])
            self._show(*found, keeps_handoff=True)

        if reference.strip():
            self._lane.ask(lambda: self._app.browser.locate(reference), show)

    def copy_text(self) -> None:
        """Of whatever has the keyboard."""
        (self.handoff.copy_item if self.handoff.items.hasFocus() else self.reader.copy_text)()

    def search(self, query: str) -> None:
        self._side.setCurrentWidget(self.results if query.strip() else self.timeline)
        if query.strip():
            self.results.search(query, self.timeline.filters["space"].currentData(), self.timeline.timeline)
            if self._side.isHidden():
                self.show_handoff(False)
        else:
            self.results.clear()
            self.reader.view.seek("")

    def focus_list(self) -> None:
        if self._side.isHidden():
            self.show_handoff(False)
        (self.results if self._side.currentWidget() is self.results else self.timeline).setFocus()
        self.results.choose_first()

    def show_handoff(self, shown: bool, reference: str | None = None) -> None:
        if shown and not self.reader.session:
            self.open_latest()
        shown = shown and bool(self.reader.session)
        self.handoff.setVisible(shown)
        self._make_room()
        if shown:
            self.handoff.open(reference or self.reader.session or "")
        (self.handoff if shown else self.reader).setFocus()
        self.changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._make_room()

    def _make_room(self) -> None:
        self._side.setVisible(self.handoff.isHidden() or self.width() >= _ROOM_FOR_THREE)

    def _show(self, session: str, turn: str | None = None, seek: str = "", *, keeps_handoff: bool = False) -> None:
        if self.welcome:
            self._middle.removeWidget(self.welcome)
            self.welcome.deleteLater()
            self.welcome = None
        if session != self.reader.session:
            self._seen = self.timeline.brief(session)
        self.reader.open(session, turn, seek)
        if (
            not self.handoff.isHidden()
            and not keeps_handoff
            and Citation.parse(self.handoff.reference).session != session
        ):
            self.handoff.open(session)
        self.changed.emit()

    def _on_timeline(self) -> None:
        self.show_snapshot(self._snapshot)
        if not self.reader.session and not self.welcome:
            if self.timeline.brief(self._remembered):
                self.open(self._remembered)
            else:
                self.open_latest()
            if self._wants_handoff:
                self.show_handoff(True)
            self.timeline.setFocus()
        elif self.reader.session and self._seen and not self.timeline.brief(self.reader.session):
            self._seen, self._remembered, self._wants_handoff = None, "", False
            self.show_handoff(False)
            self.reader.show_forgotten()
        elif self.reader.session and (brief := self.timeline.brief(self.reader.session)) != self._seen:
            self._seen = brief
            self.reader.refresh()
            self.handoff.refresh()
        self.changed.emit()
