"""The real widgets, off screen."""

import pytest
from support import HAS_QT, needs

from pantheon_desktop.app.demo.stories import write_samples

if not HAS_QT:

    @pytest.fixture
    def qtbot():
        needs(False, "Qt's system libraries")


@pytest.fixture
def qapp(home):
    """Unlike pytest-qt's own, it starts after the home is swapped, so Qt reads none of the user's settings."""
    from PySide6.QtWidgets import QApplication

    return QApplication.instance() or QApplication(["Pantheon", "-platform", "offscreen"])


@pytest.fixture
def start_tray(qtbot, app):
    from pantheon_desktop.ui.controller import Controller
    from pantheon_desktop.ui.tray import Tray

    controller = Controller(app)
    tray = Tray(app, controller)
    tray.notices = []
    controller.noticed.connect(tray.notices.append)

    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)
        return condition()

    def start():
        controller.start()
        until(lambda: not controller.snapshot.loading)
        return tray

    tray.until = until
    yield start
    if tray.window:
        tray.window.close()
    controller.stop()
    tray.deleteLater()


@pytest.fixture
def open_window(start_tray, app):
    """On whatever sessions have been written by then."""
    from PySide6.QtGui import QGuiApplication
    from support.window_user import User

    def open_it(*, first_run=False):
        if not first_run:
            app.paths()["layout"][0].touch()
        user = User(start_tray())
        user.window.resize(1280, 800)
        return user

    yield open_it
    QGuiApplication.clipboard().clear()


@pytest.fixture
def user(open_window, home):
    """With the demo's sessions, the latest of them open."""
    write_samples(home)
    user = open_window()
    user.arrives_at("FOR UPDATE SKIP LOCKED")
    return user
