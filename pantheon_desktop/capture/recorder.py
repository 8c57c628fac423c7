"""Gives a source's entries their ids and their place in a session, and leaves out what is already archived."""

import functools
import hashlib
import itertools
from datetime import datetime
from typing import NamedTuple

import apsw
import msgspec
from msgspec.structs import replace

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.cursors import Links, Position
from pantheon_desktop.capture.masked_ids import closed_id, is_guessable
from pantheon_desktop.clients.protocol import START, Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import DetailType, Fact, Session, Turn
from pantheon_desktop.core.text import ELLIPSIS, clip
from pantheon_desktop.masking import KnownValues, Masker, could_be_masked_from
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.archive.record_masking import was_redacted_by_hand
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer, TurnStore
from pantheon_desktop.storage.vault.store import session_stream

_canonical = msgspec.json.Encoder(order="sorted")
_BUILT_IN = Masker()
_FACT_BYTES = 500
_MASK = "[masked:"
_LEFT_OUT = "an old message typed in mid-turn, which could bring back text that you redacted from its session"


class _Known(NamedTuple):
    seq: int
    rev: int
    parent: str | None
    kind: str
    flags: int


_Found = tuple[Turn, _Known | None]


class Recorder:
    """Collects one batch of new records for one session."""

    def __init__(self, reader: Reader, header: Session, position: Position, links: Links, masker: Masker) -> None:
        self.header = header
        self.records: list[Turn | Fact] = []
        self.added: dict[str, _Known] = {}
        self._db = reader.db
        self._turns: TurnStore = reader.turns
        self._at = position
        self._links = links
        self._masker = masker
        found = reader.db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get
        self._session: int = found[0] if found else 0
        self._session_clock: int = found[1] if found else 0
        self._was_rewritten = bool(found) and reader.loader.was_redacted(session_stream(header.id))
        self._masked_fact = functools.cache(masker.mask)  # Most records repeat the folder, the branch and the model.

    def add(self, entry: Entry, *, was_missed: bool = False) -> None:
        """Record the turns and facts of one entry, and of any that it shows to have come before it."""
        content = _canonical.encode(entry.content) if entry.turns else b""
        digest = hashlib.sha256(content).hexdigest() if entry.turns else ""
        is_a_repeat = bool(digest and entry.link and self._links.has(entry.link, digest))
        turns = [] if is_a_repeat else self._turns_of(entry, content, digest)
        if turns and not was_missed:
            self._at.is_on_new_ground = not any(known for _, known in turns)
        for earlier in entry.earlier:
            if self._may_undo_a_redaction():
                entry.skipped.append(_LEFT_OUT)
            else:
                self.add(earlier, was_missed=True)
        if not is_a_repeat:
            self._follow(entry)
            turns = self._without_what_cannot_be_added(turns)
            was_missed = was_missed or any(known for _, known in turns)
            repeats = [self._add_turn(turn, known, was_missed=was_missed) for turn, known in turns]
            if not any(repeats):
                self._add_facts(entry)
        if entry.link:
            self._links.add(entry.link, digest, self._at.last)
            self._at.link = entry.link

    def follow_rewrite(self, *, is_at_its_end: bool) -> None:
        """End a batch of a rewritten source. It is the latest word, even if its times are no later than before."""
        at = self._at
        has_new_branch = at.has_new_branch or bool(self.added)
        at.has_new_branch = has_new_branch and not is_at_its_end
        if not (is_at_its_end and has_new_branch and at.last and self._known(at.last)):
            return
        unwritten = [one for one in self.records if isinstance(one, Turn) and one.id == at.last]
        last = unwritten[-1] if unwritten else self._stored(at.last)
        if last.seq < self._session_clock:
            last.seq = at.clock = at.passed = self._session_clock + 1
            if not unwritten:
                self.records.append(replace(last, rev=last.rev + 1))

    def mask_known(self, values: KnownValues) -> None:
        """Mask the session's secrets wherever the batch still shows them."""
        if not values:
            return
        turns = [one for one in self.records if isinstance(one, Turn)]
        facts = [one for one in self.records if isinstance(one, Fact) and isinstance(one.value, str)]
        texts = [*(text for turn in turns for text in sanitize.texts_of(turn)), *(str(fact.value) for fact in facts)]
        if not (mask := values.masker_for("\n".join(texts))):
            return
        for turn in turns:
            sanitize.mask_more(turn, mask)
        for fact in facts:
            if (masked := mask(str(fact.value))) != fact.value:  # Its id and its digest would give the secret away.
                fact.id, fact.value = derive_id("fact", fact.name, masked, str(fact.seq)), masked
                self._at.facts.pop(fact.name, None)

    def leave_out_copies(self, db: apsw.Connection) -> None:
        """Last, and under the writer's lock, as whichever session gets there first holds the text."""
        for turn in self._in_other_sessions(db, [one for one in self.records if isinstance(one, Turn) and not one.rev]):
            turn.copy, turn.text = True, ""

    def _may_undo_a_redaction(self) -> bool:
        """Say whether an archived part of a redacted session is being read again.

        What a better adapter finds there was not in the archive to be redacted, and the text to hide is not kept.
        """
        return self._was_rewritten and not self._at.is_on_new_ground and self._was_redacted_by_hand

    @functools.cached_property
    def _was_redacted_by_hand(self) -> bool:
        files = self._db.execute("SELECT path FROM files WHERE stream = ?", (session_stream(self.header.id),))
        contents = (self._turns.content(path) for (path,) in files)
        return was_redacted_by_hand(line for content in contents for line in content.split(b"\n"))

    def _is_redacted_by_hand(self, turn_id: str, known: _Known) -> bool:
        """Say whether the source's copy of a turn may hold text that masking would let through again."""
        if not known.flags & Flag.REDACTED:
            return False
        stored = self._stored(turn_id)
        return stored.redacted > stored.remasked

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
            self._at.last, self._at.placed = target, 0

    def _turns_of(self, entry: Entry, content: bytes, digest: str) -> list[_Found]:
        """Give an entry's turns their ids and times, and pair each with what the index knows of it."""
        turns = []
        may_be_closed = entry.content is not None and is_guessable(entry, content, self.header)
        has_a_secret = functools.cache(lambda: _has_a_secret(entry))
        for label, turn in sanitize.pieces(entry, self._at.own_calls):
            turn.id, turn.time = derive_id("turn", entry.key, label, digest), entry.time
            turn.call = turn.call and derive_id("call", turn.call)
            known = self._known(turn.id)
            if may_be_closed and not known:
                # An archived turn keeps whichever id it has, so no change of rules alters it.
                closed, known = self._closed(entry, content, label, turn)
                if known or has_a_secret():
                    turn.id = closed
            turns.append((turn, known))
        return turns

    def _closed(self, entry: Entry, content: bytes, label: str, turn: Turn) -> tuple[str, _Known | None]:
        """Return a turn's closed id, and what the index knows of it. An edit of its record gets the next one."""
        for edit in itertools.count():
            turn_id = closed_id(entry, content, self.header, label, edit)
            if not (known := self._known(turn_id)):
                break
            unwritten = (one for one in self.records if isinstance(one, Turn) and one.id == turn_id)
            stored = next(unwritten, None) or self._turns.whole(self._pointer(turn_id))
            if stored.cut or turn.cut or could_be_masked_from(stored.text, sanitize.plain(turn.text)):
                break
        return turn_id, known

    def _without_what_cannot_be_added(self, turns: list[_Found]) -> list[_Found]:
        """Leave out new pieces of an archived record, if that was redacted or has been met earlier in the source."""
        archived = [turn for turn, known in turns if known and turn.id not in self.added]
        if not archived or all(known for _, known in turns):
            return turns
        # A better adapter has split more off an archived record. Some clients' times are only when it was read.
        first_reading = self._stored(archived[0].id)
        for turn, _ in turns:
            turn.time = first_reading.time
        was_redacted = any(known and self._is_redacted_by_hand(turn.id, known) for turn, known in turns)
        is_a_repeat = first_reading.seq <= self._at.passed
        return [(turn, known) for turn, known in turns if known or not (was_redacted or is_a_repeat)]

    def _add_turn(self, turn: Turn, known: _Known | None, *, was_missed: bool) -> bool:
        """Record a turn, or its new version. Returns whether it is a repeat of one earlier in the source."""
        at = self._at
        turn.parent = at.last
        is_mid_turn = bool(turn.details and turn.detail(DetailType.MID_TURN))
        if not known:
            turn.seq = at.placed = self._tick(turn.time)
            self._write(turn)
            # A turn that an earlier adapter missed may stand before archived ones, which are then no repeats.
            if turn.seq > self._session_clock and not was_missed:
                at.passed = turn.seq
        elif known.seq <= at.passed or turn.id in self.added:
            return True
        else:
            sanitize.mask(replace(turn), self._masker)  # The masker notes its secrets, which later turns may repeat.
            self._revise(turn, known)
            at.passed, at.clock = known.seq, turn.seq
            at.placed = turn.seq if turn.seq != known.seq else 0
        at.last = turn.id
        # A record that follows an earlier one does not undo what was typed while the agent worked.
        if (turn.kind == "prompt" or turn.pasted) and not is_mid_turn:
            at.prompt_seq = turn.seq
        return False

    def _revise(self, turn: Turn, known: _Known) -> None:
        """Write an archived turn again if it is now whole, better understood, or follows a new turn."""
        placed = self._at.placed
        follows_a_new_turn = bool(placed or turn.parent in self.added)
        turn.seq, turn.rev = max(known.seq, placed + 1), known.rev
        if not follows_a_new_turn:
            turn.parent = known.parent
        has_moved = (turn.parent, turn.seq) != (known.parent, known.seq)
        is_orphan = known.flags & Flag.COPY and not self._in_other_sessions(self._db, [turn])
        has_lost_text = turn.cut and not known.flags & Flag.CUT and not is_orphan
        if self._is_redacted_by_hand(turn.id, known) or has_lost_text:  # The archive's text stays.
            if has_moved:
                moved = replace(self._stored(turn.id), seq=turn.seq, parent=turn.parent, rev=known.rev + 1)
                self.records.append(moved)
        elif is_orphan or has_moved or self._is_read_differently(turn, known):
            stored = self._stored(turn.id)
            turn.rev += 1
            turn.time, turn.redacted, turn.remasked = stored.time, stored.redacted, stored.remasked
            self._write(turn)
            hides_less = turn.text.count(_MASK) < stored.text.count(_MASK)
            if stored.remasked and hides_less and not stored.cut:  # The pattern was removed, or is another machine's.
                self.records[-1] = replace(stored, seq=turn.seq, parent=turn.parent, rev=turn.rev)

    def _is_read_differently(self, turn: Turn, known: _Known) -> bool:
        """Say whether the adapter now makes something else of an archived turn."""
        was = known.kind, bool(known.flags & Flag.CUT), bool(known.flags & Flag.FAILED)
        if (turn.kind, turn.cut, turn.failed) != was:
            return True
        if not (turn.details or turn.kind == "prompt"):
            return False
        stored, fresh = self._stored(turn.id), replace(turn)
        sanitize.mask(fresh, self._masker)
        has_other_details = [detail.type for detail in fresh.details] != [detail.type for detail in stored.details]
        # A pattern that the user has since removed must not bring a secret back.
        hides_as_much = fresh.text.count(_MASK) >= stored.text.count(_MASK)
        is_unwrapped = turn.kind == "prompt" and len(fresh.text) < len(stored.text)
        return hides_as_much and (has_other_details or is_unwrapped)

    def _stored(self, turn_id: str) -> Turn:
        return self._turns.stored(self._pointer(turn_id))

    def _pointer(self, turn_id: str) -> Pointer:
        [pointer] = self._turns.pointers("t.id = ? AND t.session = ?", turn_id, self._session)
        return pointer

    def _write(self, turn: Turn) -> None:
        sanitize.mask(turn, self._masker)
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
        folder = entry.cwd if self._at.last else ""  # A folder alone makes no session.
        for name, value in (entry.facts | {"cwd": folder}).items():
            masked = self._masked_fact(value) if isinstance(value, str) else value
            # Every call's size is kept, even if it is unchanged. Other facts are kept when they change.
            digest = derive_id(str(masked), entry.key if name == "tokens" else "")
            if value and self._at.facts.get(name) != digest:
                self._at.facts[name] = digest
                self._add_fact(entry, name, value, masked, derive_id("fact", name, digest, self._at.last or ""))

    def _add_fact(self, entry: Entry, name: str, value: str | int, masked: str | int, fact_id: str) -> None:
        """Record a fact that has changed, unless it is archived."""
        of_the_name, own = "FROM facts WHERE session = ? AND name = ?", (self._session, name)
        stored = self._db.execute(f"SELECT seq {of_the_name} AND id = ?", (*own, fact_id)).get
        if stored is None and isinstance(value, str):
            # Its id is made from its masked value, so under other rules it is known by its place instead.
            seq = self._next_seq(entry.time)
            there = self._db.execute(f"SELECT value {of_the_name} AND seq = ?", (*own, seq))
            stored = seq if any(_is_the_same(old, value) for (old,) in there.fetchall()) else None
        if stored is not None:
            self._at.clock = max(self._at.clock, stored)  # As it was after the first reading.
            return
        latest = f"SELECT value {of_the_name} ORDER BY seq DESC LIMIT 1"
        is_restated = not entry.key and _is_the_same(self._db.execute(latest, own).get, value)
        if not (is_restated or (isinstance(value, str) and self._may_undo_a_redaction())):
            masked = clip(masked, _FACT_BYTES) if isinstance(masked, str) else masked
            self.records.append(Fact(id=fact_id, seq=self._tick(entry.time), name=name, value=masked))

    def _tick(self, time: datetime | None) -> int:
        """A clock that follows the source's times, and still moves forward where they are missing or go back."""
        self._at.clock = self._next_seq(time)
        return self._at.clock

    def _next_seq(self, time: datetime | None) -> int:
        return max(self._at.clock + 1, round(time.timestamp() * 1000) if time else 0)

    def _known(self, turn_id: str) -> _Known | None:
        if turn_id in self.added:
            return self.added[turn_id]
        sql = "SELECT seq, rev, parent, kind, flags FROM turns WHERE id = ? AND session = ?"
        found = self._session and self._db.execute(sql, (turn_id, self._session)).get
        return _Known._make(found) if found else None


def _has_a_secret(entry: Entry) -> bool:
    """By the built-in rules alone, as a user's patterns must not change an id."""
    texts = (*entry.asides, *(text for turn in entry.turns for text in sanitize.texts_of(turn)))
    return any(_BUILT_IN.mask(text) != text for text in map(sanitize.plain, texts) if text)


def _is_the_same(stored: object, value: str | int) -> bool:
    """Say whether an archived fact's value is this one, masked in any way and perhaps shortened."""
    if not (isinstance(stored, str) and isinstance(value, str)):
        return stored == value
    if stored.endswith(ELLIPSIS):
        stored = f"{stored.removesuffix(ELLIPSIS)}{_MASK}rest]"
    return could_be_masked_from(stored, value)
