"""The one rule for which space a folder belongs to. It combines what is on the disk with what is archived."""

import posixpath
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Space
from pantheon_desktop.projects.detection import Project, linked_worktrees, project_at
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.projects.remotes import is_clone_of_starter
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.spaces import current_places, may_be_one_checkout


def project_of(reader: Reader, cwd: str, recorded_remote: str = "") -> Project:
    """Return the project of a folder. `recorded_remote` is the remote that a client recorded there, if any."""
    project = project_at(cwd, recorded_remote)
    if project.missing and project.folder and not project.remote:
        project = _project_of_deleted_worktree(reader, cwd) or project

    if _has_left_its_remote(reader, project):
        project = replace(project, remote="", left=project.space_id)
    if _reuses_folder(reader, project):
        project = replace(project, reuses_folder=True)

    while reader.loader.is_withdrawn(project.space_id):
        project = replace(project, times_forgotten=project.times_forgotten + 1)
    return project


def is_forgotten(reader: Reader, project: Project, when: float | None = None) -> bool:
    """Return whether a project was forgotten, and had not been let in again by `when`, in seconds, or by now."""
    places = reader.spaces.places_of(project.space_id)
    if allowed_at := max((place.since for place in places), default=0):
        return when is not None and when * 1000 < allowed_at
    if project.times_forgotten:
        return True
    if places:
        return False

    # A project gets another id when it gains or changes a remote, and when its folder is renamed.
    if reader.loader.is_withdrawn(derive_id("space", project.folder)):
        return True
    return KeptOut(reader.archive.locations.kept_out).is_forgotten_repository(project.birth)


def places_of(reader: Reader, project: Project) -> list[Space]:
    """Return the archived places that show a project's space, the surest first. Another remote is another project."""
    own = reader.spaces.places_of(project.space_id)
    if own or not project.folder:
        return own
    at_same_path = current_places(reader.spaces.places_at(project.folder))
    return [place for place in at_same_path if _is_same_checkout(place, project)]


def spaces_around(reader: Reader, cwd: str) -> set[str]:
    """Return the recorded ids of a folder's space, or else those of the innermost space whose folder encloses it."""
    project = project_of(reader, cwd)
    if places := places_of(reader, project):
        return {place.id for place in places}

    enclosing = [
        place
        for place in current_places(reader.spaces.places())
        if folder_paths.is_within(project.folder, place.folder) and _can_own_subfolders(place)
    ]
    innermost = max((place.folder for place in enclosing), key=len, default="")
    return {place.id for place in enclosing if place.folder == innermost}


def space_of(reader: Reader, project: Project) -> str | None:
    """Return the name of a project's space, if any of it is archived."""
    for place in places_of(reader, project):
        if name := reader.spaces.name_of(place.id):
            return name
    return None


def space_at(reader: Reader, cwd: str) -> str | None:
    """Return the name of a folder's space, if any of it is archived."""
    return space_of(reader, project_of(reader, cwd)) if cwd else None


def place_of(reader: Reader, project: Project, mask: Callable[[str], str]) -> Space:
    """Make the record of a project's folder. The record names the starter that the checkout began as, if any."""
    place = project.place(mask)
    starters = [
        earlier.id
        for earlier in current_places(reader.spaces.places_at(place.folder))
        if may_be_one_checkout(earlier.birth, place.birth) and was_a_starter(earlier, place)
    ]
    return msgspec.structs.replace(place, left=min(starters, default=place.left))


def was_a_starter(earlier: Space, later: Space) -> bool:
    """Return whether a checkout that changed its remote became a project of its own, and was not moved or renamed.

    Whoever starts from a template clones it under the new project's name. A plain clone has its remote's name.
    """
    old_name = posixpath.basename(earlier.remote)
    new_name = posixpath.basename(later.remote)
    folder_name = later.name.lower()
    if not old_name or not new_name or earlier.folder != later.folder:
        return False
    if old_name in (new_name, folder_name):
        return False
    is_same_repository = bool(earlier.birth) and earlier.birth == later.birth
    return folder_name == new_name or is_same_repository


def _project_of_deleted_worktree(reader: Reader, cwd: str) -> Project | None:
    """Return the archived project whose repository still lists a deleted folder as its worktree."""
    for repository in reader.spaces.repository_folders():
        if any(folder_paths.is_within(Path(cwd).as_posix(), worktree) for worktree in linked_worktrees(repository)):
            return project_at(repository)
    return None


def _has_left_its_remote(reader: Reader, project: Project) -> bool:
    """Return whether a checkout is a project of its own, although it still has the remote that it was cloned from."""
    if not project.remote or reader.loader.is_withdrawn(project.space_id):
        return False  # Under a new id, what was forgotten would be archived again.
    if is_clone_of_starter(project.name, project.remote):
        return True
    # The user has split it off.
    return any(
        place.left == project.space_id and not place.remote and may_be_one_checkout(place.birth, project.birth)
        for place in reader.spaces.places_at(project.folder)
    )


def _reuses_folder(reader: Reader, project: Project) -> bool:
    """Return whether a repository that only its folder identifies has taken the place of another."""
    if project.remote or not project.birth:
        return False
    if reader.spaces.places_of(replace(project, reuses_folder=True).space_id):
        return True
    births = {place.birth for place in reader.spaces.places_of(project.space_id) if place.birth}
    return bool(births) and project.birth not in births


def _is_same_checkout(place: Space, project: Project) -> bool:
    if place.birth and project.birth:
        return place.birth == project.birth
    if place.remote and project.remote:
        return place.remote == project.remote
    return True


def _can_own_subfolders(place: Space) -> bool:
    return place.folder != "/" and not folder_paths.is_home(place.folder)
