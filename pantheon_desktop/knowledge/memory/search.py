"""Finds memories, tier by tier."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Memory, Tier
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import TIERS
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.storage.index.memories import Memories, MemoryScope, StoredMemory, micros, vector_key

_CANDIDATES = 40
_MOST_TERMS = 24
_WORTH_SHOWING = 0.25


class MemoryMatch(NamedTuple):
    score: float
    held: StoredMemory


def short_term(value: bytes) -> StoredMemory:
    memory = msgspec.json.decode(value, type=Memory)
    return StoredMemory(memory, "short", used=micros(memory.time))


def what_is_missing(stores: StoreSet) -> str:
    return (down := stores.is_down("short_term")) and f"Short-term memory is missing: {down} cannot be reached."


def short_term_in(memories: Memories, stores: StoreSet, scope: MemoryScope) -> list[StoredMemory]:
    """Return the short-term memories in scope.

    Those that have moved up into the vault are left out, since a server that restarts can bring them back.
    """
    in_scope = {stored.memory.id: stored for stored in map(short_term, stores.short.values()) if scope.admits(stored)}
    moved_up = memories.known(list(in_scope))
    return [stored for memory_id, stored in in_scope.items() if memory_id not in moved_up]


class MemorySearch:
    """One search of the tiers, by words and, in long-term memory, by vectors too."""

    def __init__(
        self, memories: Memories, stores: StoreSet, maker: Callable[[], Embedder], query: str, scope: MemoryScope
    ) -> None:
        self._memories = memories
        self._stores = stores
        self._maker = maker
        self._query = query
        self._scope = scope
        self.notes: list[str] = []

    def run(self, sufficient: float, limit: int) -> tuple[list[MemoryMatch], Tier | None]:
        """It stops after the first tier that has a sufficient match, and says which that was."""
        matches: list[MemoryMatch] = []
        answered = None
        for tier in TIERS:
            matches += (found := self.in_tier(tier))
            if any(match.score >= sufficient for match in found):
                answered = tier
                break
        matches.sort(key=lambda match: (-match.score, -match.held.used))
        return [
            match for match in matches[:limit] if match.score >= max(_WORTH_SHOWING, matches[0].score / 2)
        ], answered

    def in_tier(self, tier: Tier) -> list[MemoryMatch]:
        if tier == "short":
            candidates = short_term_in(self._memories, self._stores, self._scope)
            self.notes += filter(None, [what_is_missing(self._stores)])
        else:
            candidates = self.by_words(tier)
        cosines = self._nearest() if tier == "long" else {}
        if others := sorted(cosines.keys() - {vector_key(held.memory) for held in candidates}):
            candidates += filter(self._scope.admits, self._memories.with_vectors(others))
        return [
            MemoryMatch(self._score(held, cosines.get(vector_key(held.memory), 0) if cosines else 0), held)
            for held in candidates
        ]

    def by_words(self, tier: Tier) -> list[StoredMemory]:
        """Return the tier's memories that match the query's words best. They need not be embedded yet."""
        return self._memories.matching(self._counts, tier, self._scope, _CANDIDATES)

    def _nearest(self) -> dict[str, float]:
        try:
            maker = self._maker()
            if self._scope.spaces and not maker.barred().isdisjoint(self._scope.spaces):
                raise PantheonError("this project is not sent to the embedding model.")
            if maker.name != (made_by := self._stores.vectors.maker()):
                if made_by or self._stores.has_a_server_for("vectors"):  # Or it is only new.
                    self.notes.append("Only words were matched: there are no vectors to compare with yet.")
                if not made_by and self._stores.has_a_server_for("vectors"):
                    self._stores.ask_for_a_sweep()
                return {}
            [vector] = maker.provider.embed([self._query])
            return dict(self._stores.vectors.nearest(vector, self._scope.spaces, _CANDIDATES))
        except PantheonError as error:
            self.notes.append(f"Only words were matched: {error}")
            return {}

    def _score(self, held: StoredMemory, cosine: float) -> float:
        """The share of the query that it covers, by rarity; or its cosine, where that says more."""
        terms = features(held.memory.text)
        common = terms.intersection(self._weights)
        covered = sum(self._weights[term] for term in common)
        focus = len(common) / max(1, len(terms))  # Of two that cover it, the one that says less.
        return round(min(1, max(covered * (0.9 + 0.1 * focus), cosine)), 3)

    @functools.cached_property
    def _counts(self) -> dict[str, int]:
        """Return how many memories have each of the query's terms, rarest first."""
        terms = sorted(features(self._query))[:200]
        counts = self._memories.term_counts(terms)
        return dict(sorted(counts.items(), key=lambda pair: (not pair[1], pair[1]))[:_MOST_TERMS])

    @functools.cached_property
    def _weights(self) -> dict[str, float]:
        total = 10 + self._memories.rough_count()
        weights = {term: math.log(1 + total / max(1, count)) for term, count in self._counts.items()}
        return {term: weight / sum(weights.values()) for term, weight in weights.items()}
