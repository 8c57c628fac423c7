"""Speeds up long patterns that are tried on every sentence, although few sentences match."""

import re
from functools import cached_property

from pantheon_desktop.masking.engine import PatternSet, compile_set

# A lookahead or lookbehind, with up to two levels of groups inside it.
_LOOK_AROUND = re.compile(r"\(\?<?[!=](?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_COUNT = re.compile(r"\{\d+,\d*\}")


class PrefilteredRegex:
    """A pattern of `re` that ignores case, with a quick first pass by RE2. Each engine compiles it on first use.

    `re` tries each alternative at each position. RE2 takes one pass, but has no lookaround, and long counts bloat its
    automaton. So RE2 gets a looser pattern without those, and `re` gets only the sentences that pass the looser one.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @cached_property
    def exact(self) -> re.Pattern[str]:
        """The pattern as `re` compiles it."""
        return re.compile(self._pattern, re.IGNORECASE)

    @cached_property
    def _prefilter(self) -> PatternSet:
        without_look_around = _LOOK_AROUND.sub("", self._pattern)
        without_counts = _COUNT.sub("*", without_look_around)
        return compile_set([f"(?i){without_counts}"])

    def search(self, text: str) -> re.Match[str] | None:
        """Return the first match in the text, as `re` would."""
        both_engines_agree = text.isascii() and text.isprintable()
        if both_engines_agree and not self._prefilter(text.encode()):
            return None
        return self.exact.search(text)
