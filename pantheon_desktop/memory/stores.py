"""What memory needs beside the vault. A server can stand behind each, if it passes `test_contracts.py`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pantheon_desktop.embeddings.provider import Vectors


class ShortTermStore(Protocol):
    def put(self, key: str, value: bytes, seconds: float) -> None:
        """It replaces the key's value and its expiry."""

    def get(self, key: str) -> bytes | None: ...

    def values(self) -> list[bytes]: ...

    def delete(self, key: str) -> None: ...

    def clear(self) -> None:
        """Leaving no trace of the texts."""


class Delivery(NamedTuple):
    receipt: object
    job: bytes


class Queue(Protocol):
    """Durable, and at least once."""

    def put(self, jobs: Sequence[bytes]) -> None: ...

    def take(self, limit: int) -> list[Delivery]:
        """Oldest first. Those that are not acknowledged go to the next consumer, once this one is closed or dead."""

    def acknowledge(self, deliveries: Sequence[Delivery]) -> None: ...

    def depth(self) -> int: ...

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


@dataclass(frozen=True)
class Stores:
    short: ShortTermStore
    queue: Queue
    vectors: VectorStore
