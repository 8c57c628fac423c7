import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import git, needs
from support.convergence import ThroughFolders, converge
from support.machines import settle

TESTS = Path(__file__).parents[2]


def test_three_machines_converge_through_a_server_with_a_token_in_the_keyring(desktop, tmp_path):
    environment = desktop("--no-tray", keyring=True).environment | {"PYTHONPATH": str(TESTS)}
    command = [sys.executable, "-m", "support.convergence", tmp_path, "1", "2", "3"]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=300)
    assert result.stdout == "Converged.\n", result.stderr


@pytest.mark.parametrize("seed", [4, 5, 6])
def test_three_machines_converge_through_a_folder(tmp_path, seed):
    converge(tmp_path, ThroughFolders(), seed)


def test_a_handoff_made_on_one_machine_resumes_on_another(pair):
    laptop, tower = pair
    session = laptop.work("Add retries. Never change the payload.")
    laptop.handoff(session.id, commit=False)
    settle(laptop, tower)
    assert "Never change the payload" in tower.resume("shop").text
    assert tower.resume("shop") == laptop.resume("shop")


def test_syncing_again_writes_nothing(pair, remote):
    laptop, tower = pair
    laptop.work("One")
    tower.work("Two")
    settle(laptop, tower)
    before = sorted(remote.rglob("*"))
    assert [(report.sent, report.received) for report in (laptop.sync(), tower.sync())] == [(0, 0), (0, 0)]
    assert sorted(remote.rglob("*")) == before


def test_an_emptied_remote_deletes_nothing_and_is_filled_again(pair, remote, third):
    laptop, tower = pair
    laptop.work("One")
    tower.work("Two")
    settle(laptop, tower)
    was_bare = (remote / "HEAD").exists()
    shutil.rmtree(remote)
    if was_bare:
        git(remote.parent, "init", "--bare", remote.name)
    else:
        remote.mkdir()
    laptop.sync()
    third.connect(remote).sync()
    assert laptop.prompts() == third.prompts() == ["One", "Two"]


def test_a_rewritten_remote_deletes_nothing(laptop, tower, bare, tmp_path):
    laptop.work("One")
    laptop.connect(bare).sync()
    git(tmp_path, "clone", str(bare), "clone")
    git(tmp_path / "clone", "rm", "-r", "sessions")
    git(tmp_path / "clone", "commit", "--amend", "-m", "Rewritten")
    git(tmp_path / "clone", "push", "--force")
    laptop.sync()
    tower.connect(bare).sync()
    assert laptop.prompts() == tower.prompts() == ["One"]


def test_a_folder_holds_only_bundles_and_none_is_written_twice(laptop, folder):
    laptop.connect(folder).work("One")
    laptop.sync()
    before = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    laptop.work("Two")
    laptop.sync()
    after = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    assert [path.suffix for path in after] == [".bundle"] * 2
    assert all(after[path].st_mtime_ns == stat.st_mtime_ns for path, stat in before.items())


@pytest.mark.parametrize("arrived", [lambda whole: whole[:-9], lambda whole: whole[:200].ljust(len(whole), b"\0")])
def test_a_half_arrived_bundle_is_waited_out(laptop, tower, folder, arrived):
    laptop.connect(folder).work("One")
    laptop.sync()
    [bundle] = folder.rglob("*.bundle")
    whole = bundle.read_bytes()
    bundle.write_bytes(arrived(whole))
    assert (tower.connect(folder).sync().waiting, tower.prompts()) == (1, [])
    bundle.write_bytes(whole)
    assert (tower.sync().waiting, tower.prompts()) == (0, ["One"])


def test_an_rclone_remote_is_a_folder_too(laptop, tower, folder, monkeypatch):
    needs(shutil.which("rclone"), "rclone")
    for name, value in {"": os.devnull, "_DRIVE_TYPE": "alias", "_DRIVE_REMOTE": str(folder)}.items():
        monkeypatch.setenv(f"RCLONE_CONFIG{name}", value)
    secret = laptop.work("Forget me")
    laptop.work("One")
    tower.work("Two")
    settle(laptop.connect("rclone:drive:Pantheon"), tower.connect(folder / "Pantheon"))
    assert laptop.prompts() == tower.prompts() == ["Forget me", "One", "Two"]
    before = set(folder.rglob("*.bundle"))
    laptop.forget(secret.id)
    laptop.app.vaults.purge()
    assert len(before - set(folder.rglob("*.bundle"))) == 1
    monkeypatch.delenv("RCLONE_CONFIG_DRIVE_TYPE")
    assert "no remote called drive" in laptop.problem()


def test_many_syncs_are_packed_together(laptop, tower, bare, monkeypatch):
    monkeypatch.setattr("pantheon_desktop.storage.vault.git._MAX_PACKS", 2)
    laptop.connect(bare)
    tower.connect(bare)
    for number in range(6):
        laptop.work(f"Prompt {number}")
        laptop.sync()
        tower.sync()
    assert len(list(tower.vault.glob(".git/objects/pack/*.pack"))) <= 3
    assert (len(tower.prompts()), tower.verify(restore=False).faults) == (6, [])
