"""Durable memories, for a handoff or a space's map. They are never stored with either: some are the user's alone."""

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.text import one_line, size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.items import CONSTRAINTS, Ranked
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import StoredMemory

_MOST, _LONGEST = 100, 400
_AROUND_EACH = 60


def durable_memories(reader: Reader, space: str | None, room: int) -> list[StoredMemory]:
    """The space's and the user's, newest first, as many as fit so many bytes."""
    spaces = [*(reader.spaces.members(space) if space else ()), USER_SPACE]
    found: list[StoredMemory] = []
    for space_id in spaces:
        found += reader.memories.newest_durable(space_id, _MOST)
    fitting = []
    for held in sorted(found, key=lambda held: held.memory.time, reverse=True):
        if (cost := size(_text(held)) + _AROUND_EACH) <= room:
            fitting.append(held)
            room -= cost
    return fitting


def as_items(memories: list[StoredMemory], shown: list[Ranked]) -> list[Ranked]:
    """Leaving out any that the working state has anyway."""
    known = {item.text for item in shown}
    return [
        Ranked(
            id=held.memory.id,
            section=CONSTRAINTS,
            role="memory",
            label=f"Memory {held.memory.id}, by {one_line(held.memory.author, 20)}",
            text=_text(held),
            citation=held.memory.source,
            claims=claims.MEMORY,
        )
        for held in memories
        if held.memory.text not in known
    ]


def as_section(memories: list[StoredMemory]) -> str:
    lines = (
        f'- "{_text(held)}" ({held.memory.id}, by {one_line(held.memory.author, 20)})'
        + f" [{held.memory.source}]" * bool(held.memory.source)
        for held in memories
    )
    return "\n".join(["## Durable memory, newest first", *lines]) if memories else ""


def _text(held: StoredMemory) -> str:
    return one_line(held.gist or held.memory.text, _LONGEST)
