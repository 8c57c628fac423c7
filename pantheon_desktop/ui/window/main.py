"""The main window, which joins the bars, the menus and the pages, and remembers its layout."""

from functools import partial
from typing import Literal

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QMainWindow, QMenu, QStackedWidget, QWidget

from pantheon_desktop.app.forget import Forgotten
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.file_import import ImportResult
from pantheon_desktop.ui.alerts import CLICK_HINT
from pantheon_desktop.ui.controller import Controller, Notice, Snapshot
from pantheon_desktop.ui.gauge import session_gauge
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.gc_tuning import GcTuning
from pantheon_desktop.ui.window.importer import Importer
from pantheon_desktop.ui.window.knowledge.pages import KnowledgePages
from pantheon_desktop.ui.window.menus import Menus
from pantheon_desktop.ui.window.problems_page import ProblemsPage
from pantheon_desktop.ui.window.settings_pages import SettingsPages
from pantheon_desktop.ui.window.spaces_page import describe_forgetting
from pantheon_desktop.ui.window.status_bar import StatusBar
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme, font
from pantheon_desktop.ui.window.top_bar import TopBar
from pantheon_desktop.ui.window.workspace import Workspace

Page = Literal["work", "memory", "settings", "problems"]
_RefreshablePage = ProblemsPage | SettingsPages | KnowledgePages

_REFRESH_DELAY_MS = 250  # A burst of changes refreshes the timeline once.
_POLL_MS = 3000
_FIRST_PROBLEM_CHECK_MS = 1500  # The sessions are shown first.

_MIN_SIZE = QSize(720, 460)
_MAX_FIRST_SIZE = QSize(1368, 874)
_FIRST_SHARE_OF_SCREEN = 0.88

_KEYS_TO_RESULTS = (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter)


class MainWindow(QMainWindow):
    """Pantheon's window. The settings and memory pages are built when they are first shown."""

    closed = Signal()

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self._app = app
        self._controller = controller
        self._snapshot = Snapshot(loading=True)
        self._saved_layout = QSettings(str(controller.paths["layout"]), QSettings.Format.IniFormat, self)
        self._gc_tuning = GcTuning()
        self._forget_planner = TaskRunner(self)

        self.setWindowTitle("Pantheon")
        self.setMinimumSize(_MIN_SIZE)
        self.theme = Theme(self)
        self._apply_theme()

        self._build_pages()
        self._build_bars()
        self._start_timers()
        self._connect_signals()
        self._restore_layout()
        self._show_snapshot(controller.snapshot)

    def _build_pages(self) -> None:
        self._context_menu = QMenu(self)
        self.workspace = Workspace(self._app, self._controller, self.theme, self._context_menu)
        self.problems = ProblemsPage(self._app)
        self._settings: SettingsPages | None = None
        self._knowledge: KnowledgePages | None = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.workspace)
        self._pages.addWidget(self.problems)

    def _build_bars(self) -> None:
        self.importer = Importer(self, self._app)
        self.menus = Menus(self, self._controller, self._context_menu)
        self.top_bar = TopBar(self.theme, self.menus.preview, self.menus.continue_in)
        self.search_box = self.top_bar.search_box

        centre = QFrame()
        widgets.fill(centre, self.top_bar, self._pages, grows=self._pages)
        self.setCentralWidget(centre)
        self._status_bar = StatusBar()
        self.setStatusBar(self._status_bar)

    def _start_timers(self) -> None:
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_DELAY_MS)
        self._refresh_timer.timeout.connect(self.workspace.timeline_pane.refresh)

        # Another process can write too, and "Live" and "Today" go out of date by themselves.
        poll_timer = QTimer(self, interval=_POLL_MS)
        poll_timer.timeout.connect(self._refresh_soon)
        poll_timer.timeout.connect(self._collect_garbage_if_away)
        poll_timer.start()

        QTimer.singleShot(_FIRST_PROBLEM_CHECK_MS, self, self.problems.refresh)

    def _connect_signals(self) -> None:
        self.theme.changed.connect(self._apply_theme)
        self.problems.count_changed.connect(self.top_bar.show_problem_count)
        self._forget_planner.failed.connect(self._show_error)

        self.top_bar.page_chosen.connect(self.show_page)
        self.top_bar.query_changed.connect(self._run_search)
        self.top_bar.handoff_requested.connect(self.hand_off)

        self.workspace.message_posted.connect(self.show_message)
        self.workspace.failed.connect(self._show_error)
        self.workspace.changed.connect(self._update_controls)
        self.workspace.settings_requested.connect(self._show_settings_page)
        self.workspace.search_pane.all_spaces_requested.connect(self._search_everywhere)

        self.importer.started.connect(self.show_message)
        self.importer.failed.connect(self._show_error)
        self.importer.finished.connect(self._show_imported)

        self._controller.archive_changed.connect(self._refresh_soon)
        self._controller.changed.connect(self._show_snapshot)
        self._controller.notice_posted.connect(self._show_notice)

    # Commands of the menus and the tray

    def present(self, page: Page | None = None) -> None:
        """Bring the window to the front, on the given page or else on the page that it was showing."""
        if page:
            self.show_page(page)
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def show_page(self, name: Page) -> None:
        """Switch to a page, and refresh it."""
        page = self._page_named(name)
        self.top_bar.select_tab(name)
        if page is not self._pages.currentWidget():
            self._pages.setCurrentWidget(page)
            if isinstance(page, _RefreshablePage):
                page.refresh()
                page.setFocus()
        self._update_controls()

    def open_citation(self, citation: str) -> None:
        """Show the session or turn that a citation names."""
        self.show_page("work")
        self.workspace.open_citation(citation)

    def focus_search(self) -> None:
        """Put the cursor in the search box, so that typing replaces the query."""
        self.search_box.setFocus()
        self.search_box.selectAll()

    def hand_off(self) -> None:
        """Copy the previewed handoff, or else that of the open session, or else that of the tray's current session."""
        if not self.workspace.handoff_pane.isHidden():
            self.workspace.handoff_pane.copy_handoff()
        elif self.workspace.session_pane.session_id:
            self._controller.hand_off(self.workspace.session_pane.session_id)
        elif self._snapshot.current:
            self._controller.hand_off(self._snapshot.current.id)

    def forget_session(self) -> None:
        """Show what forgetting the open session would remove, and forget the session if the user confirms."""
        session_id = self.workspace.session_pane.session_id
        if not session_id:
            return
        title = self.workspace.session_pane.header.title_label.text()
        make_plan = partial(self._app.plan_to_forget, session_id)
        self._forget_planner.run_latest(make_plan, partial(self._confirm_forgetting, session_id, title))

    def show_message(self, message: str) -> None:
        """Show a message in the status bar for a few seconds."""
        self._status_bar.show_message(message)

    def _show_error(self, message: str) -> None:
        self._status_bar.show_message(message, is_error=True)

    def _confirm_forgetting(self, session_id: str, title: str, plan: Forgotten) -> None:
        forget = partial(self._controller.forget, session_id)
        widgets.confirm(self, f"Forget “{title}”?", describe_forgetting(plan), "Forget", forget)

    # Pages

    def _page_named(self, name: Page) -> QWidget:
        if name == "settings":
            return self._settings_pages()
        if name == "memory":
            return self._knowledge_pages()
        if name == "problems":
            return self.problems
        return self.workspace

    def _settings_pages(self) -> SettingsPages:
        if not self._settings:
            self._settings = SettingsPages(self._app, self._controller)
            self._settings.changed.connect(self._on_settings_changed)
            self._pages.addWidget(self._settings)
        return self._settings

    def _knowledge_pages(self) -> KnowledgePages:
        if not self._knowledge:
            self._knowledge = KnowledgePages(self._app)
            self._knowledge.changed.connect(self._controller.commit_soon)
            self._knowledge.message_posted.connect(self.show_message)
            self._knowledge.citation_chosen.connect(self.open_citation)
            self._pages.addWidget(self._knowledge)
        return self._knowledge

    def _show_settings_page(self, title: str) -> None:
        self.show_page("settings")
        self._settings_pages().turn_to(title)

    def _show_imported(self, imported: ImportResult) -> None:
        self.show_message(imported.summary)
        self.show_page("work")
        self.workspace.timeline_pane.refresh()
        self.workspace.open(imported.sessions[0])

    def _run_search(self) -> None:
        self.top_bar.typing_timer.stop()
        query = self.search_box.text()
        if query.strip():
            self.show_page("work")
        self.workspace.search(query)

    def _search_everywhere(self) -> None:
        self.workspace.timeline_pane.clear_filters()
        self._run_search()

    # Staying up to date

    def _show_snapshot(self, snapshot: Snapshot) -> None:
        old_status = self._snapshot.status
        new_status = snapshot.status
        if new_status.problem != old_status.problem or new_status.sync_problems != old_status.sync_problems:
            self.problems.refresh()

        self._snapshot = snapshot
        self.setWindowIcon(session_gauge(snapshot.current))
        self.workspace.show_snapshot(snapshot)
        self._update_controls()

    def _show_notice(self, notice: Notice) -> None:
        text = notice.text.removesuffix(CLICK_HINT)  # Unlike a notification, the status bar cannot be clicked.
        if notice.is_success:
            self.show_message(text)
        else:
            self._show_error(f"{notice.title}. {text}")

    def _on_settings_changed(self) -> None:
        self._controller.commit_soon()
        self._refresh_soon()
        self.problems.refresh()

    def _refresh_soon(self) -> None:
        if not self._refresh_timer.isActive() and not self.isMinimized():
            self._refresh_timer.start()

    def _collect_garbage_if_away(self) -> None:
        if not QApplication.activeWindow():
            self._gc_tuning.collect_if_due()

    def _update_controls(self) -> None:
        """Enable and tick the menus' actions and the bar's buttons, and update the status bar."""
        session_count = self.workspace.timeline_pane.arrangement.total
        shows_workspace = self._pages.currentWidget() is self.workspace
        has_session = shows_workspace and bool(self.workspace.session_pane.session_id)
        is_previewing = not self.workspace.handoff_pane.isHidden()

        self.menus.enable_session_actions(has_session=has_session)
        self.menus.show_snapshot(self._snapshot)
        for control in (self.top_bar.preview_button, self.menus.preview):
            control.setChecked(is_previewing)
            control.setEnabled(shows_workspace and session_count > 0)

        can_hand_off = has_session or (shows_workspace and self._snapshot.current is not None)
        self.top_bar.continue_button.setEnabled(has_session)
        self.top_bar.handoff_button.setEnabled(can_hand_off)
        # The preview has a primary button of its own, and only one should be in view.
        widgets.set_look(self.top_bar.handoff_button, "" if is_previewing else "primary")

        self._status_bar.show_state(self._snapshot, session_count)

    def _apply_theme(self) -> None:
        self.setPalette(self.theme.palette())
        self.setFont(font())
        self.setStyleSheet(self.theme.style_sheet())

    # Qt's events

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.search_box.hasFocus() and event.key() in _KEYS_TO_RESULTS:
            if self.top_bar.typing_timer.isActive():
                self._run_search()
            self.workspace.focus_list()
        elif event.key() == Qt.Key.Key_Escape:
            self._go_back()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and QApplication.activeWindow():
            page = self._pages.currentWidget()
            if isinstance(page, _RefreshablePage):  # The user may be back from fixing a problem elsewhere.
                page.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        if focused := self.focusWidget():
            focused.clearFocus()  # This saves a setting that was being typed.
        self._save_layout()
        self._gc_tuning.restore()
        self.closed.emit()
        super().closeEvent(event)

    def _go_back(self) -> None:
        """Return to the sessions page, or else clear the search, or else close the handoff's preview."""
        if self._pages.currentWidget() is not self.workspace:
            self.show_page("work")
        elif self.search_box.text():
            self.search_box.clear()
            self._run_search()
            self.workspace.focus_list()
        else:
            self.workspace.show_handoff(False)

    # The saved layout

    def _save_layout(self) -> None:
        saved = self._saved_layout
        saved.setValue("geometry", self.saveGeometry())
        saved.setValue("panes", self.workspace.saveState())
        saved.setValue("session", self.workspace.session_pane.session_id or "")
        saved.setValue("handoff", not self.workspace.handoff_pane.isHidden())
        saved.setValue("target", self.workspace.handoff_pane.target_box.currentData() or "")
        saved.setValue("tools", self.menus.user_wants_tools)
        saved.setValue("chart", self.menus.show_chart.isChecked())
        saved.sync()

    def _restore_layout(self) -> None:
        """Put the window back as it was last closed. A value that is missing or damaged gets its default."""
        saved = self._saved_layout
        self._restore_sizes()
        self.menus.show_tools.setChecked(bool(saved.value("tools", True, bool)))
        self.menus.show_chart.setChecked(bool(saved.value("chart", True, bool)))

        handoff = self.workspace.handoff_pane
        handoff.add_profiles(self._controller.snapshot.profiles)
        target_index = handoff.target_box.findData(saved.value("target"))
        handoff.target_box.setCurrentIndex(max(0, target_index))

        session_id = saved.value("session", "")
        self.workspace.restore_last_view(
            str(session_id),
            is_first_run=not self._controller.paths["layout"].exists(),
            with_handoff=bool(saved.value("handoff", False, bool)),
        )
        self.search_box.setFocus()
        # Writing a value creates the file now, so that the welcome page is shown only once even after a crash.
        saved.setValue("session", session_id)

    def _restore_sizes(self) -> None:
        geometry = self._saved_layout.value("geometry")
        is_restored = isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)
        if not is_restored:
            size = self.screen().availableSize() * _FIRST_SHARE_OF_SCREEN
            self.resize(size.boundedTo(_MAX_FIRST_SIZE))

        panes = self._saved_layout.value("panes")
        if isinstance(panes, QByteArray):
            self.workspace.restoreState(panes)
