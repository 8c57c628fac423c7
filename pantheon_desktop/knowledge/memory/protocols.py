"""Defines the three stores that memory needs beside the vault.

A server can stand behind each store. `tests/knowledge/memory/test_contracts.py` holds every implementation to these
protocols.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

from pantheon_desktop.query.embeddings.provider import Vectors


class ShortTermStore(Protocol):
    """A key-value store whose values expire."""

    def put(self, key: str, value: bytes, seconds: float) -> None:
        """Store a value that expires after `seconds`, replacing the key's earlier value and expiry."""

    def get(self, key: str) -> bytes | None:
        """Return a key's value, or None if it is absent or has expired."""

    def values(self) -> list[bytes]:
        """Return every value that has not expired."""

    def delete(self, key: str) -> None:
        """Delete a key, if it is there."""

    def clear(self) -> None:
        """Delete every key, leaving no trace of the values."""

    def close(self) -> None:
        """Free the store's connections."""


class QueuedJob(NamedTuple):
    """A job that a consumer has taken from a queue."""

    receipt: Any
    """What the queue needs to acknowledge the job. Only that queue can interpret it."""
    payload: bytes


class JobQueue(Protocol):
    """A durable queue that delivers each job at least once."""

    def put(self, payloads: Sequence[bytes]) -> None:
        """Add jobs to the queue."""

    def take(self, limit: int) -> list[QueuedJob]:
        """Return up to `limit` jobs.

        A job that is not acknowledged goes to another consumer, once this consumer has called `release` or has died.
        """

    def acknowledge(self, jobs: Sequence[QueuedJob]) -> None:
        """Remove finished jobs from the queue."""

    def reject(self, job: QueuedJob, reason: str) -> None:
        """Move a job that cannot be done to the dead letters."""

    def depth(self) -> int:
        """Return the number of jobs that are not acknowledged."""

    def count_dead_letters(self) -> int:
        """Return the number of rejected jobs."""

    def clear_dead_letters(self) -> None:
        """Reset the count of rejected jobs to zero."""

    def release(self) -> None:
        """Stop consuming, and give back the jobs that were taken and not acknowledged."""

    def close(self) -> None:
        """Stop consuming, and free the queue's connections."""


class VectorStore(Protocol):
    """A cache of the vectors of long-term memories, which can always be rebuilt from the vault.

    Vectors have length 1, and each belongs to one scope, which is a space's id. Other packages implement this protocol
    as plug-ins.
    """

    def maker(self) -> str:
        """Return the name of the embedder that made the vectors, or an empty string for a new store."""

    def reset(self, maker: str) -> None:
        """Delete every vector, and record the name of the embedder that makes the vectors from now on."""

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        """Store a vector and a scope under each key, replacing what the key had."""

    def remove(self, keys: Collection[str]) -> None:
        """Delete the vectors of these keys. Unknown keys are ignored."""

    def keys(self) -> set[str]:
        """Return the key of every vector."""

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        """Return the keys and cosines of the nearest vectors, best first. With `scopes` None, search every scope."""

    def close(self) -> None:
        """Free the store's connections."""
