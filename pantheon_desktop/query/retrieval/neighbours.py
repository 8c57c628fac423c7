"""The turns that belong with a turn: a question and its answer, a call and its result."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import apsw

from pantheon_desktop.core.records import Kind
from pantheon_desktop.storage.index.database import SPOKEN, Flag
from pantheon_desktop.storage.index.turns import POINTER_COLUMNS, POINTER_TABLES, Pointer


class Tie(NamedTuple):
    """How much of each other's words two turns count as their own."""

    forward: float
    """For the later turn, of the earlier one's."""
    backward: float


NEXT = Tie(0.3, 0.15)
NEXT_BUT_ONE = Tie(0.15, 0.15)
ANSWER = Tie(0.5, 0.15)
RESULT = Tie(0.6, 0.15)


class NeighbourLink(NamedTuple):
    earlier: Pointer
    later: Pointer
    tie: Tie


_CALL_REACH = 12  # Parallel calls come between a call and its result.
_EXCHANGE_REACH = 80


def links_of(db: apsw.Connection, turns: list[Pointer]) -> Iterator[NeighbourLink]:
    def of_kind(*kinds: Kind) -> list[Pointer]:
        return [turn for turn in turns if turn.kind in kinds]

    before, after = (_nearby(db, of_kind("prompt", "reply"), side, SPOKEN, 2) for side in "<>")
    replies = _nearby(db, of_kind("prompt"), ">", SPOKEN, _EXCHANGE_REACH, sharing="exchange")
    results = _nearby(db, of_kind("tool_call"), ">", "1", _CALL_REACH, sharing="call")
    calls = _nearby(db, of_kind("tool_result"), "<", "1", _CALL_REACH, sharing="call")
    for turn in turns:
        yield from map(NeighbourLink, before[turn.row], (turn, turn), (NEXT, NEXT_BUT_ONE))
        yield from map(NeighbourLink, (turn, turn), after[turn.row], (NEXT, NEXT_BUT_ONE))
        if len(replies[turn.row]) > 1:  # An agent talks as it works, and its answer is the last thing that it says.
            yield NeighbourLink(turn, replies[turn.row][-1], ANSWER)
        yield from (NeighbourLink(turn, result, RESULT) for result in results[turn.row])
        yield from (NeighbourLink(call, turn, RESULT) for call in calls[turn.row] if call.kind == "tool_call")


def _nearby(
    db: apsw.Connection, turns: list[Pointer], side: str, among: str, reach: int, sharing: str = "abandoned"
) -> dict[int, list[Pointer]]:
    """By row: of the next so many turns on one side, nearest first, those on its branch that share a column with it."""
    order = "seq DESC" if side == "<" else "seq"
    rows = f"SELECT row FROM turns WHERE session = o.session AND seq {side} o.seq AND {among}"
    sql = (
        f"SELECT o.row, {POINTER_COLUMNS} FROM json_each(?) j CROSS JOIN turns o ON o.row = j.value "
        f"CROSS JOIN {POINTER_TABLES} WHERE t.row IN ({rows} ORDER BY {order} LIMIT {reach}) "
        f"AND +t.abandoned = o.abandoned AND +t.{sharing} = o.{sharing} AND NOT t.flags & {Flag.ECHO} "
        f"ORDER BY t.{order}"
    )
    found = defaultdict(list)
    for row, *columns in db.execute(sql, (str([turn.row for turn in turns]),)):
        found[row].append(Pointer._make(columns))
    return found
