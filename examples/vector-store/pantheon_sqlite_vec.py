"""A vector store for Pantheon on sqlite-vec. Use it as a pattern for Pinecone, Weaviate or any other engine.

A store needs to import nothing from Pantheon. Pantheon may call any method from any thread, and treats any exception as
an outage.
"""

import json
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import apsw
import sqlite_vec

_BUSY_TIMEOUT_MS = 3000  # Always set a time-out, because an agent may be waiting.

_CREATE_TABLES = """
    CREATE TABLE IF NOT EXISTS maker(name);
    CREATE TABLE IF NOT EXISTS vectors(key UNIQUE, scope, vector)
"""
_SELECT_NEAREST = """
    SELECT key, 1 - vec_distance_cosine(vector, ?1) AS similarity
    FROM vectors
    WHERE ?2 IS NULL OR scope IN (SELECT value FROM json_each(?2))
    ORDER BY similarity DESC
    LIMIT ?3
"""


class Store:
    """Keeps one vector for each key, in a SQLite file in the folder that the URL names.

    Several installations of Pantheon may share an engine, so start the name of everything you create with `prefix`.
    """

    def __init__(self, url: str, prefix: str) -> None:
        self._lock = threading.Lock()
        path = Path(urlsplit(url).path) / f"{prefix}.sqlite"
        self._db = apsw.Connection(str(path))
        self._db.set_busy_timeout(_BUSY_TIMEOUT_MS)
        self._db.enable_load_extension(True)
        self._db.load_extension(sqlite_vec.loadable_path())
        self._execute(_CREATE_TABLES)

    def maker(self) -> str:
        """Return the name of the embedding model that `reset` was last given, or "" for a new store.

        If that is not the present model, Pantheon resets the store and fills it from the vault.
        """
        rows = self._execute("SELECT name FROM maker")
        return str(rows[0][0]) if rows else ""

    def reset(self, maker: str) -> None:
        """Delete every vector, and record the name of the model. The next vectors may have another width."""
        self._execute("DELETE FROM vectors; DELETE FROM maker; INSERT INTO maker VALUES (?)", maker)

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Any) -> None:
        """Add or replace vectors. `vectors` is a NumPy array of float32, with one normalised row for each key."""
        for key, scope, vector in zip(keys, scopes, vectors, strict=True):
            self._execute("REPLACE INTO vectors VALUES (?, ?, ?)", key, scope, vector.tobytes())

    def remove(self, keys: Collection[str]) -> None:
        """Delete the vectors of the given keys. A key that is not stored is ignored."""
        self._execute("DELETE FROM vectors WHERE key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))

    def keys(self) -> set[str]:
        """Return every stored key."""
        return {key for (key,) in self._execute("SELECT key FROM vectors")}

    def nearest(self, vector: Any, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        """Return the keys nearest to a vector, each with its cosine similarity, best first.

        Filter by scope before you apply the limit. If `scopes` is None, search every scope.
        """
        scopes_json = None if scopes is None else json.dumps(list(scopes))
        return self._execute(_SELECT_NEAREST, vector.tobytes(), scopes_json, limit)

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    def _execute(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
            return list(self._db.execute(sql, values))
