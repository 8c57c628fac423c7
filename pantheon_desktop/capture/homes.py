"""Which space a memory or a skill goes to."""

from pantheon_desktop.archive import Reader
from pantheon_desktop.capture.importing import destination
from pantheon_desktop.capture.projects import is_excluded, project_at
from pantheon_desktop.capture.transfer import Destination
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import USER_SPACE
from pantheon_desktop.masking import Masker
from pantheon_desktop.settings import Settings


def home_of(
    reader: Reader, settings: Settings, space: str | None, folder: str, *, is_the_users: bool = False
) -> Destination:
    """A folder that is no repository and has no sessions, such as a chat app's, is not a project."""
    masker, project = Masker(settings.mask), project_at(folder)
    if folder and is_excluded(settings.exclude, folder, project):
        raise PantheonError("The user has excluded this project from Pantheon, so nothing was stored.")
    space = space or (reader.catalog.space_at(project.space_id, project.folder) if folder else None)
    if is_the_users or not (space or (folder and project.repository)):
        return Destination(USER_SPACE, None)
    return destination(reader, space, masker) if space else Destination(project.space_id, project.place(masker.mask))
