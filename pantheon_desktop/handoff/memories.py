"""Chooses and formats the durable memories for a handoff or a space's map.

The memories are never stored with the handoff or the map, because some are private to the user.
"""

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.text import one_line, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.items import CONSTRAINTS, RankedItem
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import StoredMemory

_MAX_MEMORIES_PER_SPACE = 100
_TEXT_BYTES = 400
_AUTHOR_BYTES = 20
_OVERHEAD_BYTES = 60  # For a memory's id, author and citation.


def durable_memories(reader: Reader, space: str | None, room_bytes: int) -> list[StoredMemory]:
    """Return as many of the space's and the user's durable memories as fit, newest first."""
    space_ids = reader.spaces.members(space) if space else ()
    candidates: list[StoredMemory] = []
    for space_id in (*space_ids, USER_SPACE):
        candidates += reader.memories.newest_durable(space_id, _MAX_MEMORIES_PER_SPACE)

    chosen = []
    for stored in sorted(candidates, key=lambda stored: stored.memory.time, reverse=True):
        cost = size_in_bytes(_short_text(stored)) + _OVERHEAD_BYTES
        if cost <= room_bytes:
            chosen.append(stored)
            room_bytes -= cost
    return chosen


def memory_items(memories: list[StoredMemory], state_items: list[RankedItem]) -> list[RankedItem]:
    """Return an item for each memory whose text the working state does not have already."""
    known_texts = {item.text for item in state_items}
    return [
        RankedItem(
            id=stored.memory.id,
            section=CONSTRAINTS,
            role="memory",
            label=f"Memory {_id_and_author(stored)}",
            text=_short_text(stored),
            citation=stored.memory.source,
            claims=claims.MEMORY,
        )
        for stored in memories
        if stored.memory.text not in known_texts
    ]


def memory_section(memories: list[StoredMemory]) -> str:
    """Return the memories as a section of a space's map, or "" if there are none."""
    if not memories:
        return ""

    lines = ["## Durable memory, newest first"]
    for stored in memories:
        citation = f" [{stored.memory.source}]" if stored.memory.source else ""
        lines.append(f'- "{_short_text(stored)}" ({_id_and_author(stored)}){citation}')
    return "\n".join(lines)


def _short_text(stored: StoredMemory) -> str:
    return one_line(stored.gist or stored.memory.text, _TEXT_BYTES)


def _id_and_author(stored: StoredMemory) -> str:
    return f"{stored.memory.id}, by {one_line(stored.memory.author, _AUTHOR_BYTES)}"
