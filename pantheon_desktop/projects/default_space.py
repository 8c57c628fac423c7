"""Decides which space a command, a hook or a tool call is about when it names none."""

from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.detection import looks_like_project
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.space_catalog import NO_SPACE


def scope_at(reader: Reader, settings: Settings, folder: str) -> str | None:
    """Return the name of a folder's space. A project that has none gets `NO_SPACE`, which is empty.

    None means that the folder is no project, as the home folder is not, and so all spaces are in scope.
    """
    if not folder:
        return None
    if ArchiveGate(reader, settings.capture.exclude).keeps_out(folder):
        return NO_SPACE
    project = identity.project_of(reader, folder)
    if space := identity.space_of(reader, project):
        return space
    return NO_SPACE if looks_like_project(project) else None


def forgotten_notice(reader: Reader, session: SessionRow) -> str | None:
    """Return a notice if a forgotten session of the same space was used later, and so is the one that is meant."""
    kept_out = KeptOut(reader.archive.locations.kept_out)
    members = reader.spaces.members(session.header.space)
    last_use = max(kept_out.last_use_of_the_forgotten(member) for member in members)
    if session.updated and last_use > session.updated.timestamp() * 1000:
        return f"The session that you used last was forgotten, so this is the older session {session.header.id}."
    return None
