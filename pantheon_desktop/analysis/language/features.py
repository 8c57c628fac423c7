"""Gives the terms by which a short text, such as a memory, is indexed and found."""

import functools

from pantheon_desktop.analysis.language.terms import UNSPACED_RUN, WORD, Terms, character_pairs, terms


@functools.lru_cache(maxsize=1024)  # Every search goes through all of short-term memory.
def features(text: str) -> Terms:
    """Return the text's terms, with pairs of characters for its unspaced scripts.

    A text that has neither, such as "to be or not to be", gives all of its words, so that it can still be found.
    """
    pairs = {pair for run in UNSPACED_RUN.findall(text) for pair in character_pairs(run)}
    terms_and_pairs = terms(UNSPACED_RUN.sub(" ", text)) | pairs
    return terms_and_pairs or frozenset(WORD.findall(text.lower()))
