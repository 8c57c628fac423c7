"""Works through the queue. Each step only adds notes that follow from the vault, so any of it can be done twice."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from pantheon_desktop.analysis.language import fact_changes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Fate, Memory, MemoryNote, Tier
from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.knowledge.memory.failover import BufferedQueue
from pantheon_desktop.knowledge.memory.protocols import QueuedJob, VectorStore
from pantheon_desktop.knowledge.memory.search import MemorySearch, short_term, short_term_in
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import route
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.storage.archive import Archive, Progress, Reader
from pantheon_desktop.storage.index.memories import MemoryScope, StoredMemory, micros, vector_key

_BATCH, _EMBEDDED_AT_ONCE, _ATTEMPTS = 50, 256, 3
_CAUGHT_UP = 2000
"""Of memories that arrive with no job, only so many of the newest are compared with the rest."""
_log = logging.getLogger(__name__)


class ConsolidationJob(msgspec.Struct):
    memory: str
    time: float
    was_used: bool = False
    relevance: float = 0
    """To the task of the reader that used it."""
    may_promote: bool = True


@dataclass(frozen=True)
class Consolidated:
    jobs: int
    embedded: int
    merged: int
    superseded: int
    compressed: int
    promoted: int
    pruned: int


def note(memory: Memory, fate: Fate, *, time: datetime | None = None, by: str = "", text: str = "") -> MemoryNote:
    """By default it has the memory's own time, so that two machines write the very same bytes."""
    when = time or memory.time
    return MemoryNote(id=memory.id, space=memory.space, version=memory.version, time=when, fate=fate, by=by, text=text)


def drop_stale_vectors(archive: Archive, store: VectorStore) -> dict[str, str]:
    """Returns the memories that have none, by their vectors' keys."""
    known = store.keys()  # First, or what a worker adds meanwhile would look stale.
    with archive.reading() as reader:
        wanted = reader.memories.long_term()
    store.remove(known - wanted.keys())
    return {key: name for key, name in wanted.items() if key not in known}


class Consolidation:
    def __init__(self, archive: Archive, stores: StoreSet, maker: Embedder, settings: MemorySettings) -> None:
        self._archive, self._stores, self._meters = archive, stores, stores.meters
        self._maker, self._settings = maker, settings
        self._done: Counter[str] = Counter()
        self._embedded: set[str] = set()
        self._promoted: set[str] = set()
        self.lacks_vectors = False
        """A batch could not be embedded, and is left to a sweep."""

    def run(self, progress: Progress) -> Consolidated:
        """All that there is to do. A server's queue is left to its workers."""
        queue = self._stores.queue
        try:
            if isinstance(queue, BufferedQueue):
                queue.forward()
                self.sweep(progress)
            else:
                self._drain(progress)
                self.sweep(progress)
                self._drain(progress)
        finally:
            queue.release()
        return Consolidated(**{name: self._done[name] for name in Consolidated.__annotations__})

    def take_a_batch(self) -> int:
        queue = self._stores.queue
        deliveries = queue.take(_BATCH)
        jobs = [job for job in map(self._attempt, deliveries) if job]
        if deliveries:
            self._embed_now([job.memory for job in jobs if not job.was_used or job.memory in self._promoted])
            queue.acknowledge(deliveries)  # Only now, when the notes are in the vault.
            self._meters.time("consolidation", "", [time.time() - job.time for job in jobs if not job.was_used])
            self._done["jobs"] += len(jobs)
        return len(deliveries)

    def sweep(self, progress: Progress) -> None:
        """Prune, and make the vectors match the vault. For one process at a time."""
        self._prune()
        store = self._stores.vectors
        if is_new := store.maker() != self._maker.name:
            store.reset(self._maker.name)
            self._meters.forget_refusals()
        refused = self._meters.refused()
        missing = [name for key, name in drop_stale_vectors(self._archive, store).items() if key not in refused]
        missing = [memory.id for memory in self._embeddable(missing)]
        is_idle = not self._stores.queue.depth()
        for start in range(0, len(missing), _EMBEDDED_AT_ONCE):
            self._embed(missing[start : start + _EMBEDDED_AT_ONCE])
            progress(min(start + _EMBEDDED_AT_ONCE, len(missing)), len(missing))
        if missing and is_idle and not is_new:  # They came by sync, or their writer died.
            self._stores.queue.put(
                [msgspec.json.encode(ConsolidationJob(name, time.time())) for name in missing[-_CAUGHT_UP:]]
            )

    def _drain(self, progress: Progress) -> None:
        while self.take_a_batch():
            progress(self._done["jobs"], self._done["jobs"] + self._stores.queue.depth())

    def _attempt(self, delivery: QueuedJob) -> ConsolidationJob | None:
        """A full disk or a busy lock is not the job's fault, and ends the batch."""
        for _ in range(_ATTEMPTS):
            try:
                self._do(job := msgspec.json.decode(delivery.job, type=ConsolidationJob))
                return job
            except (PantheonError, OSError):
                raise
            except Exception as error:  # noqa: BLE001 - one job must not block those behind it.
                reason = type(error).__name__
        _log.warning("A job went to the dead letters: %s", reason)
        self._stores.queue.bury(delivery, reason)
        return None

    def _do(self, job: ConsolidationJob) -> None:
        if value := self._stores.short.get(job.memory):
            self._move_up(short_term(value), job)
        with self._archive.reading() as reader:
            notes: list[MemoryNote] = []
            for stored in reader.memories.with_id(job.memory):
                if stored.state == "live":
                    notes += self._notes(reader, stored, job)
        self._write(notes)

    def _move_up(self, held: StoredMemory, job: ConsolidationJob) -> None:
        tier = self._tier_earned(held, job)
        if tier != "short":
            with self._archive.writing() as writer:
                if not writer.memories.has(held.memory.id):
                    writer.add_knowledge([msgspec.structs.replace(held.memory, tier=tier)])
            self._stores.short.delete(held.memory.id)
            self._done["promoted"] += 1
            self._promoted.add(held.memory.id)

    def _notes(self, reader: Reader, held: StoredMemory, job: ConsolidationJob) -> Iterator[MemoryNote]:
        memory, is_long = held.memory, held.tier == "long"
        today = datetime.fromtimestamp(job.time, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        if job.was_used and micros(today) > held.used:
            yield note(memory, "used", time=today)
        if not is_long and self._tier_earned(held, job) == "long":
            is_long = True
            self._promoted.add(memory.id)
            yield note(memory, "promoted")
        if not is_long:
            return
        if not held.gist and (gist := fact_changes.gist(memory.text)):
            yield note(memory, "compressed", text=gist)
        yield from self._compared(reader, memory)

    def _compared(self, reader: Reader, memory: Memory) -> Iterator[MemoryNote]:
        scope = MemoryScope(reader.spaces.members(memory.space), memory.agent)
        search = MemorySearch(reader.memories, self._stores, lambda: self._maker, memory.text, scope)
        for other in (one.memory for one in search.by_words("long")):
            if other.id != memory.id and other.agent == memory.agent:
                yield from _between(memory, other)
        # A read stops at the first tier that answers, so an outdated memory there would hide this one.
        for other in (one.memory for one in search.by_words("mid") if one.memory.agent == memory.agent):
            yield from (one for one in _between(memory, other) if one.id == other.id != memory.id)
        for other in (one.memory for one in short_term_in(reader.memories, self._stores, scope)):
            if other.agent == memory.agent and any(one.id == other.id for one in _between(memory, other)):
                self._stores.short.delete(other.id)

    def _tier_earned(self, held: StoredMemory, job: ConsolidationJob) -> Tier:
        if not job.may_promote:
            return held.tier
        return route(held, job.time, self._meters.uses(held.memory.id), self._settings, job.relevance).tier

    def _prune(self) -> None:
        cutoff = datetime.now(UTC) - timedelta(days=self._settings.prune_days)
        with self._archive.reading() as reader:
            idle = reader.memories.unused_since(cutoff)
        # Dated by the last use that this machine knows of, so that a later one elsewhere undoes it.
        epoch = datetime.fromtimestamp(0, UTC)
        self._write([note(held.memory, "pruned", time=epoch + timedelta(microseconds=held.used)) for held in idle])

    def _embed_now(self, names: list[str]) -> None:
        if not names:
            return
        try:
            if self._stores.vectors.maker() == self._maker.name:
                self._embed(names)
                return
        except PantheonError as error:
            _log.warning("Nothing was embedded: %s", error)
        self.lacks_vectors = True

    def _embed(self, names: list[str]) -> None:
        self._embed_these([memory for memory in self._embeddable(names) if vector_key(memory) not in self._embedded])

    def _embeddable(self, names: list[str]) -> list[Memory]:
        """Return those of these memories that are long-term and may be sent to the model, in the same order."""
        barred = self._maker.barred() if names else set()
        with self._archive.reading() as reader:
            found = {stored.memory.id: stored.memory for stored in reader.memories.long_term_among(names)}
        return [found[name] for name in dict.fromkeys(names) if name in found and found[name].space not in barred]

    def _embed_these(self, batch: list[Memory]) -> None:
        """A text that the model refuses is found by halving, and set aside."""
        if not batch:
            return
        try:
            vectors = self._maker.provider.embed([memory.text for memory in batch])
        except PantheonError as error:
            self._maker.provider.embed(["Is it the text?"])  # Otherwise this fails too.
            if len(batch) == 1:
                _log.warning("Memory %s could not be embedded: %s", batch[0].id, error)
                self._meters.note_a_refusal(vector_key(batch[0]))
            else:
                self._embed_these(batch[: len(batch) // 2])
                self._embed_these(batch[len(batch) // 2 :])
            return
        self._stores.vectors.put(keys := [*map(vector_key, batch)], [memory.space for memory in batch], vectors)
        self._embedded.update(keys)
        self._done["embedded"] += len(batch)

    def _write(self, notes: Sequence[MemoryNote]) -> None:
        if notes:
            with self._archive.writing() as writer:
                writer.add_knowledge(notes)
            self._done.update(one.fate for one in notes)


def _between(one: Memory, other: Memory) -> Iterator[MemoryNote]:
    """Every machine ranks the two alike, so they can never each give way to the other."""
    lesser, greater = sorted((one, other), key=lambda memory: (memory.durable, memory.time, memory.id))
    if fact_changes.says_the_same(lesser.text, greater.text):
        yield note(lesser, "merged", by=greater.id)
    elif greater.time > lesser.time and fact_changes.outdates(greater.text, lesser.text):
        yield note(lesser, "superseded", by=greater.id)
