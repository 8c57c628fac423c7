"""Lines up the turns that an agent supplies with those already stored. In doubt it repeats a turn, and loses none."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from pantheon_desktop.core.records import Kind

Said = tuple[Kind, str]

_REWORDED = 92  # Agents do not copy their own words exactly.
_COMPARED_CHARACTERS = 2000
_MOST_STARTS = 50
# Less than this in common can be chance: two conversations can both start with "hi", and one can say "yes" twice.
_TELLING_CHARACTERS = 40


class TurnAlignment(NamedTuple):
    turns: int = 0
    """How many of the first supplied turns are stored already."""
    continues: bool = False
    """The supplied turns are surely the stored conversation: they neither part from it nor meet it by chance."""


def overlap(stored: Sequence[Said], supplied: Sequence[Said]) -> TurnAlignment:
    starts = [at for at, turn in enumerate(stored) if _same(turn, supplied[0])]
    if len(starts) > _MOST_STARTS:
        starts = starts[:1] + starts[1 - _MOST_STARTS :]
    shared, end, start = max(((*_walk(stored, supplied, start), start) for start in starts), default=(0, 0, 0))
    parted = end < len(stored) and shared < len(supplied)
    is_all_of_it = start == 0 and shared == len(stored) > 0
    telling = sum(len(text) for _, text in supplied[:shared]) >= _TELLING_CHARACTERS
    if not (is_all_of_it or telling or shared > 1):
        return TurnAlignment()
    return TurnAlignment(shared, is_all_of_it or (telling and shared > 1 and not parted))


def _walk(stored: Sequence[Said], supplied: Sequence[Said], at: int) -> tuple[int, int]:
    """How many supplied turns follow in order from `at`, and where they end. The agent may have left some out."""
    shared = 0
    for position in range(at, len(stored)):
        if shared < len(supplied) and _same(stored[position], supplied[shared]):
            shared, at = shared + 1, position + 1
    return shared, at


def _same(one: Said, other: Said) -> bool:
    """Only the agent's own words may differ, and no number in them: "step 2" is not "step 3"."""
    if one == other:
        return True
    (kind, text), (other_kind, other_text) = one, other
    if kind != other_kind or kind == "prompt" or max(len(text), len(other_text)) > _COMPARED_CHARACTERS:
        return False
    alike = fuzz.ratio(text, other_text, score_cutoff=_REWORDED)
    return bool(alike) and list(filter(str.isdigit, text)) == list(filter(str.isdigit, other_text))
