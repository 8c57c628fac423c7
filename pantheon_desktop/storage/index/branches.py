"""Which of a session's turns are on the branch that was carried on."""

from collections.abc import Sequence

Node = tuple[str, str | None]
"""A turn's id, and its parent's."""


def ancestry(turns: Sequence[Node], last: str) -> list[str]:
    """The ids that lead to `last`, oldest first. `turns` are in order.

    Where a parent is not named, is missing or would close a cycle, the turn before takes its place.
    """
    position = {turn_id: at for at, (turn_id, _) in enumerate(turns)}
    line: dict[int, str] = {}
    at = position.get(last, -1)
    while at >= 0:
        line[at], parent = turns[at]
        if parent == "":
            break
        before = at - 1
        at = position.get(parent or "", before)
        if at in line:
            at = before
        while at in line:
            at -= 1
    return list(reversed(line.values()))
