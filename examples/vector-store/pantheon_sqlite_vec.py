"""A vector store for Pantheon on sqlite-vec, as a pattern for one on Pinecone, Weaviate or any other engine.

It imports nothing of Pantheon's. Any method may be called from any thread, and any exception counts as an outage.
"""

import json
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import apsw
import sqlite_vec


class Store:
    def __init__(self, url: str, prefix: str) -> None:
        """Start the name of all that you keep with `prefix`, as several Pantheons may share an engine."""
        self._lock = threading.Lock()
        self._db = apsw.Connection(str(Path(urlsplit(url).path) / f"{prefix}.sqlite"))
        self._db.set_busy_timeout(3000)  # Always have a time-out: an agent may be waiting.
        self._db.enable_load_extension(True)
        self._db.load_extension(sqlite_vec.loadable_path())
        self._run(
            "CREATE TABLE IF NOT EXISTS maker(name); CREATE TABLE IF NOT EXISTS vectors(key UNIQUE, scope, vector)"
        )

    def maker(self) -> str:
        """What `reset` was last given. When it is not the present model, Pantheon fills the store from the vault."""
        return next((name for (name,) in self._run("SELECT name FROM maker")), "")

    def reset(self, maker: str) -> None:
        """Empty it. The next vectors may have another width."""
        self._run("DELETE FROM vectors; DELETE FROM maker; INSERT INTO maker VALUES (?)", maker)

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Any) -> None:
        """Add or replace. `vectors` is a NumPy array of float32, with a row of length 1 for each key."""
        for key, scope, vector in zip(keys, scopes, vectors, strict=True):
            self._run("REPLACE INTO vectors VALUES (?, ?, ?)", key, scope, vector.tobytes())

    def remove(self, keys: Collection[str]) -> None:
        self._run("DELETE FROM vectors WHERE key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))

    def keys(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM vectors")}

    def nearest(self, vector: Any, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        """Keys with their cosines, best first. Filter by scope before you apply the limit. None is every scope."""
        return self._run(
            "SELECT key, 1 - vec_distance_cosine(vector, ?1) FROM vectors "
            "WHERE ?2 IS NULL OR scope IN (SELECT value FROM json_each(?2)) ORDER BY 2 DESC LIMIT ?3",
            *(vector.tobytes(), None if scopes is None else json.dumps(list(scopes)), limit),
        )

    def close(self) -> None:
        self._db.close()

    def _run(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
            return list(self._db.execute(sql, values))
