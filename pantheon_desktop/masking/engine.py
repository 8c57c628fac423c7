"""RE2 on UTF-8 bytes. Given a str, its binding would encode the whole text again for every search."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import re2

Span = tuple[int, int]

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
# A limit, not an allocation. A joint automaton that outgrows it is rebuilt over and over, which is ten times slower.
_SET_OPTIONS = re2.Options()
_SET_OPTIONS.log_errors = False
_SET_OPTIONS.max_mem = 64 << 20


@cache
def compiled(pattern: str) -> Any:
    """Raises ValueError, with RE2's reason, if the pattern is invalid."""
    try:
        return re2.compile(pattern.encode(), _OPTIONS)
    except re2.error as error:
        raise ValueError(" ".join(error.args[0].decode(errors="replace").split())) from None


def combined(patterns: Iterable[str]) -> Callable[[bytes], list[int] | None]:
    """Returns a function that tells, in one pass, which of the patterns occur in a text."""
    pattern_set = re2.Set.SearchSet(_SET_OPTIONS)
    for pattern in patterns:
        pattern_set.Add(pattern)
    pattern_set.Compile()
    matching: Callable[[bytes], list[int] | None] = pattern_set.Match
    return matching


def secret_group(regex: Any) -> int:
    """The group to mask: the one named `secret`, or else the whole match."""
    return int(regex.groupindex.get(b"secret", 0))
