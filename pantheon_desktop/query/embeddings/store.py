"""Keeps a vector for each passage of spoken text, and finds those nearest to a question. It is a cache."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec
import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows
from pantheon_desktop.storage.index import database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS about(maker TEXT, passages INT, total BLOB);
CREATE TABLE IF NOT EXISTS vectors(turn TEXT PRIMARY KEY, starts TEXT, passages BLOB, whole BLOB);
"""
_HALF = np.float16
# Keeps the centre of a small archive, which is mostly its one topic, from being taken away in full.
_CENTRE_DAMPING = 50


class PassageVectors:
    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, maker: str) -> Iterator["PassageVectors"]:
        """Vectors from another `maker` cannot be compared with this one's, and are dropped."""
        try:
            with contextlib.closing(database.connect(path)) as db:
                database.for_writing(db)
                db.execute(_SCHEMA)
                if db.execute("SELECT maker FROM about").get != maker:
                    with db:
                        db.execute("DELETE FROM vectors; DELETE FROM about")
                        db.execute("INSERT INTO about VALUES (?, 0, NULL)", (maker,))
                yield cls(db)
        except (apsw.CorruptError, apsw.NotADBError) as error:
            database.delete(path)
            raise PantheonError("The vectors were damaged. The next scan makes them again.") from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise PantheonError(f"Cannot write {path}: {error}.\nIs the disk full?") from error

    @staticmethod
    def keep_only(path: Path, turn_ids: set[str]) -> None:
        """Leave no trace of the others, in the centre or in the file's free pages."""
        with contextlib.suppress(apsw.CorruptError, apsw.NotADBError), contextlib.closing(database.connect(path)) as db:
            database.for_writing(db)
            db.execute(_SCHEMA)
            with db:
                gone = [(turn,) for turn in PassageVectors(db).turn_ids() - turn_ids]
                db.executemany("DELETE FROM vectors WHERE turn = ?", gone)
                count, total = 0, np.zeros(1)
                for passages, whole in db.execute("SELECT passages, whole FROM vectors"):
                    rows = np.frombuffer(passages, _HALF).reshape(len(passages) // len(whole), -1)
                    count, total = count + len(rows), total + rows.sum(axis=0, dtype=float)
                db.execute("UPDATE about SET passages = ?, total = ?", (count, total.tobytes() if count else None))
            database.scrub(db)
            return
        database.delete(path)

    def turn_ids(self) -> set[str]:
        return {turn for (turn,) in self._db.execute("SELECT turn FROM vectors")}

    def add(self, turn_id: str, starts: list[int], passages: Vectors, whole: Vectors) -> None:
        with self._db:
            count, total = self._db.execute("SELECT passages, total FROM about").get
            total = passages.sum(axis=0, dtype=float) + (np.frombuffer(total) if total else 0)
            self._db.execute("UPDATE about SET passages = ?, total = ?", (count + len(passages), total.tobytes()))
            values = (turn_id, str(starts), passages.astype(_HALF).tobytes(), whole.astype(_HALF).tobytes())
            self._db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", values)

    def whole(self, turn_id: str) -> Vectors | None:
        found = self._db.execute("SELECT whole FROM vectors WHERE turn = ?", (turn_id,)).get
        return np.frombuffer(found, _HALF).astype(np.float32) if found else None

    def centre(self) -> Vectors | None:
        """What all of the archive has in common, which says nothing about any one passage."""
        count, total = self._db.execute("SELECT passages, total FROM about").get
        return (np.frombuffer(total) / (count + _CENTRE_DAMPING)).astype(np.float32) if count else None

    def passages(self, turn_ids: list[str], centre: Vectors) -> tuple[list[tuple[str, int]], Vectors]:
        """The turn and offset of each of these turns' passages, and its vector with the centre taken away."""
        sql = "SELECT turn, starts, passages FROM vectors WHERE turn IN (SELECT value FROM json_each(?))"
        rows = list(self._db.execute(sql, (msgspec.json.encode(turn_ids).decode(),)))
        keys = [(turn, start) for turn, starts, _ in rows for start in msgspec.json.decode(starts)]
        matrix = np.frombuffer(b"".join(row[2] for row in rows), _HALF).reshape(len(keys), len(centre))
        return keys, unit_rows(matrix.astype(np.float32) - centre)
