"""Wraps the stores on servers so that memory keeps working while a server is down.

Short-term writes and jobs wait in this machine's SQLite file, and are forwarded when the server is back.
"""

import contextlib
import threading
from collections.abc import Collection, Sequence

from pantheon_desktop.knowledge.memory.circuit_breaker import CircuitBreaker, OutageError
from pantheon_desktop.knowledge.memory.protocols import JobQueue, QueuedJob, ShortTermStore, VectorStore
from pantheon_desktop.knowledge.memory.sqlite_stores import LocalQueue, LocalShortTerm
from pantheon_desktop.query.embeddings.provider import Vectors

_JOBS_PER_FORWARD = 500
_DELETION_MARK = b""
"""The value that stands in the local store for a deletion that the server has yet to see."""
_DELETION_MARK_SECONDS = 7 * 24 * 60 * 60


class BufferedShortTerm:
    """A `ShortTermStore` on a server. Writes and deletions wait in a local store while the server is down."""

    def __init__(self, breaker: CircuitBreaker[ShortTermStore], local: LocalShortTerm) -> None:
        self._breaker = breaker
        self._local = local

    def put(self, key: str, value: bytes, seconds: float) -> None:
        try:
            self._forward()
            with self._breaker.guard() as server:
                server.put(key, value, seconds)
        except OutageError:
            self._local.put(key, value, seconds)

    def get(self, key: str) -> bytes | None:
        try:
            self._forward()  # Otherwise the server could return a value whose deletion is still waiting.
            with self._breaker.guard() as server:
                return server.get(key)
        except OutageError:
            return self._local.get(key)

    def values(self) -> list[bytes]:
        """Return the server's values, or while the server is down only the values that wait on this machine."""
        try:
            self._forward()
            with self._breaker.guard() as server:
                return server.values()
        except OutageError:
            return self._local.values()

    def delete(self, key: str) -> None:
        try:
            self._forward()
            with self._breaker.guard() as server:
                server.delete(key)
        except OutageError:
            self._local.put(key, _DELETION_MARK, _DELETION_MARK_SECONDS)

    def clear(self) -> None:
        """Clear the local store and then the server. Raises OutageError if the server is down."""
        self._local.clear()
        with self._breaker.guard() as server:
            server.clear()

    def close(self) -> None:
        self._breaker.close()

    def _forward(self) -> None:
        """Send the waiting writes and deletions to the server. Raises OutageError if the server is still down."""
        for entry in self._local.entries():
            with self._breaker.guard() as server:
                if entry.value == _DELETION_MARK:
                    server.delete(entry.key)
                else:
                    server.put(entry.key, entry.value, entry.seconds_left)
            self._local.delete_if_unchanged(entry)


class BufferedQueue:
    """A `JobQueue` on a server. New jobs wait in a local queue while the server is down.

    During an outage the counts cover only the local queue, and the methods for consumers raise OutageError.
    """

    def __init__(self, breaker: CircuitBreaker[JobQueue], local: LocalQueue) -> None:
        self._breaker = breaker
        self._local = local
        self._forwarding_lock = threading.Lock()

    def put(self, payloads: Sequence[bytes]) -> None:
        try:
            with self._breaker.guard() as server:
                server.put(payloads)
        except OutageError:
            self._local.put(payloads)

    def forward(self) -> None:
        """Move the waiting jobs to the server, unless it is still down."""
        if not self._local.depth():
            return
        with self._forwarding_lock, contextlib.closing(self._local), contextlib.suppress(OutageError):
            while jobs := self._local.take(_JOBS_PER_FORWARD):
                with self._breaker.guard() as server:
                    server.put([job.payload for job in jobs])
                self._local.acknowledge(jobs)

    def take(self, limit: int) -> list[QueuedJob]:
        self.forward()
        with self._breaker.guard() as server:
            return server.take(limit)

    def acknowledge(self, jobs: Sequence[QueuedJob]) -> None:
        with self._breaker.guard() as server:
            server.acknowledge(jobs)

    def reject(self, job: QueuedJob, reason: str) -> None:
        with self._breaker.guard() as server:
            server.reject(job, reason)

    def depth(self) -> int:
        count = self._local.depth()
        with contextlib.suppress(OutageError), self._breaker.guard() as server:
            count += server.depth()
        return count

    def count_dead_letters(self) -> int:
        count = self._local.count_dead_letters()
        with contextlib.suppress(OutageError), self._breaker.guard() as server:
            count += server.count_dead_letters()
        return count

    def clear_dead_letters(self) -> None:
        self._local.clear_dead_letters()
        with self._breaker.guard() as server:
            server.clear_dead_letters()

    def release(self) -> None:
        """Give back the jobs that were taken. This must happen even during the circuit breaker's cool-down."""
        server = self._breaker.connected_store
        if server is not None:
            server.release()

    def close(self) -> None:
        self._breaker.close()


class GuardedVectors:
    """A `VectorStore` on a server, whose methods raise OutageError while the server is down.

    Nothing waits on this machine, because a later sweep makes the missing vectors from the vault.
    """

    def __init__(self, breaker: CircuitBreaker[VectorStore]) -> None:
        self._breaker = breaker

    def maker(self) -> str:
        with self._breaker.guard() as server:
            return server.maker()

    def reset(self, maker: str) -> None:
        with self._breaker.guard() as server:
            server.reset(maker)

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        with self._breaker.guard() as server:
            server.put(keys, scopes, vectors)

    def remove(self, keys: Collection[str]) -> None:
        with self._breaker.guard() as server:
            server.remove(keys)

    def keys(self) -> set[str]:
        with self._breaker.guard() as server:
            return server.keys()

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        with self._breaker.guard() as server:
            return server.nearest(vector, scopes, limit)

    def close(self) -> None:
        self._breaker.close()
