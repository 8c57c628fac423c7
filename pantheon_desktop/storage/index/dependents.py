"""Finds the sessions that share a forgotten session's turns, or quote them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import apsw
import msgspec

from pantheon_desktop.core import records
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Record, Session, Turn
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import MAY_QUOTE, TURN, Withdrawn
from pantheon_desktop.storage.index.turns import TurnStore, as_json


class Dependents:
    """The queries about what else is affected when sessions are forgotten. `leaving` is the ids of those sessions."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns

    def own_turns(self, header: Session, turns: Sequence[Turn], leaving: set[str]) -> set[str]:
        """Return the ids of a session's turns, but for those that it took from a session that stays."""
        return own_turns(self._db, header, turns, leaving)

    def sharers(self, turn_ids: set[str], leaving: set[str]) -> dict[str, set[str]]:
        """Return the sessions that stay and have any of these turns, each with the turns that it has."""
        return sharers(self._db, turn_ids, leaving)

    def quoting(self, withdrawn: Withdrawn) -> set[str]:
        """Return the sessions that hold a quotation of something that is withdrawn."""
        return quoting(self._db, self._turns, withdrawn)

    def withdrawn_with(self, leaving: Iterable[str], turn_ids: Iterable[str]) -> Withdrawn:
        """Return what would be withdrawn once these sessions and turns were forgotten too."""
        return Withdrawn(self._db, self._turns, also=[*leaving, *(TURN + turn_id for turn_id in turn_ids)])


def own_turns(db: apsw.Connection, header: Session, turns: Sequence[Turn], leaving: set[str]) -> set[str]:
    """Return the ids of a session's turns, but for those that it took from a session that stays."""
    own = {turn.id for turn in turns}
    stored_elsewhere = {turn.id for turn in turns if turn.copy}
    inherited: set[str] = set()
    for other, shared in sharers(db, own, leaving | {header.id}).items():
        line, length = db.execute("SELECT header, turns FROM sessions WHERE id = ?", (other,)).get
        forked_from = msgspec.json.decode(line, type=Session).forked_from
        goes_further, other_goes_further = len(own) > len(shared), length > len(shared)
        if header.forked_from or forked_from == header.id:
            is_the_source = forked_from != header.id
        elif goes_further != other_goes_further:  # Most clients do not say. A fork is made in order to go on.
            is_the_source = goes_further
        else:  # The session that was archived first stores the text.
            is_the_source = not stored_elsewhere.isdisjoint(shared) and _stores_text(db, other, shared)
        if is_the_source:
            inherited |= shared
    return own - inherited


def sharers(db: apsw.Connection, turns: set[str], leaving: set[str]) -> dict[str, set[str]]:
    """Return the sessions that stay and have any of these turns, each with those that it has."""
    sql = (
        "SELECT s.id, t.id FROM json_each(?) j CROSS JOIN turns t ON t.id = j.value "
        "JOIN sessions s ON s.row = t.session"
    )
    found = defaultdict(set)
    for session, turn in db.execute(sql, (as_json(list(turns)),)):
        if session not in leaving:
            found[session].add(turn)
    return found


def quoting(db: apsw.Connection, turns: TurnStore, withdrawn: Withdrawn) -> set[str]:
    """Return the sessions with a packet, a note, a pasted handoff or a reply of Pantheon's that cites what is gone."""
    found = set()
    for session, record in _quotations(db, turns):
        if session not in found and withdrawn.left_of(session, [record])[0] is not record:
            found.add(session)
    return found


def _quotations(db: apsw.Connection, turns: TurnStore) -> Iterator[tuple[str, Record]]:
    for pointer in turns.pointers(MAY_QUOTE):
        try:
            yield pointer.session, turns.stored(pointer)
        except PantheonError:  # Its file has gone or changed, so its session is about to be loaded again.
            continue
    for (packet_id,) in list(db.execute("SELECT id FROM packets")):
        try:
            if packet := turns.packet(packet_id):
                yield packet
        except (PantheonError, FileNotFoundError, ValueError):
            continue
    for session, line in list(db.execute("SELECT s.id, n.line FROM notes n JOIN sessions s ON s.row = n.session")):
        if note := records.decode(line):
            yield session, note


def _stores_text(db: apsw.Connection, session: str, turns: set[str]) -> bool:
    sql = (
        "SELECT 1 FROM turns WHERE id IN (SELECT value FROM json_each(?)) "
        f"AND session = (SELECT row FROM sessions WHERE id = ?) AND NOT flags & {Flag.COPY} LIMIT 1"
    )
    return bool(db.execute(sql, (as_json(list(turns)), session)).get)
