"""Opens the archive for reading or writing, and recovers from whatever the last writer left.

The vault is the truth, and the index is a cache of it. So a write reaches the vault first and the index second. After
a crash the index can only be behind, and the next writer catches it up.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import NamedTuple

import apsw

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import NO_TIME_LIMIT, BusyError, Lock
from pantheon_desktop.storage.archive import read_only
from pantheon_desktop.storage.archive.tombstone_cleanup import carry_out_tombstones
from pantheon_desktop.storage.archive.writer import Transaction, Writer
from pantheon_desktop.storage.index import database
from pantheon_desktop.storage.index.loader import Loader
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.vault.git import GitError, require_git
from pantheon_desktop.storage.vault.history import History
from pantheon_desktop.storage.vault.store import DamagedFileError, Vault

Progress = Callable[[int, int], None]
"""A callback that is given the amount of work done and the total."""


def no_progress(done: int, total: int) -> None:
    """Ignore a report of progress."""


class DiskError(PantheonError, OSError):
    """The index cannot be written, as on a full or read-only disk."""


class DamagedIndexError(PantheonError):
    """The index was damaged and has been deleted. The next reader or writer rebuilds it."""


class AccessScope(NamedTuple):
    """The spaces that a paired caller may reach."""

    spaces: frozenset[str]
    """The recorded ids of the caller's spaces."""
    checkouts: frozenset[str]
    """The ids of the spaces whose files on this machine the caller may read."""


class Reader(Queries):
    """One consistent view of the archive."""

    def __init__(self, connection: apsw.Connection, archive: "Archive", scope: AccessScope | None = None) -> None:
        super().__init__(connection, archive.vault, is_scoped=scope is not None)
        self.archive = archive
        self.loader = Loader(connection, archive.vault)
        """A reader uses the loader only to ask what tombstones have withdrawn."""
        self.scope = scope
        """What a paired caller may reach. The queries keep to it already, so it matters only outside the index."""


class Archive:
    """The vault and its index, with the locks that Pantheon's processes share."""

    def __init__(self, locations: Locations) -> None:
        self.locations = locations
        self.vault = Vault(locations.vault)
        self.scope: AccessScope | None = None
        """What a paired caller may reach, or None for the owner."""
        self.may_write = True
        self._writing_marker = locations.run / "writing"
        """A file that exists during a transaction, and stays behind if the transaction is interrupted."""
        self._damage_note = locations.run / "damaged"
        """A file that names a vault file which is beyond repair, for the next writer to deal with."""

    @property
    def unscoped(self) -> "Archive":
        """The archive with every space, for a check that must see them all. Give a paired caller nothing from it."""
        return self

    @property
    def machine(self) -> str:
        """This machine's id. It is random, so it says nothing about the machine or its user."""
        path = self.locations.data / "machine"
        if not path.exists():
            try:
                with self.lock("machine"):
                    if not path.exists():  # Another process may have held the lock first.
                        write_atomic(path, secrets.token_hex().encode())
            except OSError:  # No record names this machine yet, so for reading any id will do.
                return derive_id(secrets.token_hex())
        return derive_id(path.read_text(encoding="utf-8"))

    # Reading

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        """Read one snapshot of the archive. This works on a full or read-only disk too."""
        with contextlib.ExitStack() as stack:
            try:
                db = self._open_snapshot(stack)
            except OSError:
                db = read_only.open_index(self.locations.index, self.vault)
                stack.callback(db.close)
            yield Reader(db, self)

    def reader_in(self, writer: Writer) -> Reader:
        """Return a reader that sees what the writer has written so far. It sees every space, as the writer does."""
        writer.flush_search_index()
        return Reader(writer.db, self)

    def _open_snapshot(self, stack: contextlib.ExitStack) -> apsw.Connection:
        """Begin to read the index, after building it if need be. The connection closes with `stack`."""
        if self.vault.exists() and self.locations.index.exists():
            with contextlib.suppress(DamagedIndexError), contextlib.ExitStack() as attempt:
                db = attempt.enter_context(self._read_transaction())
                if database.is_built(db):
                    stack.push(attempt.pop_all())
                    return db

        with self.writing():
            pass  # Opening a transaction creates the vault and builds the index.
        return stack.enter_context(self._read_transaction())

    @contextlib.contextmanager
    def _read_transaction(self) -> Iterator[apsw.Connection]:
        with self._connection() as db:
            db.pragma("temp_store", "memory")  # A large sort would otherwise need room on the disk.
            with db:
                yield db

    # Writing

    @contextlib.contextmanager
    def writing(
        self,
        *,
        check: bool = False,
        rebuild: bool = False,
        wait: float = NO_TIME_LIMIT,
        progress: Progress = no_progress,
    ) -> Iterator[Writer]:
        """Take the write lock and begin a transaction. Raises BusyError if the lock is not free within `wait` seconds.

        If the block fails, the index is rolled back but the vault is not: the next writer indexes whatever reached it.
        `check` first indexes the files that changed without the index being told. `rebuild` first builds a new index.
        """
        is_new_vault = not self.vault.exists()
        if is_new_vault:
            require_git()

        with self._write_lock(wait):
            if is_new_vault:
                self.vault.create()
            if not self._has_index():
                database.delete(self.locations.index)
                rebuild = True
            was_interrupted = self._writing_marker.exists()
            damaged_path = self.damaged_file()

            # The marker is set before the first write and removed after the last, so it outlives any failure.
            self._writing_marker.touch()
            with self._connection() as db:
                database.prepare_for_writing(db)
                writer = Writer(Transaction(db, self.vault, Loader(db, self.vault), self.locations.deletion_log))
                if rebuild or check or was_interrupted or is_new_vault or damaged_path:
                    self._recover(writer, damaged_path, progress, rebuild=rebuild)

                with db:
                    yield writer
                    carry_out_tombstones(writer)
                    writer.before_commit()  # Journals reach the disk before the index that points into them.
                writer.after_commit()  # Sealed journals go only once the index points at their chunks.
            self._writing_marker.unlink()

    def check_writing(self, *spaces: str) -> None:
        """Raise PantheonError if the caller may not write, or not to these spaces. The owner always may."""

    def is_writable(self, wait: float) -> bool:
        """Return whether the write lock is free within `wait` seconds. It is not if a writer has hung."""
        with contextlib.suppress(BusyError), self._write_lock(wait):
            return True
        return False

    def damaged_file(self) -> str | None:
        """Return the file that was last found to be beyond repair, if no writer has dealt with it yet."""
        with contextlib.suppress(FileNotFoundError):
            return self._damage_note.read_text(encoding="utf-8")
        return None

    def reconcile(self, writer: Writer, progress: Progress = no_progress) -> None:
        """Make the index match the vault's files, and carry out any new tombstones among them."""
        writer.loader.reconcile(progress)
        carry_out_tombstones(writer)
        writer.flush_search_index()

    def scrub_index(self) -> bool:
        """Clear the text of deleted rows out of the index's file. Return whether the text is surely gone."""
        with self._write_lock(NO_TIME_LIMIT), self._connection() as db:
            # A full-text table keeps deleted words in live pages until it is merged, so merging comes first.
            db.execute("INSERT INTO words(words) VALUES ('optimize')")
            db.execute("INSERT INTO memory_words(memory_words) VALUES ('optimize')")
            return database.scrub(db)

    def _recover(self, writer: Writer, damaged_path: str | None, progress: Progress, *, rebuild: bool) -> None:
        """Catch the index up with the vault. This is committed separately, so a caller's failure does not undo it."""
        with writer.db:
            if rebuild:
                database.reset(writer.db)
            self.vault.delete_temporary_files()
            if damaged_path:
                writer.discard_damage(damaged_path)
            self.reconcile(writer, progress)
        # The note goes last, so that an interrupted recovery is repeated.
        self._damage_note.unlink(missing_ok=True)

    # Git history

    def seal_and_commit(self, message: str, *, idle_seconds: float = 0) -> int:
        """Seal the journals and commit them to git. Return how many stay open for growing within `idle_seconds`."""
        with self.writing() as writer:
            still_open = writer.seal(idle_seconds)
        self.commit(message)
        return still_open

    def commit(self, message: str) -> None:
        """Commit the sealed files to git. Damage to git's own files is repaired on the way."""
        with self.history() as history, self.reading() as reader:
            history.commit(message, is_withdrawn=reader.loader.is_file_withdrawn)

    def stage(self) -> None:
        """Stage the new sealed files in git, so that the next commit has less to do."""
        with contextlib.suppress(GitError), self.history() as history:  # The commit repairs or reports any damage.
            history.stage(is_withdrawn=lambda path: False)

    @contextlib.contextmanager
    def history(self) -> Iterator[History]:
        """Take the commit lock, and yield the vault's git history.

        Git has a lock of its own so that capture carries on while git works. Take it before the write lock.
        """
        with self.lock("commit"):
            yield History(self.vault)

    # Locks and connections

    def lock(self, name: str, wait: float = NO_TIME_LIMIT) -> contextlib.AbstractContextManager[None]:
        """Hold one of the locks that all of Pantheon's processes share."""
        self.locations.create()
        return Lock(self.locations.run, name).hold(wait)

    @contextlib.contextmanager
    def _write_lock(self, wait: float) -> Iterator[None]:
        self.locations.create()
        lock = Lock(self.locations.run, "write")
        with contextlib.ExitStack() as stack:
            # A waiting writer holds the queue, so that a long scan cannot take the lock straight back after each batch.
            with Lock(self.locations.run, "queue", queue_for=lock).hold(wait):
                stack.enter_context(lock.hold(wait))
            yield

    def _has_index(self) -> bool:
        """Return whether there is an index that this release can use."""
        if not self.locations.index.exists():
            return False
        with contextlib.suppress(DamagedIndexError), self._connection() as db:
            return database.is_built(db)
        return False

    @contextlib.contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        """Connect to the index, and turn SQLite's errors within the block into errors for the user.

        A damaged index is deleted, and a damaged vault file is noted for the next writer.
        """
        try:
            with contextlib.closing(database.connect(self.locations.index)) as db:
                yield db
        except (apsw.CorruptError, apsw.NotADBError) as error:
            database.delete(self.locations.index)
            raise DamagedIndexError(
                "The index was damaged. Run this again, and it is rebuilt from the vault."
            ) from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise DiskError(f"Cannot write {self.locations.index}: {error}.\nIs the disk full?") from error
        except apsw.BusyError as error:
            raise BusyError("Another process has the index locked. If you paused one, resume it or end it.") from error
        except DamagedFileError as error:
            with contextlib.suppress(OSError):
                write_atomic(self._damage_note, error.path.encode())
            raise
