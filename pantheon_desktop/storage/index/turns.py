"""Looks up turns and packets in the index, and reads their text from the vault."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

import apsw
import msgspec

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Kind, Packet, Turn
from pantheon_desktop.storage.index.branches import ancestry
from pantheon_desktop.storage.index.database import ARTIFACT, LANDMARK, LONG, SPOKEN, Flag
from pantheon_desktop.storage.index.line_reader import LineReader
from pantheon_desktop.storage.vault.store import INLINE_CHARACTERS, DamagedFileError, Vault

NO_ORIGINAL = "[Kept in a session that is not in the vault]"
"""The text of a fork's copy of a turn, while the session that stores the real text is missing."""

POINTER_COLUMNS = """
    s.id, t.id, t.parent, t.kind, t.flags, t.abandoned, f.path, t.offset, t.length,
    t.row, t.seq, t.time, t.call, t.exchange, t.checksum
"""
"""The fields of a `Pointer`, as columns of `POINTER_TABLES`."""
POINTER_TABLES = "turns t CROSS JOIN sessions s ON s.row = t.session CROSS JOIN files f ON f.row = t.file"
"""The turn `t`, its session `s` and its file `f`. CROSS JOIN makes SQLite visit the tables in this order."""
IN_SPACE = "(:space IS NULL OR s.space IN (SELECT id FROM spaces WHERE canonical = :space))"
"""A condition on the session `s`. The space is the query's first parameter, and None means all spaces."""
SESSION_ROW = "(SELECT row FROM sessions WHERE id = ?)"
"""The row of the session whose id is the query's next parameter."""

_Note = TypeVar("_Note", bound=records.Note)


class Pointer(NamedTuple):
    """What the index knows of a turn, including where its line is in the vault."""

    session: str
    id: str
    parent: str | None
    kind: Kind
    flags: int
    abandoned: bool
    """Whether the turn was rewound, and so is not on the branch that was carried on."""
    path: str
    offset: int
    length: int
    row: int
    seq: int
    time: int | None
    """The Unix time in milliseconds."""
    call: str | None
    exchange: int
    """A number that a prompt shares with all turns up to the next prompt."""
    checksum: int
    """The CRC-32 of the turn's line. Checking that costs far less than hashing the line's chunk."""


class TurnBrief(NamedTuple):
    """The fields of a `Pointer` that are enough to lay out a transcript."""

    id: str
    kind: Kind
    flags: int
    abandoned: bool
    call: str | None
    row: int


class StoredPacket(NamedTuple):
    """A packet, with the id of the session that it was made from."""

    session: str
    packet: Packet


def as_json(values: Sequence[str] | Sequence[int] | None) -> str | None:
    """Return values as a parameter that `json_each` can read. None, which stands for no limit, stays None."""
    return None if values is None else msgspec.json.encode(values).decode()


def fts_phrase(text: str) -> str:
    """Return text as a full-text query that matches its words in a row."""
    return '"' + text.replace('"', '""') + '"'


class TurnStore:
    """The queries about turns and packets, and the reading of their text.

    An argument called `space` is a canonical id, or None for all spaces.
    """

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._lines = LineReader(connection, vault)

    # Finding turns.

    def pointers(self, where: str, *values: str | int | None) -> list[Pointer]:
        """Return the turns that meet an SQL condition on the turn `t`, its session `s` and its file `f`.

        ORDER BY and LIMIT may follow the condition.
        """
        rows = self._db.execute(f"SELECT {POINTER_COLUMNS} FROM {POINTER_TABLES} WHERE {where}", values)
        return list(map(Pointer._make, rows))

    def at_rows(self, rows: list[int]) -> list[Pointer]:
        """Return the turns with these row numbers, in the same order."""
        pointers = self.pointers("t.row IN (SELECT value FROM json_each(?))", as_json(rows))
        by_row = {pointer.row: pointer for pointer in pointers}
        return [by_row[row] for row in rows]

    def prompts_between(self, space: str | None, start: datetime, end: datetime, limit: int) -> list[Pointer]:
        """Return a space's latest prompts between two times, newest first."""
        clauses = f"""
            {IN_SPACE}
            AND t.row IN (SELECT row FROM turns WHERE {LANDMARK})
            AND t.kind = 'prompt'
            AND t.time BETWEEN ? AND ?
            ORDER BY t.seq DESC
            LIMIT ?
        """
        start_ms = int(start.timestamp() * 1000)
        end_ms = int(end.timestamp() * 1000)
        return self.pointers(clauses, space, start_ms, end_ms, limit)

    def of_session(self, session_id: str) -> list[Pointer]:
        """Return all of a session's turns in order, rewound ones included."""
        return self.pointers(f"t.session = {SESSION_ROW} ORDER BY t.seq, t.id", session_id)

    def briefs(self, session_id: str) -> Iterator[TurnBrief]:
        """Yield the same turns as `of_session`, at less cost."""
        sql = f"SELECT id, kind, flags, abandoned, call, row FROM turns WHERE session = {SESSION_ROW} ORDER BY seq, id"
        return map(TurnBrief._make, self._db.execute(sql, (session_id,)))

    def find(self, session_id: str, turn_id: str) -> Pointer | None:
        """Return the session's turn with exactly this id."""
        pointers = self.pointers("t.id = ? AND s.id = ?", turn_id, session_id)
        return pointers[0] if pointers else None

    def starting_with(self, session_id: str, prefix: str) -> list[Pointer]:
        """Return the session's turns whose ids start with a prefix."""
        return self.pointers("s.id = ?1 AND t.id >= ?2 AND t.id < ?2 || '~'", session_id, prefix)

    def latest(self, session_id: str, limit: int) -> list[Pointer]:
        """Return the session's last turns, newest first, rewound ones included."""
        return self.pointers(f"t.session = {SESSION_ROW} ORDER BY t.seq DESC LIMIT ?", session_id, limit)

    def latest_prompts(self, session_id: str, limit: int) -> list[Pointer]:
        """Return the session's last prompts that are not rewound, oldest first."""
        return self._latest_live(session_id, f"{LANDMARK} AND kind = 'prompt'", limit)

    def latest_spoken(self, session_id: str, limit: int) -> list[Pointer]:
        """Return the session's last prompts and replies that are not rewound, oldest first."""
        return self._latest_live(session_id, SPOKEN, limit)

    def _latest_live(self, session_id: str, condition: str, limit: int) -> list[Pointer]:
        rows = f"""
            SELECT row
            FROM turns
            WHERE session = {SESSION_ROW} AND {condition} AND NOT abandoned
            ORDER BY seq DESC
            LIMIT ?
        """
        return self.pointers(f"t.row IN ({rows}) ORDER BY t.seq", session_id, limit)

    def prompts_with_phrase(self, session_id: str, phrase: str) -> list[Pointer]:
        """Return the session's prompts that have a phrase's words in a row, and are not rewound."""
        # By id, because a fork's copy of a prompt has no entry of its own in the full-text index.
        ids = "SELECT id FROM turns WHERE row IN (SELECT rowid FROM words WHERE words MATCH ?) AND kind = 'prompt'"
        return self.pointers(f"t.id IN ({ids}) AND s.id = ? AND NOT t.abandoned", fts_phrase(phrase), session_id)

    def has_any(self, session_id: str, kinds: Sequence[Kind], after_seq: int = -1) -> bool:
        """Return whether the session has a turn of one of these kinds after a `seq`. Rewound turns count."""
        sql = f"""
            SELECT 1
            FROM turns
            WHERE session = {SESSION_ROW} AND seq > ? AND kind IN (SELECT value FROM json_each(?))
            LIMIT 1
        """
        return bool(self._db.execute(sql, (session_id, after_seq, as_json(kinds))).get)

    def count_replies(self, session_id: str) -> int:
        """Return how many replies the session has, rewound ones included."""
        sql = f"SELECT count(*) FROM turns WHERE session = {SESSION_ROW} AND kind = 'reply' AND NOT {ARTIFACT}"
        return int(self._db.execute(sql, (session_id,)).get)

    def artifacts(self, space: str | None) -> list[Pointer]:
        """Return every copy of a file that is kept in a space, newest first."""
        # The inner order makes SQLite read the partial index `artifacts`. INDEXED BY cannot be used on a view.
        rows = f"SELECT row FROM turns WHERE {ARTIFACT} ORDER BY session, seq LIMIT -1"
        return self.pointers(f"{IN_SPACE} AND t.row IN ({rows}) ORDER BY t.time DESC, t.row DESC", space)

    def with_parts(self, session_ids: Sequence[str]) -> list[Pointer]:
        """Return the turns of these sessions that are too long for one line."""
        sessions = "SELECT row FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
        return self.pointers(f"t.session IN ({sessions}) AND t.{LONG}", as_json(session_ids))

    def unredacted_spoken_ids(self) -> set[str]:
        """Return the ids of all prompts and replies that store their own text, and were never redacted."""
        rows = self._db.execute(f"SELECT id FROM turns WHERE {SPOKEN} AND NOT flags & {Flag.REDACTED | Flag.COPY}")
        return {turn_id for (turn_id,) in rows}

    # Following forks.

    def history(self, session_id: str, last: str | None = None) -> list[Pointer]:
        """Return the turns that led up to the turn `last`, by default the session's latest, oldest first.

        The history of a fork starts in the sessions that it was forked from.
        """
        turns = [turn for turn in self.of_session(session_id) if not turn.flags & Flag.ARTIFACT]
        history = _turns_leading_to(last, turns) if last else [turn for turn in turns if not turn.abandoned]

        visited = {session_id}
        while history and (fork_point := self._fork_point(history[0], visited)):
            visited.add(fork_point.session)
            earlier = _turns_leading_to(fork_point.id, self.of_session(fork_point.session))
            known_ids = {turn.id for turn in history}
            history = [turn for turn in earlier if turn.id not in known_ids] + history
        return history

    def _fork_point(self, first: Pointer, visited: set[str]) -> Pointer | None:
        """Return the turn from which a history that starts with `first` was forked, in a session not yet visited.

        A fork either starts with a copy of another session's turn, or names that turn as its parent.
        """
        own_space = "SELECT canonical FROM spaces WHERE id = (SELECT space FROM sessions WHERE id = ?)"
        clauses = f"""
            t.id IN (?, ?)
            AND s.space IN (SELECT id FROM spaces WHERE canonical = ({own_space}))
            ORDER BY s.started, s.id
        """
        for candidate in self.pointers(clauses, first.id, first.parent, first.session):
            leads_further_back = candidate.id != first.id or candidate.parent
            if leads_further_back and candidate.session not in visited:
                return candidate
        return None

    def in_oldest_session(self, turn: Pointer) -> Pointer:
        """Return a turn as the oldest of the forks that share it has it.

        A shared turn is cited in the oldest session, whichever session stores its text.
        """
        clauses = f"t.id = ? AND (s.id = ? OR t.flags & {Flag.COPY}) ORDER BY s.started, s.id LIMIT 1"
        return self.pointers(clauses, turn.id, turn.session)[0]

    def files_with_orphans(self) -> list[str]:
        """Return the sorted paths of the files that have a copy of a turn whose text no session stores."""
        original = f"SELECT 1 FROM turns o WHERE o.id = t.id AND NOT o.flags & {Flag.COPY}"
        orphans = self.pointers(f"t.flags & {Flag.COPY} AND NOT EXISTS ({original})")
        return sorted({orphan.path for orphan in orphans})

    # A session's other records.

    def branch_at(self, turn: Pointer) -> tuple[str, int] | None:
        """Return the git branch that the client had last recorded by a turn, and the `seq` at which it did."""
        session_row = "(SELECT row FROM sessions WHERE id = :session)"
        # A fact comes just after the turn that it was recorded with.
        next_turn = f"(SELECT min(seq) FROM turns WHERE session = {session_row} AND seq > :seq)"
        sql = f"""
            SELECT value, seq
            FROM facts
            WHERE session = {session_row} AND name = 'branch' AND seq < coalesce({next_turn}, seq + 1)
            ORDER BY seq DESC
            LIMIT 1
        """
        branch: tuple[str, int] | None = self._db.execute(sql, {"session": turn.session, "seq": turn.seq}).get
        return branch

    def latest_packets(self, space: str | None, limit: int, among: Sequence[str] | None = None) -> list[StoredPacket]:
        """Return the packet that each session was last handed off with, newest first. `among` limits the sessions."""
        # SQLite takes the bare columns from the row that has the maximum.
        sql = f"""
            SELECT s.id, f.path, p.offset, p.length, p.checksum, max(p.time) AS latest
            FROM packets p
            JOIN sessions s ON s.row = p.session
            JOIN files f ON f.row = p.file
            WHERE {IN_SPACE} AND p.handed_off AND (:among IS NULL OR s.id IN (SELECT value FROM json_each(:among)))
            GROUP BY s.row
            ORDER BY latest DESC, s.clock DESC, s.id
            LIMIT :limit
        """
        rows = self._db.execute(sql, {"space": space, "limit": limit, "among": as_json(among)})

        packets = []
        for session_id, path, offset, length, checksum, _ in rows:
            record = records.decode(self._lines.read_line(path, offset, length, checksum))
            if isinstance(record, Packet):
                packets.append(StoredPacket(session_id, record))
        return packets

    def packet(self, packet_id: str) -> StoredPacket | None:
        """Return the packet with exactly this id."""
        sql = """
            SELECT s.id, f.path, p.offset, p.length, p.checksum
            FROM packets p
            JOIN files f ON f.row = p.file
            JOIN sessions s ON s.row = p.session
            WHERE p.id = ?
        """
        row = self._db.execute(sql, (packet_id,)).get
        if not row:
            return None

        session_id, path, offset, length, checksum = row
        record = records.decode(self._lines.read_line(path, offset, length, checksum))
        return StoredPacket(session_id, record) if isinstance(record, Packet) else None

    def latest_note(self, session_id: str, note_type: type[_Note]) -> _Note | None:
        """Return the session's latest note of a type, if it has one."""
        sql = f"SELECT line FROM notes WHERE session = {SESSION_ROW} AND type = ? ORDER BY time DESC, id DESC LIMIT 1"
        line = self._db.execute(sql, (session_id, note_type.__name__)).get
        return msgspec.json.decode(line, type=note_type) if line else None

    # Reading from the vault. A turn whose line is lost raises DamagedFileError.

    def read(self, pointers: Iterable[Pointer]) -> Iterator[tuple[Pointer, Turn]]:
        """Yield each pointer together with its turn, which has all of its text."""
        for pointer in pointers:
            yield pointer, self.read_full(pointer)

    def read_full(self, pointer: Pointer) -> Turn:
        """Return a turn with all of its text, even if part files or a fork's source store the text."""
        turn = self.read_stored(pointer)
        if turn.copy:
            originals = self.pointers(f"t.id = ? AND NOT t.flags & {Flag.COPY} LIMIT 1", turn.id)
            turn.text = self.read_full(originals[0]).text if originals else NO_ORIGINAL
        elif turn.parts:
            turn.text += self._vault.read_parts(pointer.session, turn.parts)
        return turn

    def read_start(self, pointer: Pointer) -> Turn:
        """Return a turn with as much of its text as one line holds, even if a fork's source stores the text."""
        turn = self.read_stored(pointer)
        if turn.copy:
            turn.text = self.read_full(pointer).text[:INLINE_CHARACTERS]
        return turn

    def read_stored(self, pointer: Pointer) -> Turn:
        """Return a turn exactly as its line has it. A copy has no text, and a long turn has only the start."""
        record = records.decode(self.read_line(pointer))
        if not isinstance(record, Turn):
            raise DamagedFileError(pointer.path)
        return record

    def read_line(self, pointer: Pointer) -> bytes:
        """Return a turn's line as it was when it was indexed."""
        return self._lines.read_line(pointer.path, pointer.offset, pointer.length, pointer.checksum)

    def read_file_unchecked(self, path: str) -> bytes:
        """Return a file as it is now, unchecked. Use this to find turns, and never to quote them."""
        return self._lines.read_unchecked(path)


def _turns_leading_to(last: str, turns: list[Pointer]) -> list[Pointer]:
    by_id = {turn.id: turn for turn in turns}
    links = [(turn.id, turn.parent) for turn in turns]
    return [by_id[turn_id] for turn_id in ancestry(links, last)]
