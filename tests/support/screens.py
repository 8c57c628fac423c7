"""Fixtures for tests that need a desktop."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import PANTHEON, eventually, needs

TOOLS = ["Xvfb", "openbox", "trayer", "dbus-daemon", "xauth", "xwininfo", "xdotool", "xclip", "gnome-keyring-daemon"]
# Prints the desktop's environment, and keeps the desktop up until its input closes.
HOLD = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


class Desktop:
    """A private X11 desktop, driven as a person would: with the pointer and the keyboard."""

    def __init__(self, environment, stack):
        self.environment, self._stack = environment, stack

    def run(self, *command):
        options = {"env": self.environment, "stdin": subprocess.DEVNULL, "timeout": 60}
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    def start_pantheon(self, **changes):
        process = self._stack.enter_context(subprocess.Popen(PANTHEON, env=self.environment | changes))
        self._stack.callback(process.terminate)
        return process

    def clipboard(self):
        return self.run("xclip", "-o", "-selection", "clipboard").stdout

    def windows(self):
        """Pantheon's visible windows, of which the tray icon is one."""
        found = re.findall(r'(0x\w+) "Pantheon"', self.run("xwininfo", "-root", "-tree").stdout)
        return [window for window in found if "IsViewable" in self.run("xwininfo", "-id", window).stdout]

    def click_tray(self, *keys):
        """Open the icon's menu, and press keys in it."""
        icon = eventually(lambda: len(windows := self.windows()) == 1 and windows[0])  # Once any notice has gone.
        self.run("xdotool", "mousemove", "--window", icon, "10", "10", "click", "3")
        eventually(lambda: len(self.windows()) > 1)
        self.run("xdotool", "key", "--delay", "100", *keys)


@pytest.fixture
def desktop(home):
    if sys.platform != "linux":
        pytest.skip("needs X11")
    needs(all(map(shutil.which, TOOLS)), f"a test desktop: {', '.join(TOOLS)}")
    with contextlib.ExitStack() as stack:

        def start(*options, keyring=False):
            script = Path(__file__).parents[1] / "desktop-session"
            command = [
                "bash",
                script,
                "--home",
                home,
                *["--no-keyring"] * (not keyring),
                *options,
                sys.executable,
                "-c",
                HOLD,
            ]
            session = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            started = Desktop(json.loads(session.stdout.readline()), stack)
            probe = started.run(sys.executable, "-c", "from PySide6.QtWidgets import QApplication; QApplication([])")
            needs(not probe.returncode, "Qt's system libraries")
            return started

        yield start


@pytest.fixture
def only_git_on_path(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    return os.fspath(tmp_path / "bin")
