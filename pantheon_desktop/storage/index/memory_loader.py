"""Works out how each memory stands, from its versions and the notes that consolidation has made on them."""

from collections.abc import Iterable
from typing import NamedTuple

import apsw
import msgspec

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.core import records
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Memory, MemoryNote, Skill
from pantheon_desktop.storage.index.memories import StoredMemory, to_microseconds, vector_key


class _Note(NamedTuple):
    """The columns of a row of `memory_notes` that bear on how a memory stands."""

    time: int
    by: str
    text: str


class MemoryLoader:
    """Puts memories and skills into the index, and takes them out."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def add(self, new_records: Iterable[Memory | MemoryNote | Skill]) -> None:
        """Index records, and work out again each memory that they affect."""
        affected: set[tuple[str, str]] = set()
        for record in new_records:
            if isinstance(record, Skill):
                self._add_skill(record)
                continue

            affected.add((record.space, record.id))
            if isinstance(record, Memory):
                self._add_version(record)
                affected.update(self._memories_replaced_by(record.id))
            else:
                self._add_note(record)

        for space_id, memory_id in sorted(affected):
            self._update_memory(space_id, memory_id)

    def clear_memories(self, space_id: str) -> None:
        """Remove the memories of one recorded space id, with their versions and notes."""
        self._delete_memories("space = ?", space_id)
        self._db.execute("DELETE FROM memory_versions WHERE space = ?", (space_id,))
        self._db.execute("DELETE FROM memory_notes WHERE space = ?", (space_id,))

    def clear_skills(self, space_id: str) -> None:
        """Remove the skills of one recorded space id."""
        self._db.execute("DELETE FROM skills WHERE space = ?", (space_id,))

    def _add_skill(self, skill: Skill) -> None:
        values = (skill.space, skill.name, to_microseconds(skill.time), records.encode(skill))
        self._db.execute("INSERT OR IGNORE INTO skills VALUES (?, ?, ?, ?)", values)

    def _add_version(self, memory: Memory) -> None:
        values = (memory.space, memory.id, to_microseconds(memory.time), memory.version, records.encode(memory))
        self._db.execute("INSERT INTO memory_versions VALUES (?, ?, ?, ?, ?)", values)

    def _add_note(self, note: MemoryNote) -> None:
        values = (note.space, note.id, to_microseconds(note.time), note.version, note.fate, note.by, note.text)
        self._db.execute("INSERT INTO memory_notes VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def _memories_replaced_by(self, memory_id: str) -> list[tuple[str, str]]:
        """Return the space and the id of each memory that a note says was merged into this one, or superseded by it."""
        # The second condition lets SQLite use the partial index.
        return list(self._db.execute("SELECT space, id FROM memory_notes WHERE by = ? AND by != ''", (memory_id,)))

    def _update_memory(self, space_id: str, memory_id: str) -> None:
        """Replace a memory's row with one that is made from its latest version, if any version has arrived."""
        sql = """
            SELECT line
            FROM memory_versions
            WHERE space = ? AND id = ?
            ORDER BY time DESC, version DESC, line DESC
            LIMIT 1
        """
        line = self._db.execute(sql, (space_id, memory_id)).get
        if not line:
            return

        memory = msgspec.json.decode(line, type=Memory)
        stored = _apply_notes(memory, self._latest_notes(memory))
        self._delete_memories("space = ? AND id = ?", space_id, memory_id)
        self._insert_memory(stored, line)

    def _latest_notes(self, memory: Memory) -> dict[str, _Note]:
        """Return the latest note of each fate on one version of a memory.

        A note counts only for the version that it is about, so an edit always wins. A note that names another memory
        does not count while that memory is forgotten or has yet to arrive.
        """
        sql = """
            SELECT fate, time, by, text
            FROM memory_notes n
            WHERE space = ? AND id = ? AND version = ?
                AND (by = '' OR EXISTS (SELECT 1 FROM memory_versions WHERE id = n.by))
            ORDER BY time, by, text
        """
        rows = self._db.execute(sql, (memory.space, memory.id, memory.version))
        return {fate: _Note(time, by, text) for fate, time, by, text in rows}

    def _insert_memory(self, stored: StoredMemory, line: bytes) -> None:
        """Add a memory's row, its links unless it is deleted, and its words if it is live."""
        memory = stored.memory
        values = (
            memory.space,
            memory.id,
            vector_key(memory),
            stored.tier,
            stored.state,
            stored.replaced_by,
            stored.gist,
            stored.last_used,
            memory.durable,
            memory.agent,
            memory.session,
            to_microseconds(memory.time),
            line,
        )
        sql = """
            INSERT INTO memories(space, id, vector, tier, state, by, gist, used, durable, agent, session, time, line)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            RETURNING row
        """
        row = self._db.execute(sql, values).get

        if stored.state != "deleted":
            targets = {*memory.links, Citation.parse(memory.source).session, stored.replaced_by} - {""}
            self._db.executemany("INSERT INTO memory_links VALUES (?, ?)", [(row, target) for target in targets])
        if stored.state == "live":
            terms = " ".join(features(memory.text))
            tags = f"{stored.tier} {memory.space}"
            self._db.execute("INSERT INTO memory_words(rowid, terms, tags) VALUES (?, ?, ?)", (row, terms, tags))

    def _delete_memories(self, where: str, *values: str) -> None:
        """Delete the rows of `memories` that meet an SQL condition, with their links and their words."""
        deleted = list(self._db.execute(f"DELETE FROM memories WHERE {where} RETURNING row, state", values))
        for row, state in deleted:
            self._db.execute("DELETE FROM memory_links WHERE memory = ?", (row,))
            if state == "live":
                self._db.execute("DELETE FROM memory_words WHERE rowid = ?", (row,))


def _apply_notes(memory: Memory, notes: dict[str, _Note]) -> StoredMemory:
    """Return the tier and the state that a version of a memory has now.

    Consolidation records what it does to a memory as a `MemoryNote`. `notes` has the latest one for each `fate`.
    """
    tier = "long" if "promoted" in notes else memory.tier
    gist = notes["compressed"].text if "compressed" in notes else ""
    last_found = notes["used"].time if "used" in notes else 0
    last_used = max(to_microseconds(memory.time), last_found)
    stored = StoredMemory(memory, tier, gist=gist, last_used=last_used)

    if memory.deleted:
        return stored._replace(state="deleted")
    if "superseded" in notes:
        return stored._replace(state="superseded", replaced_by=notes["superseded"].by)
    if "merged" in notes:
        return stored._replace(state="merged", replaced_by=notes["merged"].by)
    # A use after the pruning means that another machine was still using the memory.
    if "pruned" in notes and not memory.durable and last_used <= notes["pruned"].time:
        return stored._replace(state="pruned", replaced_by=notes["pruned"].by)
    return stored
