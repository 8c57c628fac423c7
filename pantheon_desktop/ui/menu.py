"""The tray's menu."""

import textwrap
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.text import counted, one_line, short_number
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.continue_menu import fill_continue_menu
from pantheon_desktop.ui.controller import Controller, Snapshot
from pantheon_desktop.ui.gauge import gauge_of
from pantheon_desktop.ui.submenus import add_submenu

_WINDOW_SIZES = (128_000, 200_000, 272_000, 400_000, 1_000_000)


class Menu(QMenu):
    window_wanted = Signal(object)
    """With the page to show, if it matters."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._snapshot = Snapshot(loading=True)
        self._submenus: list[QMenu] = []
        self.aboutToShow.connect(self._fill)  # Ages are as of now.
        self._fill()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        # Not under the pointer, where a click could land on another session. But not only on opening either, as
        # some trays draw the menu themselves and never say when.
        if not self.isVisible():
            self._fill()

    def _fill(self) -> None:
        while self._submenus:
            self._submenus.pop().deleteLater()
        self.clear()
        snapshot, status = self._snapshot, self._snapshot.status
        if session := snapshot.current:
            first = _add(
                self, f"Hand off {labels.quoted_title(session)}", partial(self._controller.hand_off, session.id)
            )
            self.setDefaultAction(first)
            _add(self, labels.whereabouts(session))
            _add(self, labels.context(session))
            for line in labels.reasons(session)[:2]:
                _add(self, line)
            self.addSeparator()
        for session, summary in zip(snapshot.sessions, labels.menu_rows(snapshot.sessions), strict=True):
            self._add_session(session, summary)
        self.addSeparator()
        for line in filter(None, [labels.status(snapshot), *textwrap.wrap(status.problem or "", 70)]):
            _add(self, line)
        if status.skipped_files:
            _add(
                self,
                f"Skipped parts of {counted(status.skipped_files, 'file')}…",
                partial(self.window_wanted.emit, "problems"),
            )
        for line in labels.syncs(snapshot):
            _add(self, line)
        for problem in status.sync_troubles.values():
            _add(self, one_line(problem.partition("\n")[0], 90), partial(self.window_wanted.emit, "problems"))
        if status.syncs and not status.syncing:
            _add(self, "Sync now", self._controller.sync_now)
        _add(self, "Open Pantheon", partial(self.window_wanted.emit, None))
        pause = partial(self._controller.pause, not status.paused)
        _add(self, "Resume archiving" if status.paused else "Pause archiving", pause)
        _add(self, "Settings…", partial(self.window_wanted.emit, "settings"))
        _add(self, "Quit Pantheon", QCoreApplication.quit)

    def _add_session(self, session: SessionView, summary: str) -> None:
        submenu = add_submenu(self, labels.for_menu(summary))
        submenu.setIcon(gauge_of(session))
        self._submenus.append(submenu)
        submenu.menuAction().setIconVisibleInMenu(True)  # macOS hides menus' icons unless asked.
        _add(submenu, "Hand off", partial(self._controller.hand_off, session.id))
        fill_continue_menu(add_submenu(submenu, "Continue in"), self._controller, session.id, session.client)
        submenu.addSeparator()
        for target in (one for one in TARGETS if one.name in self._snapshot.clients or one.name not in CLIENTS):
            _add(submenu, f"Hand off for {target.label}", partial(self._controller.hand_off, session.id, target.name))
        profiles = add_submenu(submenu, "Hand off with a profile")
        for name in self._snapshot.profiles:
            _add(profiles, name, partial(self._controller.hand_off, session.id, name))
        submenu.addSeparator()
        _add(submenu, labels.activity(session) + (" · background run" if session.background else ""))
        _add(submenu, labels.context(session))
        for line in labels.reasons(session):
            _add(submenu, line)
        submenu.addSeparator()
        is_on = session.id in self._snapshot.monitored
        notify = _add(
            submenu,
            "Notify me when it needs a handoff",
            partial(self._controller.set_monitoring, session.id, not is_on),
        )
        notify.setCheckable(True)
        notify.setChecked(is_on)
        if session.context_window_source != "recorded":
            self._add_window_sizes(submenu, session)

    def _add_window_sizes(self, menu: QMenu, session: SessionView) -> None:
        name = session.model or session.client
        choices = add_submenu(menu, labels.for_menu(f"Window size of {one_line(name, 40)}"))
        chosen = session.context_window if session.context_window_source == "setting" else None
        for size in (None, *sorted({*_WINDOW_SIZES, session.context_window})):
            text = f"{short_number(size)} tokens" if size else "Let Pantheon guess"
            choice = _add(choices, text, partial(self._controller.set_context_window, name, size))
            choice.setCheckable(True)
            choice.setChecked(size == chosen)


def _add(menu: QMenu, text: str, on_click: Callable[[], None] | None = None) -> QAction:
    """An entry that does nothing is a disabled one."""
    action = menu.addAction(labels.for_menu(text))
    action.setEnabled(bool(on_click))
    if on_click:
        action.triggered.connect(lambda: on_click())
    return action
