"""The tray icon."""

import sys
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.controller import Controller, Notice, Snapshot
from pantheon_desktop.ui.gauge import Sign, gauge_of
from pantheon_desktop.ui.menu import Menu

if TYPE_CHECKING:
    from pantheon_desktop.ui.window.main import MainWindow, Page

NO_TRAY = (
    "This desktop shows no tray icons (GNOME needs the AppIndicator extension). "
    "Pantheon keeps archiving if you close this window; start it again to bring the window back."
)
_PANEL_WAIT_MS = 2000  # At login the panel may start after Pantheon. If it is later still, it picks the icon up then.


class Tray(QObject):
    launched_again = Signal()

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self.menu = Menu(controller)
        self.icon = QSystemTrayIcon(self)
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._on_activated)
        self.icon.messageClicked.connect(self._on_message_clicked)
        self._controller = controller
        self._offered: str | None = None
        self._app = app
        self.window: MainWindow | None = None
        self.menu.window_wanted.connect(self.open_window)
        self.launched_again.connect(self.open_window)
        controller.changed.connect(self._show_snapshot)
        controller.noticed.connect(self._show_notice)
        self._show_snapshot(Snapshot(loading=True))
        self.icon.show()
        QTimer.singleShot(_PANEL_WAIT_MS, self, self._check_for_a_panel)

    def _show_snapshot(self, snapshot: Snapshot) -> None:
        status = snapshot.status
        sign: Sign | None = "problem" if status.problem or status.sync_troubles else "paused" if status.paused else None
        icon = gauge_of(snapshot.current, sign)
        if icon.cacheKey() != self.icon.icon().cacheKey():
            self.icon.setIcon(icon)
        self.icon.setToolTip(labels.tooltip(snapshot))
        self.menu.show_snapshot(snapshot)

    def _show_notice(self, notice: Notice) -> None:
        self._offered = notice.hands_off  # Qt does not say which message was clicked, and shows only the latest.
        if self.window and not notice.good:
            QApplication.alert(self.window)
        is_seen_there = self.window and self.window.isActiveWindow() and (notice.good or notice.of_window)
        if QSystemTrayIcon.isSystemTrayAvailable() and not is_seen_there:
            kind = QSystemTrayIcon.MessageIcon.Information if notice.good else QSystemTrayIcon.MessageIcon.Warning
            self.icon.showMessage(
                notice.title, labels.without_markup(notice.text), kind, 5000 if notice.good else 20_000
            )

    def _on_message_clicked(self) -> None:
        session, self._offered = self._offered, None
        if session:
            self._controller.hand_off(session)

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":  # macOS does this itself.
            self.menu.popup(QCursor.pos())

    def _check_for_a_panel(self) -> None:
        if not QSystemTrayIcon.isSystemTrayAvailable():
            print(NO_TRAY, file=sys.stderr)
            self.open_window().say(NO_TRAY)

    def open_window(self, page: "Page | None" = None) -> "MainWindow":
        if not self.window:
            from pantheon_desktop.ui.window.main import MainWindow

            self.window = MainWindow(self._app, self._controller)
            self.window.closed.connect(self._drop_window)
        self.window.present(page)
        return self.window

    def _drop_window(self) -> None:
        """So that an idle tray holds none of what the window had read."""
        if self.window:
            self.window.deleteLater()
        self.window = None
