"""What a rule is, and the ways to make one from RE2 patterns.

RE2 is linear for one search. To stay linear over many, no pattern may read past its match and across the next one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pantheon_desktop.masking.engine import Span, combined, compiled, secret_group
from pantheon_desktop.masking.rules.syntax import read_value
from pantheon_desktop.masking.values import is_literal

Test = Callable[[bytes], bool]


class Rule(NamedTuple):
    name: str
    # Occurs wherever the rule can find something. Hints hold no long counts, which would bloat their joint automaton.
    hint: str
    find: Callable[[bytes], Iterator[Span]]


def matching(name: str, hint: str, pattern: str, accepts: Test = bool) -> Rule:
    """A secret that is a pattern's group named `secret`, or else its whole match."""

    def find(data: bytes) -> Iterator[Span]:
        regex = compiled(pattern)
        group = secret_group(regex)
        return (match.span(group) for match in regex.finditer(data) if accepts(match[group]))

    return Rule(name, hint, find)


def after(name: str, lead: str, secret: str, accepts: Test = is_literal, then: str = "") -> Rule:
    """A secret of a given shape that is known by what leads up to it."""
    return matching(name, lead, f"(?:{lead})(?P<secret>{secret}){then}", accepts)


def value_after(name: str, lead: str, accepts: Test = is_literal, hint: str = "") -> Rule:
    """A secret that is the string or the word after what leads up to it."""

    def find(data: bytes) -> Iterator[Span]:
        read_to = 0
        for match in compiled(lead).finditer(data):
            if match.end() >= read_to and (value := read_value(data, match.end())):
                read_to = value.span[1]
                if accepts(value.text):
                    yield value.span

    return Rule(name, hint or lead, find)


def together(name: str, hint: str, rules: Sequence[Rule]) -> Rule:
    """Rules of one name, whose own hints are only tried on a text that has the joint one.

    RE2 builds its automaton as it reads, and two small ones cost about half as much to build as one large one.
    """
    prefilter = cache(lambda: combined(rule.hint for rule in rules))

    def find(data: bytes) -> Iterator[Span]:
        for index in prefilter()(data) or ():
            yield from rules[index].find(data)

    return Rule(name, hint, find)
