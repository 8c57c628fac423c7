"""Several agents at work in the worktrees of one project."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support import git, run, talk, view

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.records import Fact

ELSEWHERE = "This checkout has no session"


@pytest.fixture
def main(home):
    git(home, "init", "-b", "main", "shop")
    git(home / "shop", "commit", "--allow-empty", "-m", "Start")
    (home / "shop" / "src").mkdir()
    return home / "shop"


@pytest.fixture(params=["../shop-docs", ".claude/worktrees/docs"])
def worktree(request, main):
    git(main, "worktree", "add", request.param, "-b", "docs")
    return (main / request.param).resolve()


@pytest.fixture
def billing(home, main):
    session = ClaudeTranscript(home, str(main / "src"))
    talk(session, "Add retries to billing.", "Half done.")
    return session


@pytest.fixture
def pages(home, worktree, billing):
    """It is typed in later than `billing`."""
    session = ClaudeTranscript(home, str(worktree), start=billing.now + timedelta(days=1))
    session.branch = "docs"
    talk(session, "Write the API pages.", "Started.")
    return session


def delivered(app, folder):
    """What a new session in the folder is given."""
    reply = app.hook("claude-code", "SessionStart", {"session_id": "new", "cwd": str(folder), "source": "clear"})
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""


def move(app, session, folder):
    session_id = view(app, session).id
    with app._archive.reading() as reader:
        header = reader.catalog.session(session_id).header
    now = round(datetime.now(UTC).timestamp() * 1000)
    with app._archive.writing() as writer:
        writer.append(header, [Fact(id="movedtoitt", seq=now, name="cwd", value=str(folder))])


def test_commands_take_this_checkouts_session(app, main, worktree, billing, pages):
    for command in (["handoff", "--print"], ["state"], ["health"]):
        result = run(*command, "--json", cwd=main)
        assert (json.loads(result.stdout)["session"]["native_id"], result.stderr) == (billing.id, "")
    assert json.loads(run("resume", "--json", cwd=main).stdout)["session"] == view(app, billing).id
    assert "API pages" in run("handoff", "--print", cwd=worktree).stdout
    assert "API pages" in run("handoff", "--print", "--everywhere", cwd=main).stdout


def test_a_command_says_when_it_takes_another_checkouts_session(app, main, worktree, billing):
    result = run("handoff", "--print", cwd=worktree)
    assert "Half done" in result.stdout
    assert ELSEWHERE in result.stderr
    assert f"from {main}, on the branch main." in result.stderr
    assert ELSEWHERE in app.resume("shop", checkout=worktree).text
    assert ELSEWHERE not in app.resume("shop", checkout=main).text


def test_resume_stays_in_its_checkout_when_another_is_handed_off(app, main, billing, pages):
    app.scan()
    app.handoff(pages.id)
    assert app.resume("shop", checkout=main).session == view(app, billing).id


def test_a_waiting_handoff_goes_only_to_its_own_checkout(app, main, worktree, billing, pages):
    app.handoff(billing.id)
    assert delivered(app, worktree) == ""
    app.handoff(pages.id)
    assert "Half done" in delivered(app, main)
    assert delivered(app, main) == ""
    assert "API pages" in delivered(app, worktree)


def test_the_handoff_of_a_deleted_worktree_reaches_no_other_checkout(app, main, worktree, pages):
    app.scan()
    git(main, "worktree", "add", "../other", "-b", "other")
    shutil.rmtree(worktree)
    app.handoff(pages.id)
    assert app.current_session("shop", checkout=main).session.title == "Add retries to billing."
    assert delivered(app, main.parent / "other") == ""
    assert delivered(app, main) == ""


def test_a_handoff_from_another_machine_waits_in_the_main_checkout(app, main, worktree, pages, tmp_path):
    app.scan()
    app.commit()
    shutil.rmtree(worktree)
    pages.path.unlink()
    shutil.copytree(app.locations.vault, tmp_path / "laptop" / "vault")
    laptop = Pantheon(tmp_path / "laptop")
    laptop.handoff(pages.id)
    git(main, "worktree", "add", "../other", "-b", "other")
    assert delivered(laptop, main.parent / "other") == ""
    assert "API pages" in delivered(laptop, main)


def test_a_session_that_moved_belongs_where_it_last_worked(app, main, worktree, billing):
    move(app, billing, worktree)
    assert view(app, billing).folder == str(worktree)
    assert app.current_session("shop", checkout=worktree).notice is None
    assert ELSEWHERE in app.current_session("shop", checkout=main).notice
    assert app.continuation(billing.id, "codex").folder == worktree
    assert app.continuation(billing.id, None).folder == main / "src"
    app.handoff(billing.id)
    assert delivered(app, main) == ""
    assert "Half done" in delivered(app, worktree)


@pytest.mark.parametrize("visited", ["..", "deleted/build"])
def test_a_look_into_another_folder_is_no_move(app, main, billing, visited):
    move(app, billing, (main / visited).resolve())
    assert app.current_session("shop", checkout=main).notice is None


def test_printing_arms_no_delivery_and_does_not_change_resume(app, main, billing, pages):
    app.scan()
    assert "Half done" in run("handoff", billing.id, "--print").stdout
    app.state(billing.id)
    app.reindex()
    assert delivered(app, main) == ""
    assert app.resume("shop").session == view(app, pages).id
    assert "Earlier handoffs" not in app.resume("shop").text

    app.handoff(billing.id)  # The same packet, now handed off.
    app.handoff(billing.id, preview=True)
    assert app.resume("shop").session == view(app, billing).id
    app.reindex()
    assert app.resume("shop").session == view(app, billing).id


def test_a_printed_handoff_joins_the_lineage_at_its_turn(app, home, main, billing):
    text = app.handoff(billing.id, preview=True).text
    talk(billing, "Also rewrite the ledger.", "Rewritten.")
    later = ClaudeTranscript(home, str(main), "later", billing.now)
    talk(later, text, "Carrying on.")
    app.scan()
    state = app.state(later.id)
    assert state.lineage == [view(app, billing).id, view(app, later).id]
    assert "ledger" not in state.text


def test_rows_show_the_branch(app, billing, pages):
    app.scan()
    heading, first, second = run("sessions").stdout.splitlines()
    column = heading.index("BRANCH")
    assert (first[column:].split()[0], second[column:].split()[0]) == ("docs", "main")
    assert ' · docs · "Write the API pages."' in app.resume("shop").text
