"""Prepares text for the full-text index, and asks it which turns could hold a literal string."""

import re

# Scripts that put no spaces between words, or glue particles to them: kana, Han and Hangul.
_UNSPACED = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
UNSPACED_RUN = re.compile(f"[{_UNSPACED}\U00020000-\U0003134f]+")
CAMEL_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_LONG_WORD = re.compile(r"[A-Za-z]{4,}")
_ASCII_SEPARATOR = re.compile(r"[\x00-/:-@\[-`{-\x7f]")


def indexable(text: str) -> str:
    """Make each unspaced character a word, so that a phrase finds any run of them, and Latin words that touch them."""
    if text.isascii():
        return text
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text.lower())


def identifier_parts(text: str) -> str:
    """The words inside the text's camelCase names, to be indexed after it. The tokenizer splits snake_case itself."""
    names = " ".join(word for word in set(_LONG_WORD.findall(text)) if not (word[1:].islower() or word.isupper()))
    return "\n" + " ".join(CAMEL_PART.findall(names))


def candidates_query(literal: str) -> str | None:
    """An FTS5 query that matches every turn containing `literal`, or None if the index cannot narrow it down.

    The first word may be the end of a longer one and is left out. The last may be the start of one.
    """
    pieces = _ASCII_SEPARATOR.split(indexable(literal))[1:]
    if not any(character.isalnum() for piece in pieces for character in piece):
        return None
    return f'"{" ".join(pieces)}"' + (" *" if pieces[-1] else "")
