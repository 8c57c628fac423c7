"""How much each statement adds, given the rest of the session."""

import math
from collections import Counter, defaultdict

from pantheon_desktop.state.statements import Statement

_SHORT_PROMPT = 420
"""Up to this many characters, a prompt is one thought, and is shown whole or not at all."""


def freshness(age: int, *, floor: float, half_life: float) -> float:
    """`age` is in exchanges."""
    return floor + (1 - floor) * float(0.5 ** (age / half_life))


def weigh(said: list[list[Statement]]) -> None:
    """What the session keeps coming back to counts for more, and what has been said already for less."""
    subjects = [frozenset().union(*(statement.terms for statement in statements)) for statements in said]
    spread = Counter(term for subject in subjects for term in subject)
    for statements in said:
        standing = [statement for statement in statements if not statement.outdated]
        for statement in standing:
            recurring = sum(min(1, math.log2(spread[term]) / 2) for term in statement.terms)
            statement.weight = statement.worth * (0.85 + 0.3 * recurring / max(3, len(statement.terms)))
        _discount_repeats(standing)
        typed = [statement for statement in standing if statement.by_user and statement.act != "pasted"]
        if typed and sum(len(statement.text) for statement in typed) <= _SHORT_PROMPT:
            point = max(statement.weight for statement in typed)
            for statement in typed:
                statement.weight = max(statement.weight, point * min(0.9, 0.3 * len(statement.terms)))


def _discount_repeats(statements: list[Statement]) -> None:
    """Within one exchange. Each further sentence of a message also adds less than the one before."""
    told: set[str] = set()
    taken: dict[str, int] = defaultdict(int)
    for statement in sorted(statements, key=lambda statement: -statement.weight):
        new = len(statement.terms - told) / len(statement.terms) if statement.terms else 1
        statement.weight *= (0.45 + 0.55 * new) / (1 + 0.05 * taken[statement.source.id])
        told |= statement.terms
        taken[statement.source.id] += 1
