"""Defines the jobs that writes and searches queue for consolidation."""

import time
from collections.abc import Sequence

import msgspec

from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.knowledge.memory.protocols import JobQueue
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import is_higher, relevance_to_task, route
from pantheon_desktop.storage.index.memories import StoredMemory

_MICROSECONDS_PER_DAY = 24 * 60 * 60 * 1_000_000


class ConsolidationJob(msgspec.Struct):
    """A request to consolidate one memory, which was just written or used."""

    memory: str
    """The memory's id."""
    time: float
    """When the job was queued, as a Unix time."""
    was_used: bool = False
    """Whether a search queued the job. Otherwise the memory is new or has changed."""
    relevance: float = 0
    """The memory's relevance to the task of the reader that used it."""
    may_promote: bool = True
    """Whether the job may move the memory up a tier. A reader that may not write cannot cause that."""


def enqueue(queue: JobQueue, jobs: Sequence[ConsolidationJob]) -> None:
    """Add jobs to the queue. With no jobs, the queue is not touched."""
    if jobs:
        queue.put([msgspec.json.encode(job) for job in jobs])


def record_uses(
    stores: StoreSet, used: Sequence[StoredMemory], task: str, settings: MemorySettings, *, may_promote: bool
) -> None:
    """Count a reader's use of some memories, and queue a job for each memory whose use has to reach the vault.

    A search does not write to the vault. Consolidation moves the memory up, or notes the use for other machines.
    """
    now = time.time()
    jobs = []
    for stored in used:
        memory = stored.memory
        relevance = relevance_to_task(memory.text, task) if task else 0
        earns_promotion = False
        if may_promote:
            use_count = stores.metrics.record_use(memory.id)
            earns_promotion = is_higher(route(stored, now, use_count, settings, relevance).tier, stored.tier)

        if earns_promotion or _needs_use_note(stored, now):
            jobs.append(ConsolidationJob(memory.id, now, was_used=True, relevance=relevance, may_promote=may_promote))
    enqueue(stores.queue, jobs)


def _needs_use_note(stored: StoredMemory, now: float) -> bool:
    """Return whether a memory could be pruned for lack of use, and the vault knows of no use today (in UTC)."""
    if stored.tier == "short" or stored.memory.durable:
        return False
    start_of_today = now * 1e6 // _MICROSECONDS_PER_DAY * _MICROSECONDS_PER_DAY
    return stored.last_used < start_of_today
