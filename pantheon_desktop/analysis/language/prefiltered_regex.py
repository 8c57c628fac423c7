"""Patterns for wording, which are long, and are tried on every sentence though few sentences match."""

import re
from collections.abc import Callable
from functools import cached_property

from pantheon_desktop.masking.engine import compile_set

_LOOK_AROUND = re.compile(r"\(\?<?[!=](?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")  # With up to two levels inside.
_COUNT = re.compile(r"\{\d+,\d*\}")


class PrefilteredRegex:
    """As a pattern of `re` that ignores case. It is compiled when it is first needed, which keeps start-up short.

    `re` tries each alternative at each position. RE2 takes one pass, but has no look-around, and long counts bloat its
    automaton. So RE2 gets a looser pattern without those, and `re` only the sentences that pass it.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @cached_property
    def exact(self) -> re.Pattern[str]:
        return re.compile(self._pattern, re.IGNORECASE)

    @cached_property
    def _loose(self) -> Callable[[bytes], list[int] | None]:
        return compile_set([f"(?i){_COUNT.sub('*', _LOOK_AROUND.sub('', self._pattern))}"])

    def search(self, text: str) -> re.Match[str] | None:
        both_read_it_alike = text.isascii() and text.isprintable()
        return None if both_read_it_alike and not self._loose(text.encode()) else self.exact.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self.exact.match(text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.exact.fullmatch(text)
