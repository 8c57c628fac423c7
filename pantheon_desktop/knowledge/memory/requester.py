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
    spaces = [*reader.spaces.members(reader.spaces.space_named(space)), USER_SPACE] if space else None
    if reader.fence is not None:
        within = sorted(reader.fence.spaces.intersection(spaces or reader.fence.spaces))
        return MemoryScope(within, by.name, _lineage(reader, by.session), is_fenced=True)
    return MemoryScope(spaces) if by == USER else MemoryScope(spaces, by.name, _lineage(reader, by.session))


def task_of(reader: Reader, by: Requester) -> str:
    """Its session's title and latest prompts."""
    if not by.session:
        return by.task[:4000]
    latest = reader.turns.latest_prompts(by.session, _PROMPTS_OF_A_TASK)
    prompts = (reader.turns.beginning(pointer).text[:2000] for pointer in latest)
    return "\n".join([reader.catalog.session(by.session).title or "", *prompts])


def _lineage(reader: Reader, session: str | None) -> list[str]:
    sessions: list[str] = []
    while session and session not in sessions:
        sessions.append(session)
        sql = "SELECT coalesce(parent, continues, CAST(header AS TEXT) ->> 'forked_from') FROM sessions WHERE id = ?"
        session = reader.db.execute(sql, (session,)).get
    return sessions
