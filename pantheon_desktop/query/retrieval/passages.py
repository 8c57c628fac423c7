"""Cuts turns into passages, and finds a question's terms in them."""

import bisect
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

from pantheon_desktop.analysis.language.terms import LOWEST_UNSPACED_CHARACTER
from pantheon_desktop.query.retrieval.postings import ExchangeId, Floats
from pantheon_desktop.query.retrieval.terms import QueryTerm
from pantheon_desktop.storage.index.turns import Pointer

# Embeddings are stored by passage, so raise `semantic.LAYOUT` with any change to how passages are cut.
_MIN_PASSAGE_CHARACTERS = 200
_MAX_PASSAGE_CHARACTERS = 400
_MAX_LAST_PASSAGE_CHARACTERS = 600
_MAX_WHOLE_PROMPT_CHARACTERS = 900  # People make one point in a prompt, and half of it misleads.
_BREAKS_BY_PREFERENCE = ("\n\n", "\n", ". ", "。", " ")

_MAX_PAIR_GAP_CHARACTERS = 12
# How many passages of one turn are scored.
_MAX_PASSAGES_OF_SPEECH = 16
_MAX_PASSAGES_OF_OUTPUT = 4


@dataclass(slots=True)
class Passage:
    """A piece of a turn's text, and the question's terms in it. Terms are numbered in the question's order."""

    turn: Pointer
    start: int
    text: str
    is_last: bool
    counts: list[int]
    """How often the passage has each term."""
    pairs: set[int]
    """The terms that the question's next term closely follows in the passage."""

    @property
    def exchange(self) -> ExchangeId:
        """The exchange that the passage is part of."""
        return self.turn.session, self.turn.exchange

    @property
    def end(self) -> int:
        """The offset in the turn's text just after the passage."""
        return self.start + len(self.text)

    @property
    def is_speech(self) -> bool:
        """Whether the passage is from a prompt or a reply."""
        return _is_speech(self.turn)


def boundaries(text: str, kind: str) -> list[int]:
    """Return where each passage starts, and then the text's end. A break between paragraphs is preferred."""
    if kind == "prompt" and len(text) <= _MAX_WHOLE_PROMPT_CHARACTERS:
        return [0, len(text)]
    starts = [0]
    while len(text) - starts[-1] > _MAX_LAST_PASSAGE_CHARACTERS:
        starts.append(_end_of_passage(text, starts[-1]))
    return [*starts, len(text)]


def _end_of_passage(text: str, start: int) -> int:
    earliest = start + _MIN_PASSAGE_CHARACTERS
    latest = start + _MAX_PASSAGE_CHARACTERS
    for mark in _BREAKS_BY_PREFERENCE:
        position = text.rfind(mark, earliest, latest)
        if position >= 0:
            return position + len(mark)
    return latest


class PassageFinder:
    """Finds the passages of a turn in which one question's terms occur."""

    def __init__(self, terms: list[QueryTerm], idf: Floats) -> None:
        self._idf: list[float] = idf.tolist()
        self._term_of_form = {form: number for number, term in enumerate(terms) for form in term.forms}

        forms = sorted(self._term_of_form, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, forms)))
        # Looking for a few plain strings is far quicker than searching with the pattern, which then only confirms.
        self._prefixes = [form for form in forms if not _extends_another(form, forms)]

    def passages(self, turn: Pointer, text: str, required_starts: Collection[int]) -> list[Passage]:
        """Return the turn's most promising passages in order, with any that start at one of `required_starts`."""
        edges = boundaries(text, turn.kind)
        counts, pairs = self._count_terms(text, edges)

        chosen: Collection[int] = range(len(counts))
        limit = _MAX_PASSAGES_OF_SPEECH if _is_speech(turn) else _MAX_PASSAGES_OF_OUTPUT
        if len(chosen) > limit:
            promise = [sum(compress(self._idf, counts[number])) + len(pairs.get(number, ())) for number in chosen]
            best = sorted(chosen, key=promise.__getitem__, reverse=True)[:limit]
            required = [number for number in chosen if edges[number] in required_starts]
            chosen = sorted({*best, *required})

        return [
            Passage(
                turn,
                start=edges[number],
                text=text[edges[number] : edges[number + 1]],
                is_last=number == len(counts) - 1,
                counts=counts[number],
                pairs=pairs.get(number, set()),
            )
            for number in chosen
        ]

    def _count_terms(self, text: str, edges: list[int]) -> tuple[list[list[int]], dict[int, set[int]]]:
        """Return the `counts` and the `pairs` of the passages between the edges, both by the passage's number."""
        counts = [[0] * len(self._idf) for _ in edges[1:]]
        pairs: dict[int, set[int]] = {}

        previous_term = None
        previous_end = 0
        for match in self._find_forms(text):
            term = self._term_of_form[match[0]]
            number = bisect.bisect(edges, match.start()) - 1
            counts[number][term] += 1
            if previous_term == term - 1 and match.start() - previous_end <= _MAX_PAIR_GAP_CHARACTERS:
                pairs.setdefault(number, set()).add(term - 1)
            previous_term = term
            previous_end = match.end()
        return counts, pairs

    def _find_forms(self, text: str) -> list[re.Match[str]]:
        """Return each occurrence of a form, as a word or a part of a name, in order.

        Occurrences can overlap, as a name and its parts do, and pairs of characters.
        """
        # İ is the one letter whose lower case is longer, which would shift the offsets.
        lowered = text.replace("İ", "I").lower()
        starts = set()
        for prefix in self._prefixes:
            start = lowered.find(prefix)
            while start >= 0:
                starts.add(start)
                start = lowered.find(prefix, start + 1)

        matches = (self._pattern.match(lowered, start) for start in sorted(starts) if _is_word_edge(text, start))
        return [match for match in matches if match and _is_word_edge(text, match.end())]


def _is_speech(turn: Pointer) -> bool:
    return turn.kind in ("prompt", "reply")


def _extends_another(form: str, forms: list[str]) -> bool:
    return any(form != other and form.startswith(other) for other in forms)


def _is_word_edge(text: str, position: int) -> bool:
    """Return whether a word, or a part of a name such as `sha256` or `parseHTTPHeader`, can start or end here."""
    if not 0 < position < len(text):
        return True
    left = text[position - 1]
    right = text[position]
    if not left.isalnum() or not right.isalnum() or max(left, right) >= LOWEST_UNSPACED_CHARACTER:
        return True
    if left.isdigit() != right.isdigit():
        return True
    return right.isupper() and (left.islower() or text[position + 1 : position + 2].islower())
