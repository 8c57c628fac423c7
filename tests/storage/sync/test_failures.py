"""Failed writes, kills, a full disk and many writers leave a vault that verifies and finishes on the next run."""

import contextlib
import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import git
from support.machines import Machine, settle

from pantheon_desktop import PantheonError
from pantheon_desktop.core import processes
from pantheon_desktop.storage.vault.store import Vault

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these use fork and process groups")
WRITING_COMMANDS = {"init", "update-index", "write-tree", "commit-tree", "update-ref", "fetch", "push", "bundle"}


class Trouble:
    """Fails the Nth write: to a file, or by git. It may fail before it takes effect, or after."""

    def __init__(self, patch, failing, *, after):
        self.has_struck = False
        calls = itertools.count()

        def guard(owner, name, counts=lambda *_: True):
            real = getattr(owner, name)

            def call(*arguments, **options):
                if not (counts(*arguments) and next(calls) == failing):
                    return real(*arguments, **options)
                if after:
                    real(*arguments, **options)
                self.has_struck = True
                raise OSError(errno.EIO, "Input/output error")

            patch.setattr(owner, name, call)

        guard(processes, "run", lambda command, *_: WRITING_COMMANDS.intersection(command))
        for owner, name in ((Path, "replace"), (Vault, "append"), (Vault, "flush_to_disk"), (Vault, "delete")):
            guard(owner, name)


def for_every_write(stage, monkeypatch, action, check, *, after):
    """Run `action` and then `check` once for each write of the action, failing that write. Returns how many there are.

    Each attempt starts from the same files, at the same paths.
    """
    saved = stage.with_name("saved")
    shutil.copytree(stage, saved)
    for failing in itertools.count():
        with monkeypatch.context() as patch:
            trouble = Trouble(patch, failing, after=after)
            try:
                action()
            except (OSError, PantheonError):
                assert trouble.has_struck
        check()
        if not trouble.has_struck:
            break
        shutil.rmtree(stage)
        shutil.copytree(saved, stage)
    return failing


@pytest.mark.parametrize("after", [False, True])
def test_any_write_of_a_scan_may_fail(tmp_path, monkeypatch, after):
    whole = Machine(tmp_path / "whole")
    session = whole.work("One")
    session.run("dump", "x " * 75_000)
    whole.scan()
    machine = Machine(tmp_path / "stage" / "machine")
    machine.home = whole.home

    def check():
        assert machine.verify(restore=False).faults == []
        machine.scan()
        assert (machine.turns(), git(machine.vault, "status", "--porcelain")) == (whole.turns(), "")

    assert for_every_write(tmp_path / "stage", monkeypatch, machine.scan, check, after=after) > 12


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("kind", ["git", "folder"])
def test_any_write_of_a_sync_may_fail(tmp_path, monkeypatch, kind, after):
    stage = tmp_path / "stage"
    laptop, tower = Machine(stage / "laptop"), Machine(stage / "tower")
    if kind == "git":
        git(stage, "init", "--bare", "remote")
    gone = tower.work("Forget this")
    long = "Long " * 30_000
    tower.work("Use zebrafish")
    settle(tower.connect(stage / "remote"), laptop.connect(stage / "remote"))
    tower.work(long)
    tower.forget(gone.id)
    tower.redact("zebrafish")
    tower.sync()
    session = laptop.work("One")
    session.prompt("In the journal")
    laptop.catch_up()

    def check():
        assert laptop.verify(restore=False).faults == []
        laptop.sync()
        tower.sync()
        assert laptop.prompts() == tower.prompts() == ["In the journal", long, "One", "Use [masked:custom]"]
        assert b"zebrafish" not in laptop.files()

    assert for_every_write(stage, monkeypatch, laptop.app.vaults.sync, check, after=after) > 20


@pytest.mark.parametrize("way", ["forget", "redact"])
def test_any_write_of_a_withdrawal_may_fail(tmp_path, monkeypatch, way):
    laptop = Machine(tmp_path / "stage" / "laptop")
    session = laptop.work("Shared")
    fork = Path(shutil.copy(session.path, session.path.with_name("fork.jsonl")))
    session.run("dump", "zebrafish " * 15_000)
    laptop.scan()
    fork.unlink()
    session.path.unlink()

    def action():
        if way == "redact":
            laptop.redact("zebrafish")
        elif len(laptop.sessions()) == 2:
            laptop.forget(session.id)

    def check():
        assert laptop.verify(restore=False).faults == []
        action()
        laptop.scan()
        assert laptop.prompts() == (["Shared"] if way == "forget" else ["Shared", "Shared"])
        assert b"zebrafish" not in laptop.files()

    assert for_every_write(tmp_path / "stage", monkeypatch, action, check, after=True) > 5


# Forking from one process that has loaded Pantheon puts each kill into the work, and not into Python's start-up.
WORKER = """
import os, sys
from pantheon_desktop import Pantheon
from pantheon_desktop.app.services import vaults
for line in sys.stdin:
    if not (child := os.fork()):
        os.setsid()
        print(os.getpid(), flush=True)
        app = Pantheon()
        app.scan()
        app.vaults.sync()
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
"""


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", ["folder", "server"])
def test_a_hundred_kills_at_random_moments(laptop, tower, request, monkeypatch, kind, seed):
    """Twenty-five in each of the four runs."""
    monkeypatch.setattr("pantheon_desktop.storage.vault.git._STALE_LOCK_SECONDS", 0.2)
    remote = request.getfixturevalue("url" if kind == "server" else kind)
    chance = random.Random(seed)
    here = laptop.connect(remote).work("Here")
    there = tower.connect(remote).work("There")
    said = ["Here", "There"]
    kills = 0
    span = None
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with laptop.in_use():
        worker = subprocess.Popen([sys.executable, "-c", WORKER], **pipes)
    with worker:
        while kills < 25:
            for session in (here, there):
                said.append(f"Prompt {len(said)}")
                session.prompt(said[-1])
            if len(said) % 5 == 0:
                here.run("dump", f"{len(said)} " * 40_000)
            tower.scan()
            tower.sync()
            worker.stdin.write(b"go\n")
            child = int(worker.stdout.readline())
            started = time.monotonic()
            if span:
                time.sleep(chance.uniform(0, span))
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child, signal.SIGKILL)
            status = int(worker.stdout.readline())
            assert status in (0, signal.SIGKILL)
            kills += bool(status)
            span = span or time.monotonic() - started  # The first run shows how long one takes.
            assert laptop.verify(restore=False).faults == []
            laptop.scan()
            laptop.sync()
            assert laptop.prompts() == sorted(said)
    tower.sync()
    assert laptop.turns() == tower.turns()


FULL_DISK = """
import pathlib, random, shutil, sys
from support.machines import Machine
from pantheon_desktop import PantheonError
disk, other = map(pathlib.Path, sys.argv[1:])
tower = Machine(other / "tower")
tower.work(" ".join(map(str, random.Random(1).randbytes(60_000))))
tower.connect(other / "remote").sync()
failures = 0
for room in range(0, 2_000_000, 100_000):
    laptop = Machine(disk / "laptop").connect(other / "remote")
    laptop.home = other / "home"
    laptop.home.mkdir(exist_ok=True)
    with open(disk / "ballast", "wb") as ballast:
        ballast.write(bytes(shutil.disk_usage(disk).free - room))
    for step in (lambda: laptop.work("Mine " * 30_000), laptop.problem):
        try:
            failures += isinstance(step(), str)
        except (OSError, PantheonError):
            failures += 1
    (disk / "ballast").unlink()
    assert laptop.verify(restore=False).faults == []
    laptop.scan()
    laptop.sync()
    tower.sync()
    assert laptop.turns() == tower.turns() and len(laptop.prompts()) == 2
    shutil.rmtree(disk / "laptop")
    shutil.rmtree(other / "home")
print(failures)
"""


def test_a_disk_that_is_really_full(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', disk]
    path = str(Path(__file__).parents[2])
    command = [*mounted, sys.executable, "-c", FULL_DISK, disk, tmp_path]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 10
