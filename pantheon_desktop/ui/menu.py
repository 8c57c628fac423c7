"""The tray's menu."""

import textwrap
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from pantheon_desktop.app.services.activity import handoff_targets
from pantheon_desktop.core.text import counted, one_line, short_number
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.continue_menu import fill_continue_menu
from pantheon_desktop.ui.controller import Controller, Snapshot
from pantheon_desktop.ui.gauge import session_gauge
from pantheon_desktop.ui.submenus import add_submenu

_COMMON_WINDOWS_TOKENS = (128_000, 200_000, 272_000, 400_000, 1_000_000)
_REASONS_OF_CURRENT_SESSION = 2
_PROBLEM_COLUMNS = 70
_SYNC_PROBLEM_BYTES = 90
_MODEL_NAME_BYTES = 40


class Menu(QMenu):
    """Shows the current session, a submenu for each recent session, Pantheon's status, and the app's commands."""

    window_requested = Signal(object)
    """The user asked for the window. The argument is the page to show, or None for any."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._snapshot = Snapshot(loading=True)
        self._submenus: list[QMenu] = []
        self.aboutToShow.connect(self._fill)  # So that times such as "5 min ago" are up to date.
        self._fill()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Show a new snapshot: at once if the menu is closed, and otherwise when it is next opened.

        An open menu must not change under the pointer, where a click could land on another session. Filling the menu
        only when it opens is not enough, because some trays draw it themselves and never say when.
        """
        self._snapshot = snapshot
        if not self.isVisible():
            self._fill()

    def _fill(self) -> None:
        while self._submenus:
            self._submenus.pop().deleteLater()
        self.clear()

        snapshot = self._snapshot
        if snapshot.current:
            self._add_current_session(snapshot.current)
            self.addSeparator()
        for session, row in zip(snapshot.sessions, labels.session_rows(snapshot.sessions), strict=True):
            self._add_session_submenu(session, row)
        self.addSeparator()
        self._add_archiving_status()
        self._add_sync_status()
        self._add_app_commands()

    def _add_current_session(self, session: SessionView) -> None:
        text = f"Hand off {labels.quoted_title(session)}"
        self.setDefaultAction(_add_command(self, text, partial(self._controller.hand_off, session.id)))
        _add_label(self, labels.session_origin(session))
        _add_label(self, labels.context_line(session))
        for line in labels.reason_lines(session)[:_REASONS_OF_CURRENT_SESSION]:
            _add_label(self, line)

    def _add_archiving_status(self) -> None:
        status = self._snapshot.status
        if status_text := labels.status_line(self._snapshot):
            _add_label(self, status_text)
        for line in textwrap.wrap(status.problem or "", _PROBLEM_COLUMNS):
            _add_label(self, line)
        if status.skipped_files:
            self._add_window_command(f"Skipped parts of {counted(status.skipped_files, 'file')}…", "problems")

    def _add_sync_status(self) -> None:
        status = self._snapshot.status
        for line in labels.sync_lines(self._snapshot):
            _add_label(self, line)
        for problem in status.sync_problems.values():
            first_line = problem.partition("\n")[0]
            self._add_window_command(one_line(first_line, _SYNC_PROBLEM_BYTES), "problems")
        if status.syncs and not status.syncing:
            _add_command(self, "Sync now", self._controller.sync_now)

    def _add_app_commands(self) -> None:
        is_paused = self._snapshot.status.paused
        pause_text = "Resume archiving" if is_paused else "Pause archiving"
        self._add_window_command("Open Pantheon", None)
        _add_command(self, pause_text, partial(self._controller.pause, not is_paused))
        self._add_window_command("Settings…", "settings")
        _add_command(self, "Quit Pantheon", QCoreApplication.quit)

    def _add_window_command(self, text: str, page: str | None) -> None:
        _add_command(self, text, partial(self.window_requested.emit, page))

    # A session's submenu

    def _add_session_submenu(self, session: SessionView, row: str) -> None:
        submenu = add_submenu(self, labels.escape_for_menu(row))
        submenu.setIcon(session_gauge(session))
        submenu.menuAction().setIconVisibleInMenu(True)  # macOS hides the icons in menus unless asked.
        self._submenus.append(submenu)

        _add_command(submenu, "Hand off", partial(self._controller.hand_off, session.id))
        fill_continue_menu(add_submenu(submenu, "Continue in"), self._controller, session.id, session.client)
        submenu.addSeparator()
        self._add_handoff_targets(submenu, session)
        submenu.addSeparator()
        for line in [labels.activity_line(session), labels.context_line(session), *labels.reason_lines(session)]:
            _add_label(submenu, line)
        submenu.addSeparator()
        self._add_monitoring_switch(submenu, session)
        if session.context_window_source != "recorded":
            self._add_window_sizes(submenu, session)

    def _add_handoff_targets(self, menu: QMenu, session: SessionView) -> None:
        for target in handoff_targets(self._snapshot.clients):
            hand_off = partial(self._controller.hand_off, session.id, target.name)
            _add_command(menu, f"Hand off for {target.label}", hand_off)
        profiles_menu = add_submenu(menu, "Hand off with a profile")
        for profile in self._snapshot.profiles:
            _add_command(profiles_menu, profile, partial(self._controller.hand_off, session.id, profile))

    def _add_monitoring_switch(self, menu: QMenu, session: SessionView) -> None:
        is_on = session.id in self._snapshot.monitored
        switch = partial(self._controller.set_monitoring, session.id, not is_on)
        _add_checkbox(menu, "Notify me when it needs a handoff", switch, checked=is_on)

    def _add_window_sizes(self, menu: QMenu, session: SessionView) -> None:
        """Add the choice of context window for the session's model, or for its client if the model is not known."""
        name = session.model or session.client
        sizes_menu = add_submenu(menu, labels.escape_for_menu(f"Window size of {one_line(name, _MODEL_NAME_BYTES)}"))
        chosen_size = session.context_window if session.context_window_source == "setting" else None
        sizes = sorted({*_COMMON_WINDOWS_TOKENS, session.context_window})
        for size in (None, *sizes):
            text = f"{short_number(size)} tokens" if size else "Let Pantheon guess"
            choose = partial(self._controller.set_context_window, name, size)
            _add_checkbox(sizes_menu, text, choose, checked=size == chosen_size)


def _add_label(menu: QMenu, text: str) -> None:
    """Add a line of text, as a disabled entry."""
    menu.addAction(labels.escape_for_menu(text)).setEnabled(False)


def _add_command(menu: QMenu, text: str, on_click: Callable[[], None]) -> QAction:
    action = menu.addAction(labels.escape_for_menu(text))
    action.triggered.connect(lambda: on_click())  # The lambda keeps Qt from passing its `checked` argument on.
    return action


def _add_checkbox(menu: QMenu, text: str, on_click: Callable[[], None], *, checked: bool) -> None:
    action = _add_command(menu, text, on_click)
    action.setCheckable(True)
    action.setChecked(checked)
