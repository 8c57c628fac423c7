"""One exchange with one vault: take what it has, then send what it lacks. Callers hold the sync lock."""

import itertools
import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import VaultSettings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.storage.archive import Archive, Progress, Reader
from pantheon_desktop.storage.sync.address import RemoteAddress
from pantheon_desktop.storage.sync.bundle_stores import Folder, Rclone
from pantheon_desktop.storage.sync.bundles import BundleRemote
from pantheon_desktop.storage.sync.git_remote import GitRemote
from pantheon_desktop.storage.sync.login import Login
from pantheon_desktop.storage.sync.outgoing_files import OutgoingFiles, subject_at
from pantheon_desktop.storage.sync.receive import Receiver, Taken
from pantheon_desktop.storage.sync.remote import REFS, PushRejectedError, Remote
from pantheon_desktop.storage.sync.remote_contents import Holding
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.validation import LARGEST_FILE
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, MANIFEST, WITHDRAWABLE, check_format, is_sealed

_ATTEMPTS = 6
_SENDING_ORDER = ("placements", "spaces", "sessions", "memories", "skills", "tombstones")
_NAMED = 3
NOT_PURGED = "Its history still holds what was forgotten or redacted, and each sync tries to clean it."


class VaultSync:
    """`withheld` gives the spaces and sessions that the gate lets go to no vault."""

    def __init__(
        self,
        archive: Archive,
        ledger: SyncStatus,
        vault: str,
        connection: VaultSettings,
        login: Login,
        withheld: Callable[[Reader], set[str]],
    ) -> None:
        self._archive = archive
        self._withheld = withheld
        self._ledger = ledger
        self._vault = vault
        self._address = login.address
        self._holding = Holding(vault=vault, remote=connection.remote)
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
            self._recall_what_it_held(offered)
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
            except PushRejectedError:
                if attempt == _ATTEMPTS:
                    raise
                time.sleep(random.uniform(0, 0.1 * 2**attempt))
        self._remote.tidy(unwanted)
        try:
            if self._holding.is_stale:
                self.purge()
        except PantheonError as error:  # Such as a branch that refuses force pushes. Syncing goes on without it.
            report.notices.append(f"{NOT_PURGED} {error}")
        with self._archive.history():
            self._git.compact()

    def purge(self) -> None:
        """Rewrite the remote's past without what it should not have. It follows a `run`."""
        (offered, _), committed = self._fetch(), self._committed()
        with self._archive.reading() as reader:
            contents = OutgoingFiles(reader, self._holding, committed, offered, self._withheld(reader))
            self._remote.purge(contents.is_unwanted)
        self._ledger.holdings.note_carried_out_here(set())  # What was fetched before is still in the local repository.
        self._holding.is_stale = False
        self._ledger.holdings.save(self._holding)

    def _recall_what_it_held(self, offered: Tree) -> None:
        """Load the record of what the remote has held. The first time, that is read from its history."""
        known, committed = self._ledger.holdings.get(self._holding.remote), self._committed()
        paths = set(offered)
        if known:
            self._holding = msgspec.structs.replace(known, vault=self._vault)
        elif tips := self._git.refs(f"{REFS}/{self._vault}/"):
            log = ("log", "--stdin", "--format=", "--name-only", "--no-renames", "--root", "-m")
            paths.update(self._git.run(*log, stdin="".join(f"{tip}\n" for tip in tips.values())).splitlines())
        with self._archive.reading() as reader:
            unknown = [path for path in paths if is_sealed(path) and subject_at(path) not in self._holding.subjects]
            # Only a file that this machine has or had counts, or a vault could claim any session by naming it.
            self._note_held(path for path in unknown if path in committed or reader.loader.covers(path))

    def _note_held(self, paths: Iterable[str]) -> None:
        self._holding.subjects.update(subject_at(path) for path in paths if path.startswith(WITHDRAWABLE))
        self._ledger.holdings.save(self._holding)

    def _open(self, address: RemoteAddress, login: Login, connection: VaultSettings) -> Remote:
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
            is_withdrawn = reader.loader.covers
            missing = {path: blob for path, blob in offered.items() if path not in have and not is_withdrawn(path)}
        intake = Receiver(
            self._archive, self._git, self._vault, self._ledger.passed_over(self._vault), self._holding.subjects
        )
        taken = intake.take(missing, progress)
        self._ledger.pass_over(self._vault, taken.passed_over)
        if taken.files or taken.has_masked:
            self._archive.seal_and_commit(f"Take {counted(taken.files, 'file')} from {self._vault}")
        return taken

    def _compare(self, offered: Tree, report: SyncReport) -> tuple[Tree, set[str]]:
        committed = self._committed()
        with self._archive.reading() as reader:
            contents = OutgoingFiles(reader, self._holding, committed, offered, self._withheld(reader))
            lacking = [path for path, blob in committed.items() if offered.get(path) != blob and contents.has(path)]
            unwanted = set(filter(contents.is_unwanted, offered))
            self._note_what_is_to_do(contents, offered, committed)
        # Before they are sent, as a push can work and still be reported as failed.
        self._note_held([*lacking, *(offered.keys() & committed.keys())])
        sizes = self._git.sizes(committed[path] for path in lacking)
        for path in [path for path in lacking if sizes[committed[path]] > LARGEST_FILE]:
            lacking.remove(path)
            report.notices.append(f"{path} is too large to send.")
        lacking.sort(key=lambda path: (_SENDING_ORDER.index(path.partition("/")[0]), path.endswith(".jsonl"), path))
        fixed = [path for path in FIXED_FILES if path in committed and path not in offered]
        return {path: committed[path] for path in fixed + lacking}, unwanted

    def _note_what_is_to_do(self, contents: OutgoingFiles, offered: Tree, committed: Tree) -> None:
        """Mark the remote as stale if it has a withdrawn file, or is getting a tombstone that is new to it."""
        holding = self._holding
        withdrawn = {path for path in offered if contents.is_withdrawn_here(path)}
        holding.files_left = sum(not contents.is_unwanted(path) for path in withdrawn)
        holding.is_stale |= len(withdrawn) > holding.files_left or not contents.tombstones <= holding.carried_out
        holding.carried_out = {path for path in committed if path.startswith("tombstones/")}

    def _committed(self) -> Tree:
        with self._archive.history() as history:
            return history.files()

    def _notices(self, taken: Taken) -> list[str]:
        notices = [f"Refused {path}, which {reason}." for path, reason in sorted(taken.refused.items())[:_NAMED]]
        if len(taken.refused) > _NAMED:
            notices.append(f"Refused {counted(len(taken.refused) - _NAMED, 'more file')}.")
        with self._archive.reading() as reader:
            names = reader.spaces.names()
            here = reader.catalog.spaces_by_session().keys()
        lacking = {
            names[space] for session, space in taken.passed_over.items() if space in names and session not in here
        }
        return notices + [
            f"It has sessions of “{one_line(name, 60)}”, which is not in it here. Move it there to share them."
            for name in sorted(lacking)
        ]
