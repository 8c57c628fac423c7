"""Splits prose into sentences."""

import re

_SENTENCE_END = re.compile(
    r"""
      (?<=[.!?])
      (?<!\be\.g\.) (?<!\bi\.e\.) (?<!\bvs\.) (?<!\betc\.)   # not after an abbreviation
      (?<!\b[A-Z0-9]\.)                                      # nor after an initial, or the number of a list item
      \s+ (?!\()                                             # a remark in brackets belongs to the sentence before it
    | (?<=\w\.\.)(?=\w) | (?<=\w\.\.\.)(?=\w)                # "maybe..or not", "maybe...or not"
    | (?<=[。！？])
    """,
    re.VERBOSE,
)
_MAX_QUOTATION_CHARACTERS = 300  # Beyond this, a quote or a bracket that is still open is taken for a stray mark.


def split_sentences(line: str) -> list[str]:
    """Return the sentences in one line of prose. A piece with no letter or digit is left out.

    A full stop inside quotes, backticks or brackets does not end a sentence.
    """
    pieces = []
    start = 0
    for boundary in _SENTENCE_END.finditer(line):
        piece = line[start : boundary.start()]
        if not _ends_inside_a_quotation(piece):
            pieces.append(piece)
            start = boundary.end()
    pieces.append(line[start:])

    return [piece.strip() for piece in pieces if any(character.isalnum() for character in piece)]


def has_an_open_quote(text: str) -> bool:
    """Return whether a double quote or a backtick in the text is not closed."""
    return any(text.count(mark) % 2 for mark in '`"')


def _ends_inside_a_quotation(text: str) -> bool:
    if len(text) >= _MAX_QUOTATION_CHARACTERS:
        return False
    return has_an_open_quote(text) or text.count("(") > text.count(")")
