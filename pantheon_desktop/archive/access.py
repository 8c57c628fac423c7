"""Opens the archive for reading or writing, and recovers from whatever the last writer left."""

import contextlib
from collections.abc import Callable, Iterator

import apsw
import filelock

from pantheon_desktop.archive.writer import Writer
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.index import database
from pantheon_desktop.index.catalog import Catalog
from pantheon_desktop.index.turns import TurnStore
from pantheon_desktop.locations import Locations
from pantheon_desktop.vault.history import History, require_git
from pantheon_desktop.vault.store import Vault
from pantheon_desktop.vault.verify import Fault, Verification, verify

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""

_DAMAGED_INDEX = (apsw.CorruptError, apsw.NotADBError)
_FOR_EVER = -1


def no_progress(done: int, total: int) -> None:
    pass


class BusyError(PantheonError):
    """Another writer kept the lock for longer than the caller would wait."""


class Reader:
    """One consistent view of the archive."""

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self.db = connection
        self.catalog = Catalog(connection)
        self.turns = TurnStore(connection, vault)


class Archive:
    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._vault = Vault(locations.vault)
        self._unfinished = locations.run / "writing"

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        if not (self._vault.exists() and self._has_index()):
            with self.writing():
                pass
        with self._connection() as db, db:
            yield Reader(db, self._vault)

    @contextlib.contextmanager
    def writing(
        self, *, check: bool = False, rebuild: bool = False, wait: float = _FOR_EVER, progress: Progress = no_progress
    ) -> Iterator[Writer]:
        """Take a turn at writing. All of it is kept, or else what reached the vault is picked up by the next writer.

        `check` looks for files that changed behind the index's back; `rebuild` starts the index anew.
        """
        is_new = not self._vault.exists()
        if is_new:
            require_git()
        with self._writer_lock(wait):
            if is_new:
                self._vault.create()
            if not self._has_index():
                database.delete(self._locations.index)
                rebuild = True
            interrupted = self._unfinished.exists()
            self._unfinished.touch()
            with self._connection() as db:
                database.for_writing(db)
                writer = Writer(db, self._vault)
                if rebuild or check or interrupted or is_new:
                    with db:
                        if rebuild:
                            database.reset(db)
                        self._vault.clear_scratch()
                        writer.loader.reconcile(progress)
                with db:
                    yield writer
                    writer.before_commit()
                writer.after_commit()
            self._unfinished.unlink()

    def reader_in(self, writer: Writer) -> Reader:
        """A view that includes what the writer has written so far."""
        return Reader(writer.db, self._vault)

    def seal_and_commit(self, message: str, *, idle_seconds: float = 0) -> int:
        """Returns how many journals stay open, as they grew within `idle_seconds`."""
        with self.writing() as writer:
            still_open = writer.seal(idle_seconds)
        with self._lock("commit"):  # A lock of its own, so that capture carries on while git works.
            History(self._vault.root).commit(message)
        return still_open

    def verify(self, progress: Progress) -> Verification:
        with self.writing(check=True) as writer, self._lock("commit"):

            def is_withdrawn(path: str) -> bool:
                return writer.loader.is_withdrawn(path, path.split("/")[-2])

            result = verify(self._vault, is_withdrawn, progress)
            for path in TurnStore(writer.db, self._vault).files_with_orphans():
                result.faults.append(Fault(path, "has turns whose text is in a session that is not in the vault"))
            return result

    def _has_index(self) -> bool:
        if not self._locations.index.exists():
            return False
        with contextlib.suppress(*_DAMAGED_INDEX), contextlib.closing(database.connect(self._locations.index)) as db:
            return database.is_built(db)
        return False

    @contextlib.contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        try:
            with contextlib.closing(database.connect(self._locations.index)) as db:
                yield db
        except _DAMAGED_INDEX as error:
            database.delete(self._locations.index)
            raise PantheonError("The index was damaged. Run this again, and it is rebuilt from the vault.") from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise PantheonError(f"Cannot write {self._locations.index}: {error}.\nIs the disk full?") from error

    @contextlib.contextmanager
    def _writer_lock(self, wait: float) -> Iterator[None]:
        # A waiting writer holds the queue, so that a long scan cannot take the lock straight back after each batch.
        lock = self._lock("write")
        try:
            with self._lock("queue").acquire(wait, poll_interval=0.01):
                lock.acquire(wait, poll_interval=0.01)
        except filelock.Timeout:
            raise BusyError("Another Pantheon process is writing to the vault. Try again in a moment.") from None
        try:
            yield
        finally:
            lock.release()

    def _lock(self, name: str) -> filelock.BaseFileLock:
        self._locations.create()
        return filelock.FileLock(self._locations.run / f"{name}.lock")
