"""Scores a memory. That one score decides which tier the memory has earned."""

from dataclasses import dataclass

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.analysis.language.terms import term_overlap
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.storage.index.memories import StoredMemory

TIERS: tuple[Tier, ...] = ("short", "mid", "long")
"""The tiers from lowest to highest. A search reads them in this order."""

_USES_FOR_HALF_WEIGHT = 3
_RELEVANCE_WITHOUT_TASK = 0.5
_SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class ScoreTerm:
    """One of the weighted terms whose sum is a memory's score."""

    name: str
    value: float
    """A number from 0 to 1."""
    weight: int


@dataclass(frozen=True)
class Routing:
    """The tier that a memory's score earns, with the terms and thresholds that explain the choice."""

    tier: Tier
    score: float
    terms: list[ScoreTerm]
    mid_from: int
    long_from: int

    def __str__(self) -> str:
        terms = " + ".join(f"{term.name} {term.value:.2f} × {term.weight}" for term in self.terms)
        return f"{self.score:.0f} = {terms}. Mid-term starts at {self.mid_from}, and long-term at {self.long_from}."


def is_higher(tier: Tier, other: Tier) -> bool:
    """Return whether the first tier is longer-lived than the second."""
    return TIERS.index(tier) > TIERS.index(other)


def relevance_to_task(text: str, task: str) -> float:
    """Return how much a memory's text has to do with a task, from 0 to 1. An unknown task gives a neutral value."""
    if not task.strip():
        return _RELEVANCE_WITHOUT_TASK
    return round(term_overlap(features(text), features(task)), 2)


def route(
    stored: StoredMemory, now: float, use_count: int, settings: MemorySettings, reader_relevance: float = 0
) -> Routing:
    """Score a memory at the Unix time `now`, and return the tier that the score earns.

    `reader_relevance` is the memory's relevance to a reader's task. It counts only if it is above the relevance to the
    writer's task.
    """
    memory = stored.memory
    last_used = stored.last_used / 1e6 if stored.last_used else memory.time.timestamp()
    idle_hours = max(0, (now - last_used) / _SECONDS_PER_HOUR)
    terms = [
        ScoreTerm("recency", 0.5 ** (idle_hours / settings.half_life_hours), settings.recency_weight),
        ScoreTerm("relevance", max(memory.relevance, reader_relevance), settings.relevance_weight),
        ScoreTerm("use", 1 - 0.5 ** (use_count / _USES_FOR_HALF_WEIGHT), settings.use_weight),
        ScoreTerm("durable", float(memory.durable), settings.durable_weight),
    ]
    score = sum(term.value * term.weight for term in terms)
    return Routing(_tier_for(score, settings), round(score, 1), terms, settings.mid_from, settings.long_from)


def _tier_for(score: float, settings: MemorySettings) -> Tier:
    if score >= settings.long_from:
        return "long"
    if score >= settings.mid_from:
        return "mid"
    return "short"
