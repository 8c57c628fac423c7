"""Which space a command, a hook or a tool call is about when it names none."""

from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import NO_SPACE, SessionRow


def scope_at(reader: Reader, settings: Settings, folder: str) -> str | None:
    """Return the name of a folder's space. A project that has none gets one that is empty, and never another's.

    None means that the folder is no project, as the home folder is not, and so all spaces are in scope.
    """
    if not folder:
        return None
    project = identity.project_of(reader, folder)
    if ArchiveGate(reader, settings.exclude).keeps_out(folder):
        return NO_SPACE
    return identity.space_of(reader, project) or (NO_SPACE if project.repository or project.worktree else None)


def forgotten_notice(reader: Reader, session: SessionRow) -> str | None:
    """Say so if a forgotten session of this one's space was in use after it, and so is the one that the user means."""
    kept_out = ArchiveGate(reader, ()).kept_out
    last_use = max(map(kept_out.last_use_of_the_forgotten, reader.catalog.members(session.header.space)))
    if session.updated and last_use > session.updated.timestamp() * 1000:
        return f"The session that you used last was forgotten, so this is the older session {session.header.id}."
    return None
