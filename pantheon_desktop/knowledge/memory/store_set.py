"""The stores that the settings choose."""

import contextlib
from collections.abc import Callable
from typing import Any

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import TeamSettings
from pantheon_desktop.knowledge.memory.failover import BufferedQueue, BufferedShortTerm, CircuitBreaker, OutageError
from pantheon_desktop.knowledge.memory.metrics import MemoryMetrics
from pantheon_desktop.knowledge.memory.protocols import JobQueue, ShortTermStore, VectorStore
from pantheon_desktop.knowledge.memory.sqlite_stores import LocalFile, LocalQueue, LocalShortTerm, LocalVectors


class StoreSet:
    """Nothing is connected to until it is used."""

    def __init__(self, locations: Locations, team: TeamSettings, machine: Callable[[], str]) -> None:
        self._file, self._flag = LocalFile(locations.memory), locations.unconsolidated
        self.meters = MemoryMetrics(self._file)
        urls = {"short_term": team.short_term, "queue": team.queue, "vectors": team.vectors}
        # By default it is this vault's own, so that two Pantheons on one server cannot undo each other's work.
        self._guards: dict[str, Any] = {
            role: CircuitBreaker(url, team.prefix or f"pantheon-{machine()}") for role, url in urls.items() if url
        }
        short, queue, guards = LocalShortTerm(self._file), LocalQueue(self._file, self._flag), self._guards
        self.short: ShortTermStore = BufferedShortTerm(guards["short_term"], short) if team.short_term else short
        self.queue: JobQueue = BufferedQueue(guards["queue"], queue) if team.queue else queue
        self.vectors: VectorStore = guards["vectors"] if team.vectors else LocalVectors(self._file)

    def has_a_server_for(self, role: str) -> bool:
        return role in self._guards

    def ask_for_a_sweep(self) -> None:
        """The running app makes it."""
        with contextlib.suppress(OSError):
            self._flag.touch()

    def is_down(self, role: str) -> str:
        """The server's name, if the last call to it failed."""
        return guard.label if (guard := self._guards.get(role)) and guard.cause else ""

    def probe(self) -> dict[str, str]:
        """For each setting that names a server, why it does not work, or nothing."""
        calls = {"short_term": ("get", "probe"), "queue": ("depth",), "vectors": ("maker",)}
        for role, guard in self._guards.items():
            with contextlib.suppress(OutageError):
                getattr(guard, calls[role][0])(*calls[role][1:])
        return {role: guard.cause and f"{guard.label}: {guard.cause}" for role, guard in self._guards.items()}

    def close(self) -> None:
        for part in (self.short, self.queue, self.vectors, self._file):
            part.close()
