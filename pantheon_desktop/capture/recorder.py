"""Gives a source's entries their ids and their place in a session, and leaves out what is already archived."""

import hashlib
from typing import NamedTuple

import apsw
import msgspec

from pantheon_desktop.capture import cleaning
from pantheon_desktop.capture.cursors import Links, Position
from pantheon_desktop.clients.protocol import START, Entry
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.database import Flag
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Fact, Session, Turn
from pantheon_desktop.text import clip

_canonical = msgspec.json.Encoder(order="sorted")
_FACT_BYTES = 500


class _Known(NamedTuple):
    seq: int
    rev: int
    parent: str | None
    kind: str
    flags: int


class Recorder:
    """Collects one batch of new records for one session."""

    def __init__(self, db: apsw.Connection, header: Session, position: Position, links: Links, masker: Masker) -> None:
        self.header = header
        self.records: list[Turn | Fact] = []
        self.added: dict[str, _Known] = {}
        self._db = db
        self._at = position
        self._links = links
        self._masker = masker
        found = db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get
        self._session: int = found[0] if found else 0
        self._session_clock: int = found[1] if found else 0
        self._last_turn: Turn | None = None

    def add(self, entry: Entry) -> None:
        digest = hashlib.sha256(_canonical.encode(entry.content)).hexdigest() if entry.turns else ""
        if not (digest and entry.link and self._links.has(entry.link, digest)):
            self._follow(entry)
            pieces = cleaning.pieces(entry, self._at.own_calls)
            repeats = [self._add_turn(label, turn, entry, digest) for label, turn in pieces]
            if not any(repeats):
                self._add_facts(entry)
        if entry.link:
            self._links.add(entry.link, digest, self._at.last)
            self._at.link = entry.link

    def end_rewrite(self) -> None:
        """A rewritten source is the latest word, even if its times are no later than those of what it replaced."""
        last = self._last_turn
        if self.added and last and last.seq < self._session_clock:
            seq = self._at.clock = self._at.passed = self._session_clock + 1
            if last.id in self.added:
                last.seq = seq
            elif not ((known := self._known(last.id)) and known.flags & Flag.REDACTED):
                self._write(msgspec.structs.replace(last, seq=seq, rev=last.rev + 1))

    def leave_out_copies(self, db: apsw.Connection) -> None:
        """Last, and under the writer's lock, as whichever session gets there first holds the text."""
        for turn in self._in_other_sessions(db, [one for one in self.records if isinstance(one, Turn) and not one.rev]):
            turn.copy, turn.text = True, ""

    def _follow(self, entry: Entry) -> None:
        """Go back to the entry's parent, if that is a rewind. A link that dangles leaves the source's order."""
        if entry.follows is None or entry.follows == self._at.link != START:
            return
        found = (None,) if entry.follows == START else self._links.find(entry.follows)
        if not found or found[0] == self._at.last:
            return
        target = found[0] or START
        known = self._known(target)
        undoes_a_prompt = not known or known.seq < self._at.prompt_seq
        starts_anew = any(turn.kind in ("prompt", "summary") and not turn.compaction for turn in entry.turns)
        if entry.rewinds or undoes_a_prompt or starts_anew or self._at.last is None:
            if self._at.last is None:  # A new file that carries on an old one comes after all of it.
                self._at.clock = max(self._at.clock, self._session_clock)
            self._at.last = target

    def _add_turn(self, label: str, turn: Turn, entry: Entry, digest: str) -> bool:
        """Returns whether the turn is a repeat of one earlier in the source."""
        at = self._at
        turn.id = derive_id("turn", entry.key, label, digest)
        turn.time, turn.parent = entry.time, at.last
        turn.call = turn.call and derive_id("call", turn.call)
        known = self._known(turn.id)
        if not known:
            turn.seq = self._tick(entry)
            self._write(turn)
            if turn.seq > self._session_clock:
                at.passed = turn.seq
        elif known.seq <= at.passed or turn.id in self.added:
            return True
        else:
            at.passed = at.clock = known.seq
            self._revise(turn, known)
        at.last, self._last_turn = turn.id, turn
        if turn.kind == "prompt" or turn.pasted:
            at.prompt_seq = turn.seq
        return False

    def _revise(self, turn: Turn, known: _Known) -> None:
        """Reading a turn again changes nothing, unless it is now whole, better understood or follows a new turn."""
        turn.seq, turn.rev = known.seq, known.rev
        if known.flags & Flag.REDACTED:  # The source still has the secret.
            return
        was_cut = bool(known.flags & Flag.CUT)
        moved = turn.parent in self.added and turn.parent != known.parent
        if not moved:
            turn.parent = known.parent
        orphaned = known.flags & Flag.COPY and not self._in_other_sessions(self._db, [turn])
        if orphaned or ((moved or turn.kind != known.kind or was_cut != turn.cut) and was_cut >= turn.cut):
            turn.rev += 1
            self._write(turn)

    def _write(self, turn: Turn) -> None:
        cleaning.mask(turn, self._masker)
        if not turn.rev:
            self.added[turn.id] = _Known(turn.seq, turn.rev, turn.parent, turn.kind, 0)
        self.records.append(turn)

    def _in_other_sessions(self, db: apsw.Connection, turns: list[Turn]) -> list[Turn]:
        """Forks start with copies of their source's records. Only within a space, as spaces can be in other vaults."""
        rows = db.execute(
            f"SELECT t.id, min(t.flags & {Flag.CUT}) FROM json_each(?) j CROSS JOIN turns t ON t.id = j.value "
            f"CROSS JOIN sessions s ON s.row = t.session WHERE s.space = ? AND NOT t.flags & {Flag.COPY} GROUP BY 1",
            (msgspec.json.encode([turn.id for turn in turns]).decode(), self.header.space),
        )
        is_cut_there = dict(rows)
        return [turn for turn in turns if turn.id in is_cut_there and (turn.cut or not is_cut_there[turn.id])]

    def _add_facts(self, entry: Entry) -> None:
        for name, value in entry.facts.items():
            # Every call's size is kept, even if it is unchanged. Other facts are kept when they change.
            digest = derive_id(str(value), entry.key if name == "tokens" else "")
            if not value or self._at.facts.get(name) == digest:
                continue
            self._at.facts[name] = digest
            fact_id = derive_id("fact", name, digest, self._at.last or "")
            sql = "SELECT seq FROM facts WHERE session = ? AND name = ? AND id = ?"
            latest = "SELECT value FROM facts WHERE session = ? AND name = ? ORDER BY seq DESC LIMIT 1"
            is_restated = not entry.key and self._db.execute(latest, (self._session, name)).get == value
            stored = self._db.execute(sql, (self._session, name, fact_id)).get if self._session else None
            if stored is not None:
                self._at.clock = max(self._at.clock, stored)  # As it was after the first reading.
            elif not is_restated:
                value = clip(self._masker.mask(value), _FACT_BYTES) if isinstance(value, str) else value
                self.records.append(Fact(id=fact_id, seq=self._tick(entry), name=name, value=value))

    def _tick(self, entry: Entry) -> int:
        """A clock that follows the source's times, and still moves forward where they are missing or go back."""
        self._at.clock = max(self._at.clock + 1, round(entry.time.timestamp() * 1000) if entry.time else 0)
        return self._at.clock

    def _known(self, turn_id: str) -> _Known | None:
        if turn_id in self.added:
            return self.added[turn_id]
        sql = "SELECT seq, rev, parent, kind, flags FROM turns WHERE id = ? AND session = ?"
        found = self._session and self._db.execute(sql, (turn_id, self._session)).get
        return _Known._make(found) if found else None
