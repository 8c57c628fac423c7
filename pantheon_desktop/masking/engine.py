"""Compiles RE2 patterns, which search in linear time.

Everything works on UTF-8 bytes. Given a str, RE2's binding would encode the whole text again for every search.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import re2

ByteSpan = tuple[int, int]
"""The start and the end of a part of an encoded text."""
PatternSet = Callable[[bytes], list[int] | None]
"""A function that returns the indexes of the patterns that occur in a text, or None if no pattern does."""

# This is a limit, not an allocation. An automaton that outgrows it is rebuilt over and over, which is ten times slower.
_PATTERN_SET_MEMORY_BYTES = 64 << 20


@cache
def compile_pattern(pattern: str) -> Any:
    """Return the compiled pattern. Raises ValueError, with RE2's reason, if the pattern is invalid."""
    try:
        return re2.compile(pattern.encode(), _quiet_options())
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(" ".join(reason.split())) from None


def compile_set(patterns: Iterable[str]) -> PatternSet:
    """Return a function that tells, in one pass over a text, which of the patterns occur in it."""
    options = _quiet_options()
    options.max_mem = _PATTERN_SET_MEMORY_BYTES

    pattern_set = re2.Set.SearchSet(options)
    for pattern in patterns:
        pattern_set.Add(pattern)
    pattern_set.Compile()

    search: PatternSet = pattern_set.Match
    return search


def secret_group(regex: Any) -> int:
    """Return the number of the group to mask: the group named `secret`, or else 0 for the whole match."""
    return int(regex.groupindex.get(b"secret", 0))


def _quiet_options() -> Any:
    """Return options with which RE2 prints no errors of its own."""
    options = re2.Options()
    options.log_errors = False
    return options
