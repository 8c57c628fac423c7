"""The command line, as scripts use it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import PANTHEON, eventually, git, run

from pantheon_desktop.app.demo.transcripts import PiTranscript

linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def data(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_contracts_fields(claude):
    claude.prompt("Größe 注文")
    claude.reply("Done.")
    assert data("scan") == {"sources": 1, "read": 1, "excluded": 0, "sessions": 1, "turns": 2, "skipped": []}
    [session] = data("sessions")
    expected = {"client": "claude-code", "native_id": claude.id, "space": "shop", "cwd": "/work/shop", "parent": None}
    expected |= {"title": "Größe 注文", "compactions": 0, "context_tokens": 12_000, "context_window": 200_000}
    assert (expected | {"health": "healthy", "files_edited": []}).items() <= session.items()
    [hit] = data("search", "注文")["hits"]
    turn = data("show", hit["citation"])["turns"][0]
    assert {"kind": "prompt", "text": "Größe 注文", "abandoned": False, "failed": False}.items() <= turn.items()
    assert data("show", claude.id[:6]) == data("show", session["id"][:5])
    assert (data("verify")["faults"], data("reindex")) == ([], {"sessions": 1, "turns": 2})


def test_the_text_forms(claude):
    claude.prompt("Hello \x1b]0;owned\x07there")
    assert run("scan").stdout.startswith("Archived 1 turn in 1 session.\n")
    for command in (["sessions"], ["show", claude.id], ["search", "hello"], ["handoff", "--print"]):
        output = run(*command).stdout
        assert "Hello" in output
        assert "\x1b" not in output


def test_the_current_folder_chooses_the_space(claude, home):
    (home / "farm").mkdir()
    PiTranscript(home, str(home / "farm")).prompt("On the farm today")
    claude.reply("Time passes.")
    claude.prompt("In the shop, later")
    assert "On the farm" in run("handoff", "--print", cwd=home / "farm").stdout
    assert [session["space"] for session in data("sessions", cwd=home / "farm")] == ["farm"]
    assert len(data("sessions")) == len(data("sessions", "--everywhere", cwd=home / "farm")) == 2


@pytest.mark.parametrize(
    "command",
    [["show", "nothing"], ["show", ""], ["sessions", "--space", "nowhere"], ["handoff", "--budget", "x"], ["bogus"]],
)
def test_an_error_is_one_or_two_plain_lines(command):
    result = run(*command)
    assert (bool(result.returncode), result.stdout) == (True, "")
    assert len(result.stderr.splitlines()) in (1, 2)


@pytest.mark.parametrize("command", ["scan", "sessions"])
def test_without_git_it_says_how_to_get_it(home, command):
    git(home, "init")  # So that finding this folder's space has a repository to look at.
    result = run(command, env=os.environ | {"PATH": str(home)})
    assert result.returncode == 1
    assert "git, which is not installed.\nGet it with" in result.stderr


@linux
def test_without_a_clipboard_the_handoff_is_saved_and_no_success_is_claimed(claude):
    claude.prompt("Keep this somewhere")
    result = run("handoff")
    assert (result.returncode, result.stdout) == (1, "")
    assert "there is no display" in result.stderr
    assert "Keep this somewhere" in Path(result.stderr.rpartition("saved in ")[2].strip()).read_text(encoding="utf-8")


@linux
@pytest.mark.parametrize("environment", [{}, {"QT_QPA_PLATFORM": "no-such-platform"}], ids=["no display", "broken Qt"])
def test_without_a_tray_it_says_so_and_watches(app, claude, vault, environment):
    with subprocess.Popen(PANTHEON, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            assert process.stderr.readline().startswith("Qt " if environment else "There is no display.")
            claude.prompt("Seen without a tray")
            eventually(lambda: app.search("Seen without").hits)
            assert run().stdout.startswith("Pantheon is already running. It has no tray.")
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert git(vault, "grep", "Seen without", "HEAD")


def test_the_demo_keeps_to_its_own_home(claude, home, tmp_path, monkeypatch):
    claude.prompt("The user's own")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    assert {session["space"] for session in data("demo", "sessions")} == {
        "billing",
        "storefront",
        "trail-map",
        "handbook",
    }
    assert not (tmp_path / "pantheon").exists()
