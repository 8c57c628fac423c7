"""Finds what the archive calls each word of a question: its other forms, and what a typo was meant to be."""

import os
import string
from dataclasses import dataclass

import apsw
import Stemmer
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pantheon_desktop.query.retrieval.question import LIGHT_WORDS, STOP_WORDS
from pantheon_desktop.storage.index.fulltext import UNSPACED_RUN, indexable

_LAST = "\U0010ffff"
_MOST_FORMS = 12
_REPAIRED = 0.8
_LIGHT = 0.3


@dataclass(frozen=True)
class QueryTerm:
    forms: tuple[str, ...]
    """Empty if the archive has no such word."""
    weight: float = 1
    word: str = ""
    """As the question has it, or was meant to."""

    @property
    def query(self) -> str:
        return " OR ".join(f'"{indexable(form)}"' for form in self.forms)


class Vocabulary:
    def __init__(self, db: apsw.Connection, *, is_fenced: bool) -> None:
        self._db, self._is_fenced = db, is_fenced
        self._stem = Stemmer.Stemmer("english").stemWord

    def terms(self, words: list[str], *, typos: bool) -> list[QueryTerm]:
        """Words with one stem become one term."""
        found: dict[str, QueryTerm] = {}
        for word in words:
            forms = self._forms(word)
            if not forms and typos and (meant := self._nearest(word)):
                if meant not in STOP_WORDS:
                    found.setdefault(
                        self._stem(meant), QueryTerm(self._forms(meant), _weight(meant) * _REPAIRED, meant)
                    )
            else:
                found.setdefault(self._stem(word), QueryTerm(forms, _weight(word), word))
        return list(found.values())

    def _forms(self, word: str) -> tuple[str, ...]:
        if UNSPACED_RUN.match(word):
            return (word,)
        stem = self._stem(word)
        # The stem of "study" is "studi".
        start = os.path.commonprefix([word, stem.removesuffix("i")])  # noqa: RUF071 - of words, not paths.
        if len(start) < 3 or not word.isalpha():
            return tuple(filter(self._is_visible, self._between(word, word)))
        counts = self._between(start, start + _LAST)
        forms = (form for form in counts if self._stem(form) == stem and self._is_visible(form))
        return tuple(sorted(forms, key=len)[:_MOST_FORMS])

    def _nearest(self, word: str) -> str | None:
        """The commonest of the closest words. A number or a hash that is nearly right is a different one."""
        if len(word) < 4 or not word.isalpha():
            return None
        # Swapped letters are the likeliest slip. The archive may have the word only in another form.
        swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
        if swapped := next((swap for swap in swaps if swap in STOP_WORDS or self._forms(swap)), None):
            return swapped
        counts = self._between(word[0], word[0] + _LAST)
        other_starts = [word[1:]]
        other_starts += [letter + rest for letter in string.ascii_lowercase for rest in (word, word[1:])]
        for guess in other_starts if len(word) > 5 else ():
            counts |= self._between(guess, guess)
        edits = 1 if len(word) < 9 else 2
        close = process.extract(word, list(counts), scorer=OSA.distance, score_cutoff=edits, limit=None)
        ranked = sorted(close, key=lambda hit: (hit[1], 0 if self._is_fenced else -counts[hit[0]]))
        return next((hit[0] for hit in ranked if self._is_visible(hit[0])), None)

    def _is_visible(self, word: str) -> bool:
        """Which typos are repaired would otherwise tell a paired caller what words other spaces have."""
        sql = (
            "SELECT 1 FROM words(?) w CROSS JOIN turns t ON t.row = w.rowid CROSS JOIN sessions s ON s.row = t.session"
        )
        return not self._is_fenced or bool(self._db.execute(f"{sql} LIMIT 1", (QueryTerm((word,)).query,)).get)

    def _between(self, low: str, high: str) -> dict[str, int]:
        return dict(self._db.execute("SELECT term, doc FROM vocabulary WHERE term >= ? AND term <= ?", (low, high)))


def _weight(word: str) -> float:
    return _LIGHT if word in LIGHT_WORDS else 1
