"""Which space a memory or a skill goes to."""

from pantheon_desktop.capture.file_import import destination
from pantheon_desktop.capture.source_import import Destination
from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.identity import place_of, project_of, space_at
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.space_catalog import NO_SPACE


def resolve_space(
    reader: Reader, settings: Settings, space: str | None, folder: str, *, is_the_users: bool = False
) -> Destination:
    """A folder that is no repository and has no sessions, such as a chat app's, is not a project."""
    masker, project = Masker(settings.capture.mask), project_of(reader, folder)
    ArchiveGate(reader, settings.capture.exclude).refuse_if_kept_out(folder, "nothing was stored")
    space = space if space and space != NO_SPACE else space_at(reader, folder)
    if is_the_users or not (space or (folder and project.repository)):
        return Destination(USER_SPACE, None)
    if space:
        return destination(reader, space, masker)
    return Destination(project.space_id, place_of(reader, project, masker.mask))
