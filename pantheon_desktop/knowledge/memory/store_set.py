"""Assembles the stores of memory that the settings choose."""

import contextlib
from collections.abc import Callable
from functools import partial

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import TeamSettings
from pantheon_desktop.knowledge.memory.backends.registry import (
    connect_queue,
    connect_short_term,
    connect_vectors,
    server_label,
)
from pantheon_desktop.knowledge.memory.circuit_breaker import CircuitBreaker, OutageError, Store
from pantheon_desktop.knowledge.memory.failover import BufferedQueue, BufferedShortTerm, GuardedVectors
from pantheon_desktop.knowledge.memory.metrics import MemoryMetrics
from pantheon_desktop.knowledge.memory.protocols import JobQueue, ShortTermStore, VectorStore
from pantheon_desktop.knowledge.memory.sqlite_stores import LocalDatabase, LocalQueue, LocalShortTerm, LocalVectors


class StoreSet:
    """The short-term store, the job queue, the vector store and the metrics of one Pantheon folder.

    Each store is local unless a setting names a server for it. Nothing is opened or connected until it is used.
    """

    def __init__(self, locations: Locations, team: TeamSettings, machine_id: Callable[[], str]) -> None:
        self._database = LocalDatabase(locations.memory)
        self._wake_up_file = locations.consolidation_flag
        self.metrics = MemoryMetrics(self._database)

        def breaker_for(url: str, connect: Callable[[str, str], Store]) -> CircuitBreaker[Store] | None:
            if not url:
                return None
            # The default prefix is this machine's own, so two Pantheons on one server cannot undo each other's work.
            prefix = team.prefix or f"pantheon-{machine_id()}"
            return CircuitBreaker(server_label(url), partial(connect, url, prefix))

        self._short_term_breaker = breaker_for(team.short_term, connect_short_term)
        self._queue_breaker = breaker_for(team.queue, connect_queue)
        self._vectors_breaker = breaker_for(team.vectors, connect_vectors)

        local_short_term = LocalShortTerm(self._database)
        self.short_term: ShortTermStore = local_short_term
        if self._short_term_breaker:
            self.short_term = BufferedShortTerm(self._short_term_breaker, local_short_term)

        local_queue = LocalQueue(self._database, self._wake_up_file)
        self.queue: JobQueue = local_queue
        if self._queue_breaker:
            self.queue = BufferedQueue(self._queue_breaker, local_queue)

        self.vectors: VectorStore = LocalVectors(self._database)
        if self._vectors_breaker:
            self.vectors = GuardedVectors(self._vectors_breaker)

    @property
    def has_vector_server(self) -> bool:
        """Return whether a setting names the vector store."""
        return self._vectors_breaker is not None

    def request_sweep(self) -> None:
        """Ask the running app to consolidate, which includes a sweep."""
        with contextlib.suppress(OSError):
            self._wake_up_file.touch()

    def short_term_outage_note(self) -> str:
        """Return a sentence for the reader if the last call to the short-term server failed, or else ""."""
        breaker = self._short_term_breaker
        if breaker and breaker.failure:
            return f"Short-term memory is missing: {breaker.label} cannot be reached."
        return ""

    def probe_servers(self) -> dict[str, str]:
        """Call each server. Return, by the name of its setting, why the server does not work, or "" if it works."""
        problems = {}
        if self._short_term_breaker:
            problems["short_term"] = _probe(self._short_term_breaker, lambda store: store.get("probe"))
        if self._queue_breaker:
            problems["queue"] = _probe(self._queue_breaker, lambda queue: queue.depth())
        if self._vectors_breaker:
            problems["vectors"] = _probe(self._vectors_breaker, lambda store: store.maker())
        return problems

    def close(self) -> None:
        """Close every store, and the local database."""
        self.short_term.close()
        self.queue.close()
        self.vectors.close()
        self._database.close()


def _probe(breaker: CircuitBreaker[Store], call: Callable[[Store], object]) -> str:
    """Make a call to a server, and return why the server does not work, or "" if it works."""
    with contextlib.suppress(OutageError), breaker.guard() as store:
        call(store)
    return f"{breaker.label}: {breaker.failure}" if breaker.failure else ""
