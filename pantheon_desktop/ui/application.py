"""Runs the interface until the user quits."""

import signal
import socket

from PySide6.QtCore import QSocketNotifier

from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.startup import start_qt
from pantheon_desktop.ui.tray import Tray


def run(app: Pantheon, instance: SingleInstance) -> None:
    application = start_qt()
    application.setQuitOnLastWindowClosed(False)
    controller = Controller(app)
    tray = Tray(app, controller)

    def on_knock() -> str:
        tray.launched_again.emit()
        return "Its window is open."

    instance.on_knock = on_knock
    # Python's signal handlers wait for Python code to run, so the socket is what wakes Qt's loop.
    waker, woken = socket.socketpair()
    with waker, woken:
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        notifier = QSocketNotifier(woken.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(application.quit)
        controller.start()
        if not controller.paths["layout"].exists():  # The first run.
            tray.open_window()
        application.exec()
        if tray.window:
            tray.window.close()
        tray.icon.hide()
        controller.stop()
        signal.set_wakeup_fd(-1)
