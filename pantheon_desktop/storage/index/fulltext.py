"""Prepares text for the full-text index, and asks it which turns could hold a literal string."""

import re

import apsw
import msgspec

# Scripts that put no spaces between words, or glue particles to them: kana, Han and Hangul.
_UNSPACED = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
UNSPACED_RUN = re.compile(f"[{_UNSPACED}\U00020000-\U0003134f]+")
CAMEL_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
# Every byte of the archive passes through these. Translating bytes is many times quicker than a character class.
_BYTES_OF_SPACED_SCRIPTS = bytes([*range(0xE1), 0xE2])
_LETTER_CASES = bytes(ord("a" if 97 <= byte <= 122 else "A" if 65 <= byte <= 90 else " ") for byte in range(256))
_HUMP = re.compile(rb"A(?:(?<=aA)|Aa)[Aa]*")
_WAITING_CHARACTERS = 10_000_000
_ASCII_SEPARATOR = re.compile(r"[\x00-/:-@\[-`{-\x7f]")


def indexable(text: str) -> str:
    """Make each unspaced character a word, so that a phrase finds any run of them, and Latin words that touch them."""
    if text.isascii():
        return text
    if not text.encode().translate(None, _BYTES_OF_SPACED_SCRIPTS):
        return text.lower()
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text.lower())


def words_of(text: str) -> str:
    return indexable(text) + _identifier_parts(text)


def _identifier_parts(text: str) -> str:
    """The words inside the text's camelCase names, to be indexed after it. The tokenizer splits snake_case itself."""
    data = text.encode()
    cases = data.translate(_LETTER_CASES)
    names = {data[cases.rfind(b" ", 0, hump.start()) + 1 : hump.end()] for hump in _HUMP.finditer(cases)}
    return "\n" + " ".join(CAMEL_PART.findall(b" ".join(name for name in names if len(name) > 3).decode()))


def candidates_query(literal: str) -> str | None:
    """An FTS5 query that matches every turn containing `literal`, or None if the index cannot narrow it down.

    The first word may be the end of a longer one and is left out. The last may be the start of one.
    """
    pieces = _ASCII_SEPARATOR.split(indexable(literal))[1:]
    if not any(character.isalnum() for piece in pieces for character in piece):
        return None
    return f'"{" ".join(pieces)}"' + (" *" if pieces[-1] else "")


class Words:
    """Text on its way into the full-text index.

    FTS5 writes out a segment whenever another statement needs a savepoint, and small segments are costly to merge. So
    a writer's texts go in together, in one statement, during which other threads can run.
    """

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection
        self._waiting: dict[int, str] = {}
        self._size = 0

    def add(self, turn_row: int, words: str) -> None:
        self._waiting[turn_row] = words
        self._size += len(words)
        if self._size > _WAITING_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        """Before the transaction ends, and before anything in it reads or deletes words."""
        if self._waiting:
            texts, self._waiting, self._size = msgspec.json.encode(self._waiting), {}, 0
            sql = "INSERT INTO words(rowid, text) SELECT CAST(key AS INT), value FROM json_each(CAST(? AS TEXT))"
            self._db.execute(sql, (texts,))
