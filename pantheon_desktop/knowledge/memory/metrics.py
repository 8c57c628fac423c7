"""What this machine counts: how often each memory is found, and how long reads and consolidation take."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pantheon_desktop.knowledge.memory.sqlite_stores import LocalFile

_KEPT = 2000


class MemoryMetrics:
    def __init__(self, file: LocalFile) -> None:
        self._file = file

    def uses(self, memory: str) -> int:
        with self._file.use() as db:
            return db.execute("SELECT count FROM uses WHERE id = ?", (memory,)).get or 0

    def count_a_use(self, memory: str) -> int:
        with self._file.use(writing=True) as db:
            sql = "INSERT INTO uses VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
            return int(db.execute(sql, (memory,)).get)

    def refused(self) -> set[str]:
        """The keys of the vectors that the embedding model would not make."""
        with self._file.use() as db:
            return {key for (key,) in db.execute("SELECT vector FROM refused")}

    def note_a_refusal(self, key: str) -> None:
        with self._file.use(writing=True) as db:
            db.execute("INSERT OR IGNORE INTO refused VALUES (?)", (key,))

    def forget_refusals(self) -> None:
        with self._file.use(writing=True) as db:
            db.execute("DELETE FROM refused")

    def time(self, what: str, outcome: str, seconds: Sequence[float]) -> None:
        with self._file.use(writing=True) as db:
            rows = [(what, outcome, one) for one in seconds]
            db.executemany("INSERT INTO timings(what, outcome, seconds) VALUES (?, ?, ?)", rows)
            db.execute("DELETE FROM timings WHERE row <= (SELECT max(row) FROM timings) - ?", (_KEPT,))

    def outcomes(self, what: str) -> Counter[str]:
        with self._file.use() as db:
            return Counter(dict(db.execute("SELECT outcome, count(*) FROM timings WHERE what = ? GROUP BY 1", (what,))))

    def percentile(self, what: str, share: int) -> float | None:
        with self._file.use() as db:
            seconds = [one for (one,) in db.execute("SELECT seconds FROM timings WHERE what = ?", (what,))]
        return float(np.percentile(seconds, share)) if seconds else None
