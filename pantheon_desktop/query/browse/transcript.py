"""A session as a list of slots that are cheap to count, and are read only when they come into view."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from pantheon_desktop.core.records import Kind, Turn
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.database import Flag

NAMES = {
    "prompt": "You",
    "reply": "Agent",
    "thinking": "Thinking",
    "tool_call": "Tool",
    "tool_result": "Output",
    "summary": "Summary",
    "injected": "Added context",
    "other": "Note",
}
_COMPACTION, _PASTED = Flag.COMPACTION.value, Flag.PASTED.value


class Slot(msgspec.Struct, gc=False):
    """A turn, or a tool call with its results."""

    id: str
    kind: Kind
    abandoned: bool
    compaction: bool
    row: int
    results: tuple[int, ...] = ()


@dataclass(frozen=True)
class Outline:
    session: SessionView
    slots: list[Slot]
    position: dict[str, int]
    """The slot of each turn, or for one that is hidden the slot before it."""
    hidden: frozenset[str]
    prompts: list[int]


@dataclass(frozen=True)
class TurnBlock:
    turn: Turn
    results: list[Turn]
    abandoned: bool


def name_of(turn: Turn) -> str:
    special = {"Context compacted": turn.compaction, "Gap in the capture": turn.gap, "Pasted handoff": turn.pasted}
    special["Kept file"] = bool(turn.artifact)
    return next((name for name, applies in special.items() if applies), one_line(turn.tool, 60) or NAMES[turn.kind])


def outline_of(reader: Reader, session: SessionView, *, spoken_only: bool) -> Outline:
    slots: list[Slot] = []
    position: dict[str, int] = {}
    calls: dict[str, int] = {}
    hidden = []
    for turn, kind, flags, abandoned, call, row in reader.turns.briefs(session.id):
        if spoken_only and kind not in ("prompt", "reply") and not flags & (_COMPACTION | _PASTED):
            position[turn] = max(0, len(slots) - 1)
            hidden.append(turn)
        elif kind == "tool_result" and call in calls:
            position[turn] = calls[call]
            slots[calls[call]].results += (row,)
        else:
            position[turn] = len(slots)
            if kind == "tool_call" and call:
                calls[call] = len(slots)
            slots.append(Slot(turn, kind, bool(abandoned), bool(flags & _COMPACTION), row))
    prompts = [at for at, slot in enumerate(slots) if slot.kind == "prompt"]
    return Outline(session, slots, position, frozenset(hidden), prompts)


def blocks_of(reader: Reader, slots: Sequence[Slot], *, whole: bool) -> list[TurnBlock]:
    """Unless `whole`, a turn's text ends after its first 100,000 characters."""
    read = reader.turns.whole if whole else reader.turns.beginning
    blocks = []
    for slot in slots:
        turn, *results = map(read, reader.turns.at_rows([slot.row, *slot.results]))
        blocks.append(TurnBlock(turn, results, slot.abandoned))
    return blocks
