"""The turns that belong with a turn: a question and its answer, a call and its result."""

from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.index.database import SPOKEN, Flag
from pantheon_desktop.index.turns import Pointer, TurnStore


class Tie(NamedTuple):
    """How much of each other's words two turns count as their own."""

    forward: float
    """For the later turn, of the earlier one's."""
    backward: float


NEXT = Tie(0.3, 0.15)
NEXT_BUT_ONE = Tie(0.15, 0.15)
ANSWER = Tie(0.5, 0.15)
RESULT = Tie(0.6, 0.15)


class Link(NamedTuple):
    earlier: Pointer
    later: Pointer
    tie: Tie


_CALL_REACH = 12  # Parallel calls come between a call and its result.
_EXCHANGE_REACH = 80


def links_of(turns: TurnStore, turn: Pointer) -> Iterator[Link]:
    if turn.kind in ("prompt", "reply"):
        yield from map(Link, _nearby(turns, turn, "<", SPOKEN, 2), (turn, turn), (NEXT, NEXT_BUT_ONE))
        yield from map(Link, (turn, turn), _nearby(turns, turn, ">", SPOKEN, 2), (NEXT, NEXT_BUT_ONE))
    if turn.kind == "prompt":  # An agent talks as it works, and its answer is the last thing that it says.
        replies = _nearby(turns, turn, ">", SPOKEN, _EXCHANGE_REACH, ("exchange", turn.exchange))
        yield from (Link(turn, reply, ANSWER) for reply in replies[-1:] if len(replies) > 1)
    elif turn.kind == "tool_call":
        results = _nearby(turns, turn, ">", "1", _CALL_REACH, ("call", turn.call))
        yield from (Link(turn, result, RESULT) for result in results)
    elif turn.kind == "tool_result":
        calls = _nearby(turns, turn, "<", "1", _CALL_REACH, ("call", turn.call))
        yield from (Link(call, turn, RESULT) for call in calls if call.kind == "tool_call")


def _nearby(
    turns: TurnStore,
    turn: Pointer,
    side: str,
    among: str,
    reach: int,
    sharing: tuple[str, str | int | None] | None = None,
) -> list[Pointer]:
    """Of the next so many turns on one side, nearest first, those on its branch that share a column's value with it."""
    order = "seq DESC" if side == "<" else "seq"
    rows = "SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?)"
    rows += f" AND seq {side} ? AND {among} ORDER BY {order} LIMIT {reach}"
    column, value = sharing or ("abandoned", turn.abandoned)
    wanted = f"t.abandoned = ? AND t.{column} = ? AND NOT t.flags & {Flag.ECHO}"
    return turns.pointers(
        f"t.row IN ({rows}) AND {wanted} ORDER BY t.{order}", turn.session, turn.seq, turn.abandoned, value
    )
