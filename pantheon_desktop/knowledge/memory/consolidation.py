"""Works through the queue of jobs: promotes, compresses, merges, supersedes, prunes and embeds memories.

Each step only adds notes that follow from what the vault holds, so any step can safely be done twice.
"""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from pantheon_desktop.analysis.language import fact_changes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Fate, Memory, MemoryNote, Tier
from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.knowledge.memory.failover import BufferedQueue
from pantheon_desktop.knowledge.memory.jobs import ConsolidationJob, enqueue
from pantheon_desktop.knowledge.memory.protocols import QueuedJob, VectorStore
from pantheon_desktop.knowledge.memory.search import MemorySearch, decode_short_term, short_term_memories
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import route
from pantheon_desktop.knowledge.memory.vector_writer import VectorWriter
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.storage.archive import Archive, Progress, Reader
from pantheon_desktop.storage.index.memories import MemoryScope, StoredMemory, to_microseconds

_JOBS_PER_BATCH = 50
_ATTEMPTS_PER_JOB = 3
_MAX_CATCH_UP_JOBS = 2000
"""Of the memories that arrive without a job, only this many of the newest are compared with the rest."""
_EPOCH = datetime.fromtimestamp(0, UTC)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConsolidationResult:
    """How many jobs a run of consolidation did, and how many memories it changed in each way."""

    jobs: int
    embedded: int
    merged: int
    superseded: int
    compressed: int
    promoted: int
    pruned: int


def make_note(memory: Memory, fate: Fate, *, time: datetime | None = None, by: str = "", text: str = "") -> MemoryNote:
    """Return a note of what became of a version of a memory. `by` is the id of the memory that replaced it.

    The note has the memory's own time by default, so that two machines write exactly the same bytes.
    """
    return MemoryNote(
        id=memory.id, space=memory.space, version=memory.version, time=time or memory.time, fate=fate, by=by, text=text
    )


def drop_stale_vectors(archive: Archive, store: VectorStore) -> dict[str, str]:
    """Remove the vectors of no live long-term memory. Return the ids of the memories with no vector, by vector key."""
    stored_keys = store.keys()  # Read first, or a vector that a worker adds meanwhile would look stale.
    with archive.reading() as reader:
        ids_by_key = reader.memories.long_term()
    store.remove(stored_keys - ids_by_key.keys())
    return {key: memory_id for key, memory_id in ids_by_key.items() if key not in stored_keys}


class Consolidation:
    """One run of consolidation, with fixed settings and a fixed embedder."""

    def __init__(self, archive: Archive, stores: StoreSet, embedder: Embedder, settings: MemorySettings) -> None:
        self._archive = archive
        self._stores = stores
        self._embedder = embedder
        self._settings = settings
        self._vector_writer = VectorWriter(archive, stores, embedder)
        self._job_count = 0
        self._fate_counts: Counter[Fate] = Counter()
        self._promoted_ids: set[str] = set()
        self.needs_sweep = False
        """Whether a batch could not be embedded, which leaves its vectors to a sweep."""

    def run(self, progress: Progress) -> ConsolidationResult:
        """Do all the work that there is. The jobs in a server's queue are left to that queue's workers."""
        queue = self._stores.queue
        try:
            if isinstance(queue, BufferedQueue):
                queue.forward()
                self.sweep(progress)
            else:
                self._drain_queue(progress)
                self.sweep(progress)
                self._drain_queue(progress)  # The sweep may have queued jobs.
        finally:
            queue.release()

        return ConsolidationResult(
            jobs=self._job_count,
            embedded=self._vector_writer.embedded_count,
            merged=self._fate_counts["merged"],
            superseded=self._fate_counts["superseded"],
            compressed=self._fate_counts["compressed"],
            promoted=self._fate_counts["promoted"],
            pruned=self._fate_counts["pruned"],
        )

    def process_batch(self) -> int:
        """Take a batch of jobs from the queue, do them, and return how many were taken."""
        batch = self._stores.queue.take(_JOBS_PER_BATCH)
        if not batch:
            return 0

        finished = []
        for queued in batch:
            if job := self._attempt(queued):
                finished.append(job)

        changed_ids = [job.memory for job in finished if not job.was_used or job.memory in self._promoted_ids]
        if changed_ids and not self._vector_writer.try_to_embed(changed_ids):
            self.needs_sweep = True
        self._stores.queue.acknowledge(batch)  # Not earlier, because the notes must be in the vault first.

        delays = [time.time() - job.time for job in finished if not job.was_used]
        self._stores.metrics.record_timings("consolidation", delays)
        self._job_count += len(finished)
        return len(batch)

    def sweep(self, progress: Progress) -> None:
        """Prune unused memories, and make the vectors match the vault. Only one process may sweep at a time."""
        self._prune()
        was_reset = self._vector_writer.reset_if_embedder_changed()

        refused_keys = self._stores.metrics.refused_keys()
        without_vector = drop_stale_vectors(self._archive, self._stores.vectors)
        wanted_ids = [memory_id for key, memory_id in without_vector.items() if key not in refused_keys]
        missing_ids = [memory.id for memory in self._vector_writer.embeddable(wanted_ids)]
        queue_was_empty = not self._stores.queue.depth()
        self._vector_writer.embed_all(missing_ids, progress)

        if queue_was_empty and not was_reset:
            # These memories had no job, because they came by sync or their writer died.
            jobs = [ConsolidationJob(memory_id, time.time()) for memory_id in missing_ids[-_MAX_CATCH_UP_JOBS:]]
            enqueue(self._stores.queue, jobs)

    def _drain_queue(self, progress: Progress) -> None:
        while self.process_batch():
            progress(self._job_count, self._job_count + self._stores.queue.depth())

    def _attempt(self, queued: QueuedJob) -> ConsolidationJob | None:
        """Do a job and return it. If it keeps failing, move it to the dead letters and return None."""
        for _ in range(_ATTEMPTS_PER_JOB):
            try:
                job = msgspec.json.decode(queued.payload, type=ConsolidationJob)
                self._do_job(job)
                return job
            except (PantheonError, OSError):
                raise  # A full disk or a busy lock is not the job's fault, so it ends the batch instead.
            except Exception as error:  # noqa: BLE001 - one job must not block the jobs behind it.
                reason = type(error).__name__

        _log.warning("A job went to the dead letters: %s", reason)
        self._stores.queue.reject(queued, reason)
        return None

    def _do_job(self, job: ConsolidationJob) -> None:
        if value := self._stores.short_term.get(job.memory):
            self._promote_short_term(decode_short_term(value), job)

        notes: list[MemoryNote] = []
        with self._archive.reading() as reader:
            for stored in reader.memories.with_id(job.memory):
                if stored.state == "live":
                    notes += self._consolidate_memory(reader, stored, job)
        self._write_notes(notes)

    def _promote_short_term(self, stored: StoredMemory, job: ConsolidationJob) -> None:
        """Move a short-term memory into the vault, if it has earned a higher tier."""
        tier = self._earned_tier(stored, job)
        if tier == "short":
            return

        memory = stored.memory
        with self._archive.writing() as writer:
            if not writer.memories.has(memory.id):
                writer.add_knowledge([msgspec.structs.replace(memory, tier=tier)])
        self._stores.short_term.delete(memory.id)
        self._fate_counts["promoted"] += 1
        self._promoted_ids.add(memory.id)

    def _consolidate_memory(self, reader: Reader, stored: StoredMemory, job: ConsolidationJob) -> list[MemoryNote]:
        """Return the notes that a job calls for, about a live memory in the vault and the memories that overlap it."""
        memory = stored.memory
        notes = []
        day_of_job = datetime.fromtimestamp(job.time, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        if job.was_used and to_microseconds(day_of_job) > stored.last_used:
            notes.append(make_note(memory, "used", time=day_of_job))

        if stored.tier != "long":
            if self._earned_tier(stored, job) != "long":
                return notes
            self._promoted_ids.add(memory.id)
            notes.append(make_note(memory, "promoted"))

        if not stored.gist and (gist := fact_changes.gist(memory.text)):
            notes.append(make_note(memory, "compressed", text=gist))
        return notes + self._resolve_overlaps(reader, memory)

    def _resolve_overlaps(self, reader: Reader, memory: Memory) -> list[MemoryNote]:
        """Compare a long-term memory with the similar memories of its namespace, and return notes on the losers.

        In the lower tiers only the other memory can lose. A search stops at the first tier that answers, so an outdated
        memory there would hide this one. A short-term loser is deleted at once, since it is not in the vault.
        """
        scope = MemoryScope(reader.spaces.members(memory.space), memory.agent)
        search = MemorySearch(reader.memories, self._stores, lambda: self._embedder, memory.text, scope)
        notes = _compare_with_each(memory, search.candidates_by_words("long"))

        for note in _compare_with_each(memory, search.candidates_by_words("mid")):
            if note.id != memory.id:
                notes.append(note)

        for note in _compare_with_each(memory, short_term_memories(reader.memories, self._stores, scope)):
            if note.id != memory.id:
                self._stores.short_term.delete(note.id)
        return notes

    def _earned_tier(self, stored: StoredMemory, job: ConsolidationJob) -> Tier:
        """Return the tier that a memory's score earns, or its present tier if the job may not promote it."""
        if not job.may_promote:
            return stored.tier
        use_count = self._stores.metrics.use_count(stored.memory.id)
        return route(stored, job.time, use_count, self._settings, job.relevance).tier

    def _prune(self) -> None:
        """Prune the memories that are not durable and have long gone unused."""
        cutoff = datetime.now(UTC) - timedelta(days=self._settings.prune_days)
        with self._archive.reading() as reader:
            unused = reader.memories.unused_since(cutoff)

        notes = []
        for stored in unused:
            # The note is dated by the last use that this machine knows of, so that a later use elsewhere undoes it.
            last_use = _EPOCH + timedelta(microseconds=stored.last_used)
            notes.append(make_note(stored.memory, "pruned", time=last_use))
        self._write_notes(notes)

    def _write_notes(self, notes: Sequence[MemoryNote]) -> None:
        if not notes:
            return
        with self._archive.writing() as writer:
            writer.add_knowledge(notes)
        self._fate_counts.update(note.fate for note in notes)


def _compare_with_each(memory: Memory, candidates: list[StoredMemory]) -> list[MemoryNote]:
    """Compare a memory with each other candidate of the same namespace, and return the notes on the losers."""
    notes = []
    for candidate in candidates:
        other = candidate.memory
        if other.id == memory.id or other.agent != memory.agent:
            continue
        if note := _compare(memory, other):
            notes.append(note)
    return notes


def _compare(first: Memory, second: Memory) -> MemoryNote | None:
    """Return a note that merges or supersedes the lesser of two memories, or None if both should stay.

    Every machine ranks two memories alike, so they can never each give way to the other.
    """
    lesser, greater = sorted((first, second), key=lambda memory: (memory.durable, memory.time, memory.id))
    if fact_changes.says_the_same(lesser.text, greater.text):
        return make_note(lesser, "merged", by=greater.id)
    if greater.time > lesser.time and fact_changes.outdates(greater.text, lesser.text):
        return make_note(lesser, "superseded", by=greater.id)
    return None
