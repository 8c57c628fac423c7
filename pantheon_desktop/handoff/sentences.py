"""Finds the places where a handoff may cut a quotation.

`analysis.language.sentences` does not serve here, because it strips and drops text, and never splits inside quotes or
brackets.
"""

import re
from itertools import pairwise

# The space after ".", "!" or "?", or the position after a Chinese or Japanese stop.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")

# The end of "e.g.", "vs." or "etc.", of an initial, or of a list item's number.
_AFTER_ABBREVIATION = re.compile(r"(?<=\b\w\.)|(?<=\b\d\d\.)|(?<=\bvs\.)|(?<=\betc\.)")


def sentences_in_line(line: str) -> list[str]:
    """Return the sentences in one line. The full stop of an abbreviation does not end a sentence."""
    sentences = []
    start = 0
    for end in _SENTENCE_END.finditer(line):
        if not _AFTER_ABBREVIATION.match(line, end.start()):
            sentences.append(line[start : end.start()])
            start = end.end()
    sentences.append(line[start:])
    return [sentence for sentence in sentences if sentence]


def split_at_every_stop(text: str) -> list[str]:
    """Split a text wherever a sentence may end, even after an abbreviation. Joined, the parts give the text back.

    Each line break is a part of its own.
    """
    parts = []
    for line in re.split(r"(\n)", text):
        offsets = [0, *(end.start() for end in _SENTENCE_END.finditer(line)), len(line)]
        parts += [line[start:end] for start, end in pairwise(offsets) if start < end]
    return parts
