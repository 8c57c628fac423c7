"""Cuts turns into passages, and finds a question's terms in them."""

import bisect
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

from pantheon_desktop.query.retrieval.postings import Floats, Place
from pantheon_desktop.query.retrieval.terms import QueryTerm
from pantheon_desktop.storage.index.turns import Pointer

_SIZE = 400
_WHOLE_PROMPT = 900  # People make one point in a prompt, and half of it misleads.
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_PAIR_CHARACTERS = 12
_PASSAGES_OF_OUTPUT = 4
_PASSAGES_OF_SPEECH = 16


@dataclass(slots=True)
class Passage:
    turn: Pointer
    start: int
    text: str
    is_last: bool
    counts: list[int]
    """How often it has each term."""
    pairs: set[int]
    """The terms that are closely followed here by the question's next one."""

    @property
    def place(self) -> Place:
        return self.turn.session, self.turn.exchange

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def boundaries(text: str, kind: str) -> list[int]:
    """Where each passage starts, and then the text's end. Breaks are made between paragraphs where one is near."""
    starts = [0]
    while len(text) - starts[-1] > (_WHOLE_PROMPT if kind == "prompt" and len(starts) == 1 else 1.5 * _SIZE):
        low, high = starts[-1] + _SIZE // 2, starts[-1] + _SIZE
        for mark in _BREAKS:
            if (at := text.rfind(mark, low, high)) >= 0:
                high = at + len(mark)
                break
        starts.append(high)
    return [*starts, len(text)]


class Matcher:
    def __init__(self, terms: list[QueryTerm], idf: Floats) -> None:
        self._idf: list[float] = idf.tolist()
        self._term_of = {form: number for number, term in enumerate(terms) for form in term.forms}
        forms = sorted(self._term_of, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, forms)) or "(?!)")
        # Looking for a few plain strings is far quicker than searching with the pattern, which then only confirms.
        self._starts = [form for form in forms if not any(form != one and form.startswith(one) for one in forms)]

    def passages(self, turn: Pointer, text: str, wanted: set[int]) -> list[Passage]:
        """The turn's most promising passages, and those that start at an offset in `wanted`."""
        edges = boundaries(text, turn.kind)
        counts = [[0] * len(self._idf) for _ in edges[1:]]
        pairs: dict[int, set[int]] = {}
        previous_term = previous_end = -_PAIR_CHARACTERS
        for term, start, end in self._hits(text):
            number = bisect.bisect(edges, start) - 1
            counts[number][term] += 1
            if term == previous_term + 1 and start - previous_end <= _PAIR_CHARACTERS:
                pairs.setdefault(number, set()).add(previous_term)
            previous_term, previous_end = term, end
        chosen: Collection[int] = range(len(counts))
        if len(counts) > (most := _PASSAGES_OF_SPEECH if turn.kind in ("prompt", "reply") else _PASSAGES_OF_OUTPUT):
            promise = [sum(compress(self._idf, counts[n])) + len(pairs.get(n, ())) for n in chosen]
            best = sorted(chosen, key=promise.__getitem__, reverse=True)[:most]
            chosen = {*best, *(n for n in chosen if edges[n] in wanted)}
        return [
            Passage(turn, edges[n], text[edges[n] : edges[n + 1]], n == len(counts) - 1, counts[n], pairs.get(n, set()))
            for n in sorted(chosen)
        ]

    def _hits(self, text: str) -> list[tuple[int, int, int]]:
        lowered = text.replace(
            "İ", "I"
        ).lower()  # The one letter whose lower case is longer, which would shift offsets.
        places = set()  # Terms overlap: a name and its parts, or pairs of characters.
        for form in self._starts:
            at = -1
            while (at := lowered.find(form, at + 1)) >= 0:
                places.add(at)
        matches = filter(None, (self._pattern.match(lowered, at) for at in sorted(places) if _is_word_edge(text, at)))
        return [(self._term_of[match[0]], *match.span()) for match in matches if _is_word_edge(text, match.end())]


def _is_word_edge(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return True
    left, right = text[at - 1], text[at]
    if not (left.isalnum() and right.isalnum()) or max(left, right) >= "\u1100":  # Unspaced scripts lie above.
        return True
    return left.isdigit() != right.isdigit() or (
        right.isupper() and (left.islower() or text[at + 1 : at + 2].islower())
    )
