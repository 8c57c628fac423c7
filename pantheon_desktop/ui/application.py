"""Runs the tray until the user quits."""

import contextlib
import signal
import socket
from collections.abc import Iterator

from PySide6.QtCore import QSocketNotifier
from PySide6.QtWidgets import QApplication

from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.startup import start_qt
from pantheon_desktop.ui.tray import Tray


def run_tray(app: Pantheon, instance: SingleInstance) -> None:
    """Show the tray and archive sessions until the user quits. A second launch of Pantheon opens the window."""
    application = start_qt()
    application.setQuitOnLastWindowClosed(False)
    controller = Controller(app)
    tray = Tray(app, controller)

    def on_second_launch() -> str:
        tray.launched_again.emit()  # This runs on another thread, so the window is opened through a signal.
        return "Its window is open."

    instance.on_second_launch = on_second_launch
    with _quitting_on_signal(application):
        controller.start()
        is_first_run = not app.locations.window_layout.exists()
        if is_first_run:
            tray.open_window()
        application.exec()

        if tray.window:
            tray.window.close()
        tray.icon.hide()
        controller.stop()


@contextlib.contextmanager
def _quitting_on_signal(application: QApplication) -> Iterator[None]:
    """End Qt's event loop on SIGINT or SIGTERM.

    Python runs a signal handler only when Python code next runs, and an idle event loop runs none. So the handlers do
    nothing, and the loop watches the socket to which Python writes each signal's number.
    """
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.setblocking(False)
        signal.set_wakeup_fd(sender.fileno())
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: None)
        notifier = QSocketNotifier(receiver.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(application.quit)
        try:
            yield
        finally:
            signal.set_wakeup_fd(-1)
