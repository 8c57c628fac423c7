"""Connecting and disconnecting clients, without disturbing the user's own settings."""

import json
import stat
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run

from pantheon_desktop import PantheonError
from pantheon_desktop.app.connections import jsonc
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS

CONNECTABLE = [name for name, client in CLIENTS.items() if type(client).setup is not Client.setup]
THEIRS = """{
    // My servers
    "mcpServers": {
        "other": {"command": "x", "args": ["// not a comment", "é"]}, /* keep */
    },
    "hooks": {"BeforeAgent": [{"hooks": [{"type": "command", "command": "mine"}]}]} // last
}
"""


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def view_of(app, name):
    return next(view for view in app.clients.all() if view.name == name)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", CONNECTABLE)
def test_it_works_before_the_first_run_can_be_repeated_and_is_undone(app, home, name):
    assert app.clients.connect(name).files
    connected = files(home)
    assert (app.clients.connect(name).files, files(home)) == ([], connected)
    assert [view.name for view in app.clients.all() if view.state == "connected"] == [name]
    app.clients.disconnect(name)
    assert (files(home), view_of(app, name).state) == ({}, "disconnected")


@pytest.mark.parametrize(
    "saved", [THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n"), THEIRS.replace("    ", "\t").strip()]
)
def test_the_users_own_text_is_kept_and_backed_up(app, home, saved):
    file = write(home / ".gemini/settings.json", saved)
    [backup] = app.clients.connect("Gemini CLI").backups
    text = file.read_bytes().decode()
    remaining = iter(text)
    assert all(character in remaining for character in saved)  # Nothing was taken out or moved.
    assert text.count("\r\n") in (0, text.count("\n"))
    settings = jsonc.loads(text.removeprefix("\ufeff"))
    assert (list(settings["mcpServers"]), len(settings["hooks"]["BeforeAgent"])) == (["other", "pantheon"], 2)
    app.clients.disconnect("gemini")
    assert file.read_bytes() == backup.read_bytes() == saved.encode()


def test_disconnecting_keeps_what_changed_since(app, home):
    file = write(home / ".gemini/settings.json", THEIRS)
    app.clients.connect("gemini")
    file.write_text(file.read_text().replace("My servers", "All my servers"))
    app.clients.disconnect("gemini")
    assert file.read_text() == THEIRS.replace("My servers", "All my servers")


@pytest.mark.parametrize(
    "servers", ['[mcp_servers.other]\ncommand = "x" # mine\n', 'mcp_servers = { other = { command = "x" } }\n', ""]
)
def test_toml(app, home, servers):
    before = f'# Mine\nmodel = "m"\n{servers}\n[tui]\ntheme = "dark"\n'
    file = write(home / ".codex/config.toml", before)
    app.clients.connect("codex")
    assert tomllib.loads(file.read_text())["mcp_servers"]["pantheon"]["args"][-1] == "mcp"
    file.write_text(file.read_text() + '\n# Trusted\n[projects."/w"]\ntrust = true\n')
    app.clients.disconnect("codex")
    assert file.read_text().split() == f'{before}# Trusted\n[projects."/w"]\ntrust = true'.split()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"hooks": {\n"a": }', "line 2"),
        ("{“hooks”: {}}", "not valid JSON"),
        ("[]", "object"),
        ('{"hooks": []}', "`hooks`"),
        ('{"hooks": {"Stop": {}}}', "`Stop`"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_is_not_understood_stops_everything(app, home, content, cause):
    write(home / ".claude/settings.json", content)
    before = files(home)
    with pytest.raises(PantheonError, match=cause):
        app.clients.connect("claude")
    assert files(home) == before


def test_a_command_of_the_users_own_is_never_touched(app, home):
    file = write(home / ".claude/commands/pantheon-resume.md", "Mine")
    with pytest.raises(PantheonError, match="your own"):
        app.clients.connect("claude-code")
    app.clients.disconnect("claude-code")
    assert file.read_text() == "Mine"


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes")
def test_a_link_and_a_mode_are_kept(app, home):
    real = write(home / "dotfiles/claude.json", "{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    app.clients.connect("claude-code")
    assert "pantheon" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_doctor_finds_a_moved_installation_and_connect_repairs_it(app, home):
    app.clients.connect("claude-code")
    assert "connection" not in run("doctor").stdout
    for file in (home / ".claude.json", home / ".claude/settings.json"):
        file.write_text(file.read_text().replace(str(Path(sys.executable).parent), "/gone"))
    servers = json.loads((home / ".claude.json").read_text())
    servers["mcpServers"]["pantheon"]["env"] = {"MINE": "1"}
    (home / ".claude.json").write_text(json.dumps(servers))
    assert "The connection to Claude Code does not work" in run("doctor").stdout
    app.clients.connect("claude-code")
    assert view_of(app, "claude-code").state == "connected"
    assert b"/gone" not in b"".join(files(home).values())
    assert "MINE" in (home / ".claude.json").read_text()
    assert len(json.loads((home / ".claude/settings.json").read_text())["hooks"]["Stop"]) == 1


def test_doctor_runs_the_server_and_sees_hooks_that_are_switched_off(app, home, monkeypatch):
    monkeypatch.setattr(
        "pantheon_desktop.core.executable.permanent_command", lambda _: [sys.executable, "-m", "pantheon_gone"]
    )
    write(home / ".claude/settings.json", '{"disableAllHooks": true}')
    app.clients.connect("claude-code")
    app.clients.connect("cursor")
    advice = {problem.title.split()[3]: problem.advice for problem in app.problems() if "connection" in problem.title}
    assert "disableAllHooks" in advice["Claude"]
    assert "No module named pantheon_gone" in advice["Cursor"]


def test_replacing_pis_compaction_is_a_choice_of_its_own(app):
    chosen = []
    for options in ({}, {"continuation": True}, {}, {"continuation": False}):
        app.clients.connect("pi", **options)
        chosen.append(view_of(app, "pi").continuation)
    assert chosen == [False, True, True, False]
    with pytest.raises(PantheonError, match="cannot replace"):
        app.clients.connect("codex", continuation=True)


_TEXT = st.text(alphabet='a/*,"\\}] ', max_size=4)
_VALUES = st.recursive(
    st.none() | _TEXT, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_TEXT, inner, max_size=2)
)


@given(
    st.dictionaries(_TEXT, _VALUES, max_size=3),
    st.sampled_from([None, 2]),
    st.sampled_from(["", " // c\n", "/* c */"]),
    st.booleans(),
)
def test_any_member_can_be_added_and_removed(document, indent, comment, trailing):
    members = [f"{json.dumps(name)}: {json.dumps(value, indent=indent)}{comment}" for name, value in document.items()]
    trailing_comma = "," if trailing and members else ""
    text = "{" + comment + ",".join(members) + trailing_comma + "}"
    added = jsonc.set_value(text, ["new", "list", 0], 1)
    assert jsonc.loads(added) == document | {"new": {"list": [1]}}
    for name in [*document, "new"]:
        removed = jsonc.remove_value(added, [name])
        assert jsonc.loads(removed) == {key: value for key, value in jsonc.loads(added).items() if key != name}
        assert removed.count(" c") == text.count(" c")


def test_settings_after_a_dotted_key_stay_the_users(app, home):
    file = write(home / ".codex/config.toml", 'mcp_servers.foo.command = "x"\nmodel = "a"\n')
    app.clients.connect("codex")
    assert (tomllib.loads(file.read_text())["model"], view_of(app, "codex").state) == ("a", "connected")
    file.write_text(file.read_text() + '[projects."/a"]\n')
    app.clients.disconnect("codex")
    assert tomllib.loads(file.read_text()) == {
        "mcp_servers": {"foo": {"command": "x"}},
        "model": "a",
        "projects": {"/a": {}},
    }


def test_another_server_of_the_same_name_is_left_alone(app, home):
    theirs = '{"mcpServers": {"pantheon": {"url": "https://example.com"}}}'
    file = write(home / ".cursor/mcp.json", theirs)
    assert view_of(app, "cursor").state == "disconnected"
    with pytest.raises(PantheonError, match="another server"):
        app.clients.connect("cursor")
    assert (app.clients.disconnect("cursor").files, file.read_text()) == ([], theirs)


@pytest.mark.parametrize(
    "theirs", ['{"hooks":{"BeforeAgent":[{"hooks":5}]}}', '{"folder": "/work/pantheon", "mcpServers": {}}']
)
def test_odd_settings_come_back_exactly(app, home, theirs):
    file = write(home / ".gemini/settings.json", theirs)
    app.clients.connect("gemini")
    app.clients.disconnect("gemini")
    assert file.read_text() == theirs
