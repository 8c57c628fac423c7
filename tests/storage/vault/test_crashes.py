"""Full disks, crashes and writers at the same time lose nothing and archive nothing twice."""

import contextlib
import errno
import itertools
import os
import subprocess
import threading

import apsw
import pytest
from support import PANTHEON, append, git, run, texts

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.storage.archive import BusyError


def test_a_disk_that_fills_at_any_write_loses_nothing(app, claude, tmp_path, monkeypatch):
    claude.prompt("One")
    claude.run("dump", "x" * 150_000)
    claude.reply("Done.")
    app.scan()
    expected = app.show(claude.id)
    fsync = os.fsync
    for failing in itertools.count():
        calls = itertools.count()

        def full(descriptor, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        attempt = Pantheon(tmp_path / str(failing))
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            try:
                attempt.scan()
                break
            except (OSError, PantheonError) as error:
                assert "No space left" in str(error)
        attempt.scan()
        assert (attempt.show(claude.id), attempt.verify().faults) == (expected, [])
    assert failing > 10


def test_a_torn_journal_is_mended(app, claude, vault):
    claude.prompt("One")
    app.catch_up()
    [journal] = vault.glob("journal/*")
    append(journal, b'\0\0\0\n{"type":"turn","id":"torn')
    claude.prompt("Two")
    app.catch_up()
    assert texts(app, claude, "prompt") == ["One", "Two"]
    assert app.verify().faults == []


def test_a_journal_that_outlived_its_sealing_adds_nothing(app, claude, vault):
    claude.prompt("One")
    app.catch_up()
    [journal] = vault.glob("journal/*")
    content = journal.read_bytes()
    app.scan()
    journal.write_bytes(content)
    assert texts(app, claude, "prompt") == ["One"]
    assert len(list(vault.glob("sessions/*/*/*"))) == 1


def test_a_lock_that_a_killed_git_left_is_cleared(app, claude, vault):
    app.scan()
    (vault / ".git" / "index.lock").touch()
    os.utime(vault / ".git" / "index.lock", (1, 1))
    claude.prompt("One")
    app.scan()
    assert git(vault, "status", "--porcelain") == ""


def test_scans_at_the_same_time_archive_each_turn_once(app, home, vault):
    for name in "abcdef":
        session = ClaudeTranscript(home, name=name)
        for number in range(40):
            session.prompt(f"Turn {number}")
    scans = [subprocess.Popen([*PANTHEON, "scan"], stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [scan.wait() for scan in scans] == [0, 0, 0]
    assert b"".join(path.read_bytes() for path in vault.glob("sessions/*/*/*")).count(b'"type":"turn"') == 240
    assert app.verify().faults == []


def test_readers_do_not_wait_for_a_writer_and_writers_do(app, claude):
    claude.prompt("Readable")
    app.scan()
    with app._archive.writing():
        assert "Readable" in run("search", "Readable", timeout=60).stdout
        with pytest.raises(BusyError), Pantheon()._archive.writing(wait=0):
            pass


def test_a_writer_waits_out_sqlites_own_lock(app, claude):
    """A reader that opens or closes the index can hold it for a moment."""
    app.scan()
    claude.prompt("One")
    with contextlib.closing(apsw.Connection(str(app.paths()["index"][0]))) as other:
        other.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.5, other.execute, ["ROLLBACK"])
        release.start()
        try:
            assert app.catch_up().turns == 1
        finally:
            release.join()
