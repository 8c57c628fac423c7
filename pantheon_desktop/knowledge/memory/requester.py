"""Describes who reads or writes memories, which memories they may see, and what they are working on."""

from dataclasses import dataclass

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import MemoryScope

_PROMPTS_PER_TASK = 3
_MAX_PROMPT_CHARACTERS = 2000
_MAX_TASK_CHARACTERS = 4000


@dataclass(frozen=True)
class Requester:
    """The user or the agent that reads or writes memories."""

    name: str
    session: str | None = None
    task: str = ""
    """The requester's own description of its task. It is used only if the session is not known."""


USER = Requester("user")


def scope_for(reader: Reader, space: str | None, by: Requester) -> MemoryScope:
    """Return what a requester may see of a named space and the user's own memories, or with None of all spaces."""
    space_ids = None
    if space:
        space_ids = [*reader.spaces.members(reader.spaces.resolve_name(space)), USER_SPACE]
    lineage = [by.session, *reader.lineages.ancestors(by.session)] if by.session else []

    if reader.scope is not None:
        # Short-term memories and vectors are kept outside the index, so the reader's own limit does not cover them.
        allowed = reader.scope.spaces
        if space_ids:
            allowed = allowed.intersection(space_ids)
        return MemoryScope(sorted(allowed), by.name, lineage)
    if by == USER:
        return MemoryScope(space_ids)
    return MemoryScope(space_ids, by.name, lineage)


def describe_task(reader: Reader, by: Requester) -> str:
    """Return what a requester is working on: its session's title and latest prompts, or else its own description."""
    if not by.session:
        return by.task[:_MAX_TASK_CHARACTERS]

    title = reader.catalog.session(by.session).title or ""
    pointers = reader.turns.latest_prompts(by.session, _PROMPTS_PER_TASK)
    prompts = [reader.turns.read_start(pointer).text[:_MAX_PROMPT_CHARACTERS] for pointer in pointers]
    return "\n".join([title, *prompts])
