"""Works out which of a session's turns are on the branch that was carried on."""

from collections.abc import Sequence

TurnLink = tuple[str, str | None]
"""A turn's id and its parent's id. A parent of "" starts the conversation again, and None names no parent."""


def ancestry(turns: Sequence[TurnLink], last: str) -> list[str]:
    """Return the ids of the turns that lead to the turn `last`, oldest first. `turns` must be in order.

    Where a parent is not named, is missing or would close a cycle, the turn before takes its place.
    """
    positions = {turn_id: position for position, (turn_id, _) in enumerate(turns)}
    visited: dict[int, str] = {}
    position = positions.get(last, -1)
    while position >= 0:
        turn_id, parent = turns[position]
        visited[position] = turn_id
        if parent == "":
            break

        previous = position - 1
        position = positions.get(parent or "", previous)
        if position in visited:
            position = previous
        while position in visited:
            position -= 1
    return list(reversed(visited.values()))
