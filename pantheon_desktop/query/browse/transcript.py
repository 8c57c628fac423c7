"""Lays a session out as slots, which come from the index alone. A slot's text is read when it comes into view."""

from dataclasses import dataclass

import msgspec

from pantheon_desktop.core.records import Kind, Turn
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.database import Flag

KIND_LABELS: dict[Kind, str] = {
    "prompt": "You",
    "reply": "Agent",
    "thinking": "Thinking",
    "tool_call": "Tool",
    "tool_result": "Output",
    "summary": "Summary",
    "injected": "Added context",
    "other": "Note",
}

_MAX_TOOL_NAME_BYTES = 60
# Plain integers, because they are tested for each turn of a long session.
_COMPACTION = Flag.COMPACTION.value
_NEVER_HIDDEN = Flag.COMPACTION.value | Flag.PASTED.value


class Slot(msgspec.Struct, gc=False):
    """The place in a transcript of one turn, or of a tool call together with its results."""

    id: str
    """The turn's id."""
    kind: Kind
    abandoned: bool
    compaction: bool
    row: int
    """The turn's row in the index."""
    result_rows: tuple[int, ...] = ()
    """The rows in the index of a tool call's results."""


@dataclass(frozen=True)
class Outline:
    """A session's slots in order, and the means to find a turn among them."""

    session: SessionView
    slots: list[Slot]
    index_by_turn: dict[str, int]
    """The index of each turn's slot, by the turn's id. A hidden turn has the index of the slot before it."""
    hidden: frozenset[str]
    """The ids of the turns that the outline leaves out."""
    prompt_indexes: list[int]
    """The indexes of the slots that hold prompts."""


@dataclass(frozen=True)
class TurnBlock:
    """The content of a slot: a turn, and its results if the turn is a tool call."""

    turn: Turn
    results: list[Turn]
    abandoned: bool


def turn_label(turn: Turn) -> str:
    """Return the label that a turn is shown under, such as "You", "Context compacted" or a tool's name."""
    if turn.compaction:
        return "Context compacted"
    if turn.gap:
        return "Gap in the capture"
    if turn.pasted:
        return "Pasted handoff"
    if turn.artifact:
        return "Kept file"
    return one_line(turn.tool, _MAX_TOOL_NAME_BYTES) or KIND_LABELS[turn.kind]


def build_outline(reader: Reader, session: SessionView, *, spoken_only: bool) -> Outline:
    """Return a session's outline. `spoken_only` keeps only prompts, replies, compactions and pasted handoffs."""
    slots: list[Slot] = []
    index_by_turn: dict[str, int] = {}
    index_by_call: dict[str, int] = {}
    hidden_ids = []
    for turn_id, kind, flags, abandoned, call, row in reader.turns.briefs(session.id):
        is_hidden = spoken_only and kind not in ("prompt", "reply") and not flags & _NEVER_HIDDEN
        if is_hidden:
            index = max(0, len(slots) - 1)
            hidden_ids.append(turn_id)
        elif kind == "tool_result" and call in index_by_call:
            index = index_by_call[call]
            slots[index].result_rows += (row,)
        else:
            index = len(slots)
            slots.append(Slot(turn_id, kind, bool(abandoned), bool(flags & _COMPACTION), row))
            if kind == "tool_call" and call:
                index_by_call[call] = index
        index_by_turn[turn_id] = index

    prompt_indexes = [index for index, slot in enumerate(slots) if slot.kind == "prompt"]
    return Outline(session, slots, index_by_turn, frozenset(hidden_ids), prompt_indexes)


def read_block(reader: Reader, slot: Slot, *, whole: bool) -> TurnBlock:
    """Read a slot's turns from the vault. Unless `whole` is true, each text ends after its first 100,000 characters."""
    read_turn = reader.turns.read_full if whole else reader.turns.read_start
    pointers = reader.turns.at_rows([slot.row, *slot.result_rows])
    turn, *results = [read_turn(pointer) for pointer in pointers]
    return TurnBlock(turn, results, slot.abandoned)
