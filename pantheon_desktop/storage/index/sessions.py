"""Puts one session's records into the index."""

import zlib
from collections.abc import Iterable
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import apsw

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Fact, Note, Packet, Record, Session, Turn
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.branches import ancestry
from pantheon_desktop.storage.index.database import ARTIFACT, Flag
from pantheon_desktop.storage.index.fulltext import FullTextWriter, text_to_index
from pantheon_desktop.storage.index.precompute import NO_GROUNDWORK, Precomputed
from pantheon_desktop.storage.index.summary import summarise
from pantheon_desktop.storage.index.turns import TurnStore
from pantheon_desktop.storage.vault.store import Vault

_FACT_TYPES = {"tokens": int, "window": int, "typed_after": int} | dict.fromkeys(
    ("name", "title", "model", "branch", "mode", "capture", "cwd"), str
)
_FLAG_VALUES = tuple(flag.value for flag in Flag)
_INSERT_TURN = (
    "INSERT OR IGNORE INTO turns(session, id, seq, rev, parent, kind, time, flags, call, exchange, "
    "file, offset, length, checksum) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)


class Placed(NamedTuple):
    """A record, and where its line is."""

    record: Record
    line: bytes
    file: int
    offset: int


class SessionLoader:
    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._turns = TurnStore(connection, vault)
        self.words = FullTextWriter(connection)

    def add_header(self, header: Session) -> int:
        """Machines may describe a session differently. Each keeps the latest move, or else what sorts first."""
        columns = (header.client, header.native_id, header.space, header.parent, header.moves)
        self._db.execute(
            "INSERT INTO sessions(id, header, client, native_id, space, parent, moves) VALUES (?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET (header, space, parent, moves) = "
            "(excluded.header, excluded.space, excluded.parent, excluded.moves) "
            "WHERE (moves, excluded.header) < (excluded.moves, header)",
            (header.id, records.encode(header), *columns),
        )
        return int(self._db.execute("SELECT row FROM sessions WHERE id = ?", (header.id,)).get)

    def add(self, session_id: str, placed: Iterable[Placed], groundwork: Precomputed = NO_GROUNDWORK) -> None:
        """Index more of a session's records, after its header."""
        session, head, clock = self._db.execute("SELECT row, head, clock FROM sessions WHERE id = ?", (session_id,)).get
        latest = "SELECT exchange FROM turns WHERE session = ? ORDER BY seq DESC LIMIT 1"
        exchange, added = self._db.execute(latest, (session,)).get or 0, 0
        straight = True  # Each new turn follows the last one, so none is rewound.
        fresh: dict[str, Turn] = {}
        changed: list[int] = []
        for record, line, file, offset in placed:
            if isinstance(record, Turn):
                exchange += record.kind == "prompt"
                is_new = self._add_turn(session, session_id, record, line, (exchange, file, offset), groundwork)
                added += is_new
                if not record.artifact:
                    changed.append(record.seq)
                    if is_new:
                        fresh[record.id] = record
                    else:  # Which version won is for the index to say.
                        fresh.pop(record.id, None)
                    straight = straight and is_new and record.seq > clock and (not head or record.parent == head)
                    head, clock = record.id, max(clock, record.seq)
            elif isinstance(record, Fact) and type(record.value) is _FACT_TYPES.get(record.name):
                self._db.execute(
                    "INSERT INTO facts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET seq = min(seq, excluded.seq)",
                    (session, record.name, record.id, record.seq, record.value),
                )
                clock = max(clock, record.seq)
            elif isinstance(record, Packet):
                self._add_packet(session, record, (file, offset, len(line), zlib.crc32(line)))
            elif isinstance(record, Note):
                note = (session, record.id, type(record).__name__, _milliseconds(record.time), line)
                self._db.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?)", note)
        if not straight:
            head = self._choose_branch(session)
        self._db.execute(
            "UPDATE sessions SET head = ?, clock = ?, turns = turns + ? WHERE row = ?", (head, clock, added, session)
        )
        summarise(self._db, self._turns, session)
        if changed:
            health.update(self._db, self._turns, session, min(changed), fresh, groundwork.trace)

    def clear(self, session_id: str) -> None:
        if session := self._db.execute("SELECT row FROM sessions WHERE id = ?", (session_id,)).get:
            self._delete_turns("session = ?", session)
            for table in ("facts", "edits", "packets", "notes", "health", "tracers"):
                self._db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
            self._db.execute("DELETE FROM sessions WHERE row = ?", (session,))

    def _add_packet(self, session: int, packet: Packet, place: tuple[int, int, int, int]) -> None:
        """Index a packet. One can be stored twice: by two machines, or when it is printed and later handed off."""
        self._db.execute(
            "INSERT INTO packets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
            "ON CONFLICT DO UPDATE SET (handed_off, time, file, offset, length, checksum) = (?3, ?4, ?5, ?6, ?7, ?8) "
            "WHERE (?3, ?4) > (handed_off, time)",
            (packet.id, session, not packet.preview, _milliseconds(packet.time), *place),
        )
        # A paste that lost its front matter names only its packet, and may have been indexed before it.
        unjoined = "SELECT row FROM sessions WHERE pasted_packet = ? AND continues = ''"
        for (later,) in list(self._db.execute(unjoined, (packet.id,))):
            summarise(self._db, self._turns, later)

    def _add_turn(
        self, session: int, session_id: str, turn: Turn, line: bytes, at: tuple[int, int, int], groundwork: Precomputed
    ) -> bool:
        marks = (
            *(turn.failed, turn.cut, turn.compaction, turn.echo, turn.pasted, turn.copy),
            *(turn.parts, turn.artifact, turn.redacted, turn.details, turn.details and turn.starts_a_plan),
        )
        flags = sum(compress(_FLAG_VALUES, marks))
        values = (session, turn.id, turn.seq, turn.rev, turn.parent, turn.kind, _milliseconds(turn.time), flags)
        place = (turn.call or None, *at, len(line), zlib.crc32(line))
        self._db.execute(_INSERT_TURN, (*values, *place))
        is_new = bool(self._db.changes())
        if not is_new:
            [held] = self._turns.pointers("t.id = ? AND t.session = ?", turn.id, session)
            if _rank(turn, line) <= _rank(self._turns.stored(held), self._turns.line(held)):
                return False
            self._delete_turns("id = ? AND session = ?", turn.id, session)
            self._db.execute(_INSERT_TURN, (*values, *place))
        if not (turn.echo or turn.copy):
            text = turn.text + self._vault.read_parts(session_id, turn.parts) if turn.parts else turn.text
            self.words.add(self._db.last_insert_rowid(), groundwork.words.get(text) or text_to_index(text))
        if turn.action == "edit" and is_new:
            edits = [(session, turn.call, path, turn.seq) for path in turn.files]
            self._db.executemany("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)", edits)
        elif turn.failed:
            self._db.execute("DELETE FROM edits WHERE session = ? AND call = ?", (session, turn.call))
        return is_new

    def _choose_branch(self, session: int) -> str:
        sql = f"SELECT id, parent, abandoned, row FROM turns WHERE session = ? AND NOT {ARTIFACT} ORDER BY seq, id"
        rows = list(self._db.execute(sql, (session,)))
        head = str(rows[-1][0])
        live = set(ancestry([row[:2] for row in rows], head))
        changes = [(not abandoned, row) for turn_id, _, abandoned, row in rows if abandoned == (turn_id in live)]
        self._db.executemany("UPDATE turns SET abandoned = ? WHERE row = ?", changes)
        return head

    def _delete_turns(self, where: str, *values: str | int | None) -> None:
        self.words.flush()
        self._db.execute(f"DELETE FROM words WHERE rowid IN (SELECT row FROM turns WHERE {where})", values)
        self._db.execute(f"DELETE FROM turns WHERE {where}", values)


def _rank(turn: Turn, line: bytes) -> tuple[int, int, bool, bool, bytes]:
    """Among versions of one turn the highest is shown. It does not depend on which arrived first."""
    return turn.redacted, turn.rev, not turn.copy, not turn.cut, line


def _milliseconds(time: datetime | None) -> int | None:
    return round(time.timestamp() * 1000) if time else None
