import json
import os
import sys

import pytest
from support import eventually, run

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are scripts")
HOSTILE = "Fix it; touch ran $(touch ran) `touch ran` '\" %PATH%"


@pytest.fixture
def work(home):
    folder = home / "my $hop's folder"
    folder.mkdir()
    session = ClaudeTranscript(home, str(folder))
    session.prompt(HOSTILE)
    return session


@pytest.fixture
def started(tmp_path, monkeypatch):
    """What each stand-in was started with. The terminal, like some real ones, hands its words to a shell."""
    programs = tmp_path / "bin"
    programs.mkdir()
    note = "import json, os, sys; open(sys.argv[0] + '.tmp', 'w').write(json.dumps([os.getcwd(), *sys.argv[1:]]))"
    for name in ("codex", "claude", "terminal"):
        then = "os.system(' '.join(sys.argv[2:]))" if name == "terminal" else ""
        (programs / name).write_text(
            f"#!{sys.executable}\n{note}\nos.rename(sys.argv[0] + '.tmp', sys.argv[0] + '.json')\n{then}"
        )
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("TERMINAL", "terminal")

    def folder_and_arguments(name):
        record = programs / f"{name}.json"
        eventually(record.exists)
        return json.loads(record.read_text())

    return folder_and_arguments


def test_the_client_opens_in_the_project_with_the_handoff_and_no_shell_sees_it(app, work, started, tmp_path):
    assert run("continue", "--in", "codex").returncode == 0
    folder, prompt = started("codex")
    assert folder == work.cwd
    assert HOSTILE in prompt
    assert prompt.startswith("\n---\ncontext_zen")
    assert "Fix it" not in json.dumps(started("terminal"))
    assert list(tmp_path.rglob("ran")) == list(tmp_path.rglob("start-*")) == []
    assert app.hook("codex", "SessionStart", {"session_id": "new", "cwd": work.cwd}) is None  # It has it already.


def test_the_clients_own_resume(app, work, started):
    app.scan()
    run("continue", work.id, "--resume")
    assert started("claude") == [work.cwd, "--resume", work.id]
    work.path.unlink()
    assert "pantheon restore" in run("continue", work.id, "--resume").stderr


def test_what_cannot_be_started_says_why(app, claude, home):
    claude.prompt("One")
    for client, cause in (("codex", "not on this machine"), ("vscode", "paste it"), ("novel", "No client")):
        with pytest.raises(PantheonError, match=cause):
            app.continuation(claude.id, client)
    assert app.continuation(claude.id, "codex", folder=str(home)).folder == home
    [chat] = app.import_text("User: Name it").sessions
    with pytest.raises(PantheonError, match="cannot resume"):
        app.continuation(chat, None)


@pytest.mark.parametrize("terminal", ["false", "'x"])
def test_a_terminal_that_fails_is_reported(app, work, started, monkeypatch, terminal):
    monkeypatch.setenv("TERMINAL", terminal)
    result = run("continue", "--in", "codex", check=False)
    assert result.returncode == 1
    assert "TERMINAL" in result.stderr
    assert "Traceback" not in result.stderr
