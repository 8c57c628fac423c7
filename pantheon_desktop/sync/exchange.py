"""One exchange with one vault: take what it has, then send what it lacks. Callers hold the sync lock."""

import itertools
import random
import time
from collections.abc import Callable
from pathlib import Path

from pantheon_desktop.archive import Archive, Progress, Reader
from pantheon_desktop.index.loader import Loader
from pantheon_desktop.index.placement import Placements
from pantheon_desktop.settings import DEFAULT_VAULT, Connection
from pantheon_desktop.sync.address import Address
from pantheon_desktop.sync.bundles import BundleRemote
from pantheon_desktop.sync.git_remote import GitRemote
from pantheon_desktop.sync.inspection import LARGEST_FILE
from pantheon_desktop.sync.intake import Intake, Taken, withdrawn_by
from pantheon_desktop.sync.ledger import Ledger, SyncReport
from pantheon_desktop.sync.login import Login
from pantheon_desktop.sync.remote import REFS, OvertakenError, Remote
from pantheon_desktop.sync.shelves import Folder, Rclone
from pantheon_desktop.text import counted, one_line
from pantheon_desktop.vault.git import Git, Tree
from pantheon_desktop.vault.store import (
    FIXED_FILES,
    MANIFEST,
    WITHDRAWABLE,
    check_format,
    is_sealed,
    stream_of,
    subject_of,
)

_ATTEMPTS = 6
_SENDING_ORDER = ("placements", "spaces", "sessions", "memories", "skills", "tombstones")
_NAMED = 3


class Exchange:
    def __init__(self, archive: Archive, ledger: Ledger, vault: str, connection: Connection, login: Login) -> None:
        self._archive = archive
        self._ledger = ledger
        self._vault = vault
        self._address = login.address
        self._git = Git(archive.vault.root)
        self._git.clear_stale_locks(f"{REFS}/{vault}/*", "packed-refs")
        self._remote = self._open(login.address, login, connection)

    def check(self) -> None:
        self._remote.check()
        if self._address.kind == "git":
            self._fetch()

    def run(self, report: SyncReport, progress: Progress) -> None:
        """Fills in the report as it goes, as part of the work may be done when it fails."""
        for attempt in itertools.count(1):
            offered, report.waiting = self._fetch()
            taken = self._take(offered, progress)
            report.received += taken.files
            report.waiting += taken.waiting
            report.notices = self._notices(taken)
            lacking, unwanted = self._compare(offered, report)
            try:
                if lacking or unwanted:
                    report.removed = self._remote.send(lacking, unwanted)
                    report.sent = sum(map(is_sealed, lacking))
                break
            except OvertakenError:
                if attempt == _ATTEMPTS:
                    raise
                time.sleep(random.uniform(0, 0.1 * 2**attempt))
        self._remote.tidy(unwanted)
        with self._archive.history():
            self._git.compact()

    def purge(self) -> None:
        """After a `run`."""
        (offered, _), committed = self._fetch(), self._committed()
        with self._archive.reading() as reader:
            self._remote.purge(_Contents(self._archive, reader, self._vault, committed, offered).is_unwanted)

    def _open(self, address: Address, login: Login, connection: Connection) -> Remote:
        if address.kind == "git":
            return GitRemote(self._git, self._vault, login, connection)
        shelf = Folder(Path(address.path)) if address.kind == "folder" else Rclone(address.path)
        return BundleRemote(self._git, self._vault, shelf, self._archive.machine)

    def _fetch(self) -> tuple[Tree, int]:
        offer = self._remote.fetch()
        if blob := offer.files.get(MANIFEST):
            is_small = self._git.sizes([blob])[blob] < LARGEST_FILE
            check_format(self._git.contents({MANIFEST: blob})[MANIFEST] if is_small else b"", self._address.text)
        return offer.files, offer.waiting

    def _take(self, offered: Tree, progress: Progress) -> Taken:
        have = self._committed().keys() & self._archive.vault.sealed_files()
        with self._archive.reading() as reader:
            is_withdrawn = Loader(reader.db, self._archive.vault).covers
            missing = {path: blob for path, blob in offered.items() if path not in have and not is_withdrawn(path)}
        intake = Intake(self._archive, self._git, self._vault, self._ledger.passed_over(self._vault))
        taken = intake.take(missing, progress)
        self._ledger.pass_over(self._vault, taken.passed_over)
        if taken.files:
            self._archive.seal_and_commit(f"Take {counted(taken.files, 'file')} from {self._vault}")
        return taken

    def _compare(self, offered: Tree, report: SyncReport) -> tuple[Tree, set[str]]:
        committed = self._committed()
        with self._archive.reading() as reader:
            contents = _Contents(self._archive, reader, self._vault, committed, offered)
            lacking = [path for path, blob in committed.items() if offered.get(path) != blob and contents.has(path)]
            unwanted = set(filter(contents.is_unwanted, offered))
        sizes = self._git.sizes(committed[path] for path in lacking)
        for path in [path for path in lacking if sizes[committed[path]] > LARGEST_FILE]:
            lacking.remove(path)
            report.notices.append(f"{path} is too large to send.")
        lacking.sort(key=lambda path: (_SENDING_ORDER.index(path.partition("/")[0]), path.endswith(".jsonl"), path))
        fixed = [path for path in FIXED_FILES if path in committed and path not in offered]
        return {path: committed[path] for path in fixed + lacking}, unwanted

    def _committed(self) -> Tree:
        with self._archive.history() as history:
            return history.files()

    def _notices(self, taken: Taken) -> list[str]:
        notices = [f"Refused {path}, which {reason}." for path, reason in sorted(taken.refused.items())[:_NAMED]]
        if len(taken.refused) > _NAMED:
            notices.append(f"Refused {counted(len(taken.refused) - _NAMED, 'more file')}.")
        with self._archive.reading() as reader:
            names = dict(reader.db.execute("SELECT id, name FROM spaces"))
            here = {session for (session,) in reader.db.execute("SELECT id FROM sessions")}
        lacking = {
            names[space] for session, space in taken.passed_over.items() if space in names and session not in here
        }
        return notices + [
            f"It has sessions of “{one_line(name, 60)}”, which is not in it here. Move it there to share them."
            for name in sorted(lacking)
        ]


class _Contents:
    """Which of this machine's files belong in a vault."""

    def __init__(self, archive: Archive, reader: Reader, vault: str, committed: Tree, offered: Tree) -> None:
        self._vault = vault
        self._committed = committed
        self._placements = Placements(reader.db, archive.machine)
        self._spaces: dict[str, str] = dict(reader.db.execute("SELECT id, space FROM sessions"))
        self._is_withdrawn: Callable[[str], bool] = Loader(reader.db, archive.vault).covers
        # Other machines would only put back a file whose tombstone they never get.
        shared = [
            path
            for path in committed
            if path.startswith("tombstones/") and (path in offered or self.has(path) or self._has_left(path))
        ]
        self._withdrawn_there = {
            name for path in shared for record, *_ in archive.vault.records(path) for name in withdrawn_by(record)
        }

    def has(self, path: str) -> bool:
        if path.startswith("placements/"):
            return self._vault == DEFAULT_VAULT
        space = self._space_of(path)
        return bool(space and self._placements.vault_of(space) == self._vault and not self._is_withdrawn(path))

    def is_unwanted(self, path: str) -> bool:
        """Withdrawn; or moved out of the default vault, which is safe to drop only if this machine has it."""
        if not is_sealed(path) or not path.startswith(WITHDRAWABLE):
            return False
        is_withdrawn = not self._withdrawn_there.isdisjoint((path, subject_of(stream_of(path))))
        return is_withdrawn or (path in self._committed and self._has_left(path))

    def _has_left(self, path: str) -> bool:
        space = self._space_of(path)
        if not space or self._vault != DEFAULT_VAULT:
            return False
        return space not in self._placements.held and self._placements.vault_of(space) != DEFAULT_VAULT

    def _space_of(self, path: str) -> str | None:
        subject = subject_of(stream_of(path)) if is_sealed(path) else None
        return self._spaces.get(subject) if subject and path.startswith("sessions/") else subject
