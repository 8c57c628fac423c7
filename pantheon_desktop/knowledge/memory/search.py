"""Finds memories by id, or by a query, tier by tier."""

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
from pantheon_desktop.storage.index.memories import Memories, MemoryScope, StoredMemory, to_microseconds, vector_key

_MIN_ID_PREFIX_CHARACTERS = 4
_MAX_ID_PREFIX_MATCHES = 9
_MAX_QUOTED_ID_CHARACTERS = 20

_MAX_CANDIDATES = 40
"""The most memories that words bring up in one tier, and the most that vectors do."""
_MAX_COUNTED_TERMS = 200
_MAX_WEIGHTED_TERMS = 24
_SMOOTHING_MEMORIES = 10
"""Added to the number of memories, so that the weights of terms are steady in a nearly empty vault."""
_FOCUS_SHARE = 0.1
"""The share of a score that favours, of two memories that cover the query, the one that says less besides."""
_MIN_SHOWN_SCORE = 0.25
_MIN_SHARE_OF_BEST_SCORE = 0.5


class MemoryMatch(NamedTuple):
    """A memory with its score for a query, from 0 to 1."""

    score: float
    stored: StoredMemory


def decode_short_term(value: bytes) -> StoredMemory:
    """Return the memory in a value of the short-term store."""
    memory = msgspec.json.decode(value, type=Memory)
    return StoredMemory(memory, "short", last_used=to_microseconds(memory.time))


def short_term_memories(memories: Memories, stores: StoreSet, scope: MemoryScope) -> list[StoredMemory]:
    """Return the short-term memories in scope.

    Memories that have moved up into the vault are left out, since a server that restarts can bring them back.
    """
    decoded = [decode_short_term(value) for value in stores.short_term.values()]
    in_scope = {stored.memory.id: stored for stored in decoded if scope.admits(stored)}
    in_vault = memories.known(list(in_scope))
    return [stored for memory_id, stored in in_scope.items() if memory_id not in in_vault]


def find_by_id(memories: Memories, stores: StoreSet, scope: MemoryScope, name: str) -> StoredMemory:
    """Return the one memory in scope whose id is `name` or starts with it, or raise PantheonError."""
    prefix = name.strip().strip("[]").lower()
    candidates = memories.starting_with(prefix, _MAX_ID_PREFIX_MATCHES)
    if not candidates:
        short_term = short_term_memories(memories, stores, scope)
        candidates = [stored for stored in short_term if stored.memory.id.startswith(prefix)]

    matches = [stored for stored in candidates if scope.admits(stored)]
    if len(matches) != 1 or len(prefix) < _MIN_ID_PREFIX_CHARACTERS:
        hint = stores.short_term_outage_note() or "A short-term memory may have expired."
        raise PantheonError(f"No memory is called {prefix[:_MAX_QUOTED_ID_CHARACTERS]!r}. {hint}")
    return matches[0]


class MemorySearch:
    """One search of the tiers, by words and, in long-term memory, by vectors too."""

    def __init__(
        self, memories: Memories, stores: StoreSet, get_embedder: Callable[[], Embedder], query: str, scope: MemoryScope
    ) -> None:
        self._memories = memories
        self._stores = stores
        self._get_embedder = get_embedder
        self._query = query
        self._scope = scope
        self.notes: list[str] = []
        """Sentences for the reader about what the search had to do without."""

    def run(self, sufficient_score: float, limit: int) -> tuple[list[MemoryMatch], Tier | None]:
        """Search up to the first tier that has a sufficient match. Return the best matches, and that tier or None."""
        matches: list[MemoryMatch] = []
        for tier in TIERS:
            tier_matches = self._search_tier(tier)
            matches += tier_matches
            if any(match.score >= sufficient_score for match in tier_matches):
                return _best_matches(matches, limit), tier
        return _best_matches(matches, limit), None

    def candidates_by_words(self, tier: Tier) -> list[StoredMemory]:
        """Return the tier's memories that match the query's words best. They need not be embedded yet."""
        return self._memories.matching(self._term_counts, tier, self._scope, _MAX_CANDIDATES)

    def _search_tier(self, tier: Tier) -> list[MemoryMatch]:
        if tier == "long":
            return self._search_long_term()

        if tier == "mid":
            candidates = self.candidates_by_words("mid")
        else:
            candidates = short_term_memories(self._memories, self._stores, self._scope)
            if outage_note := self._stores.short_term_outage_note():
                self.notes.append(outage_note)
        return [self._match(stored) for stored in candidates]

    def _search_long_term(self) -> list[MemoryMatch]:
        """Score the long-term memories that either words or vectors bring up."""
        candidates = self.candidates_by_words("long")
        try:
            cosines = self._nearest_vectors()
        except PantheonError as error:
            self.notes.append(f"Only words were matched: {error}")
            cosines = {}
        if not cosines:
            return [self._match(stored) for stored in candidates]

        other_keys = sorted(cosines.keys() - {vector_key(stored.memory) for stored in candidates})
        if other_keys:
            candidates += [stored for stored in self._memories.with_vectors(other_keys) if self._scope.admits(stored)]
        return [self._match(stored, cosines.get(vector_key(stored.memory), 0)) for stored in candidates]

    def _nearest_vectors(self) -> dict[str, float]:
        """Return the cosines of the vectors nearest to the query's, by key. Raises PantheonError if that fails."""
        embedder = self._get_embedder()
        if self._scope.spaces and not embedder.withheld_spaces().isdisjoint(self._scope.spaces):
            raise PantheonError("this project is not sent to the embedding model.")

        stored_embedder_name = self._stores.vectors.maker()
        if stored_embedder_name == embedder.name:
            [vector] = embedder.provider.embed([self._query])
            return dict(self._stores.vectors.nearest(vector, self._scope.spaces, _MAX_CANDIDATES))

        if not stored_embedder_name:
            if not self._stores.has_vector_server:
                return {}  # The local store is merely new, which is not worth a note.
            self._stores.request_sweep()  # The server may have been emptied.
        raise PantheonError("there are no vectors to compare with yet.")

    def _match(self, stored: StoredMemory, cosine: float = 0) -> MemoryMatch:
        """Score a memory by the weighted share of the query's terms that it has, or by its cosine if that is higher."""
        terms = features(stored.memory.text)
        shared_terms = terms.intersection(self._term_weights)
        coverage = sum(self._term_weights[term] for term in shared_terms)
        focus = len(shared_terms) / max(1, len(terms))
        word_score = coverage * (1 - _FOCUS_SHARE + _FOCUS_SHARE * focus)
        return MemoryMatch(round(min(1, max(word_score, cosine)), 3), stored)

    @functools.cached_property
    def _term_counts(self) -> dict[str, int]:
        """Return how many memories have each of the query's rarest terms. Terms that no memory has come last."""
        terms = sorted(features(self._query))[:_MAX_COUNTED_TERMS]
        counts = self._memories.term_counts(terms)
        rarest_first = sorted(counts, key=lambda term: (counts[term] == 0, counts[term]))
        return {term: counts[term] for term in rarest_first[:_MAX_WEIGHTED_TERMS]}

    @functools.cached_property
    def _term_weights(self) -> dict[str, float]:
        """Return each term's inverse document frequency, scaled so that the weights sum to 1."""
        memory_count = _SMOOTHING_MEMORIES + self._memories.rough_count()
        weights = {term: math.log(1 + memory_count / max(1, count)) for term, count in self._term_counts.items()}
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items()}


def _best_matches(matches: list[MemoryMatch], limit: int) -> list[MemoryMatch]:
    """Return the matches that are worth showing, best first. Of equal matches, the last used comes first."""
    if not matches:
        return []
    ranked = sorted(matches, key=lambda match: (-match.score, -match.stored.last_used))
    min_score = max(_MIN_SHOWN_SCORE, ranked[0].score * _MIN_SHARE_OF_BEST_SCORE)
    return [match for match in ranked[:limit] if match.score >= min_score]
