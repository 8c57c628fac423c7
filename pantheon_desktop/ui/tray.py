"""The tray icon, which shows the gauge and the notifications, and opens the window."""

import sys
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.report import WatcherStatus
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.controller import Controller, Notice, Snapshot
from pantheon_desktop.ui.gauge import Sign, session_gauge
from pantheon_desktop.ui.menu import Menu

if TYPE_CHECKING:
    from pantheon_desktop.ui.window.main import MainWindow, Page

_NO_TRAY = (
    "This desktop shows no tray icons (GNOME needs the AppIndicator extension). "
    "Pantheon keeps archiving if you close this window; start it again to bring the window back."
)
_PANEL_WAIT_MS = 2000
"""At login, the panel may start after Pantheon. A panel that starts later still picks the icon up by itself."""
_SUCCESS_SHOWN_MS = 5000
_WARNING_SHOWN_MS = 20_000


class Tray(QObject):
    """Owns the icon, its menu and, while it is open, the window."""

    launched_again = Signal()
    """The user started Pantheon a second time. Any thread may emit this."""

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self._app = app
        self._controller = controller
        self._session_of_notification: str | None = None
        """The session that a click on the latest notification hands off."""
        self.window: MainWindow | None = None
        self.menu = Menu(controller)
        self.icon = QSystemTrayIcon(self)
        self.icon.setContextMenu(self.menu)

        self.icon.activated.connect(self._on_activated)
        self.icon.messageClicked.connect(self._on_notification_clicked)
        self.menu.window_requested.connect(self.open_window)
        self.launched_again.connect(self.open_window)
        controller.changed.connect(self._show_snapshot)
        controller.notice_posted.connect(self._show_notice)

        self._show_snapshot(Snapshot(loading=True))
        self.icon.show()
        QTimer.singleShot(_PANEL_WAIT_MS, self, self._open_window_if_no_panel)

    def open_window(self, page: "Page | None" = None) -> "MainWindow":
        """Bring the window to the front, creating it if need be, and return it."""
        if not self.window:
            from pantheon_desktop.ui.window.main import MainWindow

            self.window = MainWindow(self._app, self._controller)
            self.window.closed.connect(self._delete_window)
        self.window.present(page)
        return self.window

    def _delete_window(self) -> None:
        """Free the closed window, so that an idle tray holds none of what the window had read."""
        if self.window:
            self.window.deleteLater()
        self.window = None

    def _open_window_if_no_panel(self) -> None:
        if not QSystemTrayIcon.isSystemTrayAvailable():
            print(_NO_TRAY, file=sys.stderr)
            self.open_window().show_message(_NO_TRAY)

    def _show_snapshot(self, snapshot: Snapshot) -> None:
        icon = session_gauge(snapshot.current, _sign_for(snapshot.status))
        if icon.cacheKey() != self.icon.icon().cacheKey():
            self.icon.setIcon(icon)
        self.icon.setToolTip(labels.tooltip(snapshot))
        self.menu.show_snapshot(snapshot)

    def _show_notice(self, notice: Notice) -> None:
        # Qt shows only the latest notification, and does not say which one was clicked.
        self._session_of_notification = notice.session_to_hand_off
        if self.window and not notice.is_success:
            QApplication.alert(self.window)

        is_window_active = self.window is not None and self.window.isActiveWindow()
        is_seen_in_window = is_window_active and (notice.is_success or notice.is_shown_in_window)
        if is_seen_in_window or not QSystemTrayIcon.isSystemTrayAvailable():
            return
        text = labels.without_markup(notice.text)
        if notice.is_success:
            self.icon.showMessage(notice.title, text, QSystemTrayIcon.MessageIcon.Information, _SUCCESS_SHOWN_MS)
        else:
            self.icon.showMessage(notice.title, text, QSystemTrayIcon.MessageIcon.Warning, _WARNING_SHOWN_MS)

    def _on_notification_clicked(self) -> None:
        session = self._session_of_notification
        self._session_of_notification = None
        if session:
            self._controller.hand_off(session)

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        """Open the menu on a left click too. macOS does that by itself."""
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self.menu.popup(QCursor.pos())


def _sign_for(status: WatcherStatus) -> Sign | None:
    """Return the sign that replaces the session's health in the gauge, if Pantheon itself needs attention."""
    if status.problem or status.sync_problems:
        return "problem"
    if status.paused:
        return "paused"
    return None
