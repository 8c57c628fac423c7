"""Implements the stores that need no server, as tables of one SQLite file that this machine's processes share."""

import contextlib
import secrets
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import apsw
import filelock
import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.knowledge.memory.protocols import QueuedJob
from pantheon_desktop.knowledge.memory.vector_matrix import VectorMatrix
from pantheon_desktop.query.embeddings.provider import Vectors
from pantheon_desktop.storage.archive.read_only import open_read_only
from pantheon_desktop.storage.index import database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS short(key TEXT PRIMARY KEY, value BLOB, expires REAL);
CREATE TABLE IF NOT EXISTS queue(row INTEGER PRIMARY KEY AUTOINCREMENT, job BLOB);
CREATE TABLE IF NOT EXISTS dead_letters(job BLOB, reason TEXT);
-- The embedder that made the vectors. Each reset gets a new random epoch, which tells readers to load them anew.
CREATE TABLE IF NOT EXISTS maker(name TEXT, epoch TEXT);
-- A change is a new row, and a removal is a new row with no vector, so a reader loads only the rows after its last.
CREATE TABLE IF NOT EXISTS vectors(row INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, scope TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS refused(vector TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS uses(id TEXT PRIMARY KEY, count INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS timings(row INTEGER PRIMARY KEY AUTOINCREMENT, what TEXT, outcome TEXT, seconds REAL);
"""
_LAST_TABLE = "timings"
"""A file that has this table has the whole schema."""
_DISK_ERRORS = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError)


class LocalDatabase:
    """The SQLite file of the local stores and the metrics. It is opened on first use, for one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: apsw.Connection | None = None

    @contextlib.contextmanager
    def reading(self) -> Iterator[apsw.Connection]:
        """Yield a connection outside any transaction. On a full or read-only disk, the connection can only read."""
        with self._lock, self._reporting_errors():
            try:
                connection = self._connect()
            except (*_DISK_ERRORS, OSError):
                connection = self._connect_read_only()
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[apsw.Connection]:
        """Yield a connection in a transaction."""
        with self._lock, self._reporting_errors():
            connection = self._connect()
            with connection:
                yield connection

    def close(self) -> None:
        """Close the connection. The next use opens the file again."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Turn SQLite's errors about the file into PantheonError. A damaged file is deleted, to be made anew."""
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError) as error:
            self.close()
            database.delete(self.path)
            raise PantheonError(f"{self.path} was damaged, and short-term memory is lost. Try again.") from error
        except (*_DISK_ERRORS, apsw.BusyError) as error:
            raise PantheonError(f"Cannot write {self.path}: {error}.\nIs the disk full?") from error

    def _connect(self) -> apsw.Connection:
        """Return the connection, first opening the file and creating its tables if need be."""
        if not self._connection:
            connection = database.connect(self.path)
            with filelock.FileLock(f"{self.path}.lock"):
                database.prepare_for_writing(connection)
                connection.pragma("secure_delete", 1)
                connection.execute(_SCHEMA)
            self._connection = connection
        return self._connection

    def _connect_read_only(self) -> apsw.Connection:
        """Return a connection to the file as it is, or to empty tables if the file was never made."""
        if self.path.exists():
            connection = open_read_only(self.path)
            if connection.table_exists(None, _LAST_TABLE):
                return connection

        connection = apsw.Connection(":memory:")
        connection.execute(_SCHEMA)
        connection.pragma("query_only", 1)
        return connection


class ShortTermEntry(NamedTuple):
    """A row of the local short-term store."""

    key: str
    value: bytes
    seconds_left: float


class LocalShortTerm:
    """A `ShortTermStore` in the local database.

    It also holds the writes that wait for a server. There an empty value marks a deletion, so only `entries` returns
    empty values.
    """

    def __init__(self, local_database: LocalDatabase) -> None:
        self._database = local_database

    def put(self, key: str, value: bytes, seconds: float) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM short WHERE expires <= ?", (time.time(),))
            db.execute("REPLACE INTO short VALUES (?, ?, ?)", (key, value, time.time() + seconds))

    def get(self, key: str) -> bytes | None:
        with self._database.reading() as db:
            return db.execute("SELECT value FROM short WHERE key = ? AND expires > ?", (key, time.time())).get or None

    def values(self) -> list[bytes]:
        return [entry.value for entry in self.entries() if entry.value]

    def entries(self) -> list[ShortTermEntry]:
        """Return every entry that has not expired, including the marks of deletions."""
        with self._database.reading() as db:
            rows = db.execute("SELECT key, value, expires - ?1 FROM short WHERE expires > ?1", (time.time(),))
            return [ShortTermEntry(*row) for row in rows]

    def delete(self, key: str) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM short WHERE key = ?", (key,))

    def delete_if_unchanged(self, entry: ShortTermEntry) -> None:
        """Delete an entry, unless its key has been given another value since the entry was read."""
        with self._database.writing() as db:
            db.execute("DELETE FROM short WHERE key = ? AND value = ?", (entry.key, entry.value))

    def clear(self) -> None:
        with self._database.reading() as db:  # Scrubbing cannot be done inside a transaction.
            db.execute("DELETE FROM short")
            database.scrub(db)

    def close(self) -> None:
        """Do nothing, because the database's owner closes the database."""


class LocalQueue:
    """A `JobQueue` in the local database.

    It has one consumer at a time. That consumer holds a file lock, which the system frees if the process dies. Adding
    jobs touches `wake_up_file`, which wakes the running app.
    """

    def __init__(self, local_database: LocalDatabase, wake_up_file: Path) -> None:
        self._database = local_database
        self._wake_up_file = wake_up_file
        self._consumer_lock = filelock.FileLock(f"{local_database.path}.consumer", thread_local=False)
        self._last_taken_row = 0

    def put(self, payloads: Sequence[bytes]) -> None:
        with self._database.writing() as db:
            db.executemany("INSERT INTO queue(job) VALUES (?)", [(payload,) for payload in payloads])
        with contextlib.suppress(OSError):
            self._wake_up_file.touch()

    def take(self, limit: int) -> list[QueuedJob]:
        if not self._consumer_lock.is_locked:
            try:
                self._consumer_lock.acquire(timeout=0)
            except filelock.Timeout:
                return []

        sql = "SELECT row, job FROM queue WHERE row > ? ORDER BY row LIMIT ?"
        with self._database.reading() as db:
            jobs = [QueuedJob(row, payload) for row, payload in db.execute(sql, (self._last_taken_row, limit))]
        if jobs:
            self._last_taken_row = jobs[-1].receipt
        return jobs

    def acknowledge(self, jobs: Sequence[QueuedJob]) -> None:
        with self._database.writing() as db:
            db.executemany("DELETE FROM queue WHERE row = ?", [(job.receipt,) for job in jobs])

    def reject(self, job: QueuedJob, reason: str) -> None:
        with self._database.writing() as db:
            db.execute("INSERT INTO dead_letters VALUES (?, ?)", (job.payload, reason))
            self.acknowledge([job])

    def depth(self) -> int:
        with self._database.reading() as db:
            return int(db.execute("SELECT count(*) FROM queue").get)

    def count_dead_letters(self) -> int:
        with self._database.reading() as db:
            return int(db.execute("SELECT count(*) FROM dead_letters").get)

    def clear_dead_letters(self) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM dead_letters")

    def release(self) -> None:
        self._consumer_lock.release(force=True)
        self._last_taken_row = 0

    def close(self) -> None:
        self.release()


class LocalVectors:
    """A `VectorStore` in the local database. Each search updates a copy in memory, and then reads that copy."""

    def __init__(self, local_database: LocalDatabase) -> None:
        self._database = local_database
        self._matrix = VectorMatrix()
        self._loaded_epoch = ""
        self._last_loaded_row = 0

    def maker(self) -> str:
        with self._database.reading() as db:
            return db.execute("SELECT name FROM maker").get or ""

    def reset(self, maker: str) -> None:
        epoch = secrets.token_hex(4)
        with self._database.writing() as db:
            db.execute("DELETE FROM vectors")
            db.execute("DELETE FROM maker")
            db.execute("INSERT INTO maker VALUES (?, ?)", (maker, epoch))

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        blobs = (vector.tobytes() for vector in vectors.astype(np.float16))
        rows = zip(keys, scopes, blobs, strict=True)
        with self._database.writing() as db:
            db.executemany("REPLACE INTO vectors(key, scope, vector) VALUES (?, ?, ?)", rows)

    def remove(self, keys: Collection[str]) -> None:
        sql = "REPLACE INTO vectors(key) SELECT key FROM vectors WHERE key = ? AND vector NOT NULL"
        with self._database.writing() as db:
            db.executemany(sql, [(key,) for key in keys])

    def keys(self) -> set[str]:
        with self._database.reading() as db:
            return {key for (key,) in db.execute("SELECT key FROM vectors WHERE vector NOT NULL")}

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        with self._database.reading() as db:  # The database's lock also guards the matrix.
            self._load_changes(db)
            return self._matrix.nearest(vector, scopes, limit)

    def close(self) -> None:
        self._empty_matrix(epoch="")

    def _empty_matrix(self, epoch: str) -> None:
        self._matrix = VectorMatrix()
        self._loaded_epoch = epoch
        self._last_loaded_row = 0

    def _load_changes(self, db: apsw.Connection) -> None:
        """Apply to the matrix what any process has changed in the table since the last search."""
        epoch = db.execute("SELECT epoch FROM maker").get or ""
        if epoch != self._loaded_epoch:
            self._empty_matrix(epoch)

        sql = "SELECT row, key, scope, vector FROM vectors WHERE row > ? ORDER BY row"
        changes = list(db.execute(sql, (self._last_loaded_row,)))
        if not changes:
            return
        self._last_loaded_row = changes[-1][0]
        self._matrix.remove(key for _, key, _, _ in changes)

        keys = []
        scopes = []
        blobs = []
        for _, key, scope, blob in changes:
            if blob:
                keys.append(key)
                scopes.append(scope)
                blobs.append(blob)
        if keys:
            vectors = np.frombuffer(b"".join(blobs), np.float16).reshape(len(keys), -1)
            self._matrix.append(keys, scopes, vectors)
