"""A clock that is put back changes no order and loses no edit."""

import contextlib
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from support import talk

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

AHEAD = timedelta(hours=5)
DATING_MODULES = (
    "app.services.space_naming",
    "app.services.session_notes",
    "handoff.state.amendments",
    "handoff.state.extraction",
    "app.services.health",
)


@contextlib.contextmanager
def clock_ahead():
    class Ahead(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + AHEAD

    with contextlib.ExitStack() as stack:
        for module in DATING_MODULES:
            stack.enter_context(mock.patch(f"pantheon_desktop.{module}.datetime", Ahead))
        yield


@pytest.fixture
def work(app, home):
    def work(task, offset=timedelta()):
        session = ClaudeTranscript(home, name=task, start=datetime.now(UTC) + offset)
        talk(session, task, "Done.")
        session.edit("shop.py", "old", "new")
        app.scan()
        return session

    return work


def order(app):
    return [session.title for session in app.recent_sessions()]


def test_the_session_typed_in_last_stays_first(app, work, vault):
    work("Rename the logo", AHEAD - timedelta(hours=1))
    early = work("Tidy the tests", AHEAD)
    work("Fix the checkout", timedelta(minutes=-1))
    work("Write the changelog", timedelta(seconds=-30))
    latest_first = ["Write the changelog", "Fix the checkout", "Tidy the tests", "Rename the logo"]
    assert order(app) == [session.title for session in app.sessions()] == latest_first
    assert "Write the changelog" in app.handoff().text

    early.now = datetime.now(UTC)
    early.prompt("And the fixtures")
    app.scan()
    assert order(app) == ["Tidy the tests", "Write the changelog", "Fix the checkout", "Rename the logo"]
    before = order(app)
    app.paths()["index"][0].unlink()
    assert order(Pantheon()) == before


def test_an_older_session_that_is_found_late_does_not_come_first(app, work):
    work("Tidy the tests", AHEAD)
    work("Rename the logo", timedelta(hours=-2))
    assert order(app) == ["Tidy the tests", "Rename the logo"]


def test_resume_leads_with_what_was_handed_off_or_typed_in_last(app, work):
    first, second = work("Tidy the tests", timedelta(hours=-2)), work("Fix the checkout", timedelta(hours=-1))
    with clock_ahead():
        app.handoff(second.id)
    handed_off = app.handoff(first.id).session.id
    assert app.resume("shop").session == handed_off
    third = work("Write the changelog")
    assert app.resume("shop").session == app.show(third.id).session.id


def test_the_last_edit_holds(app, claude, codex):
    talk(claude, "Build the order service. Never log card numbers.", "Ok.")
    app.scan()
    rule = next(item.id for item in app.state(claude.id).items if "card numbers" in item.text)
    codex.prompt(app.handoff(claude.id).text)
    app.scan()
    with clock_ahead():
        app.amend(claude.id, rule, "edit", "Log nothing.")
        app.rename(claude.id, "Before")
        app.rename_space("shop", "before")
        app.set_monitoring(claude.id, True)
        app.detach(codex.id)
    app.detach(codex.id, undo=True)
    app.amend(codex.id, rule, "edit", "Log the last four digits.")
    session = app.rename(claude.id, "After")
    app.rename_space("before", "after")
    app.set_monitoring(claude.id, False)
    app.reindex()
    state = app.state(codex.id)
    assert state.lineage[0] == session.id
    assert [item.text for item in state.items if item.pinned] == ["Log the last four digits."]
    assert (app.show(claude.id).session.title, app.spaces()[0].name) == ("After", "after")
    assert app.monitored([session.id]) == set()
