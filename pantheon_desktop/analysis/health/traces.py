"""Defines all that the tracer remembers of a session. The index stores it between scans.

Every list and mapping is bounded, so that a new turn costs the same in a session of any length. Turns are named by
their ids, and sizes are in characters.
"""

from typing import NamedTuple, TypeVar

from msgspec import Struct, field

from pantheon_desktop.analysis.language.conflicts import Stance

_T = TypeVar("_T")

MAX_ENTRIES = 60
"""The usual bound of a list or a mapping."""


class Event(Struct, array_like=True):
    """Something that a signal counts, with the turns that show it and how far the session had got."""

    turns: tuple[str, ...]
    prompts_before: int
    calls_before: int
    weight: int = 1


class Instruction(Struct, array_like=True):
    """A sentence in which the user set a rule, made a choice or gave an order."""

    turn: str
    stance: Stance
    is_rule: bool
    position: int
    """The size of the context when the user last gave the instruction."""
    omitted_by: str = ""
    """The latest summary, if that left the instruction out."""


class Stretch(Struct, array_like=True):
    """One exchange's share of the context, from its prompt to the next prompt."""

    turn: str
    terms: frozenset[str]
    files: set[str] = field(default_factory=set)
    size: int = 0


class AskedQuestion(NamedTuple):
    """A question of the user's or the agent's, and the terms that it is about."""

    turn: str
    terms: frozenset[str]


class PendingCall(NamedTuple):
    """A tool call that has no result yet."""

    turn: str
    action: str
    subject: str
    """The command, or the path of the file."""


class Traces(Struct):
    """What has happened in a session so far, as far as the signals need to know."""

    prompts: int = 0
    calls: int = 0
    compactions: int = 0
    compacted_at: list[str] = []
    last: str = ""
    """The latest turn."""
    has_replied: bool = False
    """Whether the agent has replied since the last prompt."""

    # These describe the present context, so a compaction clears them.
    size: int = 0
    prompts_in_context: int = 0
    output_size: int = 0
    largest_outputs: list[tuple[int, str]] = []
    """The size and the turn of each."""
    edited: dict[str, str] = {}
    """The latest edit of each file, by path."""
    stretches: list[Stretch] = []
    reversals: list[Event] = []
    collisions: list[Event] = []
    finished_at: str = ""
    """The commit or the finished to-do list after which nothing has been edited."""

    instructions: list[Instruction] = []
    """The instructions that still stand."""
    given_up: list[Instruction] = []
    """The instructions that gave something up, which the agent should no longer use."""
    removed: dict[str, str] = {}
    """The call that deleted or moved each file, by path."""
    corrections: list[Event] = []
    repeats: list[Event] = []
    relapses: list[Event] = []
    """The times that the agent used something given up or removed."""

    # These are kept to recognise a repeat.
    reads: dict[str, list[str]] = {}
    """The latest turns with each distinct read."""
    failures: dict[str, list[str]] = {}
    """The latest turns with each distinct failure."""
    requests: list[AskedQuestion] = []
    """The user's latest questions and corrections."""
    questions: list[AskedQuestion] = []
    """The agent's latest questions that the user answered."""

    asked_yes_or_no: bool = False
    """Whether the agent's last reply ends in a question that "no" simply answers."""
    open_question: AskedQuestion | None = None
    """The question with which the agent's last reply ends."""
    waiting: dict[str, PendingCall] = {}
    """The calls that have no result yet, by the client's id for the call."""

    def record(self, events: list[Event], *turns: str, weight: int = 1) -> None:
        """Add an event that happens now, and that the turns show, to one of the lists of events."""
        append_bounded(events, Event(turns, self.prompts, self.calls, weight))


def append_bounded(entries: list[_T], entry: _T, limit: int = MAX_ENTRIES) -> None:
    """Append an entry, and drop the oldest entries beyond the limit."""
    entries.append(entry)
    del entries[:-limit]


def put_bounded(entries: dict[str, _T], key: str, value: _T, limit: int = MAX_ENTRIES) -> None:
    """Set a key and make it the newest. Beyond the limit, drop the oldest key."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > limit:
        del entries[next(iter(entries))]
