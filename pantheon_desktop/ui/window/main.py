"""The window's frame: its bar, its pages, and what it remembers."""

from functools import partial
from typing import Literal

from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QMainWindow, QMenu, QProgressBar, QStackedWidget

from pantheon_desktop.app.forget import Forgotten
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.file_import import Imported
from pantheon_desktop.core.text import counted
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.alerts import CLICK
from pantheon_desktop.ui.controller import Controller, Notice, Snapshot
from pantheon_desktop.ui.gauge import gauge_of
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.find_bar import LONGEST_QUERY, TYPING_MS
from pantheon_desktop.ui.window.gc_tuning import Pacing
from pantheon_desktop.ui.window.importer import Importer
from pantheon_desktop.ui.window.knowledge.pages import KnowledgePages
from pantheon_desktop.ui.window.menus import Commands
from pantheon_desktop.ui.window.problems_page import ProblemsPage
from pantheon_desktop.ui.window.settings_pages import SettingsPages
from pantheon_desktop.ui.window.spaces_page import what_goes
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.workspace import Workspace

Page = Literal["work", "memory", "settings", "problems"]
_Refreshed = ProblemsPage | SettingsPages | KnowledgePages

_REFRESH_MS, _SLOW_REFRESH_MS, _MESSAGE_MS = 250, 3000, 8000


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self._app, self._controller = app, controller
        self._snapshot = Snapshot(loading=True)
        self._layout = QSettings(str(controller.paths["layout"]), QSettings.Format.IniFormat, self)
        self._pacing = Pacing()
        self._planning = TaskRunner(self)
        self._planning.failed.connect(lambda message: self.say(message, "handoff"))
        self.setWindowTitle("Pantheon")
        self.setMinimumSize(720, 460)
        self.theme = Theme(self)
        self.theme.changed.connect(self._apply_theme)
        self._apply_theme()

        context_menu = QMenu(self)
        self.workspace = Workspace(app, controller, self.theme, context_menu)
        self.problems = ProblemsPage(app)
        self.settings: SettingsPages | None = None
        self.knowledge: KnowledgePages | None = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.workspace)
        self._pages.addWidget(self.problems)
        self.importer = Importer(self, app)
        self.commands = Commands(self, controller, context_menu)
        centre = QFrame()
        widgets.fill(centre, self._make_bar(), self._pages, grows=self._pages)
        self.setCentralWidget(centre)
        self._make_status_bar()

        self.workspace.said.connect(self.say)
        self.workspace.failed.connect(lambda message: self.say(message, "handoff"))
        self.workspace.changed.connect(self._update_controls)
        self.workspace.results.widened.connect(self._search_everywhere)
        self.importer.began.connect(self.say)
        self.importer.failed.connect(lambda message: self.say(message, "handoff"))
        self.importer.finished.connect(self._on_import)
        self.workspace.settings_wanted.connect(self._show_setting)
        self.problems.tallied.connect(self._show_problem_count)
        self._refresh = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._refresh.timeout.connect(self.workspace.timeline.refresh)
        # Another process can write too, and "Live" and "Today" go out of date by themselves.
        self._poll = QTimer(self, interval=_SLOW_REFRESH_MS)
        self._poll.timeout.connect(self._refresh_soon)
        self._poll.timeout.connect(self._tidy_up)
        self._poll.start()
        controller.archived.connect(self._refresh_soon)
        controller.changed.connect(self.show_snapshot)
        controller.noticed.connect(self._show_notice)
        self._restore()
        self.show_snapshot(controller.snapshot)
        QTimer.singleShot(1500, self, self.problems.refresh)

    def _make_bar(self) -> QFrame:
        self.search = widgets.named(QLineEdit(clearButtonEnabled=True, maxLength=LONGEST_QUERY), "Search all sessions")
        self.search.setPlaceholderText("Search, ask a question or paste a citation")
        self.search.setToolTip("Ctrl+K")
        self.search.setMaximumWidth(560)
        self._glass = self.search.addAction(self.theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self._glass.setText("Search")
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._typing.timeout.connect(self._search)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.tabs = {
            "work": widgets.button("Sessions", lambda: self.show_page("work"), "quiet"),
            "memory": widgets.button("Memory", lambda: self.show_page("memory"), "quiet"),
            "problems": widgets.button("Problems", lambda: self.show_page("problems"), "quiet"),
            "settings": widgets.button("Settings", lambda: self.show_page("settings"), "quiet"),
        }
        for name, tab in self.tabs.items():
            tab.setCheckable(True)
            tab.setChecked(name == "work")
        self._preview = widgets.button("&Preview", self.commands.preview.trigger)
        self._preview.setCheckable(True)
        self._preview.setToolTip("See and correct the handoff before you copy it (Ctrl+J)")
        self._hand_off = widgets.button("&Hand off", self.hand_off, "primary")
        self._hand_off.setToolTip("Copy this session's handoff (Ctrl+Shift+H)")
        self._continue = widgets.button("Continue in", lambda: None)
        self._continue.setMenu(self.commands.continue_in)
        tabs = widgets.row(*self.tabs.values(), gap=2)
        bar = widgets.row(
            tabs, self.search, 0, self._continue, self._preview, self._hand_off, margins=(10, 7, 12, 8), name="bar"
        )
        return widgets.stretch(bar, self.search)

    def _make_status_bar(self) -> None:
        self.status = widgets.OneLine(tone="muted", scale=0.9)
        self._progress = widgets.named(QProgressBar(textVisible=False), "Archiving")
        self._progress.setFixedWidth(140)
        self._message = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._message.timeout.connect(self._update_controls)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(
            widgets.stretch(widgets.row(self.status, self._progress, margins=(12, 2, 10, 2)), self.status), 1
        )

    # What the menus and the tray ask for

    def present(self, page: Page | None = None) -> None:
        if page:
            self.show_page(page)
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def show_page(self, name: Page) -> None:
        if name == "settings" and not self.settings:
            self.settings = SettingsPages(self._app, self._controller)
            self.settings.changed.connect(self._on_settings)
            self._pages.addWidget(self.settings)
        if name == "memory" and not self.knowledge:
            self.knowledge = KnowledgePages(self._app)
            self.knowledge.changed.connect(self._controller.commit_soon)
            self.knowledge.said.connect(self.say)
            self.knowledge.cited.connect(self.follow)
            self._pages.addWidget(self.knowledge)
        page = {"problems": self.problems, "settings": self.settings, "memory": self.knowledge}.get(
            name
        ) or self.workspace
        for other, tab in self.tabs.items():
            tab.setChecked(other == name)
        if page is not self._pages.currentWidget():
            self._pages.setCurrentWidget(page)
            if isinstance(page, _Refreshed):
                page.refresh()
                page.setFocus()
        self._update_controls()

    def follow(self, reference: str) -> None:
        self.show_page("work")
        self.workspace.follow(reference)

    def focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def hand_off(self) -> None:
        handoff, current = self.workspace.handoff, self._snapshot.current
        if not handoff.isHidden():
            handoff.copy_handoff()
        elif session := self.workspace.reader.session or (current and current.id):
            self._controller.hand_off(session)

    def switch_monitoring(self) -> None:
        if session := self.workspace.reader.session:
            self._controller.set_monitoring(session, self.commands.monitoring.isChecked())

    def forget(self) -> None:
        def ask(session: str, question: str, plan: Forgotten) -> None:
            widgets.confirm(self, question, what_goes(plan), "Forget", lambda: self._controller.forget(session))

        if session := self.workspace.reader.session:
            question = f"Forget “{self.workspace.reader.header.title.text()}”?"
            self._planning.ask(partial(self._app.plan_to_forget, session), partial(ask, session, question))

    def say(self, message: str, tone: str = "") -> None:
        self.status.setText(" ".join(message.split()))
        self.status.setToolTip(labels.without_markup(message))
        widgets.set_tone(self.status, tone)
        self._message.start(_MESSAGE_MS * (3 if tone else 1))

    # Keeping up

    def show_snapshot(self, snapshot: Snapshot) -> None:
        now, before = snapshot.status, self._snapshot.status
        if (now.problem, now.sync_troubles) != (before.problem, before.sync_troubles):
            self.problems.refresh()
        self._snapshot = snapshot
        self.setWindowIcon(gauge_of(snapshot.current))
        self.workspace.show_snapshot(snapshot)
        self._update_controls()

    def _show_notice(self, notice: Notice) -> None:
        text = notice.text.removesuffix(CLICK)
        self.say(text if notice.good else f"{notice.title}. {text}", "" if notice.good else "handoff")

    def _refresh_soon(self) -> None:
        if not self._refresh.isActive() and not self.isMinimized():
            self._refresh.start()

    def _tidy_up(self) -> None:
        if not QApplication.activeWindow():
            self._pacing.user_is_away()

    def _on_import(self, imported: Imported) -> None:
        self.say(imported.summary)
        self.show_page("work")
        self.workspace.timeline.refresh()
        self.workspace.open(imported.sessions[0])

    def _show_setting(self, title: str) -> None:
        self.show_page("settings")
        if self.settings:
            self.settings.turn_to(title)

    def _on_settings(self) -> None:
        self._controller.commit_soon()
        self._refresh_soon()
        self.problems.refresh()

    def _update_controls(self) -> None:
        space, snapshot = self.workspace, self._snapshot
        is_at_work = self._pages.currentWidget() is space
        self.commands.enable(has_session=is_at_work and bool(space.reader.session))
        self.commands.sync.setEnabled(bool(snapshot.status.syncs))
        self.commands.pause.setChecked(snapshot.status.paused)
        self.commands.monitoring.setChecked(space.reader.session in snapshot.monitored)
        for control in (self._preview, self.commands.preview):
            control.setChecked(not space.handoff.isHidden())
            control.setEnabled(is_at_work and bool(space.timeline.arrangement.total))
        self._continue.setEnabled(is_at_work and bool(space.reader.session))
        self._hand_off.setEnabled(is_at_work and bool(space.reader.session or snapshot.current))
        widgets.set_style(self._hand_off, "look", "primary" if space.handoff.isHidden() else "")  # One at a time.
        self._progress.setVisible(snapshot.status.percent is not None)
        self._progress.setValue(snapshot.status.percent or 0)
        if not self._message.isActive():
            up_to_date = f"{counted(space.timeline.arrangement.total, 'session')} archived on this machine"
            self.status.setText(" · ".join([labels.status(snapshot) or up_to_date, *labels.syncs(snapshot)]))
            self.status.setToolTip("")
            widgets.set_tone(self.status, "handoff" if snapshot.status.problem else "muted")

    def _show_problem_count(self, count: int) -> None:
        self.tabs["problems"].setText(f"Problems ({count})" if count else "Problems")
        widgets.set_tone(self.tabs["problems"], "handoff" if count else "")

    def _search(self) -> None:
        self._typing.stop()
        if self.search.text().strip():
            self.show_page("work")
        self.workspace.search(self.search.text())

    def _search_everywhere(self) -> None:
        self.workspace.timeline.clear_filters()
        self._search()

    def _apply_theme(self) -> None:
        self.setPalette(self.theme.palette())
        self.setFont(font())
        self.setStyleSheet(self.theme.style_sheet())

    # The window system

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.search.hasFocus() and event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self._typing.isActive():
                self._search()
            self.workspace.focus_list()
        elif event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self._pages.currentWidget() is not self.workspace:
            self.show_page("work")
        elif self.search.text():
            self.search.clear()
            self._search()
            self.workspace.focus_list()
        else:
            self.workspace.show_handoff(False)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and QApplication.activeWindow():
            page = self._pages.currentWidget()
            if isinstance(page, _Refreshed):  # The user may be back from putting something right.
                page.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        if focused := self.focusWidget():
            focused.clearFocus()  # Which saves a setting that was being typed.
        remembered = {
            "geometry": self.saveGeometry(),
            "panes": self.workspace.saveState(),
            "session": self.workspace.reader.session or "",
            "handoff": not self.workspace.handoff.isHidden(),
            "target": self.workspace.handoff.target.currentData() or "",
            "tools": self.commands.wants_tools,
            "chart": self.commands.chart.isChecked(),
        }
        for name, value in remembered.items():
            self._layout.setValue(name, value)
        self._layout.sync()
        self._pacing.end()
        self.closed.emit()
        super().closeEvent(event)

    def _restore(self) -> None:
        layout = self._layout
        geometry, panes = (layout.value(name) for name in ("geometry", "panes"))
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize((self.screen().availableSize() * 0.88).boundedTo(self.minimumSize() * 1.9))
        if isinstance(panes, QByteArray):
            self.workspace.restoreState(panes)
        self.commands.tools.setChecked(bool(layout.value("tools", True, bool)))
        self.commands.chart.setChecked(bool(layout.value("chart", True, bool)))
        handoff = self.workspace.handoff
        handoff.offer_profiles(self._controller.snapshot.profiles)
        handoff.target.setCurrentIndex(max(0, handoff.target.findData(layout.value("target"))))
        is_first_run = not self._controller.paths["layout"].exists()
        self.workspace.begin(
            str(layout.value("session", "")),
            is_first_run=is_first_run,
            with_handoff=bool(layout.value("handoff", False, bool)),
        )
        self.search.setFocus()
        layout.setValue("session", layout.value("session", ""))  # The welcome is shown once, however the app ends.
