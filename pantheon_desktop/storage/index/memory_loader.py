"""Keeps each memory as it stands, from its versions and what consolidation has noted of them."""

from collections.abc import Iterable

import apsw
import msgspec

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.core import records
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Memory, MemoryNote, Skill
from pantheon_desktop.storage.index.memories import micros, vector_key


class MemoryLoader:
    """Puts memories and skills into the index, and takes them out."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def add(self, new: Iterable[Memory | MemoryNote | Skill]) -> None:
        """Index records, and work out again each memory that they bear on."""
        touched: set[tuple[str, str]] = set()
        for record in new:
            line, time = records.encode(record), micros(record.time)
            if isinstance(record, Skill):
                self._db.execute(
                    "INSERT OR IGNORE INTO skills VALUES (?, ?, ?, ?)", (record.space, record.name, time, line)
                )
                continue
            key = (record.space, record.id, time, record.version)
            touched.add(key[:2])
            if isinstance(record, Memory):
                self._db.execute("INSERT INTO memory_versions VALUES (?, ?, ?, ?, ?)", (*key, line))
                touched.update(
                    self._db.execute("SELECT space, id FROM memory_notes WHERE by = ? AND by != ''", key[1:2])
                )
            else:
                self._db.execute(
                    "INSERT INTO memory_notes VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, record.fate, record.by, record.text)
                )
        for space, name in sorted(touched):
            self._resolve(space, name)

    def clear(self, kind: str, space: str) -> None:
        """Remove a space's memories or its skills. `kind` is the vault's folder: "memories" or "skills"."""
        if kind == "memories":
            self._forget_rows("space = ?", (space,))
        for table in ("memory_versions", "memory_notes") if kind == "memories" else ("skills",):
            self._db.execute(f"DELETE FROM {table} WHERE space = ?", (space,))

    def _resolve(self, space: str, name: str) -> None:
        """The latest version holds. A note counts only for the version that it is about, so an edit always wins."""
        key = (space, name)
        latest = (
            "SELECT line FROM memory_versions WHERE space = ? AND id = ? ORDER BY time DESC, version DESC, line DESC"
        )
        if not (line := self._db.execute(f"{latest} LIMIT 1", key).get):
            return
        memory = msgspec.json.decode(line, type=Memory)
        sql = (  # One does not give way to a memory that has been forgotten, or has yet to arrive.
            "SELECT fate, time, by, text FROM memory_notes n WHERE space = ? AND id = ? AND version = ? "
            "AND (by = '' OR EXISTS (SELECT 1 FROM memory_versions WHERE id = n.by)) ORDER BY 2, 3, 4"
        )
        notes = {fate: rest for fate, *rest in self._db.execute(sql, (*key, memory.version))}
        used = max(micros(memory.time), notes["used"][0] if "used" in notes else 0)
        if "pruned" in notes and (memory.durable or used > notes["pruned"][0]):  # Another machine was still using it.
            del notes["pruned"]
        state = (
            "deleted" if memory.deleted else next((s for s in ("superseded", "merged", "pruned") if s in notes), "live")
        )
        tier, gist = "long" if "promoted" in notes else memory.tier, notes.get("compressed", ["", "", ""])[2]
        by = notes[state][1] if state in notes else ""
        own = (memory.durable, memory.agent, memory.session, micros(memory.time))
        self._forget_rows("space = ? AND id = ?", key)
        row = self._db.execute(
            "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING row",
            (*key, vector_key(memory), tier, state, by, gist, used, *own, line),
        ).get
        if state != "deleted":
            targets = {*memory.links, Citation.parse(memory.source).session, by} - {""}
            self._db.executemany("INSERT INTO memory_links VALUES (?, ?)", [(row, target) for target in targets])
        if state == "live":
            words = (row, " ".join(features(memory.text)), f"{tier} {space}")
            self._db.execute("INSERT INTO memory_words(rowid, terms, tags) VALUES (?, ?, ?)", words)

    def _forget_rows(self, where: str, values: tuple[str, ...]) -> None:
        for row, state in list(self._db.execute(f"DELETE FROM memories WHERE {where} RETURNING row, state", values)):
            self._db.execute("DELETE FROM memory_links WHERE memory = ?", (row,))
            if state == "live":
                self._db.execute("DELETE FROM memory_words WHERE rowid = ?", (row,))
