"""Starting at login on Linux and macOS."""

import json
import plistlib
import shutil
import subprocess
import sys

import pytest
from support import eventually, needs, run

from pantheon_desktop.app.install import autostart
from pantheon_desktop.core import executable
from pantheon_desktop.core.locations import Locations

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="on Windows this would change the real registry")
AWKWARD = 'a b "c" $HOME `d` \\e %f é'


def is_on():
    return json.loads(run("autostart", "--json").stdout)["enabled"]


def test_it_is_switched_on_and_off(home):
    entry = home / ".config/autostart/pantheon.desktop"
    assert not is_on()
    run("autostart", "on")
    assert is_on()
    entry.write_text(entry.read_text() + "Hidden=true\n")  # As a desktop's own settings switch it off.
    assert not is_on()
    assert [run("autostart", "off").returncode for _ in range(2)] == [0, 0]
    assert not entry.exists()


def test_a_desktop_starts_the_entry_with_the_same_home_whatever_its_name(tmp_path, home):
    needs(shutil.which("gio") and shutil.which("desktop-file-validate"), "gio and desktop-file-validate")
    folder = tmp_path / AWKWARD
    autostart.XdgAutostartEntry().write([*executable.command(Locations.find(folder)), "scan"])
    entry = home / ".config/autostart/pantheon.desktop"
    subprocess.run(["desktop-file-validate", entry], check=True)
    subprocess.run(["gio", "launch", entry], check=True, capture_output=True)
    assert eventually((folder / "vault" / "vault.json").exists)


def test_on_macos_it_is_a_launch_agent(app, home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    app.set_autostart(True)
    agent = plistlib.loads((home / "Library/LaunchAgents/app.pantheon.desktop.plist").read_bytes())
    assert (agent["RunAtLoad"], agent["ProgramArguments"][0], app.autostart()) == (True, sys.executable, True)
