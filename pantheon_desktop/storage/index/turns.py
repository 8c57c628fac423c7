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
from pantheon_desktop.storage.index.database import LANDMARK, Flag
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


NO_ORIGINAL = "[Kept in a session that is not in the vault]"
POINTER_COLUMNS = (
    "s.id, t.id, t.parent, t.kind, t.flags, t.abandoned, f.path, t.offset, t.length, "
    "t.row, t.seq, t.time, t.call, t.exchange, t.checksum"
)
POINTER_TABLES = "turns t CROSS JOIN sessions s ON s.row = t.session CROSS JOIN files f ON f.row = t.file"
IN_SPACE = "(:space IS NULL OR s.space IN (SELECT id FROM spaces WHERE canonical = :space))"
"""A condition on the session `s`. The space is the query's first parameter, and None means all of them."""
_BLOCK_BYTES = 2**15
_Note = TypeVar("_Note", bound=records.Note)


def as_json(sessions: Sequence[str] | None) -> str | None:
    """Return sessions' ids as a parameter that `json_each` can read, or None for no such limit."""
    return None if sessions is None else msgspec.json.encode(sessions).decode()


class TurnStore:
    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._block = "", 0, b""
        """The path, the offset and the bytes that were read last. The next turn is usually among them."""

    def pointers(self, where: str, *values: str | int | None) -> list[Pointer]:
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
        return self.pointers("t.session = (SELECT row FROM sessions WHERE id = ?) ORDER BY t.seq, t.id", session_id)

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
