"""What the memory service returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.records import Tier
from pantheon_desktop.knowledge.memory.tiering import Routing
from pantheon_desktop.storage.index.memories import State, StoredMemory

Namespace = Literal["space", "agent", "user"]


@dataclass(frozen=True, kw_only=True)
class MemoryView:
    id: str
    text: str
    gist: str
    """The text, or for a long one what consolidation has shortened it to."""
    tier: Tier
    state: State
    namespace: Namespace
    space: str | None
    durable: bool
    author: str
    source: str | None
    time: datetime
    score: float | None = None

    @property
    def standing(self) -> str:
        """Its tier and whose it is, in words."""
        home = f"in {self.space}" if self.space else "in every space"
        words = [f"{self.tier}-term" if self.state == "live" else self.state, "durable" * self.durable, home]
        return ", ".join(filter(None, [*words, "for its agent alone" * (self.namespace == "agent")]))

    @property
    def byline(self) -> str:
        return f"{self.standing}, by {self.author} on {self.time.astimezone():%Y-%m-%d}"


@dataclass(frozen=True)
class Found:
    memories: list[MemoryView]
    answered_by: Tier | None
    """The tier at which the read stopped. None: no match was sufficient, so all were read."""
    note: str = ""


@dataclass(frozen=True)
class MemoryLink:
    relation: str
    kind: Literal["memory", "session", "file"]
    target: str
    text: str


@dataclass(frozen=True)
class MemoryDetail:
    memory: MemoryView
    routing: Routing
    """As it scores now. A memory moves up when that passes a threshold, and never down."""
    links: list[MemoryLink]
    history: list[MemoryView]
    """Its earlier versions, oldest first."""


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    sizes: dict[Tier, int]
    reads: int
    hit_rates: dict[Tier, float]
    """The share of recent reads that each tier answered."""
    read_ms: float | None
    read_p95_ms: float | None
    queue_depth: int
    dead_letters: int
    seconds_to_consolidate: float | None
    servers: dict[str, str]
    """For each setting that names one, why it does not work, or nothing."""


def memory_view(held: StoredMemory, spaces: dict[str, str], score: float | None = None) -> MemoryView:
    memory = held.memory
    return MemoryView(
        id=memory.id,
        text=memory.text,
        gist=held.gist or memory.text,
        tier=held.tier,
        state=held.state,
        namespace="agent" if memory.agent else "user" if memory.space == USER_SPACE else "space",
        space=spaces.get(memory.space),
        durable=memory.durable,
        author=memory.author,
        source=memory.source or None,
        time=memory.time,
        score=score,
    )
