"""Sources that grow, shrink, move, or are read again by a better adapter."""

import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import texts

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.capture import scanner
from pantheon_desktop.clients.adapters import claude_code
from pantheon_desktop.clients.parsing import jsonl
from pantheon_desktop.clients.registry import CLIENTS

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


def test_only_new_bytes_are_parsed(app, claude, monkeypatch):
    for number in range(50):
        claude.prompt(f"Old {number}")
    app.scan()
    parsed, parse = [], jsonl._parse
    monkeypatch.setattr(jsonl, "_parse", lambda line: parsed.append(line) or parse(line))
    assert (app.scan().read, parsed) == (0, [])
    claude.prompt("New")
    assert app.scan().turns == 1
    assert len(parsed) == 3  # The two that say which session this is, and the new one.


@pytest.mark.parametrize("clock_goes_back", [False, True])
def test_a_file_that_was_rewound_and_grew_again(app, session, clock_goes_back):
    session.prompt("One")
    kept, last = session.path.read_bytes(), session.last
    session.prompt("Two")
    session.reply("Second.")
    app.scan()
    session.path.write_bytes(kept)
    session.last = last
    if clock_goes_back:
        session.now = datetime(2020, 1, 1, tzinfo=UTC)
    session.prompt("Another, longer one " * 100)
    session.reply("Other.")
    assert texts(app, session, "reply") == ["Other."]
    assert texts(app, session, "prompt", abandoned=True) == ["Two"]
    session.reply("And on.")
    assert texts(app, session, "reply") == ["Other.", "And on."]


def test_a_record_rewritten_in_place_is_a_new_revision(app, session):
    for text in ("One", "Use red", "Three"):
        session.prompt(text)
    app.scan()
    [old] = app.search("Use red").hits
    session.path.write_bytes(session.path.read_bytes().replace(b"Use red", b"Use tan"))
    os.utime(session.path, (1, 1))
    assert texts(app, session, "prompt") == ["One", "Use tan", "Three"]
    assert app.show(old.citation, around=0).turns[0].text == "Use red"
    before = app.show(session.id)
    app.reindex()
    assert app.show(session.id) == before


@pytest.mark.parametrize("keep", [0, 0.6, None], ids=["emptied", "shortened", "deleted"])
def test_the_archive_outlives_its_source(app, session, keep):
    for text in ("One", "Two", "Three"):
        session.prompt(text)
    app.scan()
    content = session.path.read_bytes()
    if keep is None:
        session.path.unlink()
    else:
        session.path.write_bytes(content[: int(len(content) * keep)])
    assert texts(app, session, "prompt") == ["One", "Two", "Three"]
    app.reindex()
    assert len(app.search("Three").hits) == 1


def test_a_better_adapter_reads_old_files_again_and_keeps_their_citations(app, claude, monkeypatch):
    claude.prompt("One")
    claude.user("<novel-notice>Not a person</novel-notice>")
    app.scan()
    before = [turn.citation for turn in app.show(claude.id).turns]
    monkeypatch.setattr("pantheon_desktop.clients.adapters.claude_code.messages._NOTICES", ("<novel-notice>",))
    monkeypatch.setattr(CLIENTS["claude-code"], "revision", 99)
    assert texts(app, claude, "prompt") == ["One"]
    assert [turn.citation for turn in app.show(claude.id).turns] == before


@posix
def test_links_and_stray_files_cost_nothing(app, claude, home):
    claude.prompt("Found")
    projects = home / ".claude" / "projects"
    projects.rename(home / "real")
    projects.symlink_to(home / "real")
    (projects / "twin").symlink_to(claude.path.parent)
    (projects / "loop").symlink_to(projects)
    (projects / "self").symlink_to(projects / "self")
    (projects / "dangling.jsonl").symlink_to(home / "nowhere")
    (projects / "folder.jsonl").mkdir()
    (projects / ".DS_Store").write_bytes(b"\0")
    os.mkfifo(projects / "pipe.jsonl")
    report = app.scan()
    assert (report.sources, report.turns, report.skipped) == (1, 1, [])


def test_an_unreadable_file_or_folder_is_reported_and_the_rest_is_archived(app, claude, home, monkeypatch):
    claude.prompt("Locked")
    ClaudeTranscript(home, name="other").prompt("Open")
    closed = ClaudeTranscript(home, cwd="/closed").path.parent

    def refusing(function, refused):  # Permissions do not stop root, which CI is.
        def call(path, *arguments, **options):
            if path == refused:
                raise PermissionError(13, "Permission denied")
            return function(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing(Path.open, claude.path))
        patch.setattr(os, "scandir", refusing(os.scandir, closed))
        report = app.scan()
        assert (report.turns, [skip.path for skip in report.skipped]) == (1, [str(closed), str(claude.path)])
        assert app.catch_up().read == 0  # The watcher leaves it alone.
    assert texts(app, claude, "prompt") == ["Locked"]


def test_a_better_adapter_changes_no_id_even_on_a_machine_that_never_had_the_old_one(
    app, claude, monkeypatch, tmp_path
):
    claude.user("<novel>editor state</novel>\nFix the bug")
    claude.row("spoken", message={"content": "Of a new type"})
    app.scan()
    before = [turn.citation for turn in app.show(claude.id).turns]

    def interpret(parser, record, entry, usual=claude_code.parser.RowParser.interpret):
        usual(parser, record | {"type": "user"} if record["type"] == "spoken" else record, entry)

    monkeypatch.setattr(claude_code.messages, "_WRAPPER", re.compile("<novel>.*</novel>"))
    monkeypatch.setattr(claude_code.parser.RowParser, "interpret", interpret)
    monkeypatch.setattr(CLIENTS["claude-code"], "revision", 99)
    for machine in (app, Pantheon(tmp_path / "new machine")):
        assert len(texts(machine, claude, "prompt")) == 2
        assert [turn.citation for turn in machine.show(claude.id).turns if turn.kind == "prompt"] == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8(app, claude):
    claude.prompt("Oddly named")
    claude.path.rename(claude.path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    assert "Oddly named" in app.handoff().text


@pytest.mark.parametrize("time", ["2150-01-01T00:00:00Z", "9999-12-31T23:59:59.9999Z"])
def test_a_wrong_clock_does_not_take_over_the_handoff(app, claude, pi, time):
    claude.user("From the future", timestamp=time)
    pi.prompt("From today")
    assert app.handoff().session.native_id == pi.id


@pytest.mark.parametrize("batch_bytes", [20, 1500, 2**22])
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_rewrite_is_the_live_branch_however_many_batches_it_takes(
    app, session, monkeypatch, batch_bytes, is_interrupted
):
    kept = [f"Step {number}" for number in range(8)]
    for text in kept:
        session.prompt(text)
    shorter = session.path.read_bytes().replace(b"Step 1", b"Edited")
    session.prompt("Dropped")
    app.scan()
    if type(session) is ClaudeTranscript:
        shorter += b'{"type": "mode"}\n'
    session.path.write_bytes(shorter)
    monkeypatch.setattr(scanner, "BATCH_BYTES", batch_bytes)
    if is_interrupted:
        with pytest.raises(ZeroDivisionError):
            app.scan(progress=lambda done, total: done and 1 / 0)
    assert texts(app, session, "prompt") == [text.replace("Step 1", "Edited") for text in kept]
    assert texts(app, session, "prompt", abandoned=True) == ["Step 1", "Dropped"]
