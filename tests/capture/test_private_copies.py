"""The private copies of clients' files, and restoring a session from them."""

import os
import random
import shutil
import stat
import sys

import pytest
from support import run

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

SECRET = "ghp_" + "a1B2" * 9


def copies(app):
    return list(app.paths()["originals"][0].glob("*.zst"))


def test_a_deleted_session_comes_back_byte_for_byte_and_adds_nothing(app, session):
    for text in ("One", f"Use {SECRET}", "Three"):  # Each becomes a frame of the same copy.
        session.prompt(text)
        app.scan()
    before = session.path.read_bytes()
    assert (app.restorable(), app.restore(session.id), len(copies(app))) == ([], [], 1)
    shutil.rmtree(session.path.parent)
    app.scan()
    assert [view.native_id for view in app.restorable()] == [session.id]
    assert str(session.path) in run("restore", session.id).stdout
    assert (session.path.read_bytes(), app.scan().turns) == (before, 0)


def test_subagents_and_side_files_come_back_and_no_file_is_overwritten(app, claude):
    claude.prompt("One")
    claude.delegate("Look", "Found")
    side = claude.path.with_suffix("") / "tool-results" / "big.txt"
    side.parent.mkdir()
    side.write_text("All of it")
    app.scan()
    shutil.rmtree(claude.path.with_suffix(""))
    claude.path.write_text("The client's own, newer file")
    assert len(app.restore(claude.id)) == 2
    assert (side.read_text(), claude.path.read_text()) == ("All of it", "The client's own, newer file")


def test_a_rewritten_file_is_copied_anew_and_an_emptied_one_is_not(app, claude):
    claude.prompt("One")
    app.scan()
    rewritten = claude.path.read_bytes().replace(b"One", b"Another one")
    claude.path.write_bytes(rewritten)
    app.scan()
    claude.path.write_bytes(b"")
    app.scan()
    claude.path.unlink()
    app.restore(claude.id)
    assert (claude.path.read_bytes(), len(copies(app))) == (rewritten, 1)


def test_a_file_that_its_client_moved_is_not_a_deleted_one(app, codex, home):
    codex.prompt("One")
    app.scan()
    (home / ".codex/archived_sessions").mkdir()
    codex.path.rename(home / ".codex/archived_sessions" / codex.path.name)
    app.scan()
    assert (app.restorable(), app.restore(codex.id)) == ([], [])


@pytest.mark.skipif(sys.platform == "win32", reason="modes")
def test_copies_are_private_and_outside_the_vault_and_are_disclosed_once(app, claude, vault):
    claude.prompt("One")
    assert ["not masked" in run("scan").stdout for _ in range(2)] == [True, False]
    [copy] = copies(app)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy, copy.parent)] == [0o600, 0o700]
    assert not copy.is_relative_to(vault)


@pytest.mark.parametrize("way", ["switched off", "excluded", "forgotten", "moved into an excluded project"])
def test_a_copy_goes_when_the_user_says_so(app, claude, configure, way):
    claude.prompt("One")
    app.scan()
    if way == "forgotten":
        app.forget(claude.id)
        assert copies(app) == []
    else:
        project = "shop" if way == "excluded" else "diary"
        configure("[copies]\nenabled = false" if way == "switched off" else f"[capture]\nexclude = ['{project}']")
        claude.cwd = "/work/diary" if "moved" in way else claude.cwd
    claude.prompt("Two")
    app.scan()
    assert copies(app) == []


def test_past_the_limit_the_oldest_go(app, home, configure):
    configure("[copies]\nmegabytes = 1")
    sessions = [ClaudeTranscript(home, name=str(number)) for number in range(3)]
    for number, session in enumerate(sessions):
        session.prompt("One")
        session.write(type="progress", data=random.Random(number).randbytes(400_000).hex())
        os.utime(session.path, (number + 1, number + 1))
        app.scan()
    assert sum(copy.stat().st_size for copy in copies(app)) <= 1_000_000
    shutil.rmtree(home / ".claude")
    assert {view.native_id for view in app.restorable()} == {sessions[1].id, sessions[2].id}
    with pytest.raises(PantheonError, match="no copy"):
        app.restore(sessions[0].id)


def test_a_damaged_copy_restores_nothing(app, claude):
    claude.prompt("One")
    app.scan()
    claude.path.unlink()
    [copy] = copies(app)
    copy.write_bytes(copy.read_bytes()[:-20])
    with pytest.raises(PantheonError, match="damaged"):
        app.restore(claude.id)
    assert list(claude.path.parent.iterdir()) == []


@pytest.mark.parametrize("mishap", ["vault away", "list damaged", "list lost", "cut short"])
def test_a_mishap_costs_no_copy(app, claude, vault, mishap):
    for text in ("One", "Two"):
        claude.prompt(text)
        app.scan()
    whole, listing = claude.path.read_bytes(), app.paths()["originals"][0] / "list.json"
    if mishap == "cut short":
        claude.path.write_bytes(whole[: whole.index(b"\n") + 1])
        app.scan()
    claude.path.unlink()
    if mishap == "vault away":
        vault.rename(vault.with_name("away"))
        app.scan()
        shutil.rmtree(vault)
        vault.with_name("away").rename(vault)
    elif mishap == "list damaged":
        listing.write_bytes(listing.read_bytes()[:-1])
    elif mishap == "list lost":
        listing.unlink()
    app.scan()
    assert (app.restore(claude.id), claude.path.read_bytes()) == ([claude.path], whole)
