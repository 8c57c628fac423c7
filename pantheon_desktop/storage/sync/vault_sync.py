"""Syncs one vault with its remote: receives the files that this machine lacks, then sends what the remote lacks."""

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
from pantheon_desktop.storage.sync.bundle_stores import FolderStore, RcloneStore
from pantheon_desktop.storage.sync.bundles import BundleRemote
from pantheon_desktop.storage.sync.git_remote import GitRemote
from pantheon_desktop.storage.sync.login import Login
from pantheon_desktop.storage.sync.outgoing_files import OutgoingFiles
from pantheon_desktop.storage.sync.receive import Receiver, ReceiveResult
from pantheon_desktop.storage.sync.remote import REMOTE_REFS_PREFIX, PushRejectedError, Remote, RemoteListing
from pantheon_desktop.storage.sync.remote_contents import RemoteContents, subject_of_file
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.validation import MAX_FILE_BYTES
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, MANIFEST, WITHDRAWABLE_PREFIXES, check_format, is_sealed

NOT_PURGED_NOTICE = "Its history still holds what was forgotten or redacted, and each sync tries to clean it."

_MAX_PUSH_ATTEMPTS = 6
_BACKOFF_SECONDS = 0.1  # The longest wait before the next attempt is this, doubled for each attempt so far.
_FOLDER_SENDING_ORDER = ("placements", "spaces", "sessions", "memories", "skills", "tombstones")
_MAX_LISTED_REFUSALS = 3
_MAX_SPACE_NAME_BYTES = 60


class VaultSync:
    """Syncs one vault with its remote. The caller holds the sync lock.

    `find_withheld` returns the ids of the spaces and sessions that may go to no vault.
    """

    def __init__(
        self,
        archive: Archive,
        status: SyncStatus,
        vault: str,
        connection: VaultSettings,
        login: Login,
        find_withheld: Callable[[Reader], set[str]],
    ) -> None:
        self._archive = archive
        self._status = status
        self._vault = vault
        self._address = login.address
        self._find_withheld = find_withheld
        self._contents = RemoteContents(vault=vault, remote=connection.remote)
        self._git = Git(archive.vault.root)
        self._git.clear_stale_locks(f"{REMOTE_REFS_PREFIX}/{vault}/*", "packed-refs")
        self._remote = self._open_remote(login, connection)

    def check(self) -> None:
        """Raise PantheonError unless the remote can be reached and may hold this vault. Nothing is sent."""
        self._remote.check()
        if self._address.kind == "git":
            self._fetch()

    def run(self, report: SyncReport, progress: Progress) -> None:
        """Sync the vault. The report is filled in along the way, so it shows what was done before any failure."""
        unwanted = self._receive_and_send(report, progress)
        self._remote.tidy(unwanted)

        if self._contents.is_stale:
            try:
                self.purge()
            except PantheonError as error:  # A branch may refuse force pushes, which must not stop syncing.
                report.notices.append(f"{NOT_PURGED_NOTICE} {error}")

        with self._archive.history():
            self._git.compact()

    def purge(self) -> None:
        """Rewrite the remote's history without the files that it should not have. A `run` must come first."""
        remote_files = self._fetch().files
        local_files = self._committed_files()
        with self._archive.reading() as reader:
            outgoing = self._outgoing_files(reader, local_files, remote_files)
            self._remote.purge(outgoing.is_unwanted)

        # The remote's old history was fetched into the local repository, so that needs cleaning again.
        self._status.remote_contents.save_tombstones_purged_locally(set())
        self._contents.is_stale = False
        self._status.remote_contents.save(self._contents)

    def _open_remote(self, login: Login, connection: VaultSettings) -> Remote:
        address = login.address
        if address.kind == "git":
            return GitRemote(self._git, self._vault, login, connection)
        store = FolderStore(Path(address.path)) if address.kind == "folder" else RcloneStore(address.path)
        return BundleRemote(self._git, self._vault, store, self._archive.machine)

    def _receive_and_send(self, report: SyncReport, progress: Progress) -> set[str]:
        """Receive and then send, starting over if another machine pushes in between.

        Returns the paths that the remote had and should not have.
        """
        for attempt in itertools.count(1):
            remote_files = self._fetch_and_receive(report, progress)
            outgoing, unwanted = self._plan_sending(remote_files, report)
            try:
                if outgoing or unwanted:
                    report.removed = self._remote.send(outgoing, unwanted)
                    report.sent = sum(1 for path in outgoing if is_sealed(path))
                break
            except PushRejectedError:
                if attempt == _MAX_PUSH_ATTEMPTS:
                    raise
                time.sleep(random.uniform(0, _BACKOFF_SECONDS * 2**attempt))
        return unwanted

    # Receiving

    def _fetch_and_receive(self, report: SyncReport, progress: Progress) -> Tree:
        """Bring this machine up to date with the remote, and return the remote's files."""
        listing = self._fetch()
        report.waiting = listing.incomplete_bundles
        self._load_remote_contents(listing.files)

        result = self._receive(listing.files, progress)
        report.received += result.written
        report.waiting += result.waiting
        report.notices = _describe_refusals(result.refused) + self._describe_skipped(result.skipped_sessions)
        return listing.files

    def _fetch(self) -> RemoteListing:
        """Fetch from the remote. Raises PantheonError if its vault has a format that this release must leave alone."""
        listing = self._remote.fetch()
        if blob := listing.files.get(MANIFEST):
            is_readable = self._git.sizes([blob])[blob] < MAX_FILE_BYTES
            manifest = self._git.contents({MANIFEST: blob})[MANIFEST] if is_readable else b""
            check_format(manifest, self._address.text)
        return listing

    def _receive(self, remote_files: Tree, progress: Progress) -> ReceiveResult:
        """Write and commit the remote's files that are missing here and are not withdrawn."""
        present = self._committed_files().keys() & self._archive.vault.sealed_files()
        with self._archive.reading() as reader:
            is_withdrawn = reader.loader.is_file_withdrawn
            missing = {
                path: blob for path, blob in remote_files.items() if path not in present and not is_withdrawn(path)
            }

        skipped_sessions = self._status.skipped_sessions(self._vault)
        receiver = Receiver(self._archive, self._git, self._vault, skipped_sessions, self._contents.subjects)
        result = receiver.receive(missing, progress)
        self._status.save_skipped_sessions(self._vault, result.skipped_sessions)

        if result.written or result.masked_a_secret:
            self._archive.seal_and_commit(f"Take {counted(result.written, 'file')} from {self._vault}")
        return result

    def _describe_skipped(self, skipped_sessions: dict[str, str]) -> list[str]:
        """Return a notice for each space of which the remote has sessions that this machine skipped and lacks."""
        with self._archive.reading() as reader:
            names = reader.spaces.names()
            local_sessions = reader.catalog.spaces_by_session().keys()

        spaces = {space for session, space in skipped_sessions.items() if session not in local_sessions}
        space_names = {names[space] for space in spaces if space in names}
        return [
            f"This vault has sessions of “{one_line(name, _MAX_SPACE_NAME_BYTES)}”, but on this machine that space "
            "is not in the vault. Move the space into the vault to share them."
            for name in sorted(space_names)
        ]

    # Sending

    def _plan_sending(self, remote_files: Tree, report: SyncReport) -> tuple[Tree, set[str]]:
        """Return the files to send, in order, and the paths to remove from the remote."""
        local_files = self._committed_files()
        with self._archive.reading() as reader:
            outgoing = self._outgoing_files(reader, local_files, remote_files)
            differing = (path for path, blob in local_files.items() if remote_files.get(path) != blob)
            lacking = [path for path in differing if outgoing.should_have(path)]
            unwanted = {path for path in remote_files if outgoing.is_unwanted(path)}
            self._record_withdrawals(outgoing, local_files, remote_files)

        # The files are recorded before they are sent, because a push can succeed and still be reported as failed.
        on_both_sides = remote_files.keys() & local_files.keys()
        self._record_held_files([*lacking, *on_both_sides])

        sizes = self._git.sizes(local_files[path] for path in lacking)
        sendable = []
        for path in lacking:
            if sizes[local_files[path]] > MAX_FILE_BYTES:
                report.notices.append(f"{path} is too large to send.")
            else:
                sendable.append(path)

        fixed_files = [path for path in FIXED_FILES if path in local_files and path not in remote_files]
        paths = fixed_files + sorted(sendable, key=_sending_order)
        return {path: local_files[path] for path in paths}, unwanted

    def _outgoing_files(self, reader: Reader, local_files: Tree, remote_files: Tree) -> OutgoingFiles:
        return OutgoingFiles(reader, self._contents, local_files, remote_files, self._find_withheld(reader))

    def _committed_files(self) -> Tree:
        with self._archive.history() as history:
            return history.files()

    # The record of the remote's contents

    def _load_remote_contents(self, remote_files: Tree) -> None:
        """Load the record of what the remote has held, and add its present files.

        If there is no record yet, it is built from the remote's history.
        """
        saved = self._status.remote_contents.get(self._contents.remote)
        local_files = self._committed_files()
        paths = set(remote_files)
        if saved:
            self._contents = msgspec.structs.replace(saved, vault=self._vault)
        else:
            paths.update(self._paths_in_remote_history())

        subjects = self._contents.subjects
        unrecorded = [path for path in paths if is_sealed(path) and subject_of_file(path) not in subjects]
        with self._archive.reading() as reader:
            # Only a file that this machine has or had counts. Otherwise a vault could claim any session by naming it.
            self._record_held_files(
                path for path in unrecorded if path in local_files or reader.loader.is_file_withdrawn(path)
            )

    def _paths_in_remote_history(self) -> list[str]:
        tips = self._git.refs(f"{REMOTE_REFS_PREFIX}/{self._vault}/").values()
        if not tips:
            return []
        stdin = "".join(f"{tip}\n" for tip in tips)
        output = self._git.run(
            "log", "--stdin", "--format=", "--name-only", "--no-renames", "--root", "-m", stdin=stdin
        )
        return output.splitlines()

    def _record_held_files(self, paths: Iterable[str]) -> None:
        """Add the sessions and spaces of these files to the record, and save it."""
        self._contents.subjects.update(
            subject_of_file(path) for path in paths if path.startswith(WITHDRAWABLE_PREFIXES)
        )
        self._status.remote_contents.save(self._contents)

    def _record_withdrawals(self, outgoing: OutgoingFiles, local_files: Tree, remote_files: Tree) -> None:
        """Mark the remote as stale if a withdrawn file is about to be removed from it, or a tombstone is new to it."""
        contents = self._contents
        withdrawn = {path for path in remote_files if outgoing.is_withdrawn_here(path)}
        removable = {path for path in withdrawn if outgoing.is_unwanted(path)}
        new_tombstones = outgoing.effective_tombstones - contents.carried_out
        if removable or new_tombstones:
            contents.is_stale = True
        contents.files_left = len(withdrawn - removable)
        contents.carried_out = {path for path in local_files if path.startswith("tombstones/")}


def _sending_order(path: str) -> tuple[int, bool, str]:
    """Return a sort key that puts each file after the files that it needs, such as a chunk after its parts."""
    top_folder = path.partition("/")[0]
    is_chunk = path.endswith(".jsonl")
    return _FOLDER_SENDING_ORDER.index(top_folder), is_chunk, path


def _describe_refusals(reasons: dict[str, str]) -> list[str]:
    """Return a notice for each of the first few refused files, and one that counts the rest."""
    listed = sorted(reasons)[:_MAX_LISTED_REFUSALS]
    notices = [f"Refused {path}, which {reasons[path]}." for path in listed]
    if len(reasons) > len(listed):
        notices.append(f"Refused {counted(len(reasons) - len(listed), 'more file')}.")
    return notices
