"""Works through the queue. Each step only adds notes that follow from the vault, so any of it can be done twice."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from pantheon_desktop.archive import Archive, Progress, Reader
from pantheon_desktop.index.memories import Held, Memories, micros
from pantheon_desktop.memory import wording
from pantheon_desktop.memory.meters import Meters
from pantheon_desktop.memory.reading import Scope, Search, as_json, short_term
from pantheon_desktop.memory.router import route
from pantheon_desktop.memory.stores import Stores
from pantheon_desktop.memory.vectors import Maker
from pantheon_desktop.records import Fate, Memory, MemoryNote
from pantheon_desktop.settings import MemorySettings

_BATCH, _EMBEDDED_AT_ONCE = 50, 256


class Job(msgspec.Struct):
    memory: str
    time: float
    was_used: bool = False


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


class Consolidation:
    def __init__(
        self, archive: Archive, stores: Stores, meters: Meters, maker: Maker, settings: MemorySettings
    ) -> None:
        self._archive, self._stores, self._meters = archive, stores, meters
        self._maker, self._settings = maker, settings
        self._done: Counter[str] = Counter()

    def run(self, progress: Progress) -> Consolidated:
        queue = self._stores.queue
        with contextlib.closing(queue):
            self._queue_the_missed()
            while deliveries := queue.take(_BATCH):
                jobs = [msgspec.json.decode(delivery.job, type=Job) for delivery in deliveries]
                for job in jobs:
                    self._do(job)
                queue.acknowledge(deliveries)  # Only now, when the notes are in the vault.
                self._meters.time("consolidation", "", [time.time() - job.time for job in jobs if not job.was_used])
                self._done["jobs"] += len(jobs)
                progress(self._done["jobs"], self._done["jobs"] + queue.depth())
        self._prune()
        self._embed(progress)
        return Consolidated(**{name: self._done[name] for name in Consolidated.__annotations__})

    def _queue_the_missed(self) -> None:
        """Those that came by sync, or whose writer died before queueing them."""
        if self._stores.vectors.maker() == self._maker.name and not self._stores.queue.depth():
            known = self._stores.vectors.keys()
            missed = [name for version, (name, _) in self._long_term().items() if version not in known]
            self._stores.queue.put([msgspec.json.encode(Job(name, time.time())) for name in missed])

    def _do(self, job: Job) -> None:
        if value := self._stores.short.get(job.memory):
            self._move_up(short_term(value))
        with self._archive.reading() as reader:
            found = Memories(reader.db).select("id = ? AND state = 'live'", (job.memory,))
            notes = [one for held in found for one in self._notes(reader, held, job)]
        self._write(notes)

    def _move_up(self, held: Held) -> None:
        tier = route(held.memory, 0, self._meters.uses(held.memory.id), self._settings).tier
        if tier != "short":
            with self._archive.writing() as writer:
                if not Memories(writer.db).select("id = ?", (held.memory.id,)):
                    writer.add_knowledge([msgspec.structs.replace(held.memory, tier=tier)])
            self._stores.short.delete(held.memory.id)
            self._done["promoted"] += 1

    def _notes(self, reader: Reader, held: Held, job: Job) -> Iterator[MemoryNote]:
        memory, is_long = held.memory, held.tier == "long"
        today = datetime.fromtimestamp(job.time, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        if job.was_used and micros(today) > held.used:
            yield note(memory, "used", time=today)
        if not is_long and route(memory, 0, self._meters.uses(memory.id), self._settings).tier == "long":
            is_long = True
            yield note(memory, "promoted")
        if not is_long:
            return
        if not held.gist and (gist := wording.gist(memory.text)):
            yield note(memory, "compressed", text=gist)
        spaces = reader.catalog.members(memory.space)
        search = Search(reader.db, self._stores, lambda: self._maker, memory.text, Scope(spaces, memory.agent))
        for other in (one.memory for one in search.by_words("long")):
            if other.id != memory.id and other.agent == memory.agent:
                yield from _between(memory, other)

    def _prune(self) -> None:
        before = micros(datetime.now(UTC) - timedelta(days=self._settings.prune_days))
        with self._archive.reading() as reader:
            idle = Memories(reader.db).select("state = 'live' AND NOT durable AND used < ?", (before,))
        # Dated by the last use that this machine knows of, so that a later one elsewhere undoes it.
        epoch = datetime.fromtimestamp(0, UTC)
        self._write([note(held.memory, "pruned", time=epoch + timedelta(microseconds=held.used)) for held in idle])

    def _embed(self, progress: Progress) -> None:
        store, wanted = self._stores.vectors, self._long_term()
        if store.maker() != self._maker.name:
            store.reset(self._maker.name)
        known = store.keys()
        store.remove(known - wanted.keys())
        missing = [version for version in wanted if version not in known]
        for start in range(0, len(missing), _EMBEDDED_AT_ONCE):
            with self._archive.reading() as reader:
                versions = as_json(missing[start : start + _EMBEDDED_AT_ONCE])
                batch = [
                    held.memory
                    for held in Memories(reader.db).select("version IN (SELECT value FROM json_each(?))", (versions,))
                ]
            if batch:
                vectors = self._maker.provider.embed([memory.text for memory in batch])
                store.put([memory.version for memory in batch], [memory.space for memory in batch], vectors)
            self._done["embedded"] += len(batch)
            progress(self._done["embedded"], len(missing))

    def _long_term(self) -> dict[str, tuple[str, str]]:
        with self._archive.reading() as reader:
            rows = reader.db.execute("SELECT version, id, space FROM memories WHERE state = 'live' AND tier = 'long'")
            return {version: (name, space) for version, name, space in rows}

    def _write(self, notes: Sequence[MemoryNote]) -> None:
        if notes:
            with self._archive.writing() as writer:
                writer.add_knowledge(notes)
            self._done.update(one.fate for one in notes)


def _between(one: Memory, other: Memory) -> Iterator[MemoryNote]:
    """Every machine ranks the two alike, so they can never each give way to the other."""
    lesser, greater = sorted((one, other), key=lambda memory: (memory.durable, memory.time, memory.id))
    if wording.says_the_same(lesser.text, greater.text):
        yield note(lesser, "merged", by=greater.id)
    elif greater.time > lesser.time and wording.outdates(greater.text, lesser.text):
        yield note(lesser, "superseded", by=greater.id)
