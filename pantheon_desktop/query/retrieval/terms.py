"""Looks up each word of a question in the index's vocabulary, to find its other forms and to repair typos."""

import os
import string
from dataclasses import dataclass

import apsw
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pantheon_desktop.analysis.language.terms import EVERYDAY_WORDS, STOP_WORDS, UNSPACED_RUN, stem
from pantheon_desktop.query.retrieval.weights import TERMS
from pantheon_desktop.storage.index.fulltext import indexable

_HIGHEST_CHARACTER = "\U0010ffff"
_MAX_FORMS = 12
_MIN_PREFIX_LETTERS = 3  # A shorter prefix starts too many words to look through for other forms.
# The longer a word is, the more of it may be wrong.
_MIN_LETTERS_TO_REPAIR = 4
_MIN_LETTERS_TO_REPAIR_THE_FIRST = 6
_MIN_LETTERS_FOR_TWO_EDITS = 9


@dataclass(frozen=True)
class QueryTerm:
    """One word of a question, with the forms in which the archive has it."""

    forms: tuple[str, ...]
    """Empty if the archive has no such word."""
    weight: float = 1
    word: str = ""
    """The word as the question has it, with any typo repaired."""

    @property
    def query(self) -> str:
        """An FTS5 query for any of the forms."""
        return " OR ".join(f'"{indexable(form)}"' for form in self.forms)


class Vocabulary:
    """The words in the full-text index.

    The vocabulary covers all spaces. With `is_scoped`, only words in the sessions that the connection can see are used,
    or the repair of a typo would tell a paired caller which words other spaces have.
    """

    def __init__(self, db: apsw.Connection, *, is_scoped: bool) -> None:
        self._db = db
        self._is_scoped = is_scoped

    def terms(self, words: list[str], *, repair_typos: bool) -> list[QueryTerm]:
        """Return a term for each word, in order. Words with the same stem become one term."""
        terms_by_stem: dict[str, QueryTerm] = {}
        for word in words:
            if term := self._term_for(word, repair_typos):
                terms_by_stem.setdefault(stem(term.word), term)
        return list(terms_by_stem.values())

    def _term_for(self, word: str, repair_typos: bool) -> QueryTerm | None:
        """Return the word's term, or None if the word is a misspelt stop word."""
        forms = self._forms(word)
        repaired = self._repair(word) if repair_typos and not forms else None
        if repaired is None:
            return QueryTerm(forms, _weight(word), word)
        if repaired in STOP_WORDS:
            return None
        return QueryTerm(self._forms(repaired), _weight(repaired) * TERMS.repaired_typo, repaired)

    def _forms(self, word: str) -> tuple[str, ...]:
        """Return the archive's words that have the same stem, shortest first."""
        if UNSPACED_RUN.match(word):
            return (word,)
        word_stem = stem(word)
        # The stem of "study" is "studi", and its forms only share "stud".
        prefix = os.path.commonprefix([word, word_stem.removesuffix("i")])  # noqa: RUF071 - of words, not paths.
        if len(prefix) < _MIN_PREFIX_LETTERS or not word.isalpha():
            return (word,) if self._look_up(word) and self._is_visible(word) else ()

        forms = [form for form in self._starting_with(prefix) if stem(form) == word_stem and self._is_visible(form)]
        return tuple(sorted(forms, key=len)[:_MAX_FORMS])

    def _repair(self, word: str) -> str | None:
        """Return the word that was probably meant. A number or a hash that is nearly right is a different one."""
        if len(word) < _MIN_LETTERS_TO_REPAIR or not word.isalpha():
            return None
        return self._unswap(word) or self._closest(word)

    def _unswap(self, word: str) -> str | None:
        """Return a known word that differs by two swapped letters, which is the likeliest slip.

        The archive may have that word only in another form.
        """
        for index in range(len(word) - 1):
            swapped = word[:index] + word[index + 1] + word[index] + word[index + 2 :]
            if swapped in STOP_WORDS or self._forms(swapped):
                return swapped
        return None

    def _closest(self, word: str) -> str | None:
        """Return the commonest of the archive's words that are the fewest edits away."""
        turn_counts = self._starting_with(word[0])
        if len(word) >= _MIN_LETTERS_TO_REPAIR_THE_FIRST:
            for guess in _with_another_start(word):
                turn_counts |= self._look_up(guess)

        max_edits = 2 if len(word) >= _MIN_LETTERS_FOR_TWO_EDITS else 1
        matches = process.extract(word, list(turn_counts), scorer=OSA.distance, score_cutoff=max_edits, limit=None)
        edits = {candidate: distance for candidate, distance, _ in matches}

        def rank(candidate: str) -> tuple[float, int]:
            # The counts cover all spaces, so they must not decide what a paired caller sees.
            commonness = 0 if self._is_scoped else turn_counts[candidate]
            return edits[candidate], -commonness

        return next(filter(self._is_visible, sorted(edits, key=rank)), None)

    def _is_visible(self, word: str) -> bool:
        """Return whether a word of the vocabulary is in a session that the caller may see."""
        if not self._is_scoped:
            return True
        sql = (
            "SELECT 1 FROM words(?) w CROSS JOIN turns t ON t.row = w.rowid CROSS JOIN sessions s ON s.row = t.session "
            "LIMIT 1"
        )
        return bool(self._db.execute(sql, (QueryTerm((word,)).query,)).get)

    def _look_up(self, word: str) -> dict[str, int]:
        return self._turn_counts(word, word)

    def _starting_with(self, prefix: str) -> dict[str, int]:
        return self._turn_counts(prefix, prefix + _HIGHEST_CHARACTER)

    def _turn_counts(self, first: str, last: str) -> dict[str, int]:
        """Return the words from `first` to `last`, each with the number of turns that have it."""
        return dict(self._db.execute("SELECT term, doc FROM vocabulary WHERE term >= ? AND term <= ?", (first, last)))


def _weight(word: str) -> float:
    return TERMS.everyday_word if word in EVERYDAY_WORDS else 1


def _with_another_start(word: str) -> list[str]:
    """Return the word without its first letter, with each letter put before it, and with each as its first letter."""
    rest = word[1:]
    guesses = [rest]
    for letter in string.ascii_lowercase:
        guesses += [letter + word, letter + rest]
    return guesses
