"""One lineage for the working state, memories, monitoring, titles and the timeline, on the edges that are awkward."""

from datetime import timedelta

import pytest
from support import talk, view

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript
from pantheon_desktop.core import handoff_marker
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.knowledge.memory.requester import Requester
from pantheon_desktop.query.browse.timeline import Timeline
from pantheon_desktop.storage.archive.scoped import ScopedArchive

RULE = "Never log card numbers."
UNKNOWN_PACKET = derive_id("an unknown packet")


@pytest.fixture
def first(claude):
    talk(claude, f"Build the order service. {RULE}", "Built.")
    return claude


@pytest.fixture
def second(app, home, first):
    """A session that continues `first`, which is monitored."""
    app.set_monitoring(first.id, True)
    session = CodexTranscript(home, name="second", start=first.now)
    talk(session, app.handoff(first.id).text, "I have read it.", "Now add refunds", "Added.")
    return session


@pytest.fixture
def fork_of(home):
    def fork(source, *, copies=False):
        """Fork a Codex session at its end. The fork refers to the source's turns, or else has copies of them."""
        lines = source.path.read_bytes().splitlines(keepends=True)
        session = CodexTranscript(home, name=f"fork of {source.id}", start=source.now + timedelta(hours=1))
        session.path.unlink()
        header = {"id": session.id, "cwd": source.cwd, "forked_from_id": source.id}
        if not copies:
            header["history_base"] = {"thread_id": source.id, "end_ordinal_exclusive": len(lines)}
        session.write(type="session_meta", payload=header)
        if copies:
            session.path.write_bytes(session.path.read_bytes() + b"".join(lines[1:]))
        talk(session, "Try it another way", "Tried.")
        return session

    return fork


def ids(app, *sessions):
    return [view(app, session).id for session in sessions]


def ancestors(app, session):
    [session_id] = ids(app, session)
    with app._archive.reading() as reader:
        return reader.lineages.ancestors(session_id)


def predecessor(app, session):
    [session_id] = ids(app, session)
    return app.browser.timeline(Timeline()).sessions[session_id].continues


def remember(app, session, text):
    """Store a mid-term memory, which only the session's lineage sees."""
    memory = app.memory.add(text, "shop", by=Requester("codex", *ids(app, session)))
    assert memory.tier == "mid"


def remembered(app, session):
    return {memory.text for memory in app.memory.all("shop", by=Requester("codex", *ids(app, session)))}


def marker(session_id, packet=UNKNOWN_PACKET):
    opening = handoff_marker.opening_lines(packet, session_id, enabled=False)
    return f"{opening}\n## Objective\n- Ship the importer\n{handoff_marker.closing_line(packet)}"


def test_a_fork_draws_on_its_source_and_on_the_handoff_that_the_source_began_with(app, first, second, fork_of):
    fork = fork_of(second)
    remember(app, first, "The order service logs to a file")

    assert ancestors(app, fork) == ids(app, second, first)
    assert app.state(fork.id).lineage == ids(app, first, second, fork)
    assert remembered(app, fork) == {"The order service logs to a file"}
    assert app.health(fork.id).monitoring
    assert [predecessor(app, fork)] == ids(app, second)
    assert view(app, fork).title == "Try it another way"


def test_a_fork_with_a_copy_of_the_paste_still_draws_on_its_source(app, first, second, fork_of):
    fork = fork_of(second, copies=True)
    remember(app, second, "Refunds in the order service go through Stripe")

    assert [view(app, fork).continues] == [predecessor(app, fork)] == ids(app, first)
    assert remembered(app, fork) == {"Refunds in the order service go through Stripe"}
    assert ancestors(app, fork) == ids(app, second, first)


@pytest.mark.parametrize("copies", [False, True])
def test_a_detached_fork_keeps_its_source_and_loses_the_handoff(app, first, second, fork_of, copies):
    fork = fork_of(second, copies=copies)
    remember(app, first, "The order service logs to a file")
    remember(app, second, "Refunds in the order service go through Stripe")
    app.detach(fork.id)

    assert remembered(app, fork) == {"Refunds in the order service go through Stripe"}
    assert ancestors(app, fork) == [predecessor(app, fork)] == ids(app, second)
    assert RULE not in app.handoff(fork.id).text
    assert not app.health(fork.id).monitoring
    assert ancestors(app, second) == ids(app, first)

    app.detach(fork.id, undo=True)
    assert ancestors(app, fork) == ids(app, second, first)


@pytest.mark.parametrize("detached", ["source", "earlier fork"])
def test_a_detachment_holds_for_every_later_fork(app, first, second, fork_of, detached):
    earlier = fork_of(second)
    later = fork_of(earlier)
    app.scan()
    app.detach(second.id if detached == "source" else earlier.id)

    assert app.state(later.id).lineage == ids(app, second, earlier, later)
    assert ancestors(app, later) == ids(app, earlier, second)
    assert not app.health(later.id).monitoring


def test_monitoring_that_was_turned_off_stays_off_in_a_fork(app, codex, fork_of, configure):
    configure("[health]\nmonitoring = true")
    talk(codex, "Build the order service", "Built.")
    fork = fork_of(codex)
    assert app.health(fork.id).monitoring

    app.set_monitoring(codex.id, False)
    assert not app.health(fork.id).monitoring


def test_a_subagent_sees_its_parents_memories_but_follows_no_session(app, first):
    first.delegate("Tune the queries", "Tuned")
    remember(app, first, "The order service logs to a file")
    [subagent] = [session for session in app.sessions(subagents=True) if session.parent]

    assert ancestors(app, subagent) == ids(app, first)
    assert remembered(app, subagent) == {"The order service logs to a file"}
    assert app.state(subagent.id).lineage == [subagent.id]
    assert predecessor(app, subagent) is None
    assert subagent.title == "Tune the queries"


def test_sessions_that_continue_each_other_end_every_walk(app, home, configure):
    configure("[health]\nmonitoring = true")
    egg = ClaudeTranscript(home, name="egg")
    hen = ClaudeTranscript(home, name="hen")
    talk(egg, "hi", "Hello!")
    talk(hen, "hi", "Hello!")
    egg_id, hen_id = ids(app, egg, hen)
    talk(egg, f"{marker(hen_id)}\nHatch the parser", "Hatched.")
    talk(hen, f"{marker(egg_id)}\nLay out the tables", "Laid out.")

    assert ancestors(app, egg) == [hen_id]
    assert ancestors(app, hen) == [egg_id]
    assert predecessor(app, egg) == hen_id
    assert predecessor(app, hen) == egg_id
    assert app.state(egg.id).lineage == [hen_id, egg_id]
    assert app.health(egg.id).monitoring
    assert view(app, egg).title


def test_a_session_that_names_itself_has_no_ancestor(app, claude):
    talk(claude, "hi", "Hello!")
    [own_id] = ids(app, claude)
    claude.prompt(f"{marker(own_id)}\nHatch the parser")

    assert ancestors(app, claude) == []
    assert app.state(claude.id).lineage == [own_id]


def test_a_lineage_ends_at_a_session_that_is_not_archived(app, claude, configure):
    configure("[health]\nmonitoring = true")
    missing = derive_id("a session on another machine")
    talk(claude, f"{marker(missing)}\nHatch the parser", "Hatched.")

    assert ancestors(app, claude) == [predecessor(app, claude)] == [missing]
    assert app.state(claude.id).lineage == ids(app, claude)
    assert "Ship the importer" in app.handoff(claude.id).text
    assert app.health(claude.id).monitoring
    assert view(app, claude).title == "Hatch the parser"


def test_a_fork_keeps_its_source_when_the_pasted_packet_is_unknown(app, codex, fork_of):
    without_front_matter = marker("").rpartition("---\n")[2]
    talk(codex, without_front_matter, "Ok.", "Build the order service", "Built.")
    assert "Ship the importer" in app.handoff(codex.id).text
    fork = fork_of(codex, copies=True)
    remember(app, codex, "The order service logs to a file")

    assert remembered(app, fork) == {"The order service logs to a file"}
    assert ancestors(app, fork) == [predecessor(app, fork)] == ids(app, codex)


def test_a_paired_callers_lineage_ends_at_the_edge_of_its_spaces(app, home, first, second):
    third = ClaudeTranscript(home, "/work/blog", start=second.now)
    talk(third, f"{app.handoff(second.id).text}\nWrite the announcement", "Written.")
    assert ancestors(app, third) == ids(app, second, first)

    second_id, third_id = ids(app, second, third)
    scoped = ScopedArchive(app.locations, [derive_id("space", third.cwd)], refusal="", sees_files=False)
    with scoped.reading() as reader:
        assert reader.lineages.ancestors(third_id) == [second_id]  # The pasted text names it.
        assert reader.lineages.with_turns(third_id).sessions == [third_id]
        assert reader.lineages.title(third_id).text == "Write the announcement"
