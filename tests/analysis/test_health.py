"""Each signal has a session in which it fires, and near misses in which it must not."""

import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run, talk

from pantheon_desktop import Pantheon
from pantheon_desktop.analysis.health.signals import THRESHOLDS, Signal
from pantheon_desktop.analysis.health.tracer import Tracer
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

CORRECTIONS = ["No, the other file.", "That's wrong.", "You forgot the tests.", "I said the header.", "Still broken."]


def say(session, *prompts):
    for prompt in prompts:
        talk(session, prompt, "Ok.")


def read(session, path, text="x", **arguments):
    session.tool("Read", {"file_path": f"/work/shop/{path}", **arguments}, text)


def fill(session, tokens, name="big"):
    for number in range(tokens // 8000):
        read(session, f"{name}_{number}.py", "word " * 6400)


def signals(app):
    return {reason.signal: reason for reason in app.health().reasons}


def superseded(session):
    say(session, "Use SQLite for storage.", "Use Postgres instead.", "Actually, go with DynamoDB.")


def many_decisions_that_all_stand(session):
    say(
        session,
        "Use SQLite for storage.",
        "Use pytest for tests.",
        "Use ruff for linting.",
        "Should we use tox instead?",
    )


def reversals_that_were_compacted_away(session):
    superseded(session)
    session.compact("We use DynamoDB.")


def collision(session):
    say(session, "Always indent with tabs.", "Add the parser.", "Never indent with tabs.")


def a_rule_that_was_withdrawn(session):
    say(session, "Always indent with tabs.", "Change of plan. Never indent with tabs.")


def a_rule_that_was_withdrawn_in_another_form(session):
    say(session, "Always encrypt the backups.", "Drop the encryption.", "Never encrypt the backups.")


def rules_on_different_matters(session):
    say(
        session,
        "Always indent with tabs.",
        "Never commit secrets.",
        "Explain what secrets are.",
        "Always indent with tabs.",
    )


def rediscovery(session):
    for _ in range(4):
        read(session, "store.py")


def the_same_failure(session):
    for number in range(3):
        session.run("pytest", f"1 failed in 0.{number}s", status=1)


def the_same_question(session):
    for prompt in ("Postgres", "Go on"):
        session.reply("Which database engine should the orders service use?")
        session.prompt(prompt)


def the_user_asking_again(session):
    say(session, "Where is the retry limit configured?", "Add logging.", "Where is the retry limit configured?")


def reading_after_each_edit(session):
    for _ in range(5):
        read(session, "store.py")
        session.edit("store.py", "a", "b")


def reading_a_file_in_pieces(session):
    for offset in range(5):
        read(session, "store.py", offset=offset)


def failures_that_change(session):
    for error in ("ImportError", "KeyError", "TypeError", "ValueError"):
        session.run("pytest", error, status=1)


def routine_orders(session):
    say(session, *["Run the integration tests and commit"] * 4)


def buried_constraints(session):
    say(session, "Never log card numbers.")
    session.compact("We are building the order service.")


def a_rule_under_a_long_context(session):
    say(session, "Never log card numbers.")
    fill(session, 120_000)


def a_summary_that_keeps_the_rule(session):
    say(session, "Never log card numbers.")
    session.compact("We are building the order service. Card numbers must not be logged.")


def a_rule_that_was_said_again(session):
    buried_constraints(session)
    say(session, "Never log card numbers.")


def obsolete_state(session):
    say(session, "Use pnpm instead of npm.", "Add the linter.")
    session.run("npm install eslint", "added")


def writing_what_was_given_up(session):
    say(session, "Switch from Redis to SQLite.", "Add the cache.")
    session.edit("cache.py", "", "import redis")


def running_something_whose_stem_is_spelt_differently(session):
    say(session, "Use dramatiq instead of celery.", "Start the worker.")
    session.run("celery -A shop worker", "ready")


def opening_a_file_that_it_deleted(session):
    session.run("rm src/old.py", "")
    session.tool("Read", {"file_path": "/work/shop/src/old.py"}, "File does not exist.", failed=True)


def taking_the_old_thing_out(session):
    say(session, "Switch from Redis to SQLite.")
    session.run("grep -r redis .", "cache.py")
    session.edit("cache.py", "import redis", "import sqlite3")
    session.run("pip uninstall redis", "ok")


def the_user_taking_it_up_again(session):
    say(session, "Use pnpm instead of npm.", "Go back to npm.")
    session.run("npm install eslint", "added")


def corrections(session):
    say(session, *CORRECTIONS[:3])


def corrections_long_ago(session):
    say(session, *CORRECTIONS[:3], *(f"Add endpoint_{number}." for number in range(9)))


def polite_noes_and_pasted_ones(session):
    say(
        session,
        "No problem, go on.",
        "no",
        "No new dependencies.",
        "```\nNo, that's wrong.\n```",
        "error: that's wrong",
    )


def declining_the_agents_offers(session):
    for answer in ("no, CSV is enough", "no, keep it simple", "nope, ship it", "no, we have that already"):
        session.reply("Done. Do you want a JSON export too?")
        session.prompt(answer)


def two_things_for_one_purpose(session):
    say(session, "Use tabs for indentation.", "Use spaces for indentation.")


def finished_phase(session):
    fill(session, 40_000)
    session.run("git commit -am 'Add the store'", "[main 1a2b3c4] Add the store")


def work_going_on_after_a_commit(session):
    finished_phase(session)
    session.edit("store.py", "a", "b")


def a_commit_that_failed(session):
    fill(session, 40_000)
    session.run("git commit -am 'Add the store'", "hook failed", status=1)


def irrelevance(session):
    fill(session, 60_000)
    say(
        session, "Translate the landing page into German.", "Shorten its headline.", "Pick a photograph for the banner."
    )


def a_long_session_on_one_subject(session):
    fill(session, 60_000)
    say(session, "Give the order service a queue.", "Log the queue's depth.", "Document the order service.")


def turns(session):
    say(session, *(f"Add endpoint_{number}." for number in range(40)))


def artifacts(session):
    for number in range(25):
        session.edit(f"module_{number}.py", "a", "b")


def tool_output(session):
    fill(session, 96_000)


def compactions(session):
    session.compact("A summary.")


def load(session):
    session.tokens = 130_000
    session.reply("Ok.")


def one_file_edited_often(session):
    for _ in range(30):
        session.edit("store.py", "a", "b")


def a_load_that_was_compacted(session):
    load(session)
    tool_output(session)
    compactions(session)


FIRES = {
    "superseded": [superseded],
    "collisions": [collision, two_things_for_one_purpose],
    "rediscovery": [rediscovery, the_same_failure, the_same_question, the_user_asking_again],
    "buried_constraints": [buried_constraints, a_rule_under_a_long_context],
    "obsolete_state": [
        obsolete_state,
        writing_what_was_given_up,
        running_something_whose_stem_is_spelt_differently,
        opening_a_file_that_it_deleted,
    ],
    "corrections": [corrections],
    "finished_phase": [finished_phase],
    "irrelevance": [irrelevance],
    **{story.__name__: [story] for story in (turns, artifacts, tool_output, compactions, load)},
}
MUST_NOT = {
    "superseded": [many_decisions_that_all_stand, reversals_that_were_compacted_away],
    "collisions": [a_rule_that_was_withdrawn, a_rule_that_was_withdrawn_in_another_form, rules_on_different_matters],
    "rediscovery": [reading_after_each_edit, reading_a_file_in_pieces, failures_that_change, routine_orders],
    "buried_constraints": [a_summary_that_keeps_the_rule, a_rule_that_was_said_again, compactions],
    "obsolete_state": [taking_the_old_thing_out, the_user_taking_it_up_again],
    "corrections": [corrections_long_ago, polite_noes_and_pasted_ones, declining_the_agents_offers],
    "finished_phase": [work_going_on_after_a_commit, a_commit_that_failed],
    "irrelevance": [a_long_session_on_one_subject],
    "turns": [corrections_long_ago],
    "artifacts": [one_file_edited_often],
    "tool_output": [a_load_that_was_compacted],
    "compactions": [tool_output],
    "load": [a_load_that_was_compacted],
}


def cases(table):
    return [(signal, story) for signal, stories in table.items() for story in stories]


@pytest.fixture
def started(claude):
    say(claude, "Build the order service.")
    return claude


def test_every_signal_has_thresholds_and_both_kinds_of_story():
    names = set(get_args(Signal))
    assert set(THRESHOLDS) == names - {"load"}
    assert set(FIRES) == set(MUST_NOT) == names


@pytest.mark.parametrize(("signal", "story"), cases(FIRES))
def test_a_signal_fires_and_cites_turns(app, started, signal, story):
    story(started)
    citations = signals(app)[signal].citations
    assert citations
    assert all(app.show(citation, around=0).focus for citation in citations)


@pytest.mark.parametrize(("signal", "story"), cases(MUST_NOT))
def test_a_signal_does_not_fire(app, started, signal, story):
    story(started)
    assert signal not in signals(app)


def test_a_reason_cites_the_turns_that_caused_it(app, session):
    say(session, "Build the order service.", CORRECTIONS[0], "Add a flag.", *CORRECTIONS[1:3])
    cited = signals(app)["corrections"].citations
    assert [app.show(citation, around=0).turns[0].text for citation in cited] == CORRECTIONS[:3]


def test_length_alone_never_gives_handoff_and_compaction_is_a_fact_of_its_own(app, started):
    for _ in range(3):
        started.compact("A summary.")
    say(started, *(f"Add endpoint_{number} to the order service." for number in range(85)))
    for number in range(80):
        started.edit(f"module_{number}.py", "a", "b")
    fill(started, 320_000)
    started.run("git commit -am Done", "")
    started.tokens = 195_000
    started.reply("Ok.")
    report = app.health()
    assert [reason.strength for reason in report.reasons].count("strong") == 5
    assert (report.state, report.compaction_near) == ("watch", True)


def test_it_goes_to_handoff_when_signals_agree_and_recovers(app, started):
    assert app.health().state == "healthy"
    corrections(started)
    assert app.health().state == "watch"
    collision(started)
    the_same_failure(started)
    report = app.health(timeline=True)
    assert report.state == report.session.health == "handoff"
    assert list(dict.fromkeys(point.state for point in report.timeline)) == ["healthy", "watch", "handoff"]
    assert report.since == next(point.citation for point in report.timeline if point.state == "handoff")
    assert app.health(report.timeline[0].citation).state == "healthy"
    say(started, "Change of plan: never indent with tabs.", *(f"Add endpoint_{number}." for number in range(16)))
    assert app.health().state == "healthy"


def test_the_load_follows_the_settings_at_every_point(app, started, configure):
    started.tokens = 90_000
    started.reply("Ok.")
    assert "load" not in signals(app)
    configure("[health]\nload_tokens = 40_000")
    points = [(point.context_tokens, point.state) for point in app.health(timeline=True).timeline]
    assert points == [(None, "healthy"), (12_000, "healthy"), (90_000, "watch")]


def test_rewound_turns_no_longer_count(app, started):
    fork = started.last
    corrections(started)
    assert app.health().state == "watch"
    started.last = fork
    say(started, "Add a flag.")
    assert {point.state for point in app.health(timeline=True).timeline} == {"healthy"}


def test_it_is_updated_from_new_turns_alone(app, started, monkeypatch):
    turns(started)
    app.scan()
    fed = []
    feed = Tracer.feed

    def note_and_feed(tracer, turn):
        fed.append(turn.text)
        return feed(tracer, turn)

    monkeypatch.setattr(Tracer, "feed", note_and_feed)
    started.prompt("One more.")
    Pantheon().health()
    assert fed == ["One more."]


def test_any_batching_and_a_rebuilt_index_give_the_same_timeline(tmp_path, monkeypatch):
    monkeypatch.setattr("pantheon_desktop.storage.index.health._TURNS_BETWEEN_CHECKPOINTS", 5)
    stories = [superseded, collision, rediscovery, buried_constraints, obsolete_state, corrections, load, None]
    runs = iter(range(1000))

    @settings(max_examples=12)
    @given(st.lists(st.tuples(st.sampled_from(stories), st.booleans()), min_size=3, max_size=6))
    def check(steps):
        folder = tmp_path / str(next(runs))
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(folder))
        app = Pantheon(folder / "state")
        session = ClaudeTranscript(folder)
        say(session, "Build the order service.")
        marks = [session.last]
        for story, read_now in steps:
            if story:
                story(session)
            else:
                session.last = marks[len(marks) // 2]
                say(session, "Try it another way.")
            marks.append(session.last)
            if read_now:
                app.catch_up()
        live = app.health(timeline=True)
        app.reindex()
        assert app.health(timeline=True) == live

    check()


def test_the_command_keeps_to_the_contract(app, started):
    corrections(started)
    report = json.loads(run("health", "--json").stdout)
    assert report["state"] == "watch"
    assert [(reason["signal"], len(reason["citations"])) for reason in report["reasons"]] == [("corrections", 3)]
    assert "3 of the last 4 prompts correct the agent" in run("health", started.id, "--timeline").stdout
