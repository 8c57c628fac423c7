"""All that the tracer remembers. Every list is bounded, so that a new turn costs the same at any length."""

from msgspec import Struct, field

from pantheon_desktop.analysis.language.conflicts import Stance


class Event(Struct, array_like=True):
    turns: tuple[str, ...]
    prompt: int
    call: int
    """How many prompts and tool calls had gone before."""
    weight: int = 1


class Instruction(Struct, array_like=True):
    turn: str
    stance: Stance
    is_rule: bool
    size: int
    """The size of the context when it was last said."""
    lost_at: str = ""
    """The summary that left it out."""


class Stretch(Struct, array_like=True):
    """One exchange's share of the context."""

    turn: str
    terms: frozenset[str]
    files: set[str] = field(default_factory=set)
    size: int = 0


class Traces(Struct):
    prompts: int = 0
    calls: int = 0
    compactions: int = 0
    compacted_at: list[str] = []
    last: str = ""
    has_replied: bool = False
    """Since the last prompt."""

    # In the context now, so a compaction clears them. Sizes are in characters.
    size: int = 0
    prompts_in_context: int = 0
    output_size: int = 0
    largest_outputs: list[tuple[int, str]] = []
    edited: dict[str, str] = {}
    stretches: list[Stretch] = []
    reversals: list[Event] = []
    collisions: list[Event] = []

    instructions: list[Instruction] = []
    given_up: list[Instruction] = []
    removed: dict[str, str] = {}
    corrections: list[Event] = []
    repeats: list[Event] = []
    relapses: list[Event] = []
    finished_at: str = ""

    # What a repeat would be a repeat of.
    reads: dict[str, list[str]] = {}
    failures: dict[str, list[str]] = {}
    requests: list[tuple[str, frozenset[str]]] = []
    questions: list[tuple[str, frozenset[str]]] = []
    asked_yes_or_no: bool = False
    open_question: tuple[str, frozenset[str]] | None = None
    waiting: dict[str, tuple[str, str, str]] = {}
    """The turn, action and subject of each tool call that has no result yet."""

    def event(self, *turns: str, weight: int = 1) -> Event:
        return Event(turns, self.prompts, self.calls, weight)
