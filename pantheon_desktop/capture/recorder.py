"""Gives a source's turns their place in a session, and leaves out what is already archived.

A session is a tree of turns, and each turn is placed by these fields:

    id      A hash of the source's record. Reading the record again, on any machine, gives the same id, so a citation
            keeps working and an archived turn is recognised.
    parent  The turn that this turn follows. A rewind gives a turn a second child.
    seq     The turn's order in the session: its time in milliseconds, raised if need be to exceed the previous `seq`.
            The live branch leads to the turn with the highest `seq`, and the other branches are abandoned.
    rev     The version of the turn. The vault is append-only, so a turn changes by being written with a higher `rev`.

For example, a user asks something, gets a reply, then rewinds and asks something else:

    entry in the source                 id   parent   seq
    link 1: "Add a cache"               A    -        1000
    link 2: "Done."                     B    A        2000
    link 3: "Use Redis"                 C    B        3000    abandoned, once D is recorded
    link 4, follows 2: "Use SQLite"     D    B        4000

`Links` remembers that link 2 led to turn B, which is how D finds its parent. `Position` remembers the last turn and the
clock from one batch to the next, so the result is the same however the source is split into batches.

A source is read from the top again after a rewrite, an adapter upgrade or an index rebuild. So each turn is one of:

    new         The session has no turn with this id. The turn is written after the previous turn.
    read again  The turn is archived, and its `seq` is above `Position.passed`. It is written only if it has changed.
                If a better adapter finds a turn X between A and B, then X is new, and B gets `rev` 1 with parent X.
    a repeat    This pass has already gone past the turn, so the client has written the record twice. It is ignored.

The parts of the job are in `turn_ids` (ids), `turn_revisions` (turns that are read again) and `fact_recorder` (titles,
models and other facts). They share a `SessionDraft`.
"""

import hashlib

import apsw
import msgspec
from msgspec.structs import replace

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.cursors import Links, Position
from pantheon_desktop.capture.fact_recorder import FactRecorder
from pantheon_desktop.capture.session_draft import KnownTurn, SessionDraft
from pantheon_desktop.capture.turn_ids import IdentifiedTurn, identify_turns
from pantheon_desktop.capture.turn_revisions import revise_turn
from pantheon_desktop.clients.protocol import START, Entry
from pantheon_desktop.core.records import DetailType, Fact, Session, Turn
from pantheon_desktop.masking import KnownValues, Masker
from pantheon_desktop.storage.archive import Reader

_CANONICAL_JSON = msgspec.json.Encoder(order="sorted")
_COULD_UNDO_A_REDACTION = (
    "an old message typed in mid-turn, which could bring back text that you redacted from its session"
)


class Recorder:
    """Collects one batch of new records for one session.

    Call `add` for each entry, then `end_rewrite_batch` if the source was rewritten, then `mask_known_secrets`, and last
    `deduplicate`. The caller writes `records`, and stores the position and the links, which the recorder advances.
    """

    def __init__(self, reader: Reader, header: Session, position: Position, links: Links, masker: Masker) -> None:
        self.header = header
        self._position = position
        self._links = links
        self._draft = SessionDraft(reader, header, position, masker)
        self._facts = FactRecorder(self._draft)

    @property
    def records(self) -> list[Turn | Fact]:
        """The masked records to append to the session, in order."""
        return self._draft.records

    @property
    def new_turn_count(self) -> int:
        """How many of the records are new turns, and not revisions or facts."""
        return len(self._draft.new_turns)

    def add(self, entry: Entry, *, was_missed: bool = False) -> None:
        """Record the turns and facts of an entry, and of the entries that it shows to have come before it.

        `was_missed` marks such an earlier entry, which may belong between turns that are archived already.
        """
        content = b""
        digest = ""
        if entry.turns:
            content = _CANONICAL_JSON.encode(entry.content)
            digest = hashlib.sha256(content).hexdigest()

        is_a_repeat = bool(digest and entry.link and self._links.has(entry.link, digest))
        turns = [] if is_a_repeat else identify_turns(self._draft, entry, content, digest)
        if turns and not was_missed:
            self._position.is_on_new_ground = not any(known for _, known in turns)

        for earlier in entry.earlier:
            if self._draft.may_undo_a_redaction():
                entry.skipped.append(_COULD_UNDO_A_REDACTION)
            else:
                self.add(earlier, was_missed=True)

        if not is_a_repeat:
            self._follow_link(entry)
            self._add_turns_and_facts(entry, turns, was_missed=was_missed)

        if entry.link:
            self._links.add(entry.link, digest, self._position.last)
            self._position.link = entry.link

    def end_rewrite_batch(self, *, is_last_batch: bool) -> None:
        """End a batch of a source that its client has rewritten.

        A rewrite that adds any turn becomes the live branch, even if its times are no later than the archived ones.
        """
        position = self._position
        has_new_branch = position.has_new_branch or bool(self._draft.new_turns)
        if not is_last_batch:
            position.has_new_branch = has_new_branch
            return

        position.has_new_branch = False
        if has_new_branch and position.last and self._draft.known_turn(position.last):
            self._make_live(position.last)

    def mask_known_secrets(self, secrets: KnownValues) -> None:
        """Mask the session's secrets wherever the batch still shows them."""
        if not secrets:
            return
        turns = [record for record in self.records if isinstance(record, Turn)]
        facts = [record for record in self.records if isinstance(record, Fact) and isinstance(record.value, str)]

        texts = [text for turn in turns for text in sanitize.texts_of(turn)]
        texts += [str(fact.value) for fact in facts]
        mask = secrets.masker_for("\n".join(texts))
        if not mask:
            return

        for turn in turns:
            sanitize.mask_turn_further(turn, mask)
        for fact in facts:
            self._facts.mask_further(fact, mask)

    def deduplicate(self, db: apsw.Connection) -> None:
        """Drop the text of each new turn that another session already stores, and mark the turn as a copy.

        Call this last, with the writer's connection, because whichever session is written first stores the text.
        """
        new_turns = [record for record in self.records if isinstance(record, Turn) and not record.rev]
        for turn in self._draft.stored_elsewhere(db, new_turns):
            turn.copy = True
            turn.text = ""

    def _follow_link(self, entry: Entry) -> None:
        """Move the position back to the turn that an entry follows, if the entry is a rewind.

        An entry that names an unknown link stays in the source's order.
        """
        position = self._position
        if entry.follows is None:
            return

        parent_id = None
        if entry.follows != START:
            if entry.follows == position.link:
                return
            target = self._links.find(entry.follows)
            if target is None:
                return
            parent_id = target.turn_id
        if parent_id == position.last:
            return

        parent_id = parent_id or START
        if position.last is None:
            # A new file that carries on an old file comes after all of the old file's turns.
            position.clock = max(position.clock, self._draft.archived_clock)
        elif not self._is_a_rewind(entry, parent_id):
            return
        position.last = parent_id
        position.placed = 0

    def _is_a_rewind(self, entry: Entry, parent_id: str) -> bool:
        """Return whether an entry that follows an earlier turn starts a branch. Parallel tool calls link back too."""
        if entry.rewinds:
            return True
        parent = self._draft.known_turn(parent_id)
        undoes_a_prompt = parent is None or parent.seq < self._position.prompt_seq
        starts_an_exchange = any(turn.kind in ("prompt", "summary") and not turn.compaction for turn in entry.turns)
        return undoes_a_prompt or starts_an_exchange

    def _add_turns_and_facts(self, entry: Entry, turns: list[IdentifiedTurn], *, was_missed: bool) -> None:
        if any(known for _, known in turns):
            was_missed = True  # Any new turn of a known record is one that an earlier adapter missed.
            turns = self._reconcile_with_first_reading(turns)

        has_a_repeat = False
        for turn, known in turns:
            if known and self._is_a_repeat(turn, known):
                has_a_repeat = True
            else:
                self._add_turn(turn, known, was_missed=was_missed)

        if not has_a_repeat:
            self._facts.add(entry)

    def _reconcile_with_first_reading(self, turns: list[IdentifiedTurn]) -> list[IdentifiedTurn]:
        """Return the turns to record for an archived record, from which a better adapter may have split new turns.

        The new turns are left out if the record was redacted, or if this pass has met the record before.
        """
        draft = self._draft
        if all(known for _, known in turns):
            return turns
        archived = [turn for turn, known in turns if known and turn.id not in draft.new_turns]
        if not archived:
            return turns

        first_reading = draft.stored_turn(archived[0].id)
        for turn, _ in turns:
            turn.time = first_reading.time  # Some clients' times say only when the record was read.

        was_redacted = any(known and draft.is_redacted_by_hand(turn.id, known) for turn, known in turns)
        is_a_repeat = first_reading.seq <= self._position.passed
        if was_redacted or is_a_repeat:
            return [identified for identified in turns if identified.known]
        return turns

    def _is_a_repeat(self, turn: Turn, known: KnownTurn) -> bool:
        """Return whether this pass over the source has met a known turn before."""
        return known.seq <= self._position.passed or turn.id in self._draft.new_turns

    def _add_turn(self, turn: Turn, known: KnownTurn | None, *, was_missed: bool) -> None:
        """Record a new turn, or revise a turn that is read again, and advance the position to that turn."""
        position = self._position
        turn.parent = position.last
        # A record that follows an earlier record does not undo what was typed while the agent worked.
        is_mid_turn = bool(turn.details and turn.detail(DetailType.MID_TURN))

        if known:
            self._pass_archived_turn(turn, known)
        else:
            turn.seq = position.tick(turn.time)
            position.placed = turn.seq
            self._draft.append_turn(turn)
            # A turn that an earlier adapter missed may stand before archived turns, which must not count as repeats.
            if turn.seq > self._draft.archived_clock and not was_missed:
                position.passed = turn.seq

        position.last = turn.id
        if (turn.kind == "prompt" or turn.pasted) and not is_mid_turn:
            position.prompt_seq = turn.seq

    def _pass_archived_turn(self, turn: Turn, known: KnownTurn) -> None:
        """Revise a turn that is read again if it has changed, and set the clock to the turn's `seq`."""
        # Masking a throwaway copy teaches the masker the turn's secrets, which later turns may repeat.
        sanitize.mask_turn(replace(turn), self._draft.masker)
        revise_turn(self._draft, turn, known)

        position = self._position
        position.passed = known.seq
        position.clock = turn.seq
        position.placed = turn.seq if turn.seq != known.seq else 0

    def _make_live(self, turn_id: str) -> None:
        """Raise a turn's `seq` above all archived records, if it is below them, so that its branch is the live one."""
        draft = self._draft
        pending = draft.pending_versions(turn_id)
        turn = pending[-1] if pending else draft.stored_turn(turn_id)
        if turn.seq >= draft.archived_clock:
            return

        turn.seq = draft.archived_clock + 1
        self._position.clock = turn.seq
        self._position.passed = turn.seq
        if not pending:
            draft.records.append(replace(turn, rev=turn.rev + 1))
