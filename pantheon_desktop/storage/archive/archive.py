"""Opens the archive for reading or writing, and recovers from whatever the last writer left."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import NamedTuple

import apsw

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import FOR_EVER, BusyError, Lock
from pantheon_desktop.storage.archive import read_only
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.archive.writer import Transaction, Writer
from pantheon_desktop.storage.index import database
from pantheon_desktop.storage.index.loader import Loader
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.vault.git import GitError, require_git
from pantheon_desktop.storage.vault.history import History
from pantheon_desktop.storage.vault.store import DamagedFileError, Vault

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""

_DAMAGED_INDEX = (apsw.CorruptError, apsw.NotADBError)


def no_progress(done: int, total: int) -> None:
    pass


class DiskError(PantheonError, OSError):
    """The index cannot be written, as on a full or read-only disk."""


class DamagedIndexError(PantheonError):
    """It has been deleted, so trying again rebuilds it."""


class AccessScope(NamedTuple):
    """What a paired caller may reach."""

    spaces: frozenset[str]
    """The recorded ids of its spaces."""
    checkouts: frozenset[str]
    """The spaces whose files on this machine may be read."""


class Reader(Queries):
    """One consistent view of the archive."""

    def __init__(self, connection: apsw.Connection, archive: "Archive", fence: AccessScope | None = None) -> None:
        super().__init__(connection, archive.vault, is_scoped=fence is not None)
        self.archive = archive
        self.loader = Loader(connection, archive.vault)
        """For its questions about tombstones."""
        self.scope = fence
        """What a paired caller may reach. The queries keep to it already, so it matters only outside the index."""


class Archive:
    def __init__(self, locations: Locations) -> None:
        self._locations = self.locations = locations
        self.vault = Vault(locations.vault)
        self._unfinished = locations.run / "writing"
        self._damaged = locations.run / "damaged"
        """It names a file that was found to be beyond repair, for the next writer to deal with."""
        self.scope: AccessScope | None = None
        self.may_write = True

    @property
    def unscoped(self) -> "Archive":
        """The archive with every space, for a check that must see them all. Give a paired caller nothing from it."""
        return self

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        """Read one snapshot of the archive. This works on a full or read-only disk too."""
        with contextlib.ExitStack() as stack:
            try:
                db = self._snapshot(stack)
            except OSError:
                db = stack.enter_context(contextlib.closing(read_only.open_index(self._locations.index, self.vault)))
            yield Reader(db, self)

    def _snapshot(self, stack: contextlib.ExitStack) -> apsw.Connection:
        """Begin to read the index, after building it if need be. The connection closes with `stack`."""
        if self.vault.exists() and self._locations.index.exists():
            with contextlib.suppress(DamagedIndexError), contextlib.ExitStack() as attempt:
                db = attempt.enter_context(self._transaction())
                if database.is_built(db):
                    stack.push(attempt.pop_all())
                    return db
        with self.writing():
            pass
        return stack.enter_context(self._transaction())

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[apsw.Connection]:
        with self._connection() as db:
            db.pragma("temp_store", "memory")  # A large sort would need room on the disk.
            with db:
                yield db

    @contextlib.contextmanager
    def writing(
        self, *, check: bool = False, rebuild: bool = False, wait: float = FOR_EVER, progress: Progress = no_progress
    ) -> Iterator[Writer]:
        """Take a turn at writing. All of it is kept, or else what reached the vault is picked up by the next writer.

        `check` looks for files that changed behind the index's back; `rebuild` starts the index anew.
        """
        is_new = not self.vault.exists()
        if is_new:
            require_git()
        with self._writer_lock(wait):
            if is_new:
                self.vault.create()
            if not self._has_index():
                database.delete(self._locations.index)
                rebuild = True
            interrupted = self._unfinished.exists()
            damaged = self.damaged_file()
            self._unfinished.touch()
            with self._connection() as db:
                database.for_writing(db)
                writer = Writer(Transaction(db, self.vault, Loader(db, self.vault), self._locations.residue))
                if rebuild or check or interrupted or is_new or damaged:
                    with db:
                        if rebuild:
                            database.reset(db)
                        self.vault.clear_scratch()
                        if damaged:
                            writer.give_up(damaged)
                        self.take_in(writer, progress)
                    self._damaged.unlink(missing_ok=True)
                with db:
                    yield writer
                    Withdrawal(writer, self.vault).settle()
                    writer.before_commit()
                writer.after_commit()
            self._unfinished.unlink()

    def damaged_file(self) -> str | None:
        """Return the file that was last found to be beyond repair, if no writer has dealt with it yet."""
        with contextlib.suppress(FileNotFoundError):
            return self._damaged.read_text(encoding="utf-8")
        return None

    def is_writable(self, wait: float) -> bool:
        """False if a writer has hung."""
        with contextlib.suppress(BusyError), self._writer_lock(wait):
            return True
        return False

    def check_writing(self, *spaces: str) -> None:
        """Raise PantheonError if the caller may not write, or not to these spaces. The owner always may."""

    def take_in(self, writer: Writer, progress: Progress = no_progress) -> None:
        """Index the files that have come or gone, and carry out any tombstones among them."""
        writer.loader.reconcile(progress)
        Withdrawal(writer, self.vault).settle()
        writer.loader.sessions.words.flush()

    def scrub_index(self) -> bool:
        """A deleted turn's words stay in the file until this. Returns whether they are surely gone."""
        with self._writer_lock(FOR_EVER), self._connection() as db:
            db.execute("INSERT INTO words(words) VALUES ('optimize')")
            db.execute("INSERT INTO memory_words(memory_words) VALUES ('optimize')")
            return database.scrub(db)

    def reader_in(self, writer: Writer) -> Reader:
        """Return a reader that sees what the writer has written so far. It sees every space, as the writer does."""
        writer.loader.sessions.words.flush()
        return Reader(writer.db, self)

    def seal_and_commit(self, message: str, *, idle_seconds: float = 0) -> int:
        """Returns how many journals stay open, as they grew within `idle_seconds`."""
        with self.writing() as writer:
            still_open = writer.seal(idle_seconds)
        self.commit(message)
        return still_open

    def commit(self, message: str) -> None:
        """Commit the chunks that are sealed. Damage to git's own files is repaired on the way."""
        with self.history() as history, self.reading() as reader:
            history.commit(message, reader.loader.covers)

    def stage(self) -> None:
        """Have git take in the chunks that are sealed, so that the next commit has less to do."""
        with contextlib.suppress(GitError), self.history() as history:  # The commit repairs it, or reports it.
            history.stage(lambda path: False)

    @contextlib.contextmanager
    def history(self) -> Iterator[History]:
        """It has a lock of its own, so that capture carries on while git works. Take it before the writer's."""
        with self.lock("commit"):
            yield History(self.vault)

    @property
    def machine(self) -> str:
        """A random id, which says nothing about the machine or its user."""
        path = self._locations.data / "machine"
        if not path.exists():
            try:
                with self.lock("machine"):
                    if not path.exists():
                        write_atomic(path, secrets.token_hex().encode())
            except OSError:  # No record names this machine yet, so for reading any id will do.
                return derive_id(secrets.token_hex())
        return derive_id(path.read_text(encoding="utf-8"))

    def _has_index(self) -> bool:
        if not self._locations.index.exists():
            return False
        with contextlib.suppress(DamagedIndexError), self._connection() as db:
            return database.is_built(db)
        return False

    @contextlib.contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        try:
            with contextlib.closing(database.connect(self._locations.index)) as db:
                yield db
        except _DAMAGED_INDEX as error:
            database.delete(self._locations.index)
            raise DamagedIndexError(
                "The index was damaged. Run this again, and it is rebuilt from the vault."
            ) from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise DiskError(f"Cannot write {self._locations.index}: {error}.\nIs the disk full?") from error
        except apsw.BusyError as error:
            raise BusyError("Another process has the index locked. If you paused one, resume it or end it.") from error
        except DamagedFileError as error:
            with contextlib.suppress(OSError):
                write_atomic(self._damaged, error.path.encode())
            raise

    @contextlib.contextmanager
    def _writer_lock(self, wait: float) -> Iterator[None]:
        self._locations.create()
        lock = Lock(self._locations.run, "write")
        with contextlib.ExitStack() as stack:
            # A waiting writer holds the queue, so that a long scan cannot take the lock straight back after each batch.
            with Lock(self._locations.run, "queue", queue_for=lock).held(wait):
                stack.enter_context(lock.held(wait))
            yield

    def lock(self, name: str, wait: float = FOR_EVER) -> contextlib.AbstractContextManager[None]:
        """Hold one of the locks that all of Pantheon's processes share."""
        self._locations.create()
        return Lock(self._locations.run, name).held(wait)
