"""Finds text in a session as its reader sees it, which is without Markdown's stars and backticks."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import TurnStore

_MARKS = "*`"
_UNMARKED = str.maketrans("", "", _MARKS)
_ELSEWHERE = Flag.LONG | Flag.COPY


class TextMatch(NamedTuple):
    turn: str
    number: int
    """Which of the turn's matches, from 0."""


def is_markdown(turn: Turn) -> bool:
    return turn.kind in ("reply", "thinking", "summary") or turn.pasted


def pattern_of(seek: str, turn: Turn) -> re.Pattern[str]:
    between = f"[{_MARKS}]*" if _ignores_marks(seek, turn) else ""
    return re.compile(between.join(map(re.escape, seek)) or "(?!)", re.IGNORECASE)


def _ignores_marks(seek: str, turn: Turn) -> bool:
    return is_markdown(turn) and seek == seek.translate(_UNMARKED)


def count_matches(turns: TurnStore, session_id: str, seek: str) -> Iterator[tuple[str, int]]:
    """The turns that have any, in order. It looks in the session's files first, as most turns do not match."""
    wanted = msgspec.json.encode(seek.lower().translate(_UNMARKED))[1:-1]

    def may_hold(content: bytes) -> bool:
        lowered = content.lower() if wanted.isascii() else content.decode(errors="replace").lower().encode()
        return wanted in lowered.translate(None, _MARKS.encode())

    for path, group in itertools.groupby(turns.of_session(session_id), key=lambda pointer: pointer.path):
        content = turns.content(path)
        has_it = may_hold(content)
        for at in group:
            if at.flags & _ELSEWHERE or (has_it and may_hold(content[at.offset : at.offset + at.length])):
                turn = turns.whole(at)
                text = turn.text.translate(_UNMARKED) if _ignores_marks(seek, turn) else turn.text
                if count := text.lower().count(seek.lower()):
                    yield at.id, count
