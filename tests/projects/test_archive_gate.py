"""What is excluded stays out, and a project is given nothing of another."""

import shutil
from datetime import timedelta

import pytest
from support import repository, run, stored, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

BY_REMOTE = "[capture]\nexclude = ['example.com/acme/*']"


@pytest.fixture
def acme(home):
    return repository(home / "work" / "api", "git@example.com:acme/api.git")


def say(home, folder, words):
    session = ClaudeTranscript(home, str(folder), words)
    talk(session, words, "Done.")
    return session


@pytest.mark.parametrize("pattern", ["work/api", "acme/api", "acme/*", "billing", "https://example.com/acme"])
def test_any_name_that_is_printed_excludes_a_project(app, home, acme, configure, pattern):
    other = repository(home / "hobby" / "api")
    say(home, acme, "Before it was excluded")
    app.scan()
    app.rename_space("api", "billing")
    configure(f"[capture]\nexclude = ['{pattern}']")
    say(home, acme, "Confidential")
    say(home, other, "Public work on it")
    app.scan()
    assert sorted(session.title for session in app.sessions()) == ["Before it was excluded", "Public work on it"]
    assert "matches nothing" not in run("doctor").stdout


def test_the_folder_above_a_project_is_not_one_of_its_names(app, home, acme, configure):
    configure("[capture]\nexclude = ['work', 'acme']")
    say(home, acme, "Public work on it")
    assert app.scan().turns == 2
    assert run("doctor").stdout.count("matches nothing") == 2


@pytest.mark.parametrize("is_reused", [False, True], ids=["deleted", "reused"])
def test_an_exclusion_outlasts_the_checkout_and_the_index(app, home, acme, configure, is_reused):
    configure(BY_REMOTE)
    session = say(home, acme, "Confidential")
    visitor = say(home, "/work/shop", "Public work on it")
    visitor.cwd = str(acme)
    visitor.prompt("Confidential visit")
    app.scan()
    shutil.rmtree(acme)
    if is_reused:
        repository(acme, "git@example.com:me/toy.git")
    else:
        say(home, acme / "src", "Confidential, and found only now")
    session.prompt("More that is confidential")
    configure(BY_REMOTE.replace("']", "', 'diary']"))
    app.reindex()
    app.scan()
    assert b"onfidential" not in stored(app)
    assert [session.title for session in app.sessions()] == ["Public work on it"]


def test_a_subagent_of_an_excluded_session_is_excluded_wherever_it_works(app, home, acme, configure):
    configure(BY_REMOTE)
    session = say(home, acme, "Confidential")
    app.scan()
    session.delegate("Confidential orders", "Done.")
    [helper] = session.path.with_suffix("").rglob("agent-*.jsonl")
    helper.write_text(helper.read_text().replace(str(acme), "/tmp/scratch"))
    assert (app.scan().excluded, app.sessions(subagents=True)) == (2, [])


@pytest.mark.parametrize("state", ["excluded", "forgotten", "new"])
def test_a_project_with_no_archive_gets_nothing_of_another(app, home, acme, configure, monkeypatch, state):
    say(home, "/work/diary", "Draft my resignation letter")
    configure(BY_REMOTE * (state == "excluded"))
    if state != "new":
        say(home, acme, "Fix the login")
    app.scan()
    app.memory.add("The resignation is a secret", "diary", durable=True)
    if state == "forgotten":
        app.forget(space="api")
    monkeypatch.chdir(acme)
    for command in ("handoff --print", "resume", "search resignation", "retrieve letter", "sessions", "memory list"):
        result = run(*command.split())
        assert "my resignation" not in result.stdout
        assert "a secret" not in result.stdout
        assert "--everywhere" in result.stderr
    assert "my resignation" in run("search", "resignation", "--everywhere").stdout
    if state != "new":
        with pytest.raises(PantheonError, match="nothing was stored"):
            app.memory.add("The merger closes in March", folder=str(acme))


def test_a_handoff_says_if_the_session_in_use_was_forgotten(app, home):
    older = say(home, "/work/shop", "Rename the logo")
    live = ClaudeTranscript(home, "/work/shop", "live", start=older.now + timedelta(days=1))
    live.prompt("Oops, my password")
    app.scan()
    app.forget(live.id)
    live.prompt("Now fix the checkout")
    assert "was forgotten, so this is the older session" in run("handoff", "--print").stderr
