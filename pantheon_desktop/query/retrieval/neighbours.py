"""Finds the turns that belong with a turn: what was said around it, a prompt's answer, and a call's result."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import apsw

from pantheon_desktop.query.retrieval.weights import TIES, Tie
from pantheon_desktop.storage.index.database import SPOKEN, Flag
from pantheon_desktop.storage.index.turns import POINTER_COLUMNS, POINTER_TABLES, Pointer

_NEAREST_TIES = (TIES.next, TIES.next_but_one)
_CALL_REACH_TURNS = 12  # Parallel calls come between a call and its result.
_EXCHANGE_REACH_TURNS = 80


class NeighbourLink(NamedTuple):
    """Two turns that belong together."""

    earlier: Pointer
    later: Pointer
    tie: Tie


def find_links(db: apsw.Connection, turns: list[Pointer]) -> list[NeighbourLink]:
    """Return the links from the turns to their neighbours. A pair that is linked twice keeps the stronger tie."""
    strongest_last = sorted(_all_links(db, turns), key=lambda link: link.tie)
    links_by_pair = {(link.earlier.row, link.later.row): link for link in strongest_last}
    return list(links_by_pair.values())


def _all_links(db: apsw.Connection, turns: list[Pointer]) -> Iterator[NeighbourLink]:
    spoken = [turn for turn in turns if turn.kind in ("prompt", "reply")]
    prompts = [turn for turn in turns if turn.kind == "prompt"]
    calls = [turn for turn in turns if turn.kind == "tool_call"]
    results = [turn for turn in turns if turn.kind == "tool_result"]

    said_before = _nearby(db, spoken, "before", len(_NEAREST_TIES), only_spoken=True)
    said_after = _nearby(db, spoken, "after", len(_NEAREST_TIES), only_spoken=True)
    replies_to = _nearby(db, prompts, "after", _EXCHANGE_REACH_TURNS, only_spoken=True, same="exchange")
    results_of = _nearby(db, calls, "after", _CALL_REACH_TURNS, same="call")
    calls_of = _nearby(db, results, "before", _CALL_REACH_TURNS, same="call")

    for turn in turns:
        for earlier, tie in zip(said_before[turn.row], _NEAREST_TIES, strict=False):
            yield NeighbourLink(earlier, turn, tie)
        for later, tie in zip(said_after[turn.row], _NEAREST_TIES, strict=False):
            yield NeighbourLink(turn, later, tie)
        if len(replies_to[turn.row]) > 1:  # An agent talks as it works, and its answer is the last thing that it says.
            yield NeighbourLink(turn, replies_to[turn.row][-1], TIES.prompt_and_answer)
        for result in results_of[turn.row]:
            yield NeighbourLink(turn, result, TIES.call_and_result)
        for call in calls_of[turn.row]:
            if call.kind == "tool_call":
                yield NeighbourLink(call, turn, TIES.call_and_result)


def _nearby(
    db: apsw.Connection,
    turns: list[Pointer],
    side: Literal["before", "after"],
    reach: int,
    *,
    only_spoken: bool = False,
    same: Literal["exchange", "call"] | None = None,
) -> defaultdict[int, list[Pointer]]:
    """Return, by the row of each turn, its neighbours among the `reach` turns on one side, nearest first.

    A neighbour is rewound only if the turn is, is no echo, and has the turn's value in the column `same`.
    """
    comparison, order = ("<", "seq DESC") if side == "before" else (">", "seq")
    of_kind = f"AND {SPOKEN}" if only_spoken else ""
    with_same_value = f"AND +t.{same} = origin.{same}" if same else ""
    sql = f"""
        SELECT origin.row, {POINTER_COLUMNS}
        FROM json_each(?) wanted CROSS JOIN turns origin ON origin.row = wanted.value CROSS JOIN {POINTER_TABLES}
        WHERE t.row IN (
            SELECT row FROM turns WHERE session = origin.session AND seq {comparison} origin.seq {of_kind}
            ORDER BY {order} LIMIT {reach}
        )
        AND +t.abandoned = origin.abandoned {with_same_value} AND NOT t.flags & {Flag.ECHO}
        ORDER BY t.{order}
    """
    rows_as_json = str([turn.row for turn in turns])

    neighbours = defaultdict(list)
    for row, *columns in db.execute(sql, (rows_as_json,)):
        neighbours[row].append(Pointer._make(columns))
    return neighbours
