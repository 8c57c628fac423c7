"""The vault is a plain git repository of write-once files, from which everything else can be rebuilt."""

import hashlib
import shutil

import pytest
from support import git, texts

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.storage.vault.store import CHUNK_BYTES


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_users_git_set_up_does_not_apply(app, claude, home, vault, monkeypatch):
    hook = home / "hooks" / "reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (home / "ignore").write_text("*.jsonl\n")
    (home / ".gitconfig").write_text(
        f"[commit]\ngpgsign = true\n[gpg]\nprogram = false\n[user]\nuseConfigOnly = true\n"
        f"[core]\nautocrlf = true\nhooksPath = {hook.parent.as_posix()}\nexcludesFile = {home.as_posix()}/ignore\n"
    )
    claude.prompt("Hello")
    claude.run("type", "dos line\r\n" * 20_000)
    with monkeypatch.context() as patch:
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"):
            patch.setenv(name, str(home / "theirs"))
        app.scan()
    assert not (home / "theirs").exists()
    (home / ".gitconfig").unlink()
    assert git(vault, "status", "--porcelain") == ""
    assert git(vault, "log", "--format=%an %s") == "Pantheon Archive 3 turns"
    git(home, "-c", "core.autocrlf=true", "clone", str(vault), "copy/vault")
    assert Pantheon(home / "copy").show(claude.id) == app.show(claude.id)


def test_scanning_again_commits_nothing(app, claude, vault):
    claude.prompt("Hello")
    app.scan()
    app.scan()
    assert git(vault, "rev-list", "--count", "HEAD") == "1"


def test_files_are_small_written_once_and_named_by_their_content(app, claude, vault):
    huge = "".join(f"línea {number}\n" for number in range(250_000))
    claude.run("dump", huge)
    for number in range(30):
        claude.reply(f"{number} " * 30_000)
    assert texts(app, claude, "tool_result") == [huge]
    before = snapshot(vault / "sessions")
    assert max(map(len, before.values())) <= CHUNK_BYTES
    assert all(hashlib.sha256(content).hexdigest()[:16] in path.name for path, content in before.items())
    claude.prompt("More")
    app.scan()
    assert snapshot(vault / "sessions").items() > before.items()
    assert len(app.search("nea 249999").hits) == len(app.search("249999").hits) == 1


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 100], ids=["deleted", "emptied", "overwritten"])
def test_everything_comes_back_without_the_index_or_the_sources(app, session, damage):
    session.prompt("Committed")
    app.scan()
    session.reply("Still in the journal")
    app.catch_up()
    before = app.show(session.id)
    session.path.unlink()
    index = app.paths()["index"][0]
    if damage is None:
        index.unlink()
    else:
        index.write_bytes(damage)
    assert app.show(session.id) == before


def test_a_reader_survives_the_journal_being_sealed_under_it(app, claude):
    claude.prompt("In the journal")
    app.catch_up()
    with app._archive.reading() as reader:
        [pointer] = reader.turns.of_session(app.sessions()[0].id)
        app.scan()
        assert reader.turns.read_full(pointer).text == "In the journal"


def test_a_newer_format_is_refused_untouched(app, claude, vault):
    app.scan()
    (vault / "vault.json").write_text('{"format": 2, "more": true}')
    claude.prompt("Hello")
    before = snapshot(vault)
    for action in (app.scan, app.sessions, app.reindex, app.verify, app.handoff):
        with pytest.raises(PantheonError, match="Upgrade Pantheon"):
            action()
    assert snapshot(vault) == before


def test_verify_names_a_changed_chunk_and_history_keeps_the_good_one(app, claude, vault):
    claude.prompt("Hello")
    app.scan()
    assert app.verify().faults == []
    [chunk] = vault.glob("sessions/*/*/*")
    chunk.write_bytes(chunk.read_bytes().replace(b"Hello", b"Jello"))
    app.commit()
    [fault] = app.verify(restore=False).faults
    assert (vault / fault.path, fault.problem) == (chunk, "has changed since it was written")
    assert app.verify().repaired == [fault]
    assert (app.verify().faults, texts(app, claude, "prompt")) == ([], ["Hello"])


def test_verify_names_a_missing_chunk(app, claude, vault):
    claude.prompt("Hello")
    app.scan()
    shutil.rmtree(vault / "sessions")
    assert [fault.problem for fault in app.verify(restore=False).faults] == ["is committed, but missing"]
    assert texts(app, claude, "prompt") == ["Hello"]  # From the source, which is still there.


def test_two_machines_merge_without_conflict_and_agree(app, claude, vault, tmp_path):
    other = Pantheon(tmp_path / "other")
    claude.prompt("Shared")
    app.scan()
    claude.reply("Shared too")
    common, last = claude.path.read_bytes(), claude.last
    claude.prompt("On the laptop")
    app.scan()
    claude.path.write_bytes(common)
    claude.last = last
    claude.prompt("Later, on the desktop")
    other.scan()
    claude.path.unlink()
    there = other.paths()["vault"][0]
    for here, remote in ((vault, there), (there, vault)):
        git(here, "pull", "--no-rebase", "--allow-unrelated-histories", str(remote), "main")
    for machine in (app, other):
        assert texts(machine, claude, "prompt") == ["Shared", "Later, on the desktop"]
        assert texts(machine, claude, "prompt", abandoned=True) == ["On the laptop"]
    assert app.show(claude.id) == other.show(claude.id)
