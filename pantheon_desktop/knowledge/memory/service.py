"""The part of the facade that is about memories: `Pantheon().memory`."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from pantheon_desktop.capture.target_space import resolve_space
from pantheon_desktop.core import records
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Memory, MemoryNote, Tier
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.knowledge.memory import graph
from pantheon_desktop.knowledge.memory.consolidation import Consolidated, Consolidation, ConsolidationJob, note
from pantheon_desktop.knowledge.memory.requester import USER, Requester, scope_for, task_of
from pantheon_desktop.knowledge.memory.search import MemorySearch, short_term_in, what_is_missing
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.suggestions import Suggestion, offers
from pantheon_desktop.knowledge.memory.tiering import TIERS, relevance, route
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.knowledge.memory.views import Dashboard, Found, MemoryDetail, MemoryView, Namespace, memory_view
from pantheon_desktop.knowledge.memory.worker import Worker
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.literal_search import checked_citation
from pantheon_desktop.storage.archive import Archive, Progress, Reader, no_progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.memories import StoredMemory
from pantheon_desktop.storage.index.search import MAX_QUERY_CHARACTERS

MAX_CHARACTERS, MAX_LINKS = 4000, 20
_WAIT_SECONDS = 10
_MAX_PREFIX_MATCHES = 9
_TICK = timedelta(milliseconds=1)
_DAY = 86_400 * 10**6


class MemoryService:
    """`by` is who asks. The user sees everything; an agent sees neither another's own memories nor other lineages'."""

    def __init__(
        self,
        archive: Archive,
        locations: Locations,
        settings: Callable[[], Settings],
        maker: Callable[[], Embedder],
        stores: StoreSet,
    ) -> None:
        self._archive, self._locations, self._settings, self._maker = archive, locations, settings, maker
        self._stores, self._meters = stores, stores.meters

    @retry_after_index_rebuild
    def add(
        self,
        text: str,
        space: str | None = None,
        *,
        durable: bool | None = None,
        namespace: Namespace = "space",
        source: str | None = None,
        links: Sequence[str] = (),
        replaces: str | None = None,
        folder: str = "",
        by: Requester = USER,
    ) -> MemoryView:
        """It goes to `space`, else to the project at `folder`, else to the user. Embedding comes later."""
        if namespace == "agent" and by == USER:
            raise PantheonError("Only an agent has a namespace of its own.")
        text, settings = self._checked(text), self._settings()
        with self._archive.reading() as reader:
            home, place = resolve_space(reader, settings, space, folder, is_the_users=namespace == "user")
            old = self._find(reader, replaces, by) if replaces else None
            memory = replace(
                _first_version(reader, derive_id(secrets.token_hex()), home, text, source, by),
                agent=by.name if namespace == "agent" else "",
                durable=bool(durable),
                links=self._targets(reader, links),
            )
        if durable is False and not (by.session or by.task):  # All that is known of it is that it need not last.
            memory.relevance = 0
        if old:  # It takes the other's place, for all who could see that.
            memory = replace(
                memory,
                space=old.memory.space,
                agent=old.memory.agent,
                durable=old.memory.durable if durable is None else durable,
            )
        elif place:
            with self._archive.writing(wait=_WAIT_SECONDS) as writer:
                writer.add_place(place)
        kept = self._keep(memory, at_least=old.tier if old else "short")
        if old and old.tier == "short":
            self._stores.short.delete(old.memory.id)
        elif old:
            self._write([note(old.memory, "superseded", by=memory.id)])
        return kept

    @retry_after_index_rebuild
    def search(
        self, query: str, space: str | None = None, *, limit: int = 8, all_tiers: bool = False, by: Requester = USER
    ) -> Found:
        """Tier by tier, up to the first that has a sufficient match."""
        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Give something to look for, of at most {MAX_QUERY_CHARACTERS:,} characters.")
        started, settings = time.perf_counter(), self._settings()
        sufficient = settings.memory.sufficient_percent / 100
        with self._archive.reading() as reader:
            search = MemorySearch(
                reader.memories,
                self._stores,
                self._maker,
                Masker(settings.capture.mask).mask(query),
                scope_for(reader, space, by),
            )
            matches, tier = search.run(2 if all_tiers else sufficient, limit)
            names = reader.spaces.names()
            task = task_of(reader, by)
        if not all_tiers:  # That is browsing, and says nothing about what is used.
            used = [match.held for match in matches if match.score >= min(sufficient, matches[0].score)]
            with contextlib.suppress(PantheonError, OSError):  # On a full disk the read goes uncounted.
                self._count_uses(used, task)
                self._meters.time("read", tier or "", [time.perf_counter() - started])
        return Found([memory_view(held, names, score) for score, held in matches], tier, " ".join(search.notes))

    @retry_after_index_rebuild
    def all(
        self,
        space: str | None = None,
        *,
        tier: Tier | None = None,
        past: bool = False,
        limit: int = 200,
        by: Requester = USER,
    ) -> list[MemoryView]:
        """Newest first. `past` lists those that were merged, superseded or pruned instead."""
        with self._archive.reading() as reader:
            scope = scope_for(reader, space, by)
            found = reader.memories.newest(scope, tier, limit, past=past)
            if tier in (None, "short") and not past:
                found += short_term_in(reader.memories, self._stores, scope)
            names = reader.spaces.names()
        found.sort(key=lambda held: held.memory.time, reverse=True)
        return [memory_view(held, names) for held in found[:limit]]

    @retry_after_index_rebuild
    def get(self, memory: str, *, by: Requester = USER) -> MemoryDetail:
        """With why it is in its tier, its links and its history."""
        with self._archive.reading() as reader:
            held = self._find(reader, memory, by)
            names = reader.spaces.names()
            earlier = reader.memories.versions(held.memory)[:-1]
            links = graph.links_of(reader, held, scope_for(reader, None, by))
        routing = route(held, time.time(), self._meters.uses(held.memory.id), self._settings().memory)
        history = [memory_view(StoredMemory(one, one.tier), names) for one in earlier]
        return MemoryDetail(memory_view(held, names), routing, links, history)

    @retry_after_index_rebuild
    def about(self, target: str, space: str | None = None, *, by: Requester = USER) -> list[MemoryView]:
        """The memories that link to a file, a session or a memory."""
        with self._archive.reading() as reader:
            scope = scope_for(reader, space, by)
            found = graph.standing_for(reader, graph.linked_to(reader, graph.target_of(reader, target), scope), scope)
            return [memory_view(held, reader.spaces.names()) for held in found]

    @retry_after_index_rebuild
    def update(
        self,
        memory: str,
        text: str | None = None,
        *,
        durable: bool | None = None,
        links: Sequence[str] | None = None,
        by: Requester = USER,
    ) -> MemoryView:
        """A new version, which also brings back one that was merged, superseded or pruned."""
        with self._archive.reading() as reader:
            held = self._find(reader, memory, by)
            changes: dict[str, Any] = {} if durable is None else {"durable": durable}
            changes |= {} if links is None else {"links": self._targets(reader, links)}
            if text is not None:
                changes |= {"text": self._checked(text), "source": _source(reader, None, by) or held.memory.source}
            edited = _next_version(reader, held.memory, by, **changes)
        return self._keep(edited, at_least=held.tier, was_short=held.tier == "short")

    @retry_after_index_rebuild
    def delete(self, memory: str, *, by: Requester = USER) -> None:
        """Delete a memory with its versions and the duplicates that were merged into it.

        History and remotes are cleaned by `Pantheon.finish_deleting`, or else by the next sync or scan.
        """
        with self._archive.reading() as reader:
            held = self._find(reader, memory, by)
            doomed = [one.memory for one in reader.memories.with_duplicates(held)]
        self._archive.check_writing(*(one.space for one in doomed))
        if held.tier == "short":
            self._stores.short.delete(held.memory.id)
            return
        with unrepeatable_write(self._archive, "The deletion"), self._archive.writing(wait=_WAIT_SECONDS) as writer:
            # The mark keeps it from being offered again, and the tombstone beats an edit that arrives later.
            reader = self._archive.reader_in(writer)
            marks = [_next_version(reader, one, by, text="", links=(), deleted=True) for one in doomed]
            writer.add_knowledge(marks)
            for one in doomed:
                Withdrawal(writer, self._archive.vault).bury(one.space, memories=(one.id,))
            self._archive.take_in(writer)

    @retry_after_index_rebuild
    def offers(self, space: str | None = None) -> list[Suggestion]:
        """Decisions and rules that have lasted across a handoff."""
        with self._archive.reading() as reader:
            space_id = reader.spaces.resolve_name(space) if space else None
            return offers(reader, space_id, Masker(self._settings().capture.mask).mask)

    @retry_after_index_rebuild
    def answer_offer(self, offer: str, space: str | None = None, *, accept: bool, by: Requester = USER) -> None:
        """Make it a durable memory, or never be offered it again."""
        if not (found := next((one for one in self.offers(space) if one.id == offer), None)):
            raise PantheonError(f"Nothing is on offer as {offer[:20]!r}. `pantheon memory offers` lists what is.")
        with self._archive.reading() as reader:
            space, text = reader.spaces.resolve_name(found.space), found.text * accept
            memory = _first_version(reader, found.id, space, text, found.source, by)
        self._keep(replace(memory, durable=accept, deleted=not accept), at_least="mid")

    @retry_after_index_rebuild
    def consolidate(self, progress: Progress = no_progress, *, rebuild: bool = False) -> Consolidated:
        """Work through the queue, prune, and embed. `rebuild` makes every vector anew from the vault."""
        with self._archive.lock("consolidate"):
            self._locations.unconsolidated.unlink(missing_ok=True)
            if rebuild:
                self._stores.vectors.reset("")
            return self._consolidation().run(progress)

    def clear_dead_letters(self) -> None:
        """What the embedding model refused is then tried again."""
        self._stores.queue.clear_buried()
        self._meters.forget_refusals()

    def work(self, stop: threading.Event) -> None:
        Worker(self._archive, self._stores.queue, self._consolidation).run(stop)

    def what_is_missing(self) -> str:
        """From the last listing."""
        return what_is_missing(self._stores)

    @retry_after_index_rebuild
    def dashboard(self) -> Dashboard:
        with self._archive.reading() as reader:
            sizes = reader.memories.counts_by_tier()
        sizes["short"], answers = len(self._stores.short.values()), self._meters.outcomes("read")
        median, slow = (self._meters.percentile("read", share) for share in (50, 95))
        return Dashboard(
            sizes={tier: sizes.get(tier, 0) for tier in TIERS},
            reads=answers.total(),
            hit_rates={tier: answers[tier] / max(1, answers.total()) for tier in TIERS},
            read_ms=median and median * 1000,
            read_p95_ms=slow and slow * 1000,
            queue_depth=self._stores.queue.depth(),
            dead_letters=self._stores.queue.buried() + len(self._meters.refused()),
            seconds_to_consolidate=self._meters.percentile("consolidation", 50),
            servers=self._stores.probe(),
        )

    def _consolidation(self) -> Consolidation:
        return Consolidation(self._archive, self._stores, self._maker(), self._settings().memory)

    def _keep(self, memory: Memory, *, at_least: Tier, was_short: bool = False) -> MemoryView:
        self._archive.check_writing(memory.space)  # Short-term memory never meets the archive's own check.
        settings = self._settings().memory
        routing = route(StoredMemory(memory, at_least), memory.time.timestamp(), self._meters.uses(memory.id), settings)
        memory.tier = max(routing.tier, at_least, key=TIERS.index)
        if memory.tier == "short":
            with unrepeatable_write(self._archive, "The memory"):
                self._stores.short.put(memory.id, records.encode(memory), settings.short_minutes * 60)
        else:
            with unrepeatable_write(self._archive, "The memory", lambda reader: _is_stored(reader, memory)):
                self._write([memory])
            if was_short:
                self._stores.short.delete(memory.id)
        if memory.tier == "long":
            self._queue([ConsolidationJob(memory.id, time.time())])
        with self._archive.reading() as reader:
            return memory_view(
                StoredMemory(memory, memory.tier, "deleted" if memory.deleted else "live"), reader.spaces.names()
            )

    def _write(self, new: list[Memory | MemoryNote]) -> None:
        with self._archive.writing(wait=_WAIT_SECONDS) as writer:
            if any(writer.loader.is_withdrawn(record.space) for record in new):
                raise PantheonError("The user has had this project forgotten, so nothing was stored.")
            writer.add_knowledge(new)

    def _count_uses(self, used: list[StoredMemory], task: str) -> None:
        """Moving one up, or noting its use for other machines, is left to consolidation."""
        jobs, now, settings = [], time.time(), self._settings().memory
        may_promote = self._archive.may_write
        for held in used:
            similarity = relevance(held.memory.text, task) if task else 0
            uses = self._meters.count_a_use(held.memory.id) if may_promote else 0
            tier = route(held, now, uses, settings, similarity).tier if may_promote else held.tier
            could_be_pruned = held.tier != "short" and not held.memory.durable and held.used < now * 1e6 // _DAY * _DAY
            if could_be_pruned or TIERS.index(tier) > TIERS.index(held.tier):
                jobs.append(
                    ConsolidationJob(held.memory.id, now, was_used=True, relevance=similarity, may_promote=may_promote)
                )
        self._queue(jobs)

    def _queue(self, jobs: list[ConsolidationJob]) -> None:
        if jobs:
            self._stores.queue.put([msgspec.json.encode(job) for job in jobs])

    def _find(self, reader: Reader, name: str, by: Requester) -> StoredMemory:
        name, scope = name.strip().strip("[]").lower(), scope_for(reader, None, by)
        found = reader.memories.starting_with(name, _MAX_PREFIX_MATCHES)
        found = found or [
            one for one in short_term_in(reader.memories, self._stores, scope) if one.memory.id.startswith(name)
        ]
        if len(found := list(filter(scope.admits, found))) != 1 or len(name) < 4:
            why = self.what_is_missing() or "A short-term one may have expired."
            raise PantheonError(f"No memory is called {name[:20]!r}. {why}")
        return found[0]

    def _checked(self, text: str) -> str:
        if not (text := text.replace("\r\n", "\n").replace("\0", "").strip()) or len(text) > MAX_CHARACTERS:
            raise PantheonError(f"A memory has some text, of at most {MAX_CHARACTERS:,} characters.")
        return Masker(self._settings().capture.mask).mask(text)

    def _targets(self, reader: Reader, links: Sequence[str]) -> tuple[str, ...]:
        if len(links) > MAX_LINKS:
            raise PantheonError(f"A memory has at most {MAX_LINKS} links.")
        mask = Masker(self._settings().capture.mask).mask
        targets = (link if self._stores.short.get(link) else graph.target_of(reader, mask(link)) for link in links)
        return tuple(dict.fromkeys(targets))


def _is_stored(reader: Reader, memory: Memory) -> bool:
    """Return whether this version of a memory is in the vault."""
    return any(stored.version == memory.version for stored in reader.memories.versions(memory))


def _first_version(reader: Reader, name: str, space: str, text: str, source: str | None, by: Requester) -> Memory:
    return Memory(
        id=name,
        space=space,
        version=derive_id(secrets.token_hex()),
        time=_after_all_others(reader, space),
        text=text,
        tier="short",
        author=by.name,
        session=by.session or "",
        source=_source(reader, source, by),
        relevance=relevance(text, task_of(reader, by)),
    )


def _next_version(reader: Reader, memory: Memory, by: Requester, **changes: Any) -> Memory:
    """Return a version that follows the one that it edits, even if that came from a machine whose clock is ahead."""
    later = max(_after_all_others(reader, memory.space), memory.time + _TICK)
    return replace(memory, version=derive_id(secrets.token_hex()), time=later, author=by.name, **changes)


def _after_all_others(reader: Reader, space: str) -> datetime:
    """Return now, or just after the space's latest memory if the clock went back, as the later of two holds."""
    return max(datetime.now(UTC), reader.memories.latest_time(space) + _TICK)


def _source(reader: Reader, given: str | None, by: Requester) -> str:
    """The turn that is cited, or else the one that the writer's session has reached."""
    if given:
        return checked_citation(reader, given)
    return str(Citation(by.session, reader.catalog.session(by.session).head)) if by.session else ""
