"""Places a memory in a tier by one score. Nothing else decides."""

from dataclasses import dataclass

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.analysis.language.terms import term_overlap
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.storage.index.memories import StoredMemory

TIERS: tuple[Tier, ...] = ("short", "mid", "long")
_USES_FOR_HALF = 3
_WITH_NO_TASK = 0.5


@dataclass(frozen=True)
class ScoreTerm:
    name: str
    value: float
    """From 0 to 1."""
    weight: int


@dataclass(frozen=True)
class Routing:
    tier: Tier
    score: float
    terms: list[ScoreTerm]
    mid_from: int
    long_from: int

    def __str__(self) -> str:
        parts = " + ".join(f"{term.name} {term.value:.2f} × {term.weight}" for term in self.terms)
        return f"{self.score:.0f} = {parts}. Mid-term starts at {self.mid_from}, and long-term at {self.long_from}."


def relevance(text: str, task: str) -> float:
    return round(term_overlap(features(text), features(task)), 2) if task.strip() else _WITH_NO_TASK


def route(held: StoredMemory, now: float, uses: int, settings: MemorySettings, relevance_now: float = 0) -> Routing:
    """`relevance_now` is to a reader's task, and counts if it is above that to its writer's."""
    memory, idle_hours = held.memory, (now - (held.used / 1e6 or held.memory.time.timestamp())) / 3600
    terms = [
        ScoreTerm("recency", 0.5 ** (max(0, idle_hours) / settings.half_life_hours), settings.recency_weight),
        ScoreTerm("relevance", max(memory.relevance, relevance_now), settings.relevance_weight),
        ScoreTerm("use", 1 - 0.5 ** (uses / _USES_FOR_HALF), settings.use_weight),
        ScoreTerm("durable", float(memory.durable), settings.durable_weight),
    ]
    score = sum(term.value * term.weight for term in terms)
    tier: Tier = "long" if score >= settings.long_from else "mid" if score >= settings.mid_from else "short"
    return Routing(tier, round(score, 1), terms, settings.mid_from, settings.long_from)
