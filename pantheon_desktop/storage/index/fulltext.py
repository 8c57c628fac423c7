"""Prepares text for the full-text index, and builds the query for the turns that could hold a literal string."""

import re

import apsw
import msgspec

from pantheon_desktop.analysis.language.terms import CAMEL_PART, UNSPACED_RUN

_MAX_PENDING_CHARACTERS = 10_000_000
_MIN_CAMEL_CASE_LETTERS = 4
# Any ASCII character that is neither a letter nor a digit.
_ASCII_SEPARATOR = re.compile(r"[\x00-/:-@\[-`{-\x7f]")


def _letter_case(byte: int) -> int:
    """Return the byte `a` for a small ASCII letter, `A` for a capital, and a space for anything else."""
    character = bytes([byte])
    if character.islower():
        return ord("a")
    return ord("A") if character.isupper() else ord(" ")


# Every byte of the archive passes through these two tables. Translating bytes is many times quicker than searching with
# a character class.
_LETTER_CASES = bytes(map(_letter_case, range(256)))
# In UTF-8, every character of an unspaced script starts with a byte that is not among these.
_BYTES_OF_SPACED_SCRIPTS = bytes([*range(0xE1), 0xE2])

# In text translated by `_LETTER_CASES`: a capital inside a name, as in orderStore or HTTPServer, up to the name's end.
_INNER_CAPITAL = re.compile(rb"A(?:(?<=aA)|Aa)[Aa]*")


def indexable(text: str) -> str:
    """Return the text with a space around each character of an unspaced script, and in lower case unless it is ASCII.

    Each such character becomes a word. So a phrase finds any run of them, and Latin words that touch them are found.
    """
    if text.isascii():
        return text
    may_be_unspaced = bool(text.encode().translate(None, _BYTES_OF_SPACED_SCRIPTS))
    if not may_be_unspaced:
        return text.lower()
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text.lower())


def text_to_index(text: str) -> str:
    """Return what the index is given for a turn: its text, and then a line with the parts of its camelCase names."""
    return f"{indexable(text)}\n{_camel_case_parts(text)}"


def _camel_case_parts(text: str) -> str:
    """Return the words inside the text's camelCase names. FTS5's tokenizer splits snake_case itself."""
    data = text.encode()
    cases = data.translate(_LETTER_CASES)
    names = set()
    for match in _INNER_CAPITAL.finditer(cases):
        name_start = cases.rfind(b" ", 0, match.start()) + 1
        names.add(data[name_start : match.end()])

    long_names = b" ".join(name for name in names if len(name) >= _MIN_CAMEL_CASE_LETTERS)
    return " ".join(CAMEL_PART.findall(long_names.decode()))


def candidates_query(literal: str) -> str | None:
    """Return an FTS5 query that matches every turn containing `literal`, or None if the index cannot narrow it down.

    The literal's first word may be the end of a longer word, so it is left out. Its last word may be the start of a
    longer word, so it is searched for as a prefix.
    """
    words = _ASCII_SEPARATOR.split(indexable(literal))[1:]
    phrase = " ".join(words)
    if not any(character.isalnum() for character in phrase):
        return None
    ends_inside_a_word = bool(words[-1])
    return f'"{phrase}" *' if ends_inside_a_word else f'"{phrase}"'


class FullTextWriter:
    """Collects turns' texts, and inserts them into the full-text index in batches.

    FTS5 writes out a segment whenever another statement needs a savepoint, and small segments are costly to merge. So
    a writer's texts go in together, in one statement, during which other threads can run.
    """

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection
        self._pending: dict[int, str] = {}
        self._pending_characters = 0

    def add(self, turn_row: int, words: str) -> None:
        """Queue the prepared text of a turn. A large batch is inserted at once."""
        self._pending[turn_row] = words
        self._pending_characters += len(words)
        if self._pending_characters > _MAX_PENDING_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        """Insert the queued texts. Call this before the transaction ends, and before it reads or deletes words."""
        if not self._pending:
            return
        texts_by_row = msgspec.json.encode(self._pending)
        self._pending = {}
        self._pending_characters = 0

        sql = "INSERT INTO words(rowid, text) SELECT CAST(key AS INT), value FROM json_each(CAST(? AS TEXT))"
        self._db.execute(sql, (texts_by_row,))
