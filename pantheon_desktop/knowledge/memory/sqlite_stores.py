"""The stores that need no server: tables of one SQLite file, which all of this machine's processes share."""

import contextlib
import secrets
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import apsw
import filelock
import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.knowledge.memory.protocols import QueuedJob
from pantheon_desktop.query.embeddings.provider import Vectors
from pantheon_desktop.storage.archive.read_only import open_as_it_is
from pantheon_desktop.storage.index import database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS short(key TEXT PRIMARY KEY, value BLOB, expires REAL);
CREATE TABLE IF NOT EXISTS queue(row INTEGER PRIMARY KEY AUTOINCREMENT, job BLOB);
CREATE TABLE IF NOT EXISTS dead_letters(job BLOB, reason TEXT);
CREATE TABLE IF NOT EXISTS maker(name TEXT, epoch TEXT);
-- A change is a new row, and a removal one with no vector, so that a reader need load only the rows after its last.
CREATE TABLE IF NOT EXISTS vectors(row INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, scope TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS refused(vector TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS uses(id TEXT PRIMARY KEY, count INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS timings(row INTEGER PRIMARY KEY AUTOINCREMENT, what TEXT, outcome TEXT, seconds REAL);
"""
_DISK_ERRORS = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError)


class LocalFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._db: apsw.Connection | None = None

    @contextlib.contextmanager
    def use(self, *, writing: bool = False) -> Iterator[apsw.Connection]:
        with self._lock:
            try:
                try:
                    db = self._db = self._db or self._open()
                except (*_DISK_ERRORS, OSError):
                    if writing:
                        raise
                    db = self._open_for_reading()
                with db if writing else contextlib.nullcontext():
                    yield db
            except (apsw.CorruptError, apsw.NotADBError) as error:
                self.close()
                database.delete(self.path)
                raise PantheonError(f"{self.path} was damaged, and short-term memory is lost. Try again.") from error
            except (*_DISK_ERRORS, apsw.BusyError) as error:
                raise PantheonError(f"Cannot write {self.path}: {error}.\nIs the disk full?") from error

    def _open(self) -> apsw.Connection:
        db = database.connect(self.path)
        with filelock.FileLock(f"{self.path}.lock"):
            database.for_writing(db)
            db.pragma("secure_delete", 1)
            db.execute(_SCHEMA)
        return db

    def _open_for_reading(self) -> apsw.Connection:
        """On a full or read-only disk, return the file as it is, or empty tables if it was never made."""
        if self.path.exists() and (db := open_as_it_is(self.path)).table_exists(None, "timings"):
            return db
        db = apsw.Connection(":memory:")
        db.execute(_SCHEMA)
        db.pragma("query_only", 1)
        return db

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None


class LocalShortTerm:
    """It also holds what waits for a server, where an empty value stands for a deletion."""

    LONGEST_WAIT = 7 * 86_400

    def __init__(self, file: LocalFile) -> None:
        self._file = file

    def put(self, key: str, value: bytes, seconds: float) -> None:
        with self._file.use(writing=True) as db:
            db.execute("DELETE FROM short WHERE expires <= ?", (time.time(),))
            db.execute("REPLACE INTO short VALUES (?, ?, ?)", (key, value, time.time() + seconds))

    def get(self, key: str) -> bytes | None:
        with self._file.use() as db:
            return db.execute("SELECT value FROM short WHERE key = ? AND expires > ?", (key, time.time())).get or None

    def values(self) -> list[bytes]:
        return [value for _, value, _ in self.waiting() if value]

    def waiting(self) -> list[tuple[str, bytes, float]]:
        """With the seconds that each has left."""
        with self._file.use() as db:
            return list(db.execute("SELECT key, value, expires - ?1 FROM short WHERE expires > ?1", (time.time(),)))

    def delete(self, key: str, value: bytes | None = None) -> None:
        """With a `value`, only if it has not changed since."""
        with self._file.use(writing=True) as db:
            db.execute("DELETE FROM short WHERE key = ? AND value = coalesce(?, value)", (key, value))

    def clear(self) -> None:
        with self._file.use() as db:
            db.execute("DELETE FROM short")
            database.scrub(db)

    def close(self) -> None:
        """The file is its owner's to close."""


class LocalQueue:
    """It has one consumer at a time, whose lock the system frees if it dies."""

    def __init__(self, file: LocalFile, flag: Path) -> None:
        """`flag` is touched for each job, which wakes the running app."""
        self._file, self._flag = file, flag
        self._consumer = filelock.FileLock(f"{file.path}.consumer", thread_local=False)
        self._taken = 0

    def put(self, jobs: Sequence[bytes]) -> None:
        with self._file.use(writing=True) as db:
            db.executemany("INSERT INTO queue(job) VALUES (?)", [(job,) for job in jobs])
        with contextlib.suppress(OSError):
            self._flag.touch()

    def take(self, limit: int) -> list[QueuedJob]:
        if not self._consumer.is_locked:
            try:
                self._consumer.acquire(0)
            except filelock.Timeout:
                return []
        with self._file.use() as db:
            rows = list(
                db.execute("SELECT row, job FROM queue WHERE row > ? ORDER BY row LIMIT ?", (self._taken, limit))
            )
        self._taken = rows[-1][0] if rows else self._taken
        return [QueuedJob(row, job) for row, job in rows]

    def acknowledge(self, deliveries: Sequence[QueuedJob]) -> None:
        with self._file.use(writing=True) as db:
            db.executemany("DELETE FROM queue WHERE row = ?", [(delivery.receipt,) for delivery in deliveries])

    def depth(self) -> int:
        with self._file.use() as db:
            return int(db.execute("SELECT count(*) FROM queue").get)

    def bury(self, delivery: QueuedJob, reason: str) -> None:
        with self._file.use(writing=True) as db:
            db.execute("INSERT INTO dead_letters VALUES (?, ?)", (delivery.job, reason))
            self.acknowledge([delivery])

    def buried(self) -> int:
        with self._file.use() as db:
            return int(db.execute("SELECT count(*) FROM dead_letters").get)

    def clear_buried(self) -> None:
        with self._file.use(writing=True) as db:
            db.execute("DELETE FROM dead_letters")

    def release(self) -> None:
        self._consumer.release(force=True)
        self._taken = 0

    def close(self) -> None:
        self.release()


class LocalVectors:
    """An exact search over a matrix in memory: at 100,000 rows that is quicker than a graph would be to load."""

    def __init__(self, file: LocalFile) -> None:
        self._file = file
        self._start_anew("")

    def maker(self) -> str:
        with self._file.use() as db:
            return db.execute("SELECT name FROM maker").get or ""

    def reset(self, maker: str) -> None:
        with self._file.use(writing=True) as db:
            db.execute(
                "DELETE FROM vectors; DELETE FROM maker; INSERT INTO maker VALUES (?, ?)", (maker, secrets.token_hex(4))
            )

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        rows = zip(keys, scopes, (vector.tobytes() for vector in vectors.astype(np.float16)), strict=True)
        with self._file.use(writing=True) as db:
            db.executemany("REPLACE INTO vectors(key, scope, vector) VALUES (?, ?, ?)", rows)

    def remove(self, keys: Collection[str]) -> None:
        with self._file.use(writing=True) as db:
            sql = "REPLACE INTO vectors(key) SELECT key FROM vectors WHERE key = ? AND vector NOT NULL"
            db.executemany(sql, [(key,) for key in keys])

    def keys(self) -> set[str]:
        with self._file.use() as db:
            return {key for (key,) in db.execute("SELECT key FROM vectors WHERE vector NOT NULL")}

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        with self._file.use() as db:
            self._catch_up(db)
            count = len(self._keys)
            if not count or self._matrix.shape[1] != len(vector):
                return []
            owners = self._owners[:count]
            wanted = owners > 0 if scopes is None else np.isin(owners, [self._scopes.get(s, -1) for s in scopes])
            cosines = np.where(wanted, self._matrix[:count] @ vector, -np.inf)
            best = np.argpartition(-cosines, min(limit, count) - 1)[:limit]
            return [(self._keys[at], float(cosines[at])) for at in best[np.argsort(-cosines[best])] if wanted[at]]

    def close(self) -> None:
        self._start_anew("")

    def _start_anew(self, epoch: str) -> None:
        self._epoch, self._last = epoch, 0
        self._keys: list[str] = []
        self._places: dict[str, int] = {}
        self._scopes: dict[str, int] = {}
        self._matrix, self._owners = np.zeros((0, 0), np.float32), np.zeros(0, np.int32)

    def _catch_up(self, db: apsw.Connection) -> None:
        if (epoch := db.execute("SELECT epoch FROM maker").get or "") != self._epoch:
            self._start_anew(epoch)
        rows = list(db.execute("SELECT row, key, scope, vector FROM vectors WHERE row > ? ORDER BY row", (self._last,)))
        self._last = rows[-1][0] if rows else self._last
        self._owners[[self._places[row[1]] for row in rows if row[1] in self._places]] = 0
        if not (new := [row for row in rows if row[3]]):
            return
        start, end = len(self._keys), len(self._keys) + len(new)
        block = np.frombuffer(b"".join(row[3] for row in new), np.float16).reshape(len(new), -1)
        if end > len(self._matrix):
            grown = np.zeros((end + end // 8 + 64, block.shape[1]), np.float32)
            grown[:start] = self._matrix[:start] if start else 0
            self._matrix, self._owners = grown, np.resize(self._owners, len(grown))
        self._matrix[start:end] = block
        self._owners[start:end] = [self._scopes.setdefault(row[2], len(self._scopes) + 1) for row in new]
        self._keys += [row[1] for row in new]
        self._places |= {row[1]: at for at, row in enumerate(new, start)}
