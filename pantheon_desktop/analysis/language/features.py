"""The terms by which a short text is found."""

import functools
import re

from pantheon_desktop.analysis.language.terms import Terms, terms

_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


@functools.lru_cache(maxsize=1024)  # Every read goes through all of short-term memory.
def features(text: str) -> Terms:
    """Its stems; pairs of characters in scripts without spaces; and if it is all small words, those."""
    pairs = {run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(max(1, len(run) - 1))}
    return terms(_UNSPACED.sub(" ", text)) | pairs or frozenset(re.findall(r"[^\W_]+", text.lower()))
