"""Lines up the turns that an agent supplies with the turns that are already stored.

In doubt a turn counts as new, so a turn may be stored twice but is never lost.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from pantheon_desktop.core.records import Kind

KindAndText = tuple[Kind, str]
"""A turn's kind and text."""

_MIN_SIMILARITY_PERCENT = 92  # Agents do not copy their own words exactly.
_MAX_FUZZY_CHARACTERS = 2000
_MAX_STARTS = 50
# Less than this in common can be chance: two conversations can both start with "hi", and one can say "yes" twice.
_MIN_DISTINCTIVE_CHARACTERS = 40


class TurnAlignment(NamedTuple):
    """How supplied turns relate to a stored conversation."""

    already_stored: int = 0
    """How many of the first supplied turns are stored already."""
    continues: bool = False
    """Whether the supplied turns are surely the stored conversation, and neither part from it nor meet it by chance."""


class _Match(NamedTuple):
    """A run of supplied turns among the stored turns. The greatest match is the longest, and then the latest."""

    length: int
    end: int
    """The index after the last stored turn that matched."""


def align_turns(stored: Sequence[KindAndText], supplied: Sequence[KindAndText]) -> TurnAlignment:
    """Find how many of the supplied turns, of which there must be at least one, are already stored."""
    starts = [index for index, turn in enumerate(stored) if _is_same_turn(turn, supplied[0])]
    if len(starts) > _MAX_STARTS:
        starts = [starts[0], *starts[-(_MAX_STARTS - 1) :]]
    if not starts:
        return TurnAlignment()
    match = max(_match_from(start, stored, supplied) for start in starts)

    if match.length == len(stored):
        return TurnAlignment(match.length, continues=True)

    shared_characters = sum(len(text) for _, text in supplied[: match.length])
    is_distinctive = shared_characters >= _MIN_DISTINCTIVE_CHARACTERS
    if match.length == 1:
        return TurnAlignment(1) if is_distinctive else TurnAlignment()

    diverges = match.end < len(stored) and match.length < len(supplied)
    return TurnAlignment(match.length, continues=is_distinctive and not diverges)


def _match_from(start: int, stored: Sequence[KindAndText], supplied: Sequence[KindAndText]) -> _Match:
    """Match the supplied turns in order, from one stored turn on. The agent may have left stored turns out."""
    length = 0
    end = start
    for index in range(start, len(stored)):
        if length < len(supplied) and _is_same_turn(stored[index], supplied[length]):
            length += 1
            end = index + 1
    return _Match(length, end)


def _is_same_turn(stored: KindAndText, supplied: KindAndText) -> bool:
    """Return whether two turns say the same.

    Only the agent's own words may differ slightly, and no number in them: "step 2" is not "step 3".
    """
    if stored == supplied:
        return True

    stored_kind, stored_text = stored
    supplied_kind, supplied_text = supplied
    if stored_kind != supplied_kind or stored_kind == "prompt":
        return False
    if max(len(stored_text), len(supplied_text)) > _MAX_FUZZY_CHARACTERS:
        return False

    is_similar = fuzz.ratio(stored_text, supplied_text, score_cutoff=_MIN_SIMILARITY_PERCENT) > 0
    return is_similar and _digits_of(stored_text) == _digits_of(supplied_text)


def _digits_of(text: str) -> list[str]:
    return [character for character in text if character.isdigit()]
