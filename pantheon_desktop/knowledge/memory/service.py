"""Adds, finds, edits and deletes memories. This is `Pantheon().memory`."""

import contextlib
import math
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from pantheon_desktop.capture.target_space import resolve_target_space
from pantheon_desktop.core import records
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Memory, MemoryNote, Tier
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.knowledge.memory import graph
from pantheon_desktop.knowledge.memory.consolidation import Consolidation, ConsolidationResult, make_note
from pantheon_desktop.knowledge.memory.dashboard import build_dashboard
from pantheon_desktop.knowledge.memory.jobs import ConsolidationJob, enqueue, record_uses
from pantheon_desktop.knowledge.memory.requester import USER, Requester, describe_task, scope_for
from pantheon_desktop.knowledge.memory.search import MemoryMatch, MemorySearch, find_by_id, short_term_memories
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.suggestions import Suggestion, find_suggestions
from pantheon_desktop.knowledge.memory.tiering import is_higher, relevance_to_task, route
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.knowledge.memory.views import (
    Dashboard,
    MemoryDetail,
    MemorySearchResult,
    MemoryView,
    Namespace,
    memory_view,
)
from pantheon_desktop.knowledge.memory.worker import Worker
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.literal_search import resolve_citation
from pantheon_desktop.storage.archive import Archive, Progress, Reader, no_progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.memories import StoredMemory
from pantheon_desktop.storage.index.search import MAX_QUERY_CHARACTERS

_MAX_TEXT_CHARACTERS = 4000
_MAX_LINKS = 20
_MAX_QUOTED_ID_CHARACTERS = 20
_LOCK_WAIT_SECONDS = 10
_TICK = timedelta(milliseconds=1)


class MemoryService:
    """Reads and writes memories on behalf of the user or an agent.

    In every method, `by` is the requester. The user sees every memory. An agent sees neither the memories in another
    agent's namespace nor the mid-term memories of other lineages. A memory is named by its id, or by the id's start.
    """

    def __init__(
        self,
        archive: Archive,
        locations: Locations,
        settings: Callable[[], Settings],
        get_embedder: Callable[[], Embedder],
        stores: StoreSet,
    ) -> None:
        self._archive = archive
        self._locations = locations
        self._settings = settings
        self._get_embedder = get_embedder
        self._stores = stores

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
        """Store a memory in the tier that its score earns. Consolidation embeds it later.

        The memory goes to `space`, else to the project at `folder`, else to the user. If it `replaces` another memory,
        it takes that memory's space and namespace instead. `source` cites the turn that it comes from.
        """
        if namespace == "agent" and by == USER:
            raise PantheonError("Only an agent has a namespace of its own.")
        text = self._clean_text(text)
        settings = self._settings()

        with self._archive.reading() as reader:
            space_id, new_place = resolve_target_space(
                reader, settings, space, folder, is_the_users=namespace == "user"
            )
            replaced = self._find(reader, replaces, by) if replaces else None
            memory = _first_version(reader, _random_id(), space_id, text, source, by)
            memory.links = self._parse_links(reader, links)
        memory.agent = by.name if namespace == "agent" else ""
        memory.durable = bool(durable)
        if durable is False and not by.session and not by.task:
            memory.relevance = 0  # With no task to judge by, all that is known is that the memory need not last.

        if replaced:
            if durable is None:
                memory.durable = replaced.memory.durable
            return self._store_in_place_of(replaced, memory)

        if new_place:
            with self._archive.writing(wait=_LOCK_WAIT_SECONDS) as writer:
                writer.add_place(new_place)
        return self._store(memory, min_tier="short")

    @retry_after_index_rebuild
    def search(
        self, query: str, space: str | None = None, *, limit: int = 8, all_tiers: bool = False, by: Requester = USER
    ) -> MemorySearchResult:
        """Search tier by tier, up to the first tier that has a sufficient match, and count the best matches as used.

        `all_tiers` is for browsing. It reads every tier, and counts nothing as used.
        """
        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Give something to look for, of at most {MAX_QUERY_CHARACTERS:,} characters.")
        started = time.perf_counter()
        settings = self._settings()
        sufficient_score = math.inf if all_tiers else settings.memory.sufficient_percent / 100
        masked_query = Masker(settings.capture.mask).mask(query)

        with self._archive.reading() as reader:
            scope = scope_for(reader, space, by)
            search = MemorySearch(reader.memories, self._stores, self._get_embedder, masked_query, scope)
            matches, answered_by = search.run(sufficient_score, limit)
            space_names = reader.spaces.names()
            task = describe_task(reader, by)

        if not all_tiers:
            used = _used_memories(matches, sufficient_score)
            with contextlib.suppress(PantheonError, OSError):  # On a full disk the search goes uncounted.
                record_uses(self._stores, used, task, settings.memory, may_promote=self._archive.may_write)
                self._stores.metrics.record_timings("read", [time.perf_counter() - started], answered_by or "")

        views = [memory_view(match.stored, space_names, match.score) for match in matches]
        return MemorySearchResult(views, answered_by, " ".join(search.notes))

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
        """Return the live memories, newest first. With `past`, return the merged, superseded and pruned memories."""
        with self._archive.reading() as reader:
            scope = scope_for(reader, space, by)
            memories = reader.memories.newest(scope, tier, limit, past=past)
            if tier in (None, "short") and not past:
                memories += short_term_memories(reader.memories, self._stores, scope)
            space_names = reader.spaces.names()

        memories.sort(key=lambda stored: stored.memory.time, reverse=True)
        return [memory_view(stored, space_names) for stored in memories[:limit]]

    @retry_after_index_rebuild
    def get(self, memory: str, *, by: Requester = USER) -> MemoryDetail:
        """Return a memory with its score, its links and its earlier versions."""
        with self._archive.reading() as reader:
            stored = self._find(reader, memory, by)
            space_names = reader.spaces.names()
            earlier_versions = reader.memories.versions(stored.memory)[:-1]
            links = graph.links_of(reader, stored, scope_for(reader, None, by))

        use_count = self._stores.metrics.use_count(stored.memory.id)
        routing = route(stored, time.time(), use_count, self._settings().memory)
        history = [memory_view(StoredMemory(version, version.tier), space_names) for version in earlier_versions]
        return MemoryDetail(memory_view(stored, space_names), routing, links, history)

    @retry_after_index_rebuild
    def about(self, target: str, space: str | None = None, *, by: Requester = USER) -> list[MemoryView]:
        """Return the memories that link to a file, a session or a memory."""
        with self._archive.reading() as reader:
            scope = scope_for(reader, space, by)
            memories = graph.memories_about(reader, graph.parse_target(reader, target), scope)
            space_names = reader.spaces.names()
        return [memory_view(stored, space_names) for stored in memories]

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
        """Store a new version of a memory. This also brings back a memory that was merged, superseded or pruned."""
        with self._archive.reading() as reader:
            stored = self._find(reader, memory, by)
            edited = _next_version(reader, stored.memory, by)
            if durable is not None:
                edited.durable = durable
            if links is not None:
                edited.links = self._parse_links(reader, links)
            if text is not None:
                edited.text = self._clean_text(text)
                edited.source = _cite_latest_turn(reader, by) or stored.memory.source
        return self._store(edited, min_tier=stored.tier, was_short_term=stored.tier == "short")

    @retry_after_index_rebuild
    def delete(self, memory: str, *, by: Requester = USER) -> None:
        """Delete a memory with its versions and the duplicates that were merged into it.

        History and remotes are cleaned by `Pantheon.finish_deleting`, or else by the next sync or scan.
        """
        with self._archive.reading() as reader:
            stored = self._find(reader, memory, by)
            to_delete = [duplicate.memory for duplicate in reader.memories.with_duplicates(stored)]
        self._archive.check_writing(*(duplicate.space for duplicate in to_delete))

        if stored.tier == "short":
            self._stores.short_term.delete(stored.memory.id)
        else:
            with unrepeatable_write(self._archive, "The deletion"):
                self._delete_from_vault(to_delete, by)

    @retry_after_index_rebuild
    def offers(self, space: str | None = None) -> list[Suggestion]:
        """Return the suggested memories, which are decisions and rules that have lasted across a handoff."""
        with self._archive.reading() as reader:
            space_id = reader.spaces.resolve_name(space) if space else None
            return find_suggestions(reader, space_id, Masker(self._settings().capture.mask).mask)

    @retry_after_index_rebuild
    def answer_offer(self, offer: str, space: str | None = None, *, accept: bool, by: Requester = USER) -> None:
        """Accept a suggestion as a durable memory, or decline it so that it is never offered again."""
        suggestions = {suggestion.id: suggestion for suggestion in self.offers(space)}
        suggestion = suggestions.get(offer)
        if not suggestion:
            raise PantheonError(
                f"No suggestion is called {offer[:_MAX_QUOTED_ID_CHARACTERS]!r}. `pantheon memory offers` lists them."
            )

        # A declined suggestion is stored as a deleted memory with no text.
        text = suggestion.text if accept else ""
        with self._archive.reading() as reader:
            space_id = reader.spaces.resolve_name(suggestion.space)
            memory = _first_version(reader, suggestion.id, space_id, text, suggestion.source, by)
        self._store(replace(memory, durable=accept, deleted=not accept), min_tier="mid")

    @retry_after_index_rebuild
    def consolidate(self, progress: Progress = no_progress, *, rebuild: bool = False) -> ConsolidationResult:
        """Work through the queue, prune, and embed. `rebuild` makes every vector anew from the vault."""
        with self._archive.lock("consolidate"):
            self._locations.consolidation_flag.unlink(missing_ok=True)
            if rebuild:
                self._stores.vectors.reset("")
            return self._new_consolidation().run(progress)

    def clear_dead_letters(self) -> None:
        """Reset the count of failed jobs. The texts that the embedding model refused are then tried again."""
        self._stores.queue.clear_dead_letters()
        self._stores.metrics.clear_refusals()

    def run_worker(self, stop: threading.Event) -> None:
        """Run as a consolidation worker until `stop` is set."""
        Worker(self._archive, self._stores.queue, self._new_consolidation).run(stop)

    def outage_note(self) -> str:
        """Return a sentence on what the last listing lacked because a server was down, or an empty string."""
        return self._stores.short_term_outage_note()

    @retry_after_index_rebuild
    def dashboard(self) -> Dashboard:
        """Return figures about the size, speed and health of memory."""
        return build_dashboard(self._archive, self._stores)

    def _new_consolidation(self) -> Consolidation:
        return Consolidation(self._archive, self._stores, self._get_embedder(), self._settings().memory)

    def _store(self, memory: Memory, *, min_tier: Tier, was_short_term: bool = False) -> MemoryView:
        """Store a version of a memory in the tier that its score earns, or in `min_tier` if that is higher."""
        self._archive.check_writing(memory.space)  # A short-term write would never meet the archive's own check.
        settings = self._settings().memory
        use_count = self._stores.metrics.use_count(memory.id)
        earned_tier = route(StoredMemory(memory, min_tier), memory.time.timestamp(), use_count, settings).tier
        memory.tier = earned_tier if is_higher(earned_tier, min_tier) else min_tier

        if memory.tier == "short":
            with unrepeatable_write(self._archive, "The memory"):
                self._stores.short_term.put(memory.id, records.encode(memory), settings.short_minutes * 60)
        else:
            with unrepeatable_write(self._archive, "The memory", lambda reader: _is_in_vault(reader, memory)):
                self._write_to_vault(memory)
            if was_short_term:
                self._stores.short_term.delete(memory.id)
        if memory.tier == "long":
            enqueue(self._stores.queue, [ConsolidationJob(memory.id, time.time())])

        stored = StoredMemory(memory, memory.tier, "deleted" if memory.deleted else "live")
        with self._archive.reading() as reader:
            return memory_view(stored, reader.spaces.names())

    def _store_in_place_of(self, replaced: StoredMemory, memory: Memory) -> MemoryView:
        """Store a memory for everyone who could see the memory that it replaces, and retire the replaced memory."""
        memory = replace(memory, space=replaced.memory.space, agent=replaced.memory.agent)
        view = self._store(memory, min_tier=replaced.tier)
        if replaced.tier == "short":
            self._stores.short_term.delete(replaced.memory.id)
        else:
            self._write_to_vault(make_note(replaced.memory, "superseded", by=memory.id))
        return view

    def _write_to_vault(self, record: Memory | MemoryNote) -> None:
        with self._archive.writing(wait=_LOCK_WAIT_SECONDS) as writer:
            if writer.loader.is_withdrawn(record.space):
                raise PantheonError("The user has had this project forgotten, so nothing was stored.")
            writer.add_knowledge([record])

    def _delete_from_vault(self, memories: list[Memory], by: Requester) -> None:
        """Write a last, empty version and a tombstone for each memory.

        The empty version keeps the memory from being suggested again. The tombstone beats an edit that arrives later.
        """
        with self._archive.writing(wait=_LOCK_WAIT_SECONDS) as writer:
            reader = self._archive.reader_in(writer)
            last_versions = [_next_version(reader, memory, by) for memory in memories]
            writer.add_knowledge([replace(version, text="", links=(), deleted=True) for version in last_versions])
            for memory in memories:
                Withdrawal(writer, self._archive.vault).write_tombstone(memory.space, memories=(memory.id,))
            self._archive.reconcile(writer)

    def _find(self, reader: Reader, name: str, by: Requester) -> StoredMemory:
        return find_by_id(reader.memories, self._stores, scope_for(reader, None, by), name)

    def _clean_text(self, text: str) -> str:
        """Return a memory's text normalised and masked, or raise PantheonError if it is empty or too long."""
        text = text.replace("\r\n", "\n").replace("\0", "").strip()
        if not text or len(text) > _MAX_TEXT_CHARACTERS:
            raise PantheonError(f"A memory needs some text, of at most {_MAX_TEXT_CHARACTERS:,} characters.")
        return Masker(self._settings().capture.mask).mask(text)

    def _parse_links(self, reader: Reader, links: Sequence[str]) -> tuple[str, ...]:
        """Return the stored form of each link, masked and without repeats."""
        if len(links) > _MAX_LINKS:
            raise PantheonError(f"A memory has at most {_MAX_LINKS} links.")

        mask = Masker(self._settings().capture.mask).mask
        targets = []
        for link in links:
            is_short_term_id = self._stores.short_term.get(link) is not None  # The index does not know these ids.
            targets.append(link if is_short_term_id else graph.parse_target(reader, mask(link)))
        return tuple(dict.fromkeys(targets))


def _used_memories(matches: list[MemoryMatch], sufficient_score: float) -> list[StoredMemory]:
    """Return the memories that count as used: the sufficient matches, or if there are none the best matches."""
    if not matches:
        return []
    min_score = min(sufficient_score, matches[0].score)
    return [match.stored for match in matches if match.score >= min_score]


def _is_in_vault(reader: Reader, memory: Memory) -> bool:
    """Return whether this version of a memory is in the vault."""
    return any(stored.version == memory.version for stored in reader.memories.versions(memory))


def _random_id() -> str:
    return derive_id(secrets.token_hex())


def _first_version(
    reader: Reader, memory_id: str, space_id: str, text: str, source: str | None, by: Requester
) -> Memory:
    """Return a new memory, whose tier is yet to be chosen. Without a `source`, it cites the requester's latest turn."""
    return Memory(
        id=memory_id,
        space=space_id,
        version=_random_id(),
        time=_next_time(reader, space_id),
        text=text,
        tier="short",
        author=by.name,
        session=by.session or "",
        source=resolve_citation(reader, source) if source else _cite_latest_turn(reader, by),
        relevance=relevance_to_task(text, describe_task(reader, by)),
    )


def _next_version(reader: Reader, memory: Memory, by: Requester) -> Memory:
    """Return a copy of a memory as its next version, which is later even if another machine's clock is ahead."""
    later = max(_next_time(reader, memory.space), memory.time + _TICK)
    return replace(memory, version=_random_id(), time=later, author=by.name)


def _next_time(reader: Reader, space_id: str) -> datetime:
    """Return now, or just after the space's latest memory if the clock went back, since the later memory wins."""
    return max(datetime.now(UTC), reader.memories.latest_time(space_id) + _TICK)


def _cite_latest_turn(reader: Reader, by: Requester) -> str:
    """Return the citation of the turn that a requester's session has reached, or "" if the session is not known."""
    if not by.session:
        return ""
    return str(Citation(by.session, reader.catalog.session(by.session).head))
