"""Who is reading or writing, and so what they see and where their memories go."""

from dataclasses import dataclass

from pantheon_desktop.archive import Reader
from pantheon_desktop.capture.importing import destination
from pantheon_desktop.capture.projects import is_excluded, project_at
from pantheon_desktop.capture.transfer import Destination
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import USER_SPACE
from pantheon_desktop.index.database import LANDMARK
from pantheon_desktop.masking import Masker
from pantheon_desktop.memory.reading import Scope
from pantheon_desktop.settings import Settings

_PROMPTS_OF_A_TASK = 3


@dataclass(frozen=True)
class Asker:
    name: str
    session: str | None = None


USER = Asker("user")


def scope_for(reader: Reader, space: str | None, by: Asker) -> Scope:
    spaces = [*reader.catalog.members(reader.catalog.space_named(space)), USER_SPACE] if space else None
    return Scope(spaces) if by == USER else Scope(spaces, by.name, _lineage(reader, by.session))


def home_of(reader: Reader, settings: Settings, space: str | None, folder: str, *, is_the_users: bool) -> Destination:
    """A folder that is no repository and has no sessions, such as a chat app's, is not a project."""
    masker, project = Masker(settings.mask), project_at(folder)
    if folder and is_excluded(settings.exclude, folder, project):
        raise PantheonError("The user has excluded this project from Pantheon, so nothing was stored.")
    space = space or (reader.catalog.space_at(project.space_id, project.folder) if folder else None)
    if is_the_users or not (space or (folder and project.repository)):
        return Destination(USER_SPACE, None)
    return destination(reader, space, masker) if space else Destination(project.space_id, project.place(masker.mask))


def task_of(reader: Reader, by: Asker) -> str:
    """Its session's title and latest prompts."""
    if not by.session:
        return ""
    rows = f"SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {LANDMARK}"
    latest = f"t.row IN ({rows} AND kind = 'prompt' AND NOT abandoned ORDER BY seq DESC LIMIT {_PROMPTS_OF_A_TASK})"
    prompts = (reader.turns.beginning(pointer).text[:2000] for pointer in reader.turns.pointers(latest, by.session))
    return "\n".join([reader.catalog.session(by.session).title or "", *prompts])


def _lineage(reader: Reader, session: str | None) -> list[str]:
    sessions: list[str] = []
    while session and session not in sessions:
        sessions.append(session)
        sql = "SELECT coalesce(parent, continues, CAST(header AS TEXT) ->> 'forked_from') FROM sessions WHERE id = ?"
        session = reader.db.execute(sql, (session,)).get
    return sessions
