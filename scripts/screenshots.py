"""Makes the README's pictures from the demo's sessions. It needs no display, and runs in a throw-away home."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.menu import Menu
from pantheon_desktop.ui.window.main import MainWindow
from pantheon_desktop.ui.window.theme import DARK, LIGHT

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def wait_for(condition: Callable[[], object]) -> None:
    """And a little longer, for the layout to settle."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.01)
        if condition():
            deadline = min(deadline, time.monotonic() + 0.8)
    if not condition():
        sys.exit("The window never got there.")


def save(widget: QWidget, name: str) -> None:
    widget.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def photograph(app: Pantheon) -> None:
    controller = Controller(app)
    app.paths()["layout"][0].touch()
    controller.start()
    window = MainWindow(app, controller)
    window.show()
    space = window.workspace
    window.theme.use(LIGHT)
    window.resize(1280, 820)
    wait_for(lambda: space.reader.header.chart.chart)
    space.show_handoff(True)
    wait_for(lambda: space.handoff.state)
    save(window, "window")

    window.theme.use(DARK)
    space.show_handoff(False)
    window.search.setText("why does the checkout test fail?")
    wait_for(lambda: space.results.rows)
    space.focus_list()
    wait_for(lambda: "checkout" in space.reader.header.title.text())
    save(window, "search")
    window.close()

    menu = Menu(controller)
    menu.show_snapshot(controller.snapshot)
    menu.show()
    wait_for(menu.isVisible)
    save(menu, "menu")
    controller.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for variable in (name for client in CLIENTS.values() for name in client.folder_variables):
            os.environ.pop(variable, None)
        os.environ |= {"HOME": home, "USERPROFILE": home, "QT_SCALE_FACTOR": "1.5"}
        write_samples(Path(home))
        screen = Path(home) / "screen.json"  # The usual one is too narrow for the menu.
        screen.write_text(json.dumps({"screens": [{"name": "wide", "width": 2400, "height": 1600}]}), encoding="utf-8")
        qt = QApplication(["Pantheon", "-platform", f"offscreen:configfile={screen}"])
        photograph(Pantheon(Path(home) / "pantheon"))
