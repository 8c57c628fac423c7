"""Defines the results that the memory service returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.records import Memory, Tier
from pantheon_desktop.knowledge.memory.tiering import Routing
from pantheon_desktop.storage.index.memories import State, StoredMemory

Namespace = Literal["space", "agent", "user"]
"""Whom a memory is for: everyone in its space, only the agent that wrote it, or the user in every space."""


@dataclass(frozen=True, kw_only=True)
class MemoryView:
    """One version of a memory, as people and agents read it."""

    id: str
    text: str
    gist: str
    """The shorter form that consolidation has made of a long text, or else the text itself."""
    tier: Tier
    state: State
    namespace: Namespace
    space: str | None
    durable: bool
    author: str
    source: str | None
    time: datetime
    score: float | None = None
    """How well the memory matches the query, from 0 to 1. Only a search sets it."""

    @property
    def standing(self) -> str:
        """Return the memory's tier or state and where it applies, such as "long-term, durable, in shop"."""
        parts = [f"{self.tier}-term" if self.state == "live" else self.state]
        if self.durable:
            parts.append("durable")
        parts.append(f"in {self.space}" if self.space else "in every space")
        if self.namespace == "agent":
            parts.append("for its agent alone")
        return ", ".join(parts)

    @property
    def byline(self) -> str:
        """Return the memory's standing, followed by its author and date."""
        return f"{self.standing}, by {self.author} on {self.time.astimezone():%Y-%m-%d}"


@dataclass(frozen=True)
class MemorySearchResult:
    """The result of a search of memory, best match first."""

    memories: list[MemoryView]
    answered_by: Tier | None
    """The tier at which the search stopped, or None if no match was sufficient and every tier was read."""
    note: str = ""
    """What the search had to do without, such as a server that is down."""


@dataclass(frozen=True)
class MemoryLink:
    """A link between a memory and another memory, a session or a file."""

    relation: str
    """How the memory relates to the target, such as "links to" or "superseded by"."""
    kind: Literal["memory", "session", "file"]
    target: str
    text: str
    """The start of the target memory's text, or the target session's title. It is empty for a file."""


@dataclass(frozen=True)
class MemoryDetail:
    """A memory with its score, its links and its history."""

    memory: MemoryView
    routing: Routing
    """The memory's score now. A memory moves up when its score passes a threshold, and never moves down."""
    links: list[MemoryLink]
    history: list[MemoryView]
    """The memory's earlier versions, oldest first."""


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    """Figures about the size, speed and health of memory. A timing is None until there is a measurement."""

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
    """For each setting that names a server, why the server does not work, or an empty string if it works."""


def memory_view(stored: StoredMemory, space_names: dict[str, str], score: float | None = None) -> MemoryView:
    """Return the view of a memory. `space_names` has the name of each space, by its id."""
    memory = stored.memory
    return MemoryView(
        id=memory.id,
        text=memory.text,
        gist=stored.gist or memory.text,
        tier=stored.tier,
        state=stored.state,
        namespace=_namespace_of(memory),
        space=space_names.get(memory.space),
        durable=memory.durable,
        author=memory.author,
        source=memory.source or None,
        time=memory.time,
        score=score,
    )


def _namespace_of(memory: Memory) -> Namespace:
    if memory.agent:
        return "agent"
    if memory.space == USER_SPACE:
        return "user"
    return "space"
