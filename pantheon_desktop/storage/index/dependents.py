"""Finds the sessions that share a forgotten session's turns, or quote them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import apsw
import msgspec

from pantheon_desktop.core import records
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Record, Session, Turn
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import MAY_QUOTE, TURN_PREFIX, Withdrawn
from pantheon_desktop.storage.index.turns import SESSION_ROW, TurnStore, as_json


class Dependents:
    """The queries about what else is affected when sessions are forgotten. `leaving` is the ids of those sessions."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns

    def own_turns(self, header: Session, turns: Sequence[Turn], leaving: set[str]) -> set[str]:
        """Return the ids of a session's turns, except the turns that it inherited from a session that stays."""
        turn_ids = {turn.id for turn in turns}
        copy_ids = {turn.id for turn in turns if turn.copy}

        inherited: set[str] = set()
        for other_id, shared_ids in self.sharers(turn_ids, leaving | {header.id}).items():
            if self._is_fork_of(header, other_id, turn_ids, shared_ids, copy_ids):
                inherited |= shared_ids
        return turn_ids - inherited

    def sharers(self, turn_ids: set[str], leaving: set[str]) -> dict[str, set[str]]:
        """Return the sessions that stay and have any of these turns, each with the turns that it has."""
        sql = """
            SELECT s.id, t.id
            FROM json_each(?) j
            CROSS JOIN turns t ON t.id = j.value
            JOIN sessions s ON s.row = t.session
        """
        turns_by_session = defaultdict(set)
        for session_id, turn_id in self._db.execute(sql, (as_json(list(turn_ids)),)):
            if session_id not in leaving:
                turns_by_session[session_id].add(turn_id)
        return turns_by_session

    def quoting(self, withdrawn: Withdrawn) -> set[str]:
        """Return the sessions with a packet, a note, a pasted handoff or Pantheon's output citing what is withdrawn."""
        session_ids = set()
        for session_id, record in self._records_that_may_quote():
            if session_id in session_ids:
                continue
            [remainder] = withdrawn.remainders_of(session_id, [record])
            if remainder is not record:
                session_ids.add(session_id)
        return session_ids

    def withdrawn_with(self, leaving: Iterable[str], turn_ids: Iterable[str]) -> Withdrawn:
        """Return what would be withdrawn once these sessions and turns were forgotten too."""
        turn_names = [TURN_PREFIX + turn_id for turn_id in turn_ids]
        return Withdrawn(self._db, self._turns, also=[*leaving, *turn_names])

    def _is_fork_of(
        self, header: Session, other_id: str, turn_ids: set[str], shared_ids: set[str], copy_ids: set[str]
    ) -> bool:
        """Return whether a session inherited the turns that it shares with another session, and not the reverse.

        `turn_ids` are all of the session's turns, and `copy_ids` are the turns whose text it does not store.
        """
        sql = "SELECT header, turns FROM sessions WHERE id = ?"
        other_header, other_turn_count = self._db.execute(sql, (other_id,)).get
        if msgspec.json.decode(other_header, type=Session).forked_from == header.id:
            return False
        if header.forked_from:
            return True

        # Most clients do not record forks. A fork is made in order to go on, so it is the session with more turns.
        goes_further = len(turn_ids) > len(shared_ids)
        other_goes_further = other_turn_count > len(shared_ids)
        if goes_further != other_goes_further:
            return goes_further

        # The session that was archived first stores the text.
        return not copy_ids.isdisjoint(shared_ids) and self._stores_text_of_any(other_id, shared_ids)

    def _stores_text_of_any(self, session_id: str, turn_ids: set[str]) -> bool:
        sql = f"""
            SELECT 1
            FROM turns
            WHERE id IN (SELECT value FROM json_each(?)) AND session = {SESSION_ROW} AND NOT flags & {Flag.COPY}
            LIMIT 1
        """
        return bool(self._db.execute(sql, (as_json(list(turn_ids)), session_id)).get)

    def _records_that_may_quote(self) -> Iterator[tuple[str, Record]]:
        """Yield each turn, packet and note that may quote another session, after the id of its own session.

        A record that cannot be read is left out. Its file has gone or changed, so its session is about to be reloaded.
        """
        for pointer in self._turns.pointers(MAY_QUOTE):
            with contextlib.suppress(PantheonError):
                yield pointer.session, self._turns.read_stored(pointer)

        for (packet_id,) in list(self._db.execute("SELECT id FROM packets")):
            with contextlib.suppress(PantheonError, FileNotFoundError, ValueError):
                if stored := self._turns.packet(packet_id):
                    yield stored.session, stored.packet

        notes = "SELECT s.id, n.line FROM notes n JOIN sessions s ON s.row = n.session"
        for session_id, line in list(self._db.execute(notes)):
            if note := records.decode(line):
                yield session_id, note
