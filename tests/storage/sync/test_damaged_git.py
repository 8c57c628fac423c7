"""Damage to git's own files is repaired unasked, by whichever command meets it."""

import os
import shutil

import pytest
from support import git

from pantheon_desktop.storage.vault import git as git_module


def overwrite(path, content):
    path.unlink()  # Git makes its objects read-only.
    path.write_bytes(content)


def object_file(vault, name):
    name = git(vault, "rev-parse", name)
    return vault / ".git/objects" / name[:2] / name[2:]


def chunk_object(vault):
    return object_file(vault, f"HEAD:{next(vault.glob('sessions/*/*/*')).relative_to(vault).as_posix()}")


def cut_short(path):
    overwrite(path, path.read_bytes()[:-20])


def leave_locks(vault):
    for name in ("index", "HEAD", "config", "packed-refs", "refs/heads/main"):
        lock = vault / f".git/{name}.lock"
        lock.touch()
        os.utime(lock, (0, 0))


KEEPS_HISTORY = {
    "broken HEAD": lambda vault: overwrite(vault / ".git/HEAD", bytes(20)),
    "broken index": lambda vault: overwrite(vault / ".git/index", bytes(100)),
    "stale locks": leave_locks,
}
DAMAGE = KEEPS_HISTORY | {
    "empty commit": lambda vault: overwrite(object_file(vault, "HEAD"), b""),
    "corrupt commit": lambda vault: overwrite(object_file(vault, "HEAD"), b"rubbish"),
    "empty blob": lambda vault: overwrite(chunk_object(vault), b""),
    "missing blob": lambda vault: chunk_object(vault).unlink(),
    "empty ref": lambda vault: overwrite(vault / ".git/refs/heads/main", b""),
    "ref to nothing": lambda vault: overwrite(vault / ".git/refs/heads/main", b"1" * 40 + b"\n"),
    "broken config": lambda vault: overwrite(vault / ".git/config", b"[[["),
    "no refs": lambda vault: shutil.rmtree(vault / ".git/refs"),
}
MET_BY_A_SYNC = {
    "blob cut short": lambda vault: cut_short(chunk_object(vault)),
    "corrupt blob": lambda vault: overwrite(chunk_object(vault), b"rubbish"),
    "broken HEAD": DAMAGE["broken HEAD"],
    "empty ref": DAMAGE["empty ref"],
}


def assert_sound(vault):
    git(vault, "fsck")
    assert git(vault, "status", "--porcelain") == ""


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_scan_repairs_it(laptop, damage):
    laptop.work("First")
    first_commit = git(laptop.vault, "rev-parse", "HEAD")
    DAMAGE[damage](laptop.vault)
    laptop.work("Second")
    assert_sound(laptop.vault)
    assert laptop.prompts() == ["First", "Second"]
    assert (first_commit in git(laptop.vault, "rev-list", "HEAD")) == (damage in KEEPS_HISTORY)


@pytest.mark.parametrize("damage", MET_BY_A_SYNC)
def test_a_sync_repairs_it_and_sends_everything(pair, damage):
    laptop, tower = pair
    laptop.work("First")
    MET_BY_A_SYNC[damage](laptop.vault)
    laptop.sync()
    tower.sync()
    assert_sound(laptop.vault)
    assert tower.prompts() == ["First"]


def test_a_sync_repairs_a_broken_ref_of_the_remote(laptop, tower, bare):
    laptop.connect(bare).work("First")
    laptop.sync()
    overwrite(laptop.vault / ".git/refs/vaults/default/tip", b"")
    laptop.work("Second")
    laptop.sync()
    tower.connect(bare).sync()
    assert tower.prompts() == ["First", "Second"]


def test_a_repository_that_is_given_up_first_returns_what_the_vault_has_lost(laptop):
    laptop.work("First").path.unlink()
    next(laptop.vault.glob("sessions/*/*/*")).unlink()
    overwrite(object_file(laptop.vault, "HEAD:README.md"), b"")
    laptop.scan()
    laptop.scan()
    assert laptop.prompts() == ["First"]


def test_a_vault_with_no_remote_is_packed(laptop, monkeypatch):
    monkeypatch.setattr(git_module, "_MAX_LOOSE_OBJECTS", 10)
    laptop.work("First")
    laptop.work("Second")
    assert git(laptop.vault, "count-objects").startswith("0 objects")
    assert_sound(laptop.vault)
