"""Finds memories, tier by tier."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import apsw
import msgspec

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Memory, Tier
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import TIERS
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.storage.index.memories import Memories, StoredMemory, micros, vector_key

_CANDIDATES = 40
_POSTINGS = 2000
"""How many memories a query's terms may bring up. The commoner terms only rank those that the rarer ones found."""
_MOST_TERMS = 24
_WORTH_SHOWING = 0.25


@dataclass(frozen=True)
class MemoryScope:
    """What a reader may see. None is no limit, as for the user."""

    spaces: Sequence[str] | None = None
    agent: str | None = None
    sessions: Sequence[str] | None = None
    """Its lineage, for mid-term memory."""
    is_fenced: bool = False
    """Not even how often a word occurs elsewhere may show."""

    def admits(self, held: StoredMemory) -> bool:
        memory = held.memory
        is_in_reach = held.tier != "mid" or self.sessions is None or memory.session in ("", *self.sessions)
        is_its_own = self.agent is None or memory.agent in ("", self.agent)
        return is_in_reach and is_its_own and (self.spaces is None or memory.space in self.spaces)

    def sql(self) -> tuple[str, dict[str, Any]]:
        """The same, as a condition on `m`."""
        condition = (
            "(:spaces IS NULL OR m.space IN (SELECT value FROM json_each(:spaces))) "
            "AND (:agent IS NULL OR m.agent IN ('', :agent)) "
            "AND (:sessions IS NULL OR m.tier != 'mid' OR m.session IN (SELECT value FROM json_each(:sessions)))"
        )
        sessions = None if self.sessions is None else ["", *self.sessions]
        return condition, {"spaces": as_json(self.spaces), "agent": self.agent, "sessions": as_json(sessions)}


class MemoryMatch(NamedTuple):
    score: float
    held: StoredMemory


def as_json(values: Sequence[str] | None) -> str | None:
    return None if values is None else msgspec.json.encode(values).decode()


def short_term(value: bytes) -> StoredMemory:
    memory = msgspec.json.decode(value, type=Memory)
    return StoredMemory(memory, "short", used=micros(memory.time))


def what_is_missing(stores: StoreSet) -> str:
    return (down := stores.is_down("short_term")) and f"Short-term memory is missing: {down} cannot be reached."


def short_term_in(db: apsw.Connection, stores: StoreSet, scope: MemoryScope) -> list[StoredMemory]:
    """Not those that have moved up into the vault, which a server that restarts can bring back."""
    found = {held.memory.id: held for held in map(short_term, stores.short.values()) if scope.admits(held)}
    sql = "SELECT id FROM memories WHERE id IN (SELECT value FROM json_each(?))"
    moved = {name for (name,) in db.execute(sql, (as_json([*found]),))}
    return [held for name, held in found.items() if name not in moved]


class MemorySearch:
    def __init__(
        self, db: apsw.Connection, stores: StoreSet, maker: Callable[[], Embedder], query: str, scope: MemoryScope
    ) -> None:
        self._db, self._stores, self._maker = db, stores, maker
        self._query, self._scope = query, scope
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
            candidates = short_term_in(self._db, self._stores, self._scope)
            self.notes += filter(None, [what_is_missing(self._stores)])
        else:
            candidates = self.by_words(tier)
        cosines = self._nearest() if tier == "long" else {}
        if others := sorted(cosines.keys() - {vector_key(held.memory) for held in candidates}):
            where = "vector IN (SELECT value FROM json_each(?)) AND state = 'live'"
            candidates += filter(self._scope.admits, Memories(self._db).select(where, (as_json(others),)))
        return [
            MemoryMatch(self._score(held, cosines.get(vector_key(held.memory), 0) if cosines else 0), held)
            for held in candidates
        ]

    def by_words(self, tier: Tier) -> list[StoredMemory]:
        """It also finds what is not embedded yet."""
        present = [term for term, count in self._counts.items() if count]
        if not present:
            return []
        totals = itertools.accumulate(self._counts[term] for term in present)
        rare = present[: max(1, sum(total <= _POSTINGS for total in totals))]
        query = f"terms: ({_any_of(rare)}) AND terms: ({_any_of(present)})"
        # Ranking reads every posting of a tag, so tags narrow the search only where that saves more than it costs.
        if tier == "mid" or self._counts[rare[0]] > _POSTINGS:
            query += f" AND tags: {tier}"
        if self._scope.spaces and (self._scope.is_fenced or self._counts[rare[0]] > _POSTINGS):
            query += f" AND tags: ({_any_of(self._scope.spaces)})"
        condition, values = self._scope.sql()
        found = f"SELECT rowid, rank FROM memory_words(:query) ORDER BY rowid DESC LIMIT {_POSTINGS}"
        ranked = f"(SELECT * FROM ({found}) ORDER BY rank LIMIT {_POSTINGS}) w"  # So that the join can stop early.
        best = f"SELECT m.row FROM {ranked} CROSS JOIN memories m ON m.row = w.rowid WHERE tier = :tier AND {condition}"
        return Memories(self._db).select(
            f"row IN ({best} LIMIT {_CANDIDATES})", values | {"query": query, "tier": tier}
        )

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
        """Of the memories that have each of the query's terms, rarest first."""
        sql = "SELECT doc FROM memory_vocabulary WHERE term = ? AND col = 'terms'"
        terms = sorted(features(self._query))[:200]
        counts = {term: self._db.execute(sql, (term,)).get or 0 for term in terms}
        if self._scope.is_fenced:
            sql, within = "SELECT count(*) FROM memory_words(?)", f"tags: ({_any_of(self._scope.spaces or [''])})"
            counts = {term: self._db.execute(sql, (f"terms: {_any_of([term])} AND {within}",)).get for term in terms}
        return dict(sorted(counts.items(), key=lambda pair: (not pair[1], pair[1]))[:_MOST_TERMS])

    @functools.cached_property
    def _weights(self) -> dict[str, float]:
        total = 10 + (self._db.execute("SELECT max(row) FROM main.memories").get or 0)
        weights = {term: math.log(1 + total / max(1, count)) for term, count in self._counts.items()}
        return {term: weight / sum(weights.values()) for term, weight in weights.items()}


def _any_of(terms: Sequence[str]) -> str:
    return " OR ".join('"' + term.replace('"', '""') + '"' for term in terms)
