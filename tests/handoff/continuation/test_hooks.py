import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import PANTHEON, eventually, talk

from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.server.address import running_address

RULE = "Never add a Redis dependency"


def payload(session, **more):
    return {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path), **more}


def context(app, event, session, client="claude-code", **more):
    reply = app.hook(client, event, payload(session, **more))
    assert not reply or reply["systemMessage"]
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""


def run_hook(event, given, client="claude-code"):
    given = given if isinstance(given, bytes) else json.dumps(given).encode()
    result = subprocess.run([*PANTHEON, "hook", client, event], input=given, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


@pytest.fixture
def worked(claude):
    talk(claude, f"Make orders survive a restart. {RULE}.", "I will use SQLite.")
    return claude


@pytest.fixture
def new(home):
    return ClaudeTranscript(home, name="new")


@pytest.fixture(params=["alone", "with the app"])
def either_way(request, app):
    if request.param == "alone":
        yield
        return
    with subprocess.Popen([*PANTHEON, "serve"], stderr=subprocess.DEVNULL) as server:
        eventually(lambda: running_address(app.locations.run))
        yield
        server.terminate()


def test_a_compaction_is_archived_before_and_briefed_after(app, worked, either_way):
    assert run_hook("PreCompact", payload(worked)) == ""
    assert app.search(RULE).hits
    worked.compact("We are busy.")
    text = json.loads(run_hook("SessionStart", payload(worked, source="compact")))["hookSpecificOutput"]
    assert all(part in text["additionalContext"] for part in (RULE, "Make orders survive", "`recall`"))


def test_nothing_breaks_the_client(app, worked, either_way, configure):
    for given in (b"", b"[]", b"\xff{", {}, {"session_id": [], "context_window": 3}, payload(worked, prompt="\ud83c")):
        assert run_hook("UserPromptSubmit", given) == ""
    assert run_hook("Novel", payload(worked)) == run_hook("Stop", payload(worked), "novel") == ""
    configure("not TOML")
    assert run_hook("SessionStart", payload(worked, source="compact")) == ""
    assert "hook of claude-code failed" in app.paths()["log"][0].read_text()


def test_a_hook_gives_up_on_a_writer_or_an_input_that_never_ends(app, worked):
    app.scan()
    worked.prompt("More")
    with app._archive.writing():
        assert run_hook("UserPromptSubmit", payload(worked)) == ""
    with subprocess.Popen([*PANTHEON, "hook", "claude-code", "Stop"], stdin=subprocess.PIPE) as hook:
        assert hook.wait(60) == 0


def test_the_installed_command_succeeds_with_pantheon_gone(app, home):
    app.clients.connect("claude-code")
    settings = json.loads((home / ".claude/settings.json").read_text())
    [group] = settings["hooks"]["Stop"]
    [hook] = group["hooks"]
    assert subprocess.run(f"/gone{hook['command']}", shell=True, capture_output=True).returncode == 0


def test_what_is_given_fits_what_the_client_passes_on(app, worked, new, configure):
    for number in range(300):
        talk(worked, f"Never touch the module number{number}, as team{number} owns all of it.", "Understood.")
    configure("[handoff]\nbudget = 20_000")
    assert app.handoff(worked.id).tokens > 4000
    for text in (
        context(app, "SessionStart", new, source="clear"),
        context(app, "SessionStart", worked, source="compact"),
    ):
        assert 5000 < len(text.encode()) < 10_000
        assert text.rstrip().endswith("]")


def test_a_waiting_handoff_is_delivered_once_and_joins_the_lineage(app, worked, new, home):
    handoff = app.handoff(worked.id)
    for other, options in [
        (worked, {"source": "startup"}),
        (new, {"source": "resume"}),
        (new, {"source": "startup", "agent_id": "a1"}),
        (new, {"source": "startup", "client": "codex"}),
        (ClaudeTranscript(home, "/work/blog"), {"source": "startup"}),
    ]:
        assert context(app, "SessionStart", other, **options) == ""
    delivered = context(app, "SessionStart", new, source="clear")
    assert delivered.endswith(handoff.text)
    assert context(app, "SessionStart", ClaudeTranscript(home, name="third"), source="startup") == ""
    new.row("attachment", attachment={"type": "hook_additional_context"}, rendered=[{"content": delivered}])
    new.prompt("Go on")
    assert app.state(new.id).lineage[0] == handoff.session.id


@pytest.mark.parametrize(("target", "takers"), [("codex", ["codex"]), ("research", ["claude-code"]), ("chatgpt", [])])
def test_it_waits_for_the_client_that_it_was_made_for(app, worked, new, target, takers):
    app.handoff(worked.id, target=target)
    assert [name for name in ("claude-code", "codex") if context(app, "SessionStart", new, name)] == takers


@pytest.mark.parametrize(("later", "is_delivered"), [(590, True), (610, False)])
def test_it_waits_ten_minutes(app, worked, new, monkeypatch, later, is_delivered):
    app.handoff(worked.id)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + later)
    assert bool(context(app, "SessionStart", new)) == is_delivered


def test_the_first_prompt_gets_it_unless_it_was_pasted_or_work_has_begun(app, worked, new, home):
    busy = ClaudeTranscript(home, name="busy")
    talk(busy, "Something else", "Done.")
    assert context(app, "UserPromptSubmit", new, prompt=app.handoff(worked.id).text) == ""
    app.handoff(worked.id)
    assert context(app, "UserPromptSubmit", busy) == ""
    assert RULE in context(app, "UserPromptSubmit", new, prompt="Go on")


def test_a_forgotten_session_is_not_delivered(app, worked, new):
    app.handoff(worked.id)
    app.forget(worked.id)
    assert context(app, "SessionStart", new) == ""


def test_with_monitoring_on_the_agent_is_told_once(app, home):
    write_samples(home)
    app.scan()
    [due] = (view for view in app.sessions() if view.health == "handoff")
    [fine, *_] = (view for view in app.sessions() if view.health == "healthy")

    def told(view):
        return "gone bad" in json.dumps(app.hook(view.client, "UserPromptSubmit", {"session_id": view.native_id}))

    assert not told(due)
    app.save_settings("health", {"monitoring": True})
    assert told(due)
    assert not told(due)
    assert not told(fine)


def test_the_true_window_replaces_the_guess(app, worked):
    for size in (500_000, 500_000, 1_000_000):
        context(app, "Stop", worked, context_window={"context_window_size": size})
        worked.reply("More.")
        app.reindex()
        assert [(view.context_window, view.context_window_source) for view in app.sessions()] == [(size, "recorded")]


def test_gemini_is_briefed_at_the_prompt_after_a_compaction(app, home):
    shutil.copytree(Path(__file__).parents[2] / "recordings/gemini-autocompact/home", home, dirs_exist_ok=True)
    app.scan()
    given = {"session_id": app.sessions()[0].native_id}
    assert ["was compacted" in json.dumps(app.hook("gemini", "BeforeAgent", given)) for _ in range(2)] == [True, False]
