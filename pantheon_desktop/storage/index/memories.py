"""Looks up memories and skills."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import apsw
import msgspec

from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Memory, MemoryNote, Skill, Tier
from pantheon_desktop.storage.index.turns import as_json, fts_phrase

State = Literal["live", "merged", "superseded", "pruned", "deleted"]

_LONG_TERM = "state = 'live' AND tier = 'long'"
_IN_SCOPE = """
    (:spaces IS NULL OR m.space IN (SELECT value FROM json_each(:spaces)))
    AND (:agent IS NULL OR m.agent IN ('', :agent))
    AND (:sessions IS NULL OR m.tier != 'mid' OR m.session IN (SELECT value FROM json_each(:sessions)))
"""
"""`MemoryScope.admits` as a condition on the memory `m`. `_parameters` gives its values."""
_MAX_POSTINGS = 2000
"""How many memories a query's terms may bring up. Common terms only rank the memories that rarer terms found."""
_EPOCH = datetime.fromtimestamp(0, UTC)


class StoredMemory(NamedTuple):
    """A memory as it stands now, after what consolidation has made of it."""

    memory: Memory
    """The latest version."""
    tier: Tier
    state: State = "live"
    replaced_by: str = ""
    """The id of the memory that this memory was merged into, or superseded by."""
    gist: str = ""
    """The compressed text, if consolidation has made one."""
    last_used: int = 0
    """When the memory was last written or found, on any machine, in microseconds."""


@dataclass(frozen=True)
class MemoryScope:
    """The memories that a requester may see. In each field None means no limit, as for the user."""

    spaces: Sequence[str] | None = None
    agent: str | None = None
    """The requester's name. Memories in another agent's namespace are left out."""
    sessions: Sequence[str] | None = None
    """The requester's lineage. Mid-term memories that another session wrote are left out."""

    def admits(self, stored: StoredMemory) -> bool:
        """Return whether the requester may see a memory."""
        memory = stored.memory
        if self.spaces is not None and memory.space not in self.spaces:
            return False
        if self.agent is not None and memory.agent not in ("", self.agent):
            return False
        return stored.tier != "mid" or self.sessions is None or memory.session in ("", *self.sessions)


def vector_key(memory: Memory) -> str:
    """Return the key under which a memory's embedding is stored.

    The key depends on the text too, because a redaction changes the text and not the version.
    """
    return derive_id(memory.version, memory.text)


def to_microseconds(time: datetime) -> int:
    """Return a time as the index stores it for memories and spaces: in microseconds since 1970."""
    return round(time.timestamp() * 1e6)


class Memories:
    """The queries about the memories and skills in the vault. Short-term memories are not in the index.

    An id is unique only within a space, so a look-up by id returns a list.
    """

    def __init__(self, connection: apsw.Connection, *, is_scoped: bool = False) -> None:
        """`is_scoped` says that the connection is limited to a paired caller's spaces."""
        self._db = connection
        self._is_scoped = is_scoped

    def is_empty(self) -> bool:
        """Return whether there is no memory, in any state."""
        return not self._db.execute("SELECT 1 FROM memories LIMIT 1").get

    def has(self, memory_id: str) -> bool:
        """Return whether there is a memory with this id, in any state."""
        return bool(self.known([memory_id]))

    def known(self, memory_ids: Sequence[str]) -> set[str]:
        """Return the ids among these that belong to a memory, in any state."""
        sql = "SELECT id FROM memories WHERE id IN (SELECT value FROM json_each(?))"
        return {memory_id for (memory_id,) in self._db.execute(sql, (as_json(memory_ids),))}

    def ids_in(self, space_id: str) -> list[str]:
        """Return the ids of the memories of one recorded space id, in any state."""
        rows = self._db.execute("SELECT id FROM memories WHERE space = ?", (space_id,))
        return [memory_id for (memory_id,) in rows]

    def with_id(self, memory_id: str) -> list[StoredMemory]:
        """Return the memories with exactly this id, in any state."""
        return self._select("id = ?", (memory_id,))

    def starting_with(self, prefix: str, limit: int) -> list[StoredMemory]:
        """Return memories whose ids start with a prefix, and that are not deleted."""
        return self._select("id >= ?1 AND id < ?1 || '~' AND state != 'deleted' LIMIT ?2", (prefix, limit))

    def undeleted(self) -> list[StoredMemory]:
        """Return every memory that is not deleted."""
        return self._select("state != 'deleted'")

    def newest(self, scope: MemoryScope, tier: Tier | None, limit: int, *, past: bool) -> list[StoredMemory]:
        """Return the newest live memories of a tier, or with None of any tier.

        With `past`, return the memories that were merged, superseded or pruned instead.
        """
        in_state = "state NOT IN ('live', 'deleted')" if past else "state = 'live'"
        clauses = f"""
            {_IN_SCOPE}
            AND {in_state}
            AND coalesce(:tier, tier) = tier
            ORDER BY time DESC
            LIMIT :limit
        """
        return self._select(clauses, _parameters(scope, tier=tier, limit=limit))

    def newest_durable(self, space_id: str, limit: int) -> list[StoredMemory]:
        """Return the newest live, durable memories of one recorded space id that are in no agent's namespace."""
        clauses = "durable AND state = 'live' AND agent = '' AND space = ? ORDER BY time DESC LIMIT ?"
        return self._select(clauses, (space_id, limit))

    def linked_to(self, target: str, scope: MemoryScope, limit: int) -> list[StoredMemory]:
        """Return the newest memories that link to a memory, a session or a file."""
        has_link = "row IN (SELECT memory FROM memory_links WHERE target = :target)"
        clauses = f"{has_link} AND {_IN_SCOPE} ORDER BY time DESC LIMIT :limit"
        return self._select(clauses, _parameters(scope, target=target, limit=limit))

    def unused_since(self, time: datetime) -> list[StoredMemory]:
        """Return the live memories that are not durable, and were last written or found before a time."""
        return self._select("state = 'live' AND NOT durable AND used < ?", (to_microseconds(time),))

    def with_vectors(self, keys: Sequence[str]) -> list[StoredMemory]:
        """Return the live memories that have these vector keys."""
        return self._select("vector IN (SELECT value FROM json_each(?)) AND state = 'live'", (as_json(keys),))

    def long_term(self) -> dict[str, str]:
        """Return the ids of all live long-term memories by their vector keys, oldest first."""
        return dict(self._db.execute(f"SELECT vector, id FROM memories WHERE {_LONG_TERM} ORDER BY time"))

    def long_term_among(self, memory_ids: Sequence[str]) -> list[StoredMemory]:
        """Return the live long-term memories that have these ids."""
        return self._select(f"id IN (SELECT value FROM json_each(?)) AND {_LONG_TERM}", (as_json(memory_ids),))

    def versions(self, memory: Memory) -> list[Memory]:
        """Return all versions of a memory, oldest first."""
        sql = """
            SELECT max(line)
            FROM memory_versions
            WHERE space = ? AND id = ?
            GROUP BY time, version
            ORDER BY time
        """
        return [msgspec.json.decode(line, type=Memory) for (line,) in self._db.execute(sql, (memory.space, memory.id))]

    def with_duplicates(self, stored: StoredMemory) -> list[StoredMemory]:
        """Return a memory, and the memories that were merged into it, directly or not, for having the same words."""
        is_replaced_by = "id IN (SELECT id FROM memory_notes WHERE by = ?1 AND by != '') AND by = ?1"
        by_id = {stored.memory.id: stored}
        pending = [stored.memory.id]
        while pending:
            replaced = self._select(is_replaced_by, (pending.pop(),))
            merged = {other.memory.id: other for other in replaced if other.state == "merged"}
            for memory_id, duplicate in merged.items():
                if memory_id not in by_id:
                    by_id[memory_id] = duplicate
                    pending.append(memory_id)
        return list(by_id.values())

    def counts_by_tier(self) -> dict[str, int]:
        """Return how many live memories each tier has. A tier with none is left out."""
        return dict(self._db.execute("SELECT tier, count(*) FROM memories WHERE state = 'live' GROUP BY tier"))

    def rough_count(self) -> int:
        """Return an upper bound on the number of memories, which costs less than counting them."""
        return self._db.execute("SELECT max(row) FROM memories").get or 0

    def revision(self) -> int:
        """Return a number that rises when a version of a memory is indexed, and is 0 while there is none."""
        return self._db.execute("SELECT max(rowid) FROM memory_versions").get or 0

    def latest_time(self, space_id: str) -> datetime:
        """Return the time of the newest memory in any member of a space, or else the start of 1970."""
        members = """
            SELECT ?1 AS id
            UNION
            SELECT id FROM spaces WHERE canonical = (SELECT canonical FROM spaces WHERE id = ?1)
        """
        sql = f"SELECT max((SELECT max(time) FROM memories WHERE space = members.id)) FROM ({members}) members"
        microseconds = self._db.execute(sql, (space_id,)).get or 0
        return _EPOCH + timedelta(microseconds=microseconds)

    def term_counts(self, terms: Iterable[str]) -> dict[str, int]:
        """Return how many live memories have each term."""
        sql = "SELECT doc FROM memory_vocabulary WHERE term = ? AND col = 'terms'"
        return {term: self._db.execute(sql, (term,)).get or 0 for term in terms}

    def matching(self, counts: Mapping[str, int], tier: Tier, scope: MemoryScope, limit: int) -> list[StoredMemory]:
        """Return the live memories of a tier that match some terms best.

        `counts` has the terms, rarest first, with their figures from `term_counts`.
        """
        query = self._full_text_query(counts, tier, scope)
        if not query:
            return []

        newest = f"""
            SELECT rowid, rank
            FROM memory_words
            WHERE memory_words MATCH :query
            ORDER BY rowid DESC
            LIMIT {_MAX_POSTINGS}
        """
        ranked = f"SELECT * FROM ({newest}) ORDER BY rank LIMIT {_MAX_POSTINGS}"  # So that the join can stop early.
        best = f"""
            SELECT m.row
            FROM ({ranked}) w
            CROSS JOIN memories m ON m.row = w.rowid
            WHERE tier = :tier AND {_IN_SCOPE}
            LIMIT :limit
        """
        return self._select(f"row IN ({best})", _parameters(scope, query=query, tier=tier, limit=limit))

    def _full_text_query(self, counts: Mapping[str, int], tier: Tier, scope: MemoryScope) -> str | None:
        """Return a query that finds memories by the rare terms and ranks them by all, or None if no term occurs."""
        terms = [term for term, count in counts.items() if count]
        if not terms:
            return None

        running_totals = itertools.accumulate(counts[term] for term in terms)
        affordable_count = sum(1 for total in running_totals if total <= _MAX_POSTINGS)
        rare_terms = terms[: max(1, affordable_count)]
        query = f"terms: ({_any_of(rare_terms)}) AND terms: ({_any_of(terms)})"

        # Ranking reads every posting of a tag, so tags narrow the search only where that saves more than it costs.
        has_many_postings = counts[rare_terms[0]] > _MAX_POSTINGS
        if tier == "mid" or has_many_postings:
            query += f" AND tags: {tier}"
        # A paired caller's counts leave out the other spaces' postings, which may be many.
        if scope.spaces and (has_many_postings or self._is_scoped):
            query += f" AND tags: ({_any_of(scope.spaces)})"
        return query

    def skills(self) -> list[Skill]:
        """Return the latest version of every skill, deleted ones included."""
        latest = {}
        for space, name, line in self._db.execute("SELECT space, name, line FROM skills ORDER BY name, time, line"):
            latest[name, space] = msgspec.json.decode(line, type=Skill)
        return list(latest.values())

    def precedes_a_deletion(self, record: Memory | MemoryNote | Skill) -> bool:
        """Return whether a record is from before its memory or skill was deleted, or is a deletion with such a past.

        Either way, the vault still has text that the user has deleted.
        """
        if isinstance(record, Skill):
            versions = "skills WHERE space = ? AND name = ?"
            key = record.name
        else:
            versions = "memory_versions WHERE space = ? AND id = ?"
            key = record.id

        is_deleted = "coalesce(CAST(line AS TEXT) ->> 'deleted', 0)"
        is_a_deletion = not isinstance(record, MemoryNote) and record.deleted
        counterpart = f"time <= ? AND NOT {is_deleted}" if is_a_deletion else f"time >= ? AND {is_deleted}"
        sql = f"SELECT 1 FROM {versions} AND {counterpart} LIMIT 1"
        return bool(self._db.execute(sql, (record.space, key, to_microseconds(record.time))).get)

    def _select(self, clauses: str, values: Any = ()) -> list[StoredMemory]:
        """Return the memories that meet an SQL condition on the memory `m`."""
        rows = self._db.execute(f"SELECT line, tier, state, by, gist, used FROM memories m WHERE {clauses}", values)
        return [
            StoredMemory(msgspec.json.decode(line, type=Memory), tier, state, replacement_id, gist, last_used)
            for line, tier, state, replacement_id, gist, last_used in rows
        ]


def _parameters(scope: MemoryScope, **others: str | int | None) -> dict[str, str | int | None]:
    """Return the parameters of `_IN_SCOPE`, together with a query's others."""
    # A memory that no session wrote has "" for its session, and every lineage sees it.
    sessions = None if scope.sessions is None else ["", *scope.sessions]
    return {"spaces": as_json(scope.spaces), "agent": scope.agent, "sessions": as_json(sessions), **others}


def _any_of(terms: Sequence[str]) -> str:
    """Return a full-text query that matches any of the terms."""
    return " OR ".join(map(fts_phrase, terms))
