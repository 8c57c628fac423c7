"""Finds text in a session as the window shows it, which is without Markdown's stars and backticks."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import TurnStore

MATCHES_NOTHING = re.compile("(?!)")

_MARKUP = "*`"
_MARKUP_BYTES = _MARKUP.encode()
_REMOVE_MARKUP = str.maketrans("", "", _MARKUP)
_TEXT_IS_ELSEWHERE = Flag.LONG | Flag.COPY  # The turn's own line has only a part of the text, or none.


class TextMatch(NamedTuple):
    """One match of a search in a session."""

    turn: str
    number: int
    """Which of the turn's matches this is, counted from 0."""


def is_markdown(turn: Turn) -> bool:
    """Return whether the window renders a turn as Markdown."""
    return turn.kind in ("reply", "thinking", "summary") or turn.pasted


def search_pattern(query: str, turn: Turn) -> re.Pattern[str]:
    """Return the pattern that finds a query in a turn's stored text. An empty query matches nothing."""
    if not query:
        return MATCHES_NOTHING
    between_characters = f"[{_MARKUP}]*" if _ignores_markup(query, turn) else ""
    return re.compile(between_characters.join(map(re.escape, query)), re.IGNORECASE)


def count_matches(turns: TurnStore, session_id: str, query: str) -> Iterator[tuple[str, int]]:
    """Yield the id of each of a session's turns that matches a query, in order, with its number of matches.

    Most turns do not match, so the raw bytes of each file and line are checked before a turn is decoded.
    """
    query_as_json = msgspec.json.encode(query.lower().translate(_REMOVE_MARKUP))
    needle = query_as_json[1:-1]  # Without the quotation marks.

    for path, pointers in itertools.groupby(turns.of_session(session_id), key=lambda pointer: pointer.path):
        content = turns.read_file_unchecked(path)
        file_may_match = _may_match(content, needle)
        for pointer in pointers:
            end = pointer.offset + pointer.length
            line_may_match = file_may_match and _may_match(content[pointer.offset : end], needle)
            if not (line_may_match or pointer.flags & _TEXT_IS_ELSEWHERE):
                continue
            if count := _count_in_turn(query, turns.read_full(pointer)):
                yield pointer.id, count


def _may_match(content: bytes, needle: bytes) -> bool:
    """Return whether stored JSON contains `needle`, once the JSON is in lower case and without markup."""
    # `bytes.lower` is far faster, but changes only ASCII letters.
    lowered = content.lower() if needle.isascii() else content.decode(errors="replace").lower().encode()
    return needle in lowered.translate(None, _MARKUP_BYTES)


def _count_in_turn(query: str, turn: Turn) -> int:
    text = turn.text.translate(_REMOVE_MARKUP) if _ignores_markup(query, turn) else turn.text
    return text.lower().count(query.lower())


def _ignores_markup(query: str, turn: Turn) -> bool:
    """Return whether a search skips a turn's stars and backticks. It does not if the query itself has any."""
    return is_markdown(turn) and query == query.translate(_REMOVE_MARKUP)
