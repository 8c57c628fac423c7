"""Who is reading or writing, and so what they see."""

from dataclasses import dataclass

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import MemoryScope

_PROMPTS_OF_A_TASK = 3


@dataclass(frozen=True)
class Requester:
    name: str
    session: str | None = None
    task: str = ""
    """In its own words, for where its session is not known."""


USER = Requester("user")


def scope_for(reader: Reader, space: str | None, by: Requester) -> MemoryScope:
    """Return what a requester may see of a named space and the user's own memories, or with None of all spaces."""
    spaces = [*reader.spaces.members(reader.spaces.resolve_name(space)), USER_SPACE] if space else None
    lineage = [by.session, *reader.lineages.ancestors(by.session)] if by.session else []
    if reader.scope is not None:
        # Short-term memories and vectors are kept outside the index, so the reader's own limit does not cover them.
        allowed = reader.scope.spaces
        return MemoryScope(sorted(allowed.intersection(spaces or allowed)), by.name, lineage)
    if by == USER:
        return MemoryScope(spaces)
    return MemoryScope(spaces, by.name, lineage)


def task_of(reader: Reader, by: Requester) -> str:
    """Its session's title and latest prompts."""
    if not by.session:
        return by.task[:4000]
    latest = reader.turns.latest_prompts(by.session, _PROMPTS_OF_A_TASK)
    prompts = (reader.turns.beginning(pointer).text[:2000] for pointer in latest)
    return "\n".join([reader.catalog.session(by.session).title or "", *prompts])
