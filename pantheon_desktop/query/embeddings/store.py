"""Stores a vector for each passage of the prompts and replies. The store is a cache, and can be made again."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec
import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows
from pantheon_desktop.storage.index import database

# `about` has one row: the embedder's name, the number of passages, and the sum of their vectors in 64-bit floats.
# `vectors` has a row for each turn: its passages' offsets as JSON, their vectors, and the vector of the whole turn.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS about(maker TEXT, passages INT, total BLOB);
CREATE TABLE IF NOT EXISTS vectors(turn TEXT PRIMARY KEY, starts TEXT, passages BLOB, whole BLOB);
"""
_STORED_FLOAT = np.float16
# The centre is averaged as if there were this many more passages, all zero. Otherwise the centre of a small archive,
# which is mostly the archive's one topic, would be taken away in full.
_CENTRE_DAMPING_PASSAGES = 50


class PassageVectors:
    """The database of passages' vectors. Get an instance from `open`."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, embedder_name: str) -> Iterator["PassageVectors"]:
        """Open or create the store. Another embedder's vectors cannot be compared with new vectors, and are dropped.

        Raises:
            PantheonError: the file cannot be written, or it is damaged, in which case it is deleted.
        """
        try:
            with _connect(path) as db:
                if db.execute("SELECT maker FROM about").get != embedder_name:
                    with db:
                        db.execute("DELETE FROM vectors; DELETE FROM about")
                        db.execute("INSERT INTO about VALUES (?, 0, NULL)", (embedder_name,))
                yield cls(db)
        except (apsw.CorruptError, apsw.NotADBError) as error:
            database.delete(path)
            raise PantheonError("The stored embeddings were damaged. The next scan makes them again.") from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise PantheonError(f"Cannot write {path}: {error}.\nIs the disk full?") from error

    @classmethod
    def keep_only(cls, path: Path, turn_ids: set[str]) -> None:
        """Delete the vectors of all other turns, leaving no trace in the centre or in the file's free pages.

        A damaged file is deleted whole.
        """
        try:
            with _connect(path) as db:
                store = cls(db)
                with db:
                    unwanted_ids = store.turn_ids() - turn_ids
                    db.executemany("DELETE FROM vectors WHERE turn = ?", [(turn_id,) for turn_id in unwanted_ids])
                    store._recompute_total()
                database.scrub(db)
        except (apsw.CorruptError, apsw.NotADBError):
            database.delete(path)

    def turn_ids(self) -> set[str]:
        """Return the ids of the turns that have vectors."""
        return {turn_id for (turn_id,) in self._db.execute("SELECT turn FROM vectors")}

    def add(self, turn_id: str, starts: list[int], passage_vectors: Vectors, turn_vector: Vectors) -> None:
        """Store a turn's vectors. `starts` has the offset in the turn's text of each row of `passage_vectors`."""
        with self._db:
            count, stored_total = self._db.execute("SELECT passages, total FROM about").get
            count += len(passage_vectors)
            total = passage_vectors.sum(axis=0, dtype=float)
            if stored_total:
                total = total + np.frombuffer(stored_total)
            self._db.execute("UPDATE about SET passages = ?, total = ?", (count, total.tobytes()))

            row = (turn_id, str(starts), _to_blob(passage_vectors), _to_blob(turn_vector))
            self._db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)

    def turn_vector(self, turn_id: str) -> Vectors | None:
        """Return the vector of a whole turn, or None if the turn has not been embedded."""
        blob = self._db.execute("SELECT whole FROM vectors WHERE turn = ?", (turn_id,)).get
        return _from_blob(blob) if blob else None

    def centre(self) -> Vectors | None:
        """Return the damped mean of all passages' vectors, or None if the store is empty.

        The centre is what the whole archive has in common, so it says nothing about any one passage.
        """
        count, total = self._db.execute("SELECT passages, total FROM about").get
        if not count:
            return None
        mean = np.frombuffer(total) / (count + _CENTRE_DAMPING_PASSAGES)
        return mean.astype(np.float32)

    def centred_passages(self, turn_ids: list[str], centre: Vectors) -> tuple[list[tuple[str, int]], Vectors]:
        """Return the turn id and offset of each passage of these turns, and a matrix of the passages' vectors.

        Each vector has the centre taken away, and is then scaled to length 1.
        """
        sql = "SELECT turn, starts, passages FROM vectors WHERE turn IN (SELECT value FROM json_each(?))"
        passage_ids = []
        blobs = []
        for turn_id, starts, blob in self._db.execute(sql, (msgspec.json.encode(turn_ids).decode(),)):
            for start in msgspec.json.decode(starts):
                passage_ids.append((turn_id, start))
            blobs.append(blob)

        matrix = _from_blob(b"".join(blobs)).reshape(len(passage_ids), len(centre))
        return passage_ids, unit_rows(matrix - centre)

    def _recompute_total(self) -> None:
        """Count and sum the stored passages afresh."""
        count = 0
        total = np.zeros(1)  # The first addition broadcasts this to the vectors' length.
        for passages_blob, turn_blob in self._db.execute("SELECT passages, whole FROM vectors"):
            passage_count = len(passages_blob) // len(turn_blob)
            vectors = _from_blob(passages_blob).reshape(passage_count, -1)
            count += passage_count
            total = total + vectors.sum(axis=0, dtype=float)

        stored_total = total.tobytes() if count else None
        self._db.execute("UPDATE about SET passages = ?, total = ?", (count, stored_total))


@contextlib.contextmanager
def _connect(path: Path) -> Iterator[apsw.Connection]:
    """Open the database for writing, and create its tables if they are missing."""
    with contextlib.closing(database.connect(path)) as db:
        database.prepare_for_writing(db)
        db.execute(_SCHEMA)
        yield db


def _to_blob(vectors: Vectors) -> bytes:
    return vectors.astype(_STORED_FLOAT).tobytes()


def _from_blob(blob: bytes) -> Vectors:
    return np.frombuffer(blob, _STORED_FLOAT).astype(np.float32)
