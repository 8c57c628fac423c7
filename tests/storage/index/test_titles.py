"""What sessions are called, and how the user renames and detaches them."""

import json
from datetime import UTC, datetime

import pytest
from support import run, stored, talk, view

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript
from pantheon_desktop.core.records import Detail, DetailType, Session, Turn
from pantheon_desktop.knowledge.memory.requester import Requester, scope_for
from pantheon_desktop.query.browse.timeline import Timeline

TASK = "Build the order service"


def title(app, session):
    """Return a session's title, and check that the window's timeline has the same."""
    listed = view(app, session)
    assert app.browser.timeline(Timeline()).sessions[listed.id].title == listed.title
    return listed.title


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["Fix the login page"], "Fix the login page"),
        (["good morning", "Hello.", "Fix the login page"], "Fix the login page"),
        (["こんにちは", "はい。", "ログイン画面を直して"], "ログイン画面を直して"),
        (["Здравствуйте!", "Да.", "Почини страницу входа"], "Почини страницу входа"),
        (["/edit-module", "Which?", "@src/", "And?", "Split the parser up"], "Split the parser up"),
        (["https://example.com/acme/shop/issues/12", "Read.", "Fix that crash first"], "Fix that crash first"),
        (["docs/a-rather-long-specification.md", "Read.", "Build what it says"], "Build what it says"),
        (["[Image #1]", "I see.", "[Image #2] Make it look like this"], "Make it look like this"),
        (["/brainstorm how should refunds work?"], "how should refunds work?"),
        (["/fix-issue 123", "Shall I?", "yes, go on please"], "/fix-issue 123"),
        (["## Fix the **login** `page`\n\n- See [this](https://example.com)"], "Fix the login page · See this"),
        (["```\nTraceback\n```\nWhy does this crash?"], "Why does this crash?"),
        (["Look at https://example.com/acme/shop/issues/12?tab=1"], "Look at issues/12"),
        (["/home/me/code/shop/src/orders.py is too slow"], "orders.py is too slow"),
        (["Keep __init__ and/or *args in /api/users"], "Keep __init__ and/or *args in /api/users"),
        (["/review", "The **cart** leaks a lock."], "/review · The cart leaks a lock."),
        (["/review"], "/review · main"),
        (["hi", "Hello.", "Fix login", "Done."], "Fix login"),
        (
            ["<system_instruction>\nYou run in Dockmaster.\n</system_instruction>\n\nAdd a tide table"],
            "Add a tide table",
        ),
    ],
)
def test_the_title_is_the_first_prompt_that_says_something(app, claude, messages, expected):
    talk(claude, *messages)
    assert title(app, claude) == expected


def test_a_short_request_is_no_greeting_if_the_agent_set_to_work(app, claude):
    claude.prompt("Fix login")
    claude.edit("login.py", "a", "b")
    claude.prompt("yes, commit that please")
    assert title(app, claude) == "Fix login"


def test_the_clients_title_comes_before_a_prompt_unless_it_is_a_bare_command(app, claude):
    claude.prompt(TASK)
    claude.title("/review")
    assert title(app, claude) == TASK
    claude.title("Orders")
    assert title(app, claude) == "Orders"


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("# Move the `cart` to Redis\n\n## Context\nIt is slow.", "Move the cart to Redis"),
        ("# Plan\n\n## Context\nThe cart is slow.", "The cart is slow."),
    ],
)
def test_a_session_that_starts_from_a_plan_has_its_heading(app, plan, expected):
    header = Session(id="aaaaaaaaaa", client="claude-code", native_id="planned", space="bbbbbbbbbb", cwd="/work/shop")
    details = (Detail(type=DetailType.PLAN, text=plan), Detail(type=DetailType.APPROVAL))
    turns = [
        Turn(id="cccccccccc", seq=1, kind="injected", text=f"Implement this:\n{plan}", details=details),
        Turn(id="dddddddddd", seq=2, kind="prompt", text="Now commit all of that", time=datetime.now(UTC)),
    ]
    with app._archive.writing() as writer:
        writer.append(header, turns)
    assert app.show("planned").session.title == expected


def test_a_rename_outlasts_the_clients_titles_and_the_index_until_it_is_undone(app, claude):
    claude.prompt(TASK)
    assert app.rename(claude.id, "  Orders,\n take two ").title == "Orders, take two"
    claude.title("The client's own")
    claude.write(type="custom-title", customTitle="Named in the client", sessionId=claude.id)
    assert title(app, claude) == "Orders, take two"
    app.reindex()
    assert title(app, claude) == "Orders, take two"
    assert app.rename(claude.id, "").title == "Named in the client"


def test_a_rename_is_masked_and_can_be_redacted(app, claude):
    claude.prompt(TASK)
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    app.rename(claude.id, f"Rotate {token} for Bluefinch")
    assert token.encode() not in stored(app)
    app.redact("Bluefinch")
    assert title(app, claude).startswith("Rotate ")
    assert "Bluefinch" not in title(app, claude)


def test_bad_requests_are_refused(app, claude):
    claude.prompt(TASK)
    with pytest.raises(PantheonError, match="at most 100 characters"):
        app.rename(claude.id, "long " * 30)
    with pytest.raises(PantheonError, match="whole session"):
        app.rename(f"{claude.id}#abc", "Orders")
    with pytest.raises(PantheonError, match="did not begin with a handoff"):
        app.detach(claude.id)
    with pytest.raises(PantheonError, match="is not detached"):
        app.detach(claude.id, undo=True)


@pytest.fixture
def first(claude):
    talk(claude, TASK, "The store is in.")
    return claude


@pytest.fixture
def follow(app, home):
    def start(before, request, **options):
        session = ClaudeTranscript(home, name=request, start=before.now, **options)
        talk(session, app.handoff(before.id).text, "I have read it.", request, "Done.")
        session.title(request)
        return session

    return start


def test_a_lineage_has_one_title_from_where_it_was_last_named(app, first, follow):
    second = follow(first, "Now add refunds")
    third = follow(second, "Now add invoices")
    assert [title(app, session) for session in (first, second, third)] == [TASK] * 3
    before = app.browser.timeline(Timeline())
    app.rename(first.id, "Orders")
    assert [brief.title for brief in app.browser.timeline(before).sessions.values()] == ["Orders"] * 3
    app.rename(second.id, "Refunds")
    app.reindex()
    assert [title(app, session) for session in (first, second, third)] == ["Orders", "Refunds", "Refunds"]


@pytest.mark.parametrize("name", "abcd")  # The ids, and so the order of indexing, follow from the name.
def test_a_paste_without_front_matter_has_the_title_in_any_order_of_indexing(app, home, first, name):
    second = CodexTranscript(home, name=name, start=first.now)
    second.prompt(app.handoff(first.id, preview=True).text.partition("\n---\n")[2])
    assert title(app, second) == TASK
    app.reindex()
    assert title(app, second) == TASK


def test_a_continued_session_keeps_no_forgotten_or_redacted_words(app, first, follow):
    second = follow(first, "Now add refunds")
    app.redact("order service")
    assert title(app, second).startswith("Build the ")
    assert "order service" not in title(app, second)
    app.forget(first.id)
    assert title(app, second) == "Now add refunds"


def test_a_paired_caller_sees_no_title_from_another_space(app, first, follow):
    second = follow(first, "Now add refunds", cwd="/work/billing")
    assert title(app, second) == TASK
    grant = app.tokens.find_grant(f"Bearer {app.tokens.pair('tablet', ['billing'])}")
    assert app.remote_access(grant).show_for_agent(second.id, around=0).session.title == "Now add refunds"


def test_a_detached_session_draws_nothing_from_the_earlier_one(app, first, follow):
    app.set_monitoring(first.id, True)
    second = follow(first, "Now add refunds")
    third = follow(second, "Now add invoices")
    ids = [view(app, session).id for session in (first, second, third)]

    def memory_lineage():
        with app._archive.reading() as reader:
            return scope_for(reader, "shop", Requester("codex", ids[2])).sessions

    assert app.detach(second.id).detached
    app.reindex()
    assert title(app, second) == title(app, third) == "Now add refunds"
    assert app.state(third.id).lineage == ids[1:]
    assert TASK not in app.handoff(second.id).text
    assert not app.health(second.id).monitoring
    assert ids[0] not in memory_lineage()

    assert app.detach(second.id, undo=True).continues == ids[0]
    assert title(app, third) == TASK
    assert app.state(third.id).lineage == ids
    assert app.health(second.id).monitoring
    assert ids[0] in memory_lineage()


def test_the_commands_rename_and_detach(app, first, follow):
    second = follow(first, "Now add refunds")
    app.scan()
    assert "“Orders”" in run("rename", first.id, "Orders").stdout
    assert [session["title"] for session in json.loads(run("sessions", "--json").stdout)] == ["Orders"] * 2
    assert json.loads(run("detach", second.id, "--json").stdout)["title"] == "Now add refunds"
    assert "in its lineage again" in run("detach", second.id, "--undo").stdout
    assert f"“{TASK}”" in run("rename", first.id, "").stdout
