"""Holds a session while a batch is recorded: the turns in the archive, and the records that are about to join them."""

import functools
from typing import NamedTuple

import apsw

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.cursors import Position
from pantheon_desktop.core.records import Fact, Session, Turn
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.archive.record_masking import was_redacted_by_user
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer, as_json
from pantheon_desktop.storage.vault.store import session_stream


class KnownTurn(NamedTuple):
    """The place and kind of a turn that the session already has, in the archive or earlier in the batch."""

    seq: int
    rev: int
    parent: str | None
    kind: str
    flags: int


class SessionDraft:
    """One session as it will be once the batch is written."""

    def __init__(self, reader: Reader, header: Session, position: Position, masker: Masker) -> None:
        self.header = header
        self.position = position
        self.masker = masker
        self.db = reader.db
        self._reader = reader

        self.records: list[Turn | Fact] = []
        """The batch's records, in the order in which they are to be written."""
        self.new_turns: dict[str, KnownTurn] = {}
        """The turns of the batch that the archive does not have, by id."""

        row, clock = self.db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get or (0, 0)
        self.row: int = row
        """The session's row in the index, or 0 if the session is not archived yet."""
        self.archived_clock: int = clock
        """The highest `seq` of the session's archived records."""
        self._has_withdrawn_files = bool(row) and reader.loader.was_redacted(session_stream(header.id))

    def append_turn(self, turn: Turn) -> None:
        """Mask a new or revised turn, and add it to the batch."""
        sanitize.mask_turn(turn, self.masker)
        if not turn.rev:
            self.new_turns[turn.id] = KnownTurn(turn.seq, turn.rev, turn.parent, turn.kind, flags=0)
        self.records.append(turn)

    def known_turn(self, turn_id: str) -> KnownTurn | None:
        """Return what the session knows of a turn, or None if the turn is new to it."""
        if turn_id in self.new_turns:
            return self.new_turns[turn_id]
        if not self.row:
            return None
        sql = "SELECT seq, rev, parent, kind, flags FROM turns WHERE id = ? AND session = ?"
        columns = self.db.execute(sql, (turn_id, self.row)).get
        return KnownTurn._make(columns) if columns else None

    def pending_versions(self, turn_id: str) -> list[Turn]:
        """Return the batch's records of a turn, oldest first."""
        return [record for record in self.records if isinstance(record, Turn) and record.id == turn_id]

    def stored_turn(self, turn_id: str) -> Turn:
        """Return an archived turn as its line in the vault has it, which may be without some or all of its text."""
        return self._reader.turns.read_stored(self._pointer(turn_id))

    def turn_with_text(self, turn_id: str) -> Turn:
        """Return a known turn with all of its text, from the batch or else from the archive."""
        if pending := self.pending_versions(turn_id):
            return pending[0]
        return self._reader.turns.read_full(self._pointer(turn_id))

    def stored_elsewhere(self, db: apsw.Connection, turns: list[Turn]) -> list[Turn]:
        """Return the turns whose text a session in the same space stores, and stores no less completely.

        A fork starts with copies of another session's records. Other spaces do not count, as they can be in other
        vaults.
        """
        rows = db.execute(
            f"SELECT t.id, min(t.flags & {Flag.CUT}) FROM json_each(?) j CROSS JOIN turns t ON t.id = j.value "
            f"CROSS JOIN sessions s ON s.row = t.session WHERE s.space = ? AND NOT t.flags & {Flag.COPY} GROUP BY 1",
            (as_json([turn.id for turn in turns]), self.header.space),
        )
        is_cut_there = dict(rows)
        shared = [turn for turn in turns if turn.id in is_cut_there]
        return [turn for turn in shared if turn.cut or not is_cut_there[turn.id]]

    def is_redacted_by_hand(self, turn_id: str, known: KnownTurn) -> bool:
        """Return whether the user has redacted a turn. The source then holds text that masking would let through."""
        if not known.flags & Flag.REDACTED:
            return False
        stored = self.stored_turn(turn_id)
        return stored.redacted > stored.remasked

    def may_undo_a_redaction(self) -> bool:
        """Return whether an archived part of a session that the user has redacted is being read again.

        What a better adapter finds there was not in the archive to be redacted, and the text to hide is not kept.
        """
        return self._has_withdrawn_files and not self.position.is_on_new_ground and self._has_redactions_by_hand

    @functools.cached_property
    def _has_redactions_by_hand(self) -> bool:
        """Whether the user has redacted any of the session's records. This reads all of the session's files."""
        paths = self._reader.files.of_stream(session_stream(self.header.id))
        contents = map(self._reader.turns.read_file_unchecked, paths)
        return was_redacted_by_user(line for content in contents for line in content.split(b"\n"))

    def _pointer(self, turn_id: str) -> Pointer:
        [pointer] = self._reader.turns.pointers("t.id = ? AND t.session = ?", turn_id, self.row)
        return pointer
