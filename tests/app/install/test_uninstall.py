"""What ties an installation to the system, and how that is undone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PANTHEON, eventually, files_in, git, run, uses_the_registry

from pantheon_desktop import PantheonError
from pantheon_desktop.app.install import install_records
from pantheon_desktop.app.install.uninstall import uninstall
from pantheon_desktop.cli.frozen import restore_environment
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core import executable
from pantheon_desktop.server.address import running_address

pytestmark = uses_the_registry
linux = pytest.mark.skipif(sys.platform != "linux", reason="this is how it works on Linux")
CONNECTABLE = [name for name, client in CLIENTS.items() if type(client).setup is not Client.setup]


@pytest.fixture
def become(tmp_path, monkeypatch):
    """Return a function that makes this process behave as a frozen app in a folder of the given name."""

    def frozen_in(name, *, portable=False):
        folder = tmp_path / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pantheon").touch()
        (folder / "pantheon-tray").touch()
        if portable:
            (folder / "portable").touch()
        monkeypatch.setattr(sys, "frozen", True, raising=False)
        monkeypatch.setattr(sys, "executable", str(folder / "pantheon-tray"))
        return folder

    return frozen_in


@pytest.fixture
def server(app, stack, configure):
    configure("[mcp]\nport = 0\n")
    process = stack.enter_context(subprocess.Popen([*PANTHEON, "serve"], stderr=subprocess.PIPE))
    stack.callback(process.kill)
    assert b"serving MCP" in process.stderr.readline()
    return process


def server_of(home):
    return json.loads((home / ".claude.json").read_bytes())["mcpServers"]["pantheon"]["command"]


def test_it_quits_the_app_and_leaves_only_the_vault(app, home, claude, vault, server):
    claude.prompt("Said just before uninstalling")
    before = files_in(home)
    app.clients.connect("claude-code")
    app.set_autostart(True)
    eventually(lambda: app.search("just before").hits)
    assert run("uninstall").stdout.splitlines() == [
        "Quit the app.",
        "Disconnected Claude Code.",
        "Removed the login entry.",
        "Nothing depends on this copy of Pantheon now.",
        f"Your vault stays in {vault}",
    ]
    assert (server.wait(60), files_in(home), app.autostart()) == (0, before, False)
    assert git(vault, "grep", "just before", "HEAD")
    assert (run("quit").returncode, run("quit").stderr) == (1, "Pantheon is not running.\n")


@linux
def test_after_an_upgrade_the_app_starts_itself_again(app, server):
    assert run("upgraded").returncode == 0
    assert any(b"serving MCP" in line for line in server.stderr)
    assert running_address(app.locations.run).pid == server.pid
    assert (run("quit").stdout, server.wait(60)) == ("Pantheon has quit.\n", 0)


def test_it_creates_nothing_for_one_who_never_ran_it(tmp_path, home):
    assert run("uninstall").returncode == 0
    assert list(tmp_path.rglob("*")) == [home]


@pytest.mark.parametrize("name", ["plain", "Zoë's apps & more"])
def test_every_client_is_freed_but_only_of_this_copy(app, home, become, name):
    become(name)
    for client in CONNECTABLE:
        app.clients.connect(client, continuation=client == "pi")
    app.set_autostart(True)
    connected = files_in(home)
    for other in (f"{name}/pantheon-2", "other"):
        become(other)
        assert (uninstall(app.locations).done, files_in(home), app.autostart()) == ([], connected, True)
    become(name)
    assert (uninstall(app.locations).failed, files_in(home), app.autostart()) == ([], {}, False)


def test_another_copys_running_app_and_server_entry_stay(app, home, become, server):
    become("old")
    app.clients.connect("claude-code")
    file = home / ".claude.json"
    file.write_text(json.dumps({"mcpServers": {"pantheon": {"command": "pantheon", "args": ["mcp"]}}}))
    assert uninstall(app.locations).done == ["Disconnected Claude Code."]
    assert {path.name for path in files_in(home)} - {file.name} == {
        f"pantheon-{name}.md" for name in ("handoff", "resume", "retrieve")
    }
    assert (server_of(home), server.poll()) == ("pantheon", None)


def test_it_finds_a_client_that_a_shells_variable_had_moved(tmp_path):
    run("connect", "codex", env=os.environ | {"CODEX_HOME": str(tmp_path / "codex")})
    assert files_in(tmp_path / "codex")
    assert "Disconnected Codex." in run("uninstall").stdout
    assert not files_in(tmp_path / "codex")


def test_a_broken_file_is_named_and_stops_nothing_else(app, home):
    app.clients.connect("cursor")
    app.clients.connect("gemini")
    (home / ".claude.json").write_text("{broken, and nothing to do with it")
    settings = home / ".gemini/settings.json"
    sound = settings.read_bytes()
    settings.write_bytes(sound + b"}")
    result = run("uninstall")
    assert result.returncode == 1
    assert "Disconnected Cursor." in result.stdout
    assert [line.partition(" is ")[0] for line in result.stderr.splitlines()] == [f"Gemini CLI: {settings}"]
    settings.write_bytes(sound)
    assert (run("uninstall").returncode, settings.exists()) == (0, False)


@linux
def test_a_portable_copys_entries_follow_it_to_a_new_folder(app, home, become):
    old = become("old", portable=True)
    app.clients.connect("claude-code")
    app.set_autostart(True)
    entries = files_in(home)
    assert Path(server_of(home)).resolve() == old / "pantheon"
    new = become("new", portable=True)
    install_records.record_environment(app.locations)  # As starting it does.
    become("old", portable=True)
    assert uninstall(app.locations).done == []
    shutil.rmtree(old)
    assert (Path(server_of(home)).resolve(), files_in(home)) == (new / "pantheon", entries)
    become("new", portable=True)
    uninstall(app.locations)
    assert (files_in(home), app.locations.portable_link.is_symlink()) == ({}, False)


@linux
def test_a_packages_records_are_shared_but_only_ones_own_count(app, tmp_path, home, become, monkeypatch):
    (become("package") / install_records.SHARED_FOLDER_NAME).mkdir()
    app.clients.connect("cursor")
    monkeypatch.setenv("HOME", str(tmp_path / "nonexistent"))  # As the package's script runs it.
    monkeypatch.delenv("PANTHEON_HOME")
    with monkeypatch.context() as patch:
        patch.setattr(os, "getuid", lambda: -1)
        assert uninstall(app.locations).done == []
    assert (uninstall(app.locations).done, files_in(home)) == (["Disconnected Cursor."], {})


@linux
def test_on_macos_nothing_is_made_to_point_into_a_disk_image(app, home, become, monkeypatch):
    become("Volumes/Pantheon/Pantheon.app/Contents/MacOS")
    monkeypatch.setattr(sys, "platform", "darwin")
    with monkeypatch.context() as patch:
        patch.setattr(os, "statvfs", lambda _: os.statvfs_result([*[0] * 8, os.ST_RDONLY, 0]))
        for attempt in (lambda: app.clients.connect("cursor"), lambda: app.set_autostart(True)):
            with pytest.raises(PantheonError, match="drag it to Applications"):
                attempt()
    assert files_in(home) == {}
    app.set_autostart(True)
    assert (uninstall(app.locations).done, files_in(home)) == (["Removed the login entry."], {})


def test_a_frozen_tray_starts_children_with_the_program_that_has_streams(app, become):
    folder = become("app")
    assert executable.command(app.locations) == [str(folder / "pantheon"), "--home", str(app.locations.home)]
    assert executable.command(windowless=True) == [str(folder / "pantheon-tray")]


@linux
@pytest.mark.parametrize("users_own", [None, "/their/lib"])
def test_children_get_the_users_own_library_path(monkeypatch, users_own):
    monkeypatch.setenv("_PYI_PARENT_PROCESS_LEVEL", "0")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/bundle")
    if users_own:
        monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", users_own)
    restore_environment()
    seen = [line for line in subprocess.check_output("env", text=True).splitlines() if line.startswith(("LD_", "_PYI"))]
    assert seen == ([f"LD_LIBRARY_PATH={users_own}"] if users_own else [])
