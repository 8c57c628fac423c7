"""Takes the docs' screenshots of the demo's sessions. It needs no display, and runs in a throw-away home."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QWidget

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.menu import Menu
from pantheon_desktop.ui.window.main import MainWindow
from pantheon_desktop.ui.window.theme import DARK, LIGHT

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
WINDOW_SIZE = QSize(1280, 820)
SCALE_FACTOR = "1.5"
SCREEN = {"name": "wide", "width": 2400, "height": 1600}  # Qt's default screen is too narrow for the tray's menu.

TIMEOUT_SECONDS = 30
SETTLE_SECONDS = 0.8
POLL_SECONDS = 0.01


def wait_for(condition: Callable[[], object]) -> None:
    """Process Qt's events until the condition holds, and then a little longer so that the layout settles."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(POLL_SECONDS)
        if condition():
            deadline = min(deadline, time.monotonic() + SETTLE_SECONDS)
    if not condition():
        sys.exit("Timed out waiting for the window.")


def save_image(widget: QWidget, name: str) -> None:
    """Save a picture of the widget among the docs' images."""
    widget.grab().save(str(IMAGES / f"{name}.png"), quality=0)  # For a PNG, 0 is the strongest compression.


def capture_handoff(window: MainWindow) -> None:
    """Save a picture of a session beside its handoff, in the light theme."""
    workspace = window.workspace
    window.theme.set_colours(LIGHT)
    window.resize(WINDOW_SIZE)
    wait_for(lambda: workspace.session_pane.header.chart_view.chart)
    workspace.show_handoff(True)
    wait_for(lambda: workspace.handoff_pane.state)
    save_image(window, "window")


def capture_search(window: MainWindow) -> None:
    """Save a picture of a search's results, in the dark theme."""
    workspace = window.workspace
    window.theme.set_colours(DARK)
    workspace.show_handoff(False)
    window.search_box.setText("why does the checkout test fail?")
    wait_for(lambda: workspace.search_pane.rows)
    workspace.focus_list()
    wait_for(lambda: "checkout" in workspace.session_pane.header.title_label.text())
    save_image(window, "search")


def capture_tray_menu(controller: Controller) -> None:
    """Save a picture of the tray's menu."""
    menu = Menu(controller)
    menu.show_snapshot(controller.snapshot)
    menu.show()
    wait_for(menu.isVisible)
    save_image(menu, "menu")


def capture_all(app: Pantheon) -> None:
    """Start Pantheon, and save every picture."""
    controller = Controller(app)
    app.paths()["layout"][0].touch()  # Otherwise the window would open on its welcome page.
    controller.start()

    window = MainWindow(app, controller)
    window.show()
    capture_handoff(window)
    capture_search(window)
    window.close()

    capture_tray_menu(controller)
    controller.stop()


def use_home(home: Path) -> None:
    """Make this process look for the clients' sessions in the given folder, and nowhere else."""
    for client in CLIENTS.values():
        for variable in client.folder_variables:
            os.environ.pop(variable, None)
    os.environ["HOME"] = str(home)
    os.environ["USERPROFILE"] = str(home)


def start_qt(home: Path) -> QApplication:
    """Start Qt on a large screen that exists only in memory."""
    os.environ["QT_SCALE_FACTOR"] = SCALE_FACTOR
    screen_file = home / "screen.json"
    screen_file.write_text(json.dumps({"screens": [SCREEN]}), encoding="utf-8")
    return QApplication(["Pantheon", "-platform", f"offscreen:configfile={screen_file}"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        demo_home = Path(folder)
        use_home(demo_home)
        write_samples(demo_home)
        qt = start_qt(demo_home)
        capture_all(Pantheon(demo_home / "pantheon"))
