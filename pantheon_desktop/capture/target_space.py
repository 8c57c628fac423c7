"""Chooses the space that a new memory or skill goes to."""

from pantheon_desktop.capture.file_import import destination_named
from pantheon_desktop.capture.source_import import Destination
from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.identity import place_of, project_of, space_at
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.space_catalog import NO_SPACE


def resolve_target_space(
    reader: Reader, settings: Settings, space: str | None, folder: str, *, is_the_users: bool = False
) -> Destination:
    """Return the named space, else the space of the caller's folder, else the user's own space.

    A folder that is no repository and has no sessions, such as a chat app's, is not a project. With `is_the_users`, the
    result is always the user's own space. Raises PantheonError if the folder's project is excluded or was forgotten.
    """
    masker = Masker(settings.capture.mask)
    project = project_of(reader, folder)
    ArchiveGate(reader, settings.capture.exclude).refuse_if_kept_out(folder, "nothing was stored")
    if is_the_users:
        return Destination(USER_SPACE, None)

    if not space or space == NO_SPACE:
        space = space_at(reader, folder)
    if space:
        return destination_named(reader, space, masker)
    if folder and project.repository:
        return Destination(project.space_id, place_of(reader, project, masker.mask))
    return Destination(USER_SPACE, None)
