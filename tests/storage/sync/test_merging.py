"""A folder of many bundles is cheap to join, and its bundles are merged without loss."""

import random
import shutil
import zlib

import pytest
from support import git, needs
from support.machines import everything_in, settle

from pantheon_desktop.core import processes
from pantheon_desktop.storage.sync import bundles
from pantheon_desktop.storage.sync.bundle_stores import FolderStore, RcloneStore
from pantheon_desktop.storage.sync.bundles import BundleRemote
from pantheon_desktop.storage.sync.unbundle import bundle_name
from pantheon_desktop.storage.vault.git import Git


class Peer:
    """A repository that syncs bare files with a folder, without an archive."""

    def __init__(self, root, folder, store=None):
        root.mkdir()
        folder.mkdir(exist_ok=True)
        self.folder, self.git, self.files = folder, Git(root), {}
        self.git.ensure_repository()
        self.remote = BundleRemote(self.git, "default", store or FolderStore(folder), root.name)

    def write(self, number):
        blob = self.git.run("hash-object", "-w", "--stdin", stdin="A line in common\n" * 50 + str(number))
        self.files[path_of(number)] = blob

    def sync(self, unwanted=()):
        listing = self.remote.fetch()
        self.files = {path: blob for path, blob in (self.files | listing.files).items() if path not in unwanted}
        self.remote.send({path: blob for path, blob in self.files.items() if path not in listing.files}, set())
        self.remote.tidy(set(unwanted))
        return listing

    def send_each(self, numbers):
        for number in numbers:
            self.write(number)
            self.remote.send({path_of(number): self.files[path_of(number)]}, set())


def path_of(number):
    return f"spaces/spaceaaaaa/{number:016x}.jsonl"


def bundles_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.bundle")}


@pytest.fixture
def peer(tmp_path, folder):
    return lambda name, place=folder, store=None: Peer(tmp_path / name, place, store)


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr(bundles, "MIN_BUNDLES_TO_MERGE", 3)


def test_joining_takes_as_many_processes_for_many_bundles_as_for_few(peer, monkeypatch):
    started, run = [], processes.run
    monkeypatch.setattr(processes, "run", lambda *given, **named: started.append(given) or run(*given, **named))
    writer, counts = peer("writer"), []
    for total in (2, 12):
        writer.send_each(range(len(writer.files), total))
        newcomer = peer(f"joins-{total}")
        started.clear()
        assert newcomer.sync().files == writer.files
        counts.append(len(started))
    assert counts[0] == counts[1]


def test_bundles_that_overlap_leave_a_sound_repository(peer):
    writer, newcomer = peer("writer"), peer("newcomer")
    for number in range(4):
        writer.write(number)
        writer.remote.send(dict(writer.files), set())
    assert newcomer.sync().files == writer.files
    for command in ("fsck", "repack -d --geometric=2", "gc --prune=now", "fsck"):
        newcomer.git.run(*command.split())
    assert newcomer.git.contents(newcomer.files) == writer.git.contents(writer.files)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole[:-60],
        lambda whole: b"No bundle",
        lambda whole: whole[:16] + b"f" * 40 + whole[56:],
        lambda whole: whole[: whole.index(b"PACK") + 8] + b"\xff" * 4 + zlib.compress(b"x") + bytes(20),
    ],
)
def test_a_bad_bundle_with_the_right_name_keeps_no_other_out(peer, folder, spoil):
    writer = peer("writer")
    writer.send_each(range(3))
    content = spoil(next(folder.rglob("*.bundle")).read_bytes())
    (folder / f"{bundle_name(content)}.bundle").write_bytes(content)
    listing = peer("newcomer").sync()
    assert (listing.files, listing.incomplete_bundles) == (writer.files, 1)


def test_old_bundles_go_once_another_machine_has_the_merge_whole(peer, folder, soon):
    one, two = peer("one"), peer("two")
    one.send_each(range(3))
    old = bundles_in(folder)
    one.sync()
    one.sync()
    [merge] = bundles_in(folder) - old
    whole = (folder / merge).read_bytes()
    (folder / merge).write_bytes(whole[:-5])
    two.sync()
    assert old < bundles_in(folder)
    (folder / merge).write_bytes(whole)
    two.sync()
    assert old.isdisjoint(bundles_in(folder))
    assert peer("newcomer").sync().files == one.files


@pytest.mark.parametrize("through_rclone", [False, True])
def test_a_lone_machine_removes_them_after_a_while(peer, folder, soon, monkeypatch, through_rclone):
    if through_rclone:
        needs(shutil.which("rclone"), "rclone")
    peer("retired").send_each(range(3))
    (folder / "notes.txt").write_text("Mine")
    one = peer("one", store=RcloneStore(str(folder)) if through_rclone else None)
    one.sync()
    assert len(bundles_in(folder)) == 4
    monkeypatch.setattr(bundles, "UPLOAD_GRACE_SECONDS", 0)
    one.sync()
    assert (len(bundles_in(folder)), len(one.git.refs("refs/vaults")), len(one.sync().files)) == (1, 1, 3)
    assert (folder / "notes.txt").exists()


def test_a_merge_that_lacks_a_file_does_not_replace_its_bundle(peer, folder, soon):
    one = peer("one")
    one.send_each(range(3))
    one.sync(unwanted={path_of(0)})
    peer("two").sync()
    assert (len(bundles_in(folder)), len(peer("newcomer").sync().files)) == (2, 3)


def test_a_late_merge_does_not_undo_a_purge(peer, folder, tmp_path, soon):
    one, away = peer("one"), peer("away", tmp_path / "offline")
    one.send_each(range(3))
    shutil.copytree(folder, away.folder, dirs_exist_ok=True)
    away.sync()
    one.remote.purge(lambda path: path == path_of(0))
    shutil.copytree(away.folder / "away", folder / "away")
    one.sync(unwanted={path_of(0)})
    assert set(peer("newcomer").sync().files) == {path_of(1), path_of(2)}


@pytest.mark.parametrize("seed", range(2))
def test_nothing_is_lost_whatever_order_files_and_removals_arrive_in(peer, tmp_path, soon, seed):
    chance, cloud = random.Random(seed), {}
    peers = [peer(name, tmp_path / f"drive-{name}") for name in "abc"]
    removed = set()

    def sync(one, *, is_prompt):
        for path, content in cloud.items():
            fate, file = "whole" if is_prompt else chance.choice(["whole", "whole", "half", "late"]), one.folder / path
            if path in removed and fate != "late":
                file.unlink(missing_ok=True)
            elif fate == "whole" or (fate == "half" and not file.exists()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if fate == "whole" else content[:99])
        before = bundles_in(one.folder)
        one.sync()
        after = bundles_in(one.folder)
        cloud.update({path: (one.folder / path).read_bytes() for path in after - before})
        removed.update(before - after)

    for number in range(14):
        one = chance.choice(peers)
        one.write(number)
        sync(one, is_prompt=False)
    # The service alone has everything, before any machine could notice a gap and fill it.
    newcomer = peer("newcomer", tmp_path / "drive-new")
    sync(newcomer, is_prompt=True)
    assert removed
    assert set(newcomer.files) == set(map(path_of, range(14)))


def test_machines_sync_through_merges_which_leave_out_the_forgotten(laptop, tower, third, folder, soon):
    laptop.connect(folder)
    tower.connect(folder)
    secret = laptop.work("Forget ZEBRA")
    laptop.sync()
    laptop.work("One")
    laptop.sync()
    laptop.forget(secret.id)
    laptop.work("Two")
    laptop.sync()
    settle(laptop, tower)
    assert len(bundles_in(folder)) == 1
    assert b"ZEBRA" not in everything_in(folder)
    third.connect(folder).sync()
    assert third.prompts() == ["One", "Two"]
    git(third.vault, "fsck")
