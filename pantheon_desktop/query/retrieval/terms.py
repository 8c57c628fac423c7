"""Looks up each word of a question in the index's vocabulary, to find its other forms and to repair typos."""

import os
import string
from dataclasses import dataclass

import apsw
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
    """The words in the full-text index. A paired caller's connection has only the words of that caller's spaces."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        # Words are sifted within the query, since for a paired caller each word that is returned costs a search.
        db.create_scalar_function("stem", stem, 1, deterministic=True)
        db.create_scalar_function("edit_distance", OSA.distance, 2, deterministic=True)  # type: ignore[arg-type]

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
            return (word,) if self._look_up(word) else ()

        forms = self._starting_with(prefix, "stem(term) = ?", word_stem)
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
        max_edits = 2 if len(word) >= _MIN_LETTERS_FOR_TWO_EDITS else 1
        turn_counts = self._starting_with(word[0], "edit_distance(term, ?) <= ?", word, max_edits)
        if len(word) >= _MIN_LETTERS_TO_REPAIR_THE_FIRST:
            for guess in _with_another_start(word):
                turn_counts |= self._look_up(guess)
        return min(turn_counts, key=lambda term: (OSA.distance(word, term), -turn_counts[term]), default=None)

    def _look_up(self, word: str) -> dict[str, int]:
        return dict(self._db.execute("SELECT term, doc FROM vocabulary WHERE term = ?", (word,)))

    def _starting_with(self, prefix: str, condition: str, *values: str | int) -> dict[str, int]:
        """Return the words with a prefix that meet an SQL condition on `term`, each with its number of turns."""
        sql = f"SELECT term, doc FROM vocabulary WHERE term >= ? AND term <= ? AND {condition}"
        return dict(self._db.execute(sql, (prefix, prefix + _HIGHEST_CHARACTER, *values)))


def _weight(word: str) -> float:
    return TERMS.everyday_word if word in EVERYDAY_WORDS else 1


def _with_another_start(word: str) -> list[str]:
    """Return the word without its first letter, with each letter put before it, and with each as its first letter."""
    rest = word[1:]
    guesses = [rest]
    for letter in string.ascii_lowercase:
        guesses += [letter + word, letter + rest]
    return guesses
