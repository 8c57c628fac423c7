"""Fixtures that run the real tray and window off screen."""

import pytest
from support import HAS_QT, needs

from pantheon_desktop.app.demo.stories import write_samples

TIMEOUT_MS = 30_000
WINDOW_SIZE = (1280, 800)

if not HAS_QT:

    @pytest.fixture
    def qtbot():
        """Skip the tests that need Qt, in place of pytest-qt's fixture."""
        needs(False, "Qt's system libraries")


@pytest.fixture
def qapp(home):
    """Start Qt after the home is swapped, unlike pytest-qt's fixture, so that it reads none of the user's settings."""
    from PySide6.QtWidgets import QApplication

    return QApplication.instance() or QApplication(["Pantheon", "-platform", "offscreen"])


@pytest.fixture
def start_tray(qtbot, app):
    """Yield a function that starts the tray and returns it.

    The tray gets two helpers: `notices` lists what it has announced, and `until` waits for a condition's true value.
    """
    from pantheon_desktop.ui.controller import Controller
    from pantheon_desktop.ui.tray import Tray

    controller = Controller(app)
    tray = Tray(app, controller)
    tray.notices = []
    controller.notice_posted.connect(tray.notices.append)

    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)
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
    """Yield a function that opens the window on the sessions written so far, and returns its `User`."""
    from PySide6.QtGui import QGuiApplication
    from support.window_user import User

    def open_it(*, first_run=False):
        if not first_run:
            app.paths()["layout"][0].touch()
        user = User(start_tray())
        user.window.resize(*WINDOW_SIZE)
        return user

    yield open_it
    QGuiApplication.clipboard().clear()


@pytest.fixture
def user(open_window, home):
    """Return the user of a window that has the demo's sessions, with the latest session open."""
    write_samples(home)
    user = open_window()
    user.arrives_at("FOR UPDATE SKIP LOCKED")
    return user
