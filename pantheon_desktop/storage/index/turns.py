"""Reads turns: the index says where they are, and the vault what they say."""

import contextlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import BinaryIO, NamedTuple, TypeVar

import apsw
import msgspec

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Kind, Turn
from pantheon_desktop.storage.index.branches import ancestry
from pantheon_desktop.storage.index.database import ARTIFACT, LANDMARK, LONG, SPOKEN, Flag
from pantheon_desktop.storage.vault.store import INLINE_CHARACTERS, DamagedFileError, Vault, is_journal, stream_of


class Pointer(NamedTuple):
    """What the index knows of a turn."""

    session: str
    id: str
    parent: str | None
    kind: Kind
    flags: int
    abandoned: bool
    path: str
    offset: int
    length: int
    row: int
    seq: int
    time: int | None
    """In milliseconds."""
    call: str | None
    exchange: int
    """Shared by a prompt and all that follows it, up to the next."""
    checksum: int
    """The CRC-32 of its line. Checking that costs far less than hashing the chunk that it is in."""


class TurnBrief(NamedTuple):
    """The fields of a `Pointer` that are enough to lay out a transcript."""

    id: str
    kind: Kind
    flags: int
    abandoned: bool
    call: str | None
    row: int


NO_ORIGINAL = "[Kept in a session that is not in the vault]"
POINTER_COLUMNS = (
    "s.id, t.id, t.parent, t.kind, t.flags, t.abandoned, f.path, t.offset, t.length, "
    "t.row, t.seq, t.time, t.call, t.exchange, t.checksum"
)
POINTER_TABLES = "turns t CROSS JOIN sessions s ON s.row = t.session CROSS JOIN files f ON f.row = t.file"
IN_SPACE = "(:space IS NULL OR s.space IN (SELECT id FROM spaces WHERE canonical = :space))"
"""A condition on the session `s`. The space is the query's first parameter, and None means all of them."""
_SESSION_ROW = "(SELECT row FROM sessions WHERE id = ?)"
_BLOCK_BYTES = 2**15
_Note = TypeVar("_Note", bound=records.Note)


def as_json(values: Sequence[str] | None) -> str | None:
    """Return strings as a parameter that `json_each` can read. None, which stands for no limit, stays None."""
    return None if values is None else msgspec.json.encode(values).decode()


def fts_phrase(text: str) -> str:
    """Return text as a full-text query that matches its words in a row."""
    return '"' + text.replace('"', '""') + '"'


class TurnStore:
    """The queries about turns and packets, and the reading of their text."""

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._block = "", 0, b""
        """The path, the offset and the bytes that were read last. The next turn is usually among them."""

    def pointers(self, where: str, *values: str | int | None) -> list[Pointer]:
        """Return the turns that meet an SQL condition on the turn `t`, its session `s` and its file `f`."""
        rows = self._db.execute(f"SELECT {POINTER_COLUMNS} FROM {POINTER_TABLES} WHERE {where}", values)
        return list(map(Pointer._make, rows))

    def at_rows(self, rows: list[int]) -> list[Pointer]:
        found = {p.row: p for p in self.pointers("t.row IN (SELECT value FROM json_each(?))", str(rows))}
        return [found[row] for row in rows]

    def prompts_between(self, space: str | None, start: datetime, end: datetime, limit: int) -> list[Pointer]:
        """The latest ones."""
        where = f"{IN_SPACE} AND t.row IN (SELECT row FROM turns WHERE {LANDMARK}) AND t.kind = 'prompt'"
        where += " AND t.time BETWEEN ? AND ? ORDER BY t.seq DESC LIMIT ?"
        return self.pointers(where, space, int(start.timestamp() * 1000), int(end.timestamp() * 1000), limit)

    def of_session(self, session_id: str) -> list[Pointer]:
        """Every turn in order, rewound ones too."""
        return self.pointers(f"t.session = {_SESSION_ROW} ORDER BY t.seq, t.id", session_id)

    def briefs(self, session_id: str) -> Iterator[TurnBrief]:
        """Yield the same turns as `of_session`, at less cost."""
        sql = f"SELECT id, kind, flags, abandoned, call, row FROM turns WHERE session = {_SESSION_ROW} ORDER BY seq, id"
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
        return self.pointers(f"t.session = {_SESSION_ROW} ORDER BY t.seq DESC LIMIT ?", session_id, limit)

    def latest_prompts(self, session_id: str, limit: int) -> list[Pointer]:
        """Return the session's last prompts that are not rewound, oldest first."""
        return self._latest_live(session_id, f"{LANDMARK} AND kind = 'prompt'", limit)

    def latest_spoken(self, session_id: str, limit: int) -> list[Pointer]:
        """Return the session's last prompts and replies that are not rewound, oldest first."""
        return self._latest_live(session_id, SPOKEN, limit)

    def _latest_live(self, session_id: str, condition: str, limit: int) -> list[Pointer]:
        rows = f"SELECT row FROM turns WHERE session = {_SESSION_ROW} AND {condition} AND NOT abandoned"
        return self.pointers(f"t.row IN ({rows} ORDER BY seq DESC LIMIT ?) ORDER BY t.seq", session_id, limit)

    def prompts_with_phrase(self, session_id: str, phrase: str) -> list[Pointer]:
        """Return the session's prompts that have a phrase's words in a row, and are not rewound."""
        # By id, because a fork's copy of a prompt has no entry of its own in the full-text index.
        ids = "SELECT id FROM turns WHERE row IN (SELECT rowid FROM words WHERE words MATCH ?) AND kind = 'prompt'"
        return self.pointers(f"t.id IN ({ids}) AND s.id = ? AND NOT t.abandoned", fts_phrase(phrase), session_id)

    def has_any(self, session_id: str, kinds: Sequence[Kind], after_seq: int = -1) -> bool:
        """Return whether the session has a turn of one of these kinds after a `seq`. Rewound turns count."""
        sql = (
            f"SELECT 1 FROM turns WHERE session = {_SESSION_ROW} AND seq > ? "
            "AND kind IN (SELECT value FROM json_each(?)) LIMIT 1"
        )
        return bool(self._db.execute(sql, (session_id, after_seq, as_json(kinds))).get)

    def count_replies(self, session_id: str) -> int:
        """Return how many replies the session has, rewound ones included."""
        sql = f"SELECT count(*) FROM turns WHERE session = {_SESSION_ROW} AND kind = 'reply' AND NOT {ARTIFACT}"
        return int(self._db.execute(sql, (session_id,)).get)

    def artifacts(self, space: str | None) -> list[Pointer]:
        """Return every copy of a file that is kept in a space, or with None in any space, newest first."""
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

    def history(self, session_id: str, last: str | None = None) -> list[Pointer]:
        """What led up to a turn, by default the session's last, starting in the sessions that it was forked from."""
        turns = [turn for turn in self.of_session(session_id) if not turn.flags & Flag.ARTIFACT]
        line = _line_to(last, turns) if last else [turn for turn in turns if not turn.abandoned]
        visited = {session_id}
        while line and (fork_point := self._fork_point(line[0], visited)):
            visited.add(fork_point.session)
            earlier = _line_to(fork_point.id, self.of_session(fork_point.session))
            have = {pointer.id for pointer in line}
            line = [pointer for pointer in earlier if pointer.id not in have] + line
        return line

    def _fork_point(self, first: Pointer, visited: set[str]) -> Pointer | None:
        """A fork either starts with a copy of another session's turn, or names that turn as its parent."""
        same_space = "(SELECT canonical FROM spaces WHERE id = (SELECT space FROM sessions WHERE id = ?))"
        holders = self.pointers(
            f"t.id IN (?, ?) AND s.space IN (SELECT id FROM spaces WHERE canonical = {same_space}) "
            "ORDER BY s.started, s.id",
            *(first.id, first.parent, first.session),
        )
        earlier = (holder for holder in holders if holder.session not in visited)
        return next((holder for holder in earlier if holder.id != first.id or holder.parent), None)

    def branch_at(self, turn: Pointer) -> tuple[str, int] | None:
        """Return the branch that the client had last recorded by a turn, and the `seq` at which it did."""
        session = "(SELECT row FROM sessions WHERE id = :session)"
        # A fact comes just after the turn that it was recorded with.
        next_turn = f"(SELECT min(seq) FROM turns WHERE session = {session} AND seq > :seq)"
        found: tuple[str, int] | None = self._db.execute(
            f"SELECT value, seq FROM facts WHERE session = {session} AND name = 'branch' "
            f"AND seq < coalesce({next_turn}, seq + 1) ORDER BY seq DESC LIMIT 1",
            {"session": turn.session, "seq": turn.seq},
        ).get
        return found

    def first_holder(self, turn: Pointer) -> Pointer:
        """A turn that forks share is cited in the oldest of them, whichever one stores its text."""
        copies = f"t.id = ? AND (s.id = ? OR t.flags & {Flag.COPY}) ORDER BY s.started, s.id LIMIT 1"
        return self.pointers(copies, turn.id, turn.session)[0]

    def packets(
        self, space: str | None, limit: int, among: Sequence[str] | None = None
    ) -> list[tuple[str, records.Packet]]:
        """Return the packet that each session was last handed off with, newest first. `among` limits the sessions."""
        rows = self._db.execute(
            "SELECT s.id, f.path, p.offset, p.length, p.checksum, max(p.time) FROM packets p "
            f"JOIN sessions s ON s.row = p.session JOIN files f ON f.row = p.file WHERE {IN_SPACE} AND p.handed_off "
            "AND (:among IS NULL OR s.id IN (SELECT value FROM json_each(:among))) "
            "GROUP BY s.row ORDER BY 6 DESC, s.clock DESC, s.id LIMIT :limit",
            {"space": space, "limit": limit, "among": as_json(among)},
        )
        found = ((session, records.decode(self._bytes(*place))) for session, *place, _ in rows)
        return [(session, packet) for session, packet in found if isinstance(packet, records.Packet)]

    def packet(self, packet_id: str) -> tuple[str, records.Packet] | None:
        """With its session."""
        found = self._db.execute(
            "SELECT s.id, f.path, p.offset, p.length, p.checksum FROM packets p JOIN files f ON f.row = p.file "
            "JOIN sessions s ON s.row = p.session WHERE p.id = ?",
            (packet_id,),
        ).get
        record = records.decode(self._bytes(*found[1:])) if found else None
        return (found[0], record) if isinstance(record, records.Packet) else None

    def latest_note(self, session_id: str, note_type: type[_Note]) -> _Note | None:
        """Return the session's latest note of a type, if it has one."""
        line = self._db.execute(
            "SELECT line FROM notes WHERE session = (SELECT row FROM sessions WHERE id = ?) AND type = ? "
            "ORDER BY time DESC, id DESC LIMIT 1",
            (session_id, note_type.__name__),
        ).get
        return msgspec.json.decode(line, type=note_type) if line else None

    def files_with_orphans(self) -> list[str]:
        original = f"SELECT 1 FROM turns o WHERE o.id = t.id AND NOT o.flags & {Flag.COPY}"
        return sorted({pointer.path for pointer in self.pointers(f"t.flags & {Flag.COPY} AND NOT EXISTS ({original})")})

    def read(self, pointers: Iterable[Pointer]) -> Iterator[tuple[Pointer, Turn]]:
        for pointer in pointers:
            yield pointer, self.whole(pointer)

    def whole(self, pointer: Pointer) -> Turn:
        """The turn with all of its text, wherever that is kept."""
        turn = self.stored(pointer)
        if turn.copy:
            originals = self.pointers(f"t.id = ? AND NOT t.flags & {Flag.COPY} LIMIT 1", turn.id)
            turn.text = self.whole(originals[0]).text if originals else NO_ORIGINAL
        elif turn.parts:
            turn.text += self._vault.read_parts(pointer.session, turn.parts)
        return turn

    def beginning(self, pointer: Pointer) -> Turn:
        """The turn with as much of its text as one line holds, even if a fork's source stores it."""
        turn = self.stored(pointer)
        if turn.copy:
            turn.text = self.whole(pointer).text[:INLINE_CHARACTERS]
        return turn

    def stored(self, pointer: Pointer) -> Turn:
        """The turn as its line has it."""
        record = records.decode(self.line(pointer))
        if not isinstance(record, Turn):
            raise DamagedFileError(pointer.path)
        return record

    def line(self, pointer: Pointer) -> bytes:
        return self._bytes(pointer.path, pointer.offset, pointer.length, pointer.checksum)

    def content(self, path: str) -> bytes:
        """Return a file as it is now, unchecked. It is for finding turns, and never for quoting them."""
        with self._open(path) as file:
            return file.read()

    def _bytes(self, path: str, offset: int, length: int, checksum: int) -> bytes:
        """Return a line as it was when it was indexed, from git's copy if the file has changed."""
        block_path, start, block = self._block
        line = block[offset - start : offset - start + length] if block_path == path and offset >= start else b""
        if len(line) == length and zlib.crc32(line) == checksum:
            return line
        with contextlib.suppress(FileNotFoundError):
            start = offset - offset % _BLOCK_BYTES
            with self._open(path) as file:
                file.seek(start)
                block = file.read(max(_BLOCK_BYTES, offset - start + length))
            self._block = path, start, block
            line = block[offset - start : offset - start + length]
            if zlib.crc32(line) == checksum:
                return line
            line = self._vault.read_intact(path)[offset : offset + length]
            if zlib.crc32(line) == checksum:
                return line
        raise DamagedFileError(path)

    def _open(self, path: str) -> BinaryIO:
        try:
            return self._vault.open(path)
        except FileNotFoundError:
            if not is_journal(path):
                raise
        # Readers take no lock, so the journal may just have been sealed. Its row now names the chunk.
        return self._vault.open(self._sealed_as(path))

    def _sealed_as(self, journal: str) -> str:
        row = self._db.execute("SELECT row FROM files WHERE path = ?", (journal,)).get
        fresh = apsw.Connection(self._db.filename)
        try:
            path = fresh.execute("SELECT path FROM files WHERE row = ? AND stream = ?", (row, stream_of(journal))).get
        finally:
            fresh.close()
        return str(path or journal)


def _line_to(last: str, turns: list[Pointer]) -> list[Pointer]:
    by_id = {turn.id: turn for turn in turns}
    return [by_id[turn_id] for turn_id in ancestry([(turn.id, turn.parent) for turn in turns], last)]
