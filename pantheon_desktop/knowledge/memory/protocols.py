"""What memory needs beside the vault. A server can stand behind each, if it passes `test_contracts.py`."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

from pantheon_desktop.query.embeddings.provider import Vectors


class ShortTermStore(Protocol):
    def put(self, key: str, value: bytes, seconds: float) -> None:
        """It replaces the key's value and its expiry."""

    def get(self, key: str) -> bytes | None: ...

    def values(self) -> list[bytes]: ...

    def delete(self, key: str) -> None: ...

    def clear(self) -> None:
        """Leaving no trace of the texts."""

    def close(self) -> None: ...


class QueuedJob(NamedTuple):
    receipt: Any
    job: bytes


class JobQueue(Protocol):
    """Durable, and at least once."""

    def put(self, jobs: Sequence[bytes]) -> None: ...

    def take(self, limit: int) -> list[QueuedJob]:
        """Those that are not acknowledged go to another consumer, once this one has released them or died."""

    def acknowledge(self, deliveries: Sequence[QueuedJob]) -> None: ...

    def bury(self, delivery: QueuedJob, reason: str) -> None:
        """Move a job that cannot be done to the dead letters."""

    def depth(self) -> int: ...

    def buried(self) -> int: ...

    def clear_buried(self) -> None: ...

    def release(self) -> None: ...

    def close(self) -> None: ...


class VectorStore(Protocol):
    """A cache: the vault is the truth. Vectors have length 1, and each belongs to one scope."""

    def maker(self) -> str:
        """What made its vectors."""

    def reset(self, maker: str) -> None: ...

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None: ...

    def remove(self, keys: Collection[str]) -> None: ...

    def keys(self) -> set[str]: ...

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        """With their cosines, best first."""

    def close(self) -> None: ...
