"""Installs, upgrades and removes the real thing, so it is only for a throw-away machine."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from as_a_client import hook_after_a_compaction, start_server
from support import MAY_CHANGE_THE_SYSTEM, eventually, files_in, talk

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.server.address import running_address

pytestmark = pytest.mark.skipif(not MAY_CHANGE_THE_SYSTEM, reason="`installers/check.py --install` runs it")
TALK = "Make orders survive a restart. Never use Redis.", "Ok."
TRIAL_USER = "pantheon-trial"


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_the_windows_installer(dist, frozen, app, claude, home, tmp_path, configure, monkeypatch, stack):
    import winreg

    def value(path, name):
        with contextlib.suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
            return winreg.QueryValueEx(key, name)[0]
        return ""

    current, folder = r"Software\Microsoft\Windows\CurrentVersion", tmp_path / "My Programs" / "Pantheon"
    setup = f'"{next(dist.glob("*-setup.exe"))}" /S'
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")  # Qt's own for Windows calls a function that Wine 8 lacks.
    configure("[mcp]\nport = 0\n")
    talk(claude, *TALK)
    subprocess.run(f"{setup} /D={folder}", check=True)
    assert str(folder) in value("Environment", "Path").split(";")
    for command in (["connect", "claude-code"], ["autostart", "on"]):
        frozen(*command, program=folder / "pantheon.exe")
    tray = stack.enter_context(subprocess.Popen(value(rf"{current}\Run", "Pantheon")))
    stack.callback(tray.kill)
    eventually(lambda: app.search("Redis").hits and running_address(app.locations.run), 180)
    relay, _ = start_server(home, stack)
    (stale := folder / "_internal" / "of-the-old-version").touch()

    subprocess.run(setup, check=True)
    assert (tray.poll(), relay.poll() is None, stale.exists()) == (0, False, False)
    eventually(lambda: running_address(app.locations.run), 180)
    assert "Never use Redis" in start_server(home, stack)[1]("recall", query="Redis")
    assert "Never use Redis" in hook_after_a_compaction(home, claude)

    subprocess.run(value(rf"{current}\Uninstall\Pantheon", "QuietUninstallString"), check=True)
    eventually(lambda: not value(rf"{current}\Uninstall\Pantheon", "DisplayName"), 180)  # A copy of it does the work.
    assert (folder.exists(), running_address(app.locations.run), value(rf"{current}\Run", "Pantheon")) == (
        False,
        None,
        "",
    )
    assert str(folder) not in value("Environment", "Path")
    assert (list(files_in(home / ".claude")), (home / ".claude.json").exists()) == ([claude.path], False)
    assert app.search("Redis").hits


@pytest.fixture
def user_home(stack):
    """Of a user who exists only for this test."""
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    subprocess.run(["useradd", "--home-dir", home, "--no-create-home", "--user-group", TRIAL_USER], check=True)
    stack.callback(subprocess.run, ["userdel", "--force", TRIAL_USER])
    return home


@pytest.mark.skipif(not shutil.which("dpkg") or os.getuid(), reason="needs root on Debian or Ubuntu")
def test_the_deb(dist, frozen, user_home, stack):
    as_user = {"user": TRIAL_USER, "group": TRIAL_USER, "extra_groups": [], "cwd": user_home}
    as_user["env"] = {"HOME": str(user_home), "PATH": "/usr/bin:/bin"}
    install, data = ["dpkg", "--install", next(dist.glob("*.deb"))], user_home / ".local/share/pantheon"
    talk(claude := ClaudeTranscript(user_home), *TALK)
    (user_home / ".config/pantheon").mkdir(parents=True)
    (user_home / ".config/pantheon/settings.toml").write_text("[mcp]\nport = 0\n")
    subprocess.run(["chown", "-R", f"{TRIAL_USER}:", user_home], check=True)
    stack.callback(subprocess.run, ["dpkg", "--purge", "pantheon-desktop"])
    subprocess.run(install, check=True)
    subprocess.run(["desktop-file-validate", "/usr/share/applications/pantheon-desktop.desktop"], check=True)
    for command in (["scan"], ["connect", "claude-code"], ["autostart", "on"]):
        frozen(*command, program="/usr/bin/pantheon", **as_user)
    elsewhere = as_user | {"env": as_user["env"] | {"CODEX_HOME": str(user_home / "elsewhere")}}
    frozen("connect", "codex", program="/usr/bin/pantheon", **elsewhere)
    app = stack.enter_context(subprocess.Popen(["/usr/bin/pantheon", "serve"], stderr=subprocess.PIPE, **as_user))
    stack.callback(app.kill)
    assert b"serving MCP" in app.stderr.readline()
    _, call = start_server(user_home, stack, **as_user)

    subprocess.run(install, check=True)
    assert any(b"serving MCP" in line for line in app.stderr)  # It has started again.
    assert "Never use Redis" in call("recall", query="Redis")
    assert "Never use Redis" in hook_after_a_compaction(user_home, claude, **as_user)
    assert (user_home / ".config/autostart/pantheon.desktop").exists()

    subprocess.run(["dpkg", "--remove", "pantheon-desktop"], check=True)
    left = {file for file in files_in(user_home) if not file.is_relative_to(data)}
    assert (app.wait(60), left) == (0, {claude.path, user_home / ".config/pantheon/settings.toml"})
    assert b"Never use Redis" in b"".join(files_in(data / "vault").values())
    assert not any(Path(parent, "pantheon-desktop").exists() for parent in ("/opt", "/var/lib"))
