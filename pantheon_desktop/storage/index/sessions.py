"""Puts one session's records into the index."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import apsw

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Fact, Note, Packet, Record, Session, Turn
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.branches import ancestry
from pantheon_desktop.storage.index.database import ARTIFACT, Flag
from pantheon_desktop.storage.index.fulltext import FullTextWriter, text_to_index
from pantheon_desktop.storage.index.precompute import NOTHING_PRECOMPUTED, Precomputed
from pantheon_desktop.storage.index.summary import update_summary
from pantheon_desktop.storage.index.turns import TurnStore
from pantheon_desktop.storage.vault.store import Vault

_FACT_TYPES = {
    "branch": str,
    "capture": str,
    "cwd": str,
    "mode": str,
    "model": str,
    "name": str,
    "title": str,
    "tokens": int,
    "typed_after": int,
    "window": int,
}
"""The facts that are indexed. A fact with another name, or with a value of another type, is ignored."""

_INSERT_TURN = """
    INSERT OR IGNORE INTO turns(
        session, id, seq, rev, parent, kind, time, flags, call, exchange, file, offset, length, checksum
    )
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""


class LocatedRecord(NamedTuple):
    """A record, with its line and where that line is in the vault."""

    record: Record
    line: bytes
    file: int
    """The file's row in the table `files`."""
    offset: int


@dataclass(slots=True)
class _Batch:
    """The state of a session while one batch of its records is being indexed."""

    session_id: str
    session_row: int
    precomputed: Precomputed
    head: str | None
    clock: int
    exchange: int

    new_turn_count: int = 0
    is_linear: bool = True
    """Whether each turn so far has followed the one before, so that no turn is rewound."""
    new_turns: dict[str, Turn] = field(default_factory=dict)
    """The turns that need not be read back from the vault, by id."""
    changed_seqs: list[int] = field(default_factory=list)

    def advance_to(self, turn: Turn, is_new: bool) -> None:
        """Make a turn the session's last. `is_new` says that the session had no version of the turn before."""
        self.changed_seqs.append(turn.seq)
        if is_new:
            self.new_turns[turn.id] = turn
        else:  # Only the index knows which version won.
            self.new_turns.pop(turn.id, None)

        follows_head = not self.head or turn.parent == self.head
        if not (is_new and follows_head and turn.seq > self.clock):
            self.is_linear = False
        self.head = turn.id
        self.clock = max(self.clock, turn.seq)


class SessionLoader:
    """Puts sessions into the index, and takes them out."""

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._turns = TurnStore(connection, vault)
        self.words = FullTextWriter(connection)

    def add_header(self, header: Session) -> None:
        """Index a session's header.

        Machines may describe one session differently. So that all agree, the header that has been moved most often
        wins, and among those the header whose line sorts first.
        """
        sql = """
            INSERT INTO sessions(id, header, client, native_id, space, parent, moves)
            VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE
            SET header = excluded.header, space = excluded.space, parent = excluded.parent, moves = excluded.moves
            WHERE excluded.moves > moves OR (excluded.moves = moves AND excluded.header < header)
        """
        line = records.encode(header)
        values = (header.id, line, header.client, header.native_id, header.space, header.parent, header.moves)
        self._db.execute(sql, values)

    def add(
        self, session_id: str, new_records: Iterable[LocatedRecord], precomputed: Precomputed = NOTHING_PRECOMPUTED
    ) -> None:
        """Index more of a session's records, and update its summary and its health. Call `add_header` first."""
        batch = self._begin_batch(session_id, precomputed)
        for record, line, file_row, offset in new_records:
            if isinstance(record, Turn):
                self._add_turn(batch, record, line, file_row, offset)
            elif isinstance(record, Fact):
                self._add_fact(batch, record)
            elif isinstance(record, Packet):
                self._add_packet(batch, record, line, file_row, offset)
            elif isinstance(record, Note):
                self._add_note(batch, record, line)
        self._finish_batch(batch)

    def clear(self, session_id: str) -> None:
        """Remove a session and all of its records from the index."""
        session_row = self._db.execute("SELECT row FROM sessions WHERE id = ?", (session_id,)).get
        if not session_row:
            return

        self._delete_turns("session = ?", session_row)
        for table in ("facts", "edits", "packets", "notes", "health", "tracers"):
            self._db.execute(f"DELETE FROM {table} WHERE session = ?", (session_row,))
        self._db.execute("DELETE FROM sessions WHERE row = ?", (session_row,))

    def _begin_batch(self, session_id: str, precomputed: Precomputed) -> _Batch:
        sql = "SELECT row, head, clock FROM sessions WHERE id = ?"
        session_row, head, clock = self._db.execute(sql, (session_id,)).get
        sql = "SELECT exchange FROM turns WHERE session = ? ORDER BY seq DESC LIMIT 1"
        exchange = self._db.execute(sql, (session_row,)).get or 0
        return _Batch(session_id, session_row, precomputed, head, clock, exchange)

    def _finish_batch(self, batch: _Batch) -> None:
        head = batch.head if batch.is_linear else self._choose_branch(batch.session_row)
        sql = "UPDATE sessions SET head = ?, clock = ?, turns = turns + ? WHERE row = ?"
        self._db.execute(sql, (head, batch.clock, batch.new_turn_count, batch.session_row))

        update_summary(self._db, self._turns, batch.session_row)
        if batch.changed_seqs:
            since_seq = min(batch.changed_seqs)
            health.update(self._db, self._turns, batch.session_row, since_seq, batch.new_turns, batch.precomputed.trace)

    def _add_turn(self, batch: _Batch, turn: Turn, line: bytes, file_row: int, offset: int) -> None:
        """Index a turn, unless the session already has a version of it that ranks at least as high."""
        if turn.kind == "prompt":
            batch.exchange += 1
        values = (
            batch.session_row,
            turn.id,
            turn.seq,
            turn.rev,
            turn.parent,
            turn.kind,
            _to_milliseconds(turn.time),
            _flags_of(turn),
            turn.call or None,
            batch.exchange,
            file_row,
            offset,
            len(line),
            zlib.crc32(line),
        )
        self._db.execute(_INSERT_TURN, values)
        is_new = bool(self._db.changes())

        if is_new:
            batch.new_turn_count += 1
        if not turn.artifact:  # An artifact is on no branch of the session.
            batch.advance_to(turn, is_new)

        if not is_new:
            if not self._outranks_indexed_version(batch.session_row, turn, line):
                return
            self._delete_turns("id = ? AND session = ?", turn.id, batch.session_row)
            self._db.execute(_INSERT_TURN, values)

        if not (turn.echo or turn.copy):
            self._add_words(batch, turn, self._db.last_insert_rowid())
        if turn.action == "edit" and is_new:
            edits = [(batch.session_row, turn.call, path, turn.seq) for path in turn.files]
            self._db.executemany("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)", edits)
        elif turn.failed:
            self._db.execute("DELETE FROM edits WHERE session = ? AND call = ?", (batch.session_row, turn.call))

    def _outranks_indexed_version(self, session_row: int, turn: Turn, line: bytes) -> bool:
        [indexed] = self._turns.pointers("t.id = ? AND t.session = ?", turn.id, session_row)
        return _rank(turn, line) > _rank(self._turns.read_stored(indexed), self._turns.read_line(indexed))

    def _add_words(self, batch: _Batch, turn: Turn, turn_row: int) -> None:
        text = turn.text
        if turn.parts:
            text += self._vault.read_parts(batch.session_id, turn.parts)
        words = batch.precomputed.words.get(text)
        if words is None:
            words = text_to_index(text)
        self.words.add(turn_row, words)

    def _add_fact(self, batch: _Batch, fact: Fact) -> None:
        if type(fact.value) is not _FACT_TYPES.get(fact.name):
            return
        sql = "INSERT INTO facts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET seq = min(seq, excluded.seq)"
        self._db.execute(sql, (batch.session_row, fact.name, fact.id, fact.seq, fact.value))
        batch.clock = max(batch.clock, fact.seq)

    def _add_packet(self, batch: _Batch, packet: Packet, line: bytes, file_row: int, offset: int) -> None:
        """Index a packet.

        A packet can be stored twice: by two machines, or when it is printed and later handed off. A copy that was
        handed off wins, and among those the latest.
        """
        sql = """
            INSERT INTO packets VALUES (:id, :session, :handed_off, :time, :file, :offset, :length, :checksum)
            ON CONFLICT DO UPDATE
            SET (handed_off, time, file, offset, length, checksum)
                = (:handed_off, :time, :file, :offset, :length, :checksum)
            WHERE (:handed_off, :time) > (handed_off, time)
        """
        values = {
            "id": packet.id,
            "session": batch.session_row,
            "handed_off": not packet.preview,
            "time": _to_milliseconds(packet.time),
            "file": file_row,
            "offset": offset,
            "length": len(line),
            "checksum": zlib.crc32(line),
        }
        self._db.execute(sql, values)

        # A paste that lost its front matter names only its packet, and may have been indexed before the packet.
        waiting = "SELECT row FROM sessions WHERE pasted_packet = ? AND continues = ''"
        for (session_row,) in list(self._db.execute(waiting, (packet.id,))):
            update_summary(self._db, self._turns, session_row)

    def _add_note(self, batch: _Batch, note: Note, line: bytes) -> None:
        values = (batch.session_row, note.id, type(note).__name__, _to_milliseconds(note.time), line)
        self._db.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?)", values)

    def _choose_branch(self, session_row: int) -> str:
        """Mark as abandoned just the turns that do not lead to the session's last turn, and return that turn's id."""
        sql = f"SELECT id, parent, abandoned, row FROM turns WHERE session = ? AND NOT {ARTIFACT} ORDER BY seq, id"
        rows = list(self._db.execute(sql, (session_row,)))
        links = [(turn_id, parent) for turn_id, parent, _, _ in rows]
        head, _ = links[-1]
        live_ids = set(ancestry(links, head))

        changes = []
        for turn_id, _, was_abandoned, turn_row in rows:
            is_abandoned = turn_id not in live_ids
            if is_abandoned != was_abandoned:
                changes.append((is_abandoned, turn_row))
        self._db.executemany("UPDATE turns SET abandoned = ? WHERE row = ?", changes)
        return str(head)

    def _delete_turns(self, where: str, *values: str | int | None) -> None:
        """Delete the turns that meet an SQL condition, with their words."""
        self.words.flush()
        self._db.execute(f"DELETE FROM words WHERE rowid IN (SELECT row FROM turns WHERE {where})", values)
        self._db.execute(f"DELETE FROM turns WHERE {where}", values)


def _flags_of(turn: Turn) -> int:
    """Return the value of the column `turns.flags` for a turn."""
    flags = 0
    if turn.failed:
        flags |= Flag.FAILED
    if turn.cut:
        flags |= Flag.CUT
    if turn.compaction:
        flags |= Flag.COMPACTION
    if turn.echo:
        flags |= Flag.ECHO
    if turn.pasted:
        flags |= Flag.PASTED
    if turn.copy:
        flags |= Flag.COPY
    if turn.parts:
        flags |= Flag.LONG
    if turn.artifact:
        flags |= Flag.ARTIFACT
    if turn.redacted:
        flags |= Flag.REDACTED
    if turn.details:
        flags |= Flag.DETAILED
    if turn.details and turn.starts_a_plan:
        flags |= Flag.PLAN
    return flags


def _rank(turn: Turn, line: bytes) -> tuple[int, int, bool, bool, bytes]:
    """Return a sort key for the versions of one turn. The highest version is shown, whichever arrived first."""
    return turn.redacted, turn.rev, not turn.copy, not turn.cut, line


def _to_milliseconds(time: datetime | None) -> int | None:
    return round(time.timestamp() * 1000) if time else None
