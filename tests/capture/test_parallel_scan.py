"""A scan in several processes, and batches that are prepared outside the lock."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import texts

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.capture import background_staging, parallel_scan, scanner
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.core import executable


@pytest.fixture
def three_processes(monkeypatch):
    def switch_on():
        monkeypatch.setattr(parallel_scan, "BYTES_WORTH_A_PROCESS", 1)
        monkeypatch.setattr(parallel_scan, "_cores", lambda: 3)

    return switch_on


@pytest.fixture
def sessions(home):
    made = [ClaudeTranscript(home, name=name) for name in "abcdef"]
    for number, session in enumerate(made):
        session.prompt(f"Task {number}, with sesame-{number}")
        session.reply("Done.")
    return made


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs something once, after a batch is prepared and before it is written."""

    def arrange(work):
        prepare = Scanner._prepare_batches
        waiting = [work]

        def interrupted(*arguments):
            has_batches = prepare(*arguments)
            if has_batches and waiting:
                waiting.pop()()
            return has_batches

        monkeypatch.setattr(Scanner, "_prepare_batches", interrupted)

    return arrange


def test_three_processes_archive_what_one_does(app, home, tmp_path, three_processes):
    for recording in (Path(__file__).parents[1] / "recordings").iterdir():
        shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    report = app.scan()
    three_processes()
    shared = Pantheon(tmp_path / "shared")
    same = shared.scan()
    assert (same.read, same.sessions, same.turns) == (report.read, report.sessions, report.turns)
    assert sorted(map(repr, same.skipped)) == sorted(map(repr, report.skipped))
    ours, theirs = ([one.show(session.id) for session in one.sessions(subagents=True)] for one in (app, shared))
    assert ours == theirs
    assert shared.verify().faults == []


def test_the_other_processes_do_their_share_with_the_users_masks(
    app, sessions, configure, three_processes, monkeypatch
):
    configure('[capture]\nmask = ["sesame-[0-9]"]')
    three_processes()
    read_here = []
    read = Scanner.read

    def recording_read(self, sources, *arguments, **options):
        read_here.extend(sources)
        read(self, sources, *arguments, **options)

    monkeypatch.setattr(Scanner, "read", recording_read)
    assert app.scan().turns == 12
    assert len(read_here) == 2
    assert [texts(app, one, "prompt") for one in sessions] == [[f"Task {n}, with [masked:custom]"] for n in range(6)]


@pytest.mark.parametrize("program", [[sys.executable, "-c", "raise SystemExit(9)"], ["no-such-program"]])
def test_a_share_whose_process_fails_is_read_all_the_same(app, sessions, three_processes, monkeypatch, program):
    three_processes()
    monkeypatch.setattr(executable, "command", lambda *_: program)
    assert (app.scan().turns, app.scan().read) == (12, 0)


def test_background_staging_changes_nothing_in_the_end(app, sessions, monkeypatch):
    monkeypatch.setattr(scanner, "BATCH_BYTES", 300)
    monkeypatch.setattr(background_staging, "_MIN_BYTES_BETWEEN_ROUNDS", 1)
    app.scan()
    for session in sessions:
        session.path.unlink()
    assert (len(app.restorable()), app.verify().faults) == (6, [])


def test_a_batch_that_another_scan_has_overtaken_adds_nothing_twice(app, claude, vault, meanwhile):
    def overtake():
        claude.prompt("Two")
        Pantheon().catch_up()

    claude.prompt("One")
    meanwhile(overtake)
    assert app.scan().turns == 0
    assert b"".join(path.read_bytes() for path in vault.glob("sessions/*/*/*")).count(b'"type":"turn"') == 2


def test_a_session_that_is_forgotten_while_its_batch_waits_stays_forgotten(app, claude, vault, meanwhile):
    claude.prompt("One")
    app.scan()
    claude.prompt("Two")
    meanwhile(lambda: Pantheon().forget(claude.id))
    app.scan()
    assert (app.sessions(), list(vault.glob("sessions/*/*/*"))) == ([], [])


def test_health_that_was_worked_out_ahead_is_what_a_rebuild_finds(app, claude, monkeypatch):
    monkeypatch.setattr(scanner, "BATCH_BYTES", 1500)
    for number in range(8):
        claude.prompt(f"No, that's wrong. Never use the cache for report {number}.")
        claude.reply("Understood.")
    ahead = app.health(claude.id, timeline=True)
    app.reindex()
    assert ahead.state != "healthy"
    assert app.health(claude.id, timeline=True) == ahead


def test_a_rewritten_document_is_the_latest_word_whatever_the_batch_size(app, home, monkeypatch):
    def write(*replies):
        said = [("user", "Start"), *(("gemini", reply) for reply in replies)]
        messages = [{"id": text, "type": by, "content": text, "timestamp": "2026-03-02T09:00:00Z"} for by, text in said]
        path.write_text(json.dumps({"sessionId": "retried", "projectHash": "h", "messages": messages}))
        app.catch_up()

    path = home / ".gemini/tmp/project/chats/session-a.json"
    path.parent.mkdir(parents=True)
    write("Old one", "Old two", "Old three")
    monkeypatch.setattr(scanner, "BATCH_BYTES", 20)
    write("A wholly new reply, after the retry")
    live = [turn.text for turn in app.show("retried").turns if not turn.abandoned]
    assert live == ["Start", "A wholly new reply, after the retry"]
