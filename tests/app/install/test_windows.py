"""The code that only Windows runs. `tests/wine/run.py` runs these on Linux."""

import json
import os
import subprocess
import sys

import pytest
from support import PANTHEON, run, uses_the_registry

from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.install import add_to_path
from pantheon_desktop.core import credentials
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.address import ServerAddress, publish, running_address

winreg = pytest.importorskip("winreg", reason="needs Windows")
pytestmark = uses_the_registry
CURRENT = r"Software\Microsoft\Windows\CurrentVersion"


def key(path):
    return winreg.CreateKey(winreg.HKEY_CURRENT_USER, path)


def test_the_login_entry_is_windowless_and_task_manager_can_switch_it_off(app):
    app.set_autostart(True)
    line, _ = winreg.QueryValueEx(key(rf"{CURRENT}\Run"), "Pantheon")
    assert "pythonw.exe" in line
    assert str(app.locations.home) in line
    assert app.autostart()
    winreg.SetValueEx(
        key(rf"{CURRENT}\Explorer\StartupApproved\Run"), "Pantheon", 0, winreg.REG_BINARY, b"\3" + bytes(11)
    )
    assert not app.autostart()
    app.set_autostart(True)
    assert app.autostart()
    app.set_autostart(False)
    with pytest.raises(FileNotFoundError):
        winreg.QueryValueEx(key(rf"{CURRENT}\Run"), "Pantheon")


def test_a_secret_is_kept_in_the_credential_manager():
    credentials.store_secret("test", "sécret", "UNSET")
    assert credentials.load_secret("test", "UNSET") == "sécret"
    credentials.delete_secret("test")
    assert credentials.load_secret("test", "UNSET") is None


def test_a_handoff_reaches_the_clipboard(app, claude):
    import pyperclip

    claude.prompt("Prüfe die Größe 注文 🙂")
    text = json.loads(run("handoff", "--json").stdout)["text"]
    assert "Prüfe die Größe 注文 🙂" in text
    assert pyperclip.paste() == text


def test_its_files_are_in_the_local_app_data(monkeypatch):
    monkeypatch.delenv("PANTHEON_HOME")
    assert Locations.find().vault.parts[-4:] == ("AppData", "Local", "pantheon", "vault")


def test_one_app_runs_and_a_killed_one_frees_its_claim(app, configure):
    configure("[mcp]\nport = 0\n")
    with subprocess.Popen([*PANTHEON, "serve"], stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        second = run("serve")
        was_running = running_address(app.locations.run)
        first.kill()
    assert second.stdout.startswith("Pantheon is already running. It has no tray.")
    assert was_running
    assert not SingleInstance(app.locations.run).ask_to_quit()


def test_the_token_is_not_sent_to_the_port_of_an_app_that_has_gone(tmp_path):
    publish(tmp_path, ServerAddress(1, "token", os.getpid()))
    assert running_address(tmp_path)
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        publish(tmp_path, ServerAddress(1, "token", gone.pid))
    assert not running_address(tmp_path)


def test_a_long_path_variable_is_kept_whole(app, tmp_path, monkeypatch, stack):
    def path():
        return winreg.QueryValueEx(key("Environment"), "Path")

    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "pantheon.exe"))
    add_to_path.add_command(app.locations)
    add_to_path.remove_command(app.locations)  # Now the value exists.
    stack.callback(winreg.SetValueEx, key("Environment"), "Path", 0, *reversed(path()))
    theirs = "".join(rf"%USERPROFILE%\tool{number};" for number in range(200))
    winreg.SetValueEx(key("Environment"), "Path", 0, winreg.REG_EXPAND_SZ, theirs)
    add_to_path.add_command(app.locations)
    add_to_path.add_command(app.locations)
    assert path() == (f"{theirs};{tmp_path}", winreg.REG_EXPAND_SZ)
    assert add_to_path.remove_command(app.locations) is True
    assert path()[0] == theirs
