"""Records what only this machine counts: uses of memories, texts that could not be embedded, and timings."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from pantheon_desktop.knowledge.memory.sqlite_stores import LocalDatabase

Operation = Literal["read", "consolidation"]

_MAX_TIMINGS = 2000


class MemoryMetrics:
    """The counters and the recent timings in the local database."""

    def __init__(self, local_database: LocalDatabase) -> None:
        self._database = local_database

    def use_count(self, memory_id: str) -> int:
        """Return how often a search on this machine has found a memory."""
        with self._database.reading() as db:
            return db.execute("SELECT count FROM uses WHERE id = ?", (memory_id,)).get or 0

    def record_use(self, memory_id: str) -> int:
        """Count one more use of a memory, and return the new count."""
        sql = "INSERT INTO uses VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
        with self._database.writing() as db:
            return int(db.execute(sql, (memory_id,)).get)

    def refused_keys(self) -> set[str]:
        """Return the vector keys of the texts that the embedding model has refused."""
        with self._database.reading() as db:
            return {key for (key,) in db.execute("SELECT vector FROM refused")}

    def record_refusal(self, key: str) -> None:
        """Record that the embedding model refused the text with this vector key, so that sweeps skip the text."""
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO refused VALUES (?)", (key,))

    def clear_refusals(self) -> None:
        """Forget every refusal, so that the next sweep tries those texts again."""
        with self._database.writing() as db:
            db.execute("DELETE FROM refused")

    def record_timings(self, operation: Operation, durations: Sequence[float], outcome: str = "") -> None:
        """Record how many seconds some operations took. Only the latest timings are kept."""
        rows = [(operation, outcome, seconds) for seconds in durations]
        with self._database.writing() as db:
            db.executemany("INSERT INTO timings(what, outcome, seconds) VALUES (?, ?, ?)", rows)
            db.execute("DELETE FROM timings WHERE row <= (SELECT max(row) FROM timings) - ?", (_MAX_TIMINGS,))

    def count_outcomes(self, operation: Operation) -> Counter[str]:
        """Return how often each outcome occurs among an operation's recent timings."""
        sql = "SELECT outcome, count(*) FROM timings WHERE what = ? GROUP BY outcome"
        with self._database.reading() as db:
            return Counter(dict(db.execute(sql, (operation,))))

    def percentile_seconds(self, operation: Operation, percent: int) -> float | None:
        """Return a percentile of an operation's recent timings, or None if it has no timings."""
        sql = "SELECT seconds FROM timings WHERE what = ?"
        with self._database.reading() as db:
            durations = [seconds for (seconds,) in db.execute(sql, (operation,))]
        return float(np.percentile(durations, percent)) if durations else None
