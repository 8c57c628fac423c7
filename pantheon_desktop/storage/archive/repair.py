"""Finds damage in the vault, its git history and the index, and repairs what it can.

Damage to the index can lie in any page, so any query may meet it. The archive then deletes the index and raises
`DamagedIndexError`, and the next reader or writer rebuilds the index from the vault. Whether the interrupted call may
run again depends on what it does:

- A read may, and so may a write that has the same effect when repeated, such as a scan. Decorate the function with
  `retry_after_index_rebuild`.
- Any other write may run again only if nothing was stored yet. Decorate the function, and also put the write in an
  `unrepeatable_write` block.

`tests/storage/test_repeated_writes.py` fails on a write that is neither in such a block nor known to be safe.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

import apsw

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.archive.archive import Archive, DamagedIndexError, Progress, Reader, no_progress
from pantheon_desktop.storage.index.turns import TurnStore
from pantheon_desktop.storage.vault.git import GitError
from pantheon_desktop.storage.vault.history import History
from pantheon_desktop.storage.vault.store import GUARD_PREFIXES, is_intact, is_sealed, stream_of
from pantheon_desktop.storage.vault.verify import Fault, Verification, verify

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_REPAIR_COMMIT_MESSAGE = "Repair the vault"


# Rebuilding the index


def update_index(archive: Archive, progress: Progress = no_progress) -> None:
    """Index the vault's files that came, went or changed without the index being told."""
    with archive.writing(check=True, progress=progress):
        pass  # Opening the transaction does the work.


def rebuild_index(archive: Archive, progress: Progress = no_progress) -> None:
    """Empty the index, and build it again from the vault."""
    with archive.writing(rebuild=True, progress=progress):
        pass  # Opening the transaction does the work.


# Retrying a call that met a damaged index


class InterruptedWriteError(PantheonError):
    """A damaged index interrupted a write that must not be repeated. The message says whether the write was stored."""


class _Write:
    """A write that has begun, and that would be stored twice if its call ran again."""

    def __init__(self, archive: Archive, subject: str, is_stored: Callable[[Reader], bool] | None) -> None:
        self._archive = archive
        self._subject = subject
        self._is_stored = is_stored
        self.has_finished = False

    def refuse_retry_if_stored(self) -> None:
        """Rebuild the index, and raise InterruptedWriteError unless the write is known to have stored nothing."""
        with self._archive.reading() as reader:  # This rebuilds the index.
            if self.has_finished or (self._is_stored and self._is_stored(reader)):
                raise InterruptedWriteError(
                    f"{self._subject} was stored, but then Pantheon found its index damaged.\n"
                    "The index has been rebuilt. Do not repeat the change."
                )
        if not self._is_stored:
            raise InterruptedWriteError(
                f"{self._subject} was interrupted by a damaged index, and may have been stored in whole or in part.\n"
                "The index has been rebuilt. Check the result before you repeat the change."
            )


_begun_writes: ContextVar[list[_Write] | None] = ContextVar("begun_writes", default=None)
"""The unrepeatable writes of the call in progress. Nested calls share the outermost call's list."""


@contextlib.contextmanager
def unrepeatable_write(
    archive: Archive, subject: str, is_stored: Callable[[Reader], bool] | None = None
) -> Iterator[None]:
    """Mark a write that `retry_after_index_rebuild` must not run twice.

    `subject` starts the error message, as in "The memory". `is_stored` looks for the write in the rebuilt index, if
    the damage was met inside this block. Without it, such a write counts as possibly stored, because files reach the
    vault before they are indexed.
    """
    write = _Write(archive, subject, is_stored)
    begun = _begun_writes.get()
    if begun is not None:
        begun.append(write)
    yield
    write.has_finished = True


def retry_after_index_rebuild(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a function run once more if it meets a damaged index, unless that would repeat an `unrepeatable_write`."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with contextlib.suppress(DamagedIndexError), _guarding_writes():
            return function(*arguments, **options)
        with _guarding_writes():
            return function(*arguments, **options)

    return call


@contextlib.contextmanager
def _guarding_writes() -> Iterator[None]:
    """Turn DamagedIndexError into InterruptedWriteError if the block may have stored an unrepeatable write."""
    writes = _begun_writes.get()
    if writes is None:
        writes = []
    first_own = len(writes)
    token = _begun_writes.set(writes)
    try:
        yield
    except DamagedIndexError:
        for write in writes[first_own:]:
            write.refuse_retry_if_stored()
        del writes[first_own:]
        raise
    finally:
        _begun_writes.reset(token)


# Repairing the vault and its history


def retry_after_git_repair(archive: Archive, work: Callable[[], _Result]) -> _Result:
    """Run `work`, which uses git. If it fails on a damaged repository, repair the repository and run it again."""
    try:
        return work()
    except PantheonError:
        if not History(archive.vault).is_suspect():
            raise
    archive.commit(_REPAIR_COMMIT_MESSAGE)  # A commit repairs git's own files on the way.
    return work()


def verify_archive(archive: Archive, progress: Progress, *, repair: bool) -> Verification:
    """Check the index, every file of the vault and git's history.

    With `repair`, restore the files that git has a good copy of, and set a damaged repository aside. A damaged index
    is rebuilt either way.
    """
    repaired = _rebuild_index_if_damaged(archive, progress)
    with archive.lock("sync"), archive.history() as history:
        if repair:
            history.rebuild_head_and_index()
        result = _verify_files(archive, history, progress)

        # Files are restored before the repository is set aside, because it may have their only good copy.
        if repair:
            with contextlib.suppress(GitError):  # The check of the history below meets the same damage.
                restored = _restore_files(archive, history, [fault.path for fault in result.faults])
                if restored:
                    repaired += [fault for fault in result.faults if fault.path in restored]
                    result = _verify_files(archive, history, no_progress)

        try:
            history.check()
        except GitError as error:
            if repair:
                repaired.append(Fault(".git", f"was damaged, and is now in {history.set_aside()}"))
            else:
                result.faults.append(Fault(".git", str(error)))

    if repaired:
        archive.seal_and_commit(_REPAIR_COMMIT_MESSAGE)
    result.repaired = repaired
    return result


def repair_before_sync(archive: Archive) -> None:
    """Restore the damaged files that can be found quickly: placements, tombstones and files of the wrong size.

    Raises PantheonError if a placement or a tombstone cannot be restored, as the sync would send what it withholds.
    """
    vault = archive.vault
    with archive.history() as history:
        committed_sizes = {path: size for path, size in history.sizes().items() if is_sealed(path)}

        # Guards are restored first, because the tombstones among them say which other files are rightly missing.
        guards = {path for path in committed_sizes if path.startswith(GUARD_PREFIXES)}
        guards.update(vault.sealed_files(*(folder.rstrip("/") for folder in GUARD_PREFIXES)))
        damaged = [path for path in guards if vault.size(path) is None or not is_intact(path, vault.read(path))]
        lost = set(damaged) - set(_restore_files(archive, history, damaged))
        if lost:
            raise PantheonError(f"{min(lost)} in the vault is damaged, so nothing is sent.\nRun `pantheon verify`.")

        with archive.writing(check=True) as writer:
            resized = [path for path, size in committed_sizes.items() if vault.size(path) != size]
            damaged = [path for path in resized if not writer.loader.is_file_withdrawn(path)]
        _restore_files(archive, history, damaged)


def _restore_files(archive: Archive, history: History, paths: list[str]) -> list[str]:
    """Restore files from git and index them again. Returns the paths that git had a good copy of."""
    if not paths:
        return []
    with archive.writing() as writer:
        restored = history.restore(paths)
        # The index's rows for these streams may have been made from the damaged files. No file has the size -1,
        # so the streams are loaded again.
        writer.db.executemany("UPDATE files SET size = -1 WHERE stream = ?", [(stream_of(path),) for path in restored])
        archive.reconcile(writer)
    return restored


def _verify_files(archive: Archive, history: History, progress: Progress) -> Verification:
    """Check the vault's files, and that the text of every turn which a fork shares is stored somewhere."""
    committed = {}
    with contextlib.suppress(GitError):
        committed = history.files()
    with archive.writing() as writer:
        result = verify(archive.vault, committed, writer.loader.is_file_withdrawn, progress)
        if not result.faults:  # Indexing a changed file would restore it without telling the user.
            archive.reconcile(writer)
        for path in TurnStore(writer.db, archive.vault).files_with_orphans():
            result.faults.append(Fault(path, "has turns whose text is in a session that is not in the vault"))
    return result


def _rebuild_index_if_damaged(archive: Archive, progress: Progress) -> list[Fault]:
    """Run SQLite's integrity check, and rebuild the index if it fails. Returns the fault that was repaired, if any."""
    with contextlib.suppress(DamagedIndexError), archive.writing() as writer:
        if writer.db.execute("PRAGMA integrity_check(1)").get == "ok":
            return []
        raise apsw.CorruptError  # This makes the archive delete the file. Even dropping its tables could fail.
    rebuild_index(archive, progress)
    return [Fault("The index", "was damaged")]
