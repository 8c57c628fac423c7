"""Defines a rule, and builds rules from RE2 patterns.

RE2 is linear for one search. To stay linear over many, no pattern may read past its match and across the next match.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pantheon_desktop.masking.engine import ByteSpan, PatternSet, compile_pattern, compile_set, secret_group
from pantheon_desktop.masking.rules.syntax import read_value
from pantheon_desktop.masking.values import is_literal

ValueCheck = Callable[[bytes], bool]
"""A function that returns whether a candidate is a secret. `bool` accepts every candidate that is not empty."""


class Rule(NamedTuple):
    """One way to find secrets."""

    name: str
    """The name in the marker: `[masked:<name>]`."""
    hint: str
    """An RE2 pattern that occurs in every text in which the rule can find something. The rule runs on no other text.

    All hints share one automaton, so a hint holds no long counts such as {40}, which would bloat it.
    """
    find: Callable[[bytes], Iterator[ByteSpan]]
    """Yields the place of each secret in a text."""


def pattern_rule(name: str, hint: str, pattern: str, accepts: ValueCheck = bool) -> Rule:
    """Return a rule whose secret is the pattern's group named `secret`, or else its whole match."""

    def find(data: bytes) -> Iterator[ByteSpan]:
        regex = compile_pattern(pattern)
        group = secret_group(regex)
        return (match.span(group) for match in regex.finditer(data) if accepts(match[group]))

    return Rule(name, hint, find)


def secret_after(name: str, lead: str, secret: str, accepts: ValueCheck = is_literal, then: str = "") -> Rule:
    """Return a rule for a secret that matches the pattern `secret`, between the patterns `lead` and `then`."""
    return pattern_rule(name, lead, f"(?:{lead})(?P<secret>{secret}){then}", accepts)


def value_after(name: str, lead: str, accepts: ValueCheck = is_literal, hint: str = "") -> Rule:
    """Return a rule whose secret is the quoted string or the word after the pattern `lead`, the default hint."""

    def find(data: bytes) -> Iterator[ByteSpan]:
        read_to = 0
        for match in compile_pattern(lead).finditer(data):
            if match.end() < read_to:
                continue
            value = read_value(data, match.end())
            if value is None:
                continue
            read_to = value.end
            if accepts(value.text):
                yield value.span

    return Rule(name, hint or lead, find)


def grouped_rule(name: str, hint: str, rules: Sequence[Rule]) -> Rule:
    """Return one rule that runs several. Their own hints are only tried on a text that has the group's `hint`.

    Whatever they find is marked with the group's `name`. RE2 builds an automaton as it reads, and two small automata
    cost about half as much to build as a single large automaton.
    """

    @cache
    def prefilter() -> PatternSet:
        return compile_set(rule.hint for rule in rules)

    def find(data: bytes) -> Iterator[ByteSpan]:
        for index in prefilter()(data) or ():
            yield from rules[index].find(data)

    return Rule(name, hint, find)
