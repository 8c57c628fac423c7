"""The one rule for which space a folder belongs to. It puts what is on the disk together with what is archived."""

import posixpath
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Space
from pantheon_desktop.projects.detection import Project, linked_worktrees, project_at
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.spaces import in_force, may_be_one_checkout, places_in


def project_of(reader: Reader, cwd: str, recorded_remote: str = "") -> Project:
    """Return the project of a folder. Git may still list one that is gone as a worktree of an archived project."""
    project = project_at(cwd, recorded_remote)
    if project.missing and project.folder and not project.remote:
        for (repository,) in list(reader.db.execute("SELECT DISTINCT folder FROM places WHERE repository")):
            if any(folder_paths.is_within(Path(cwd).as_posix(), worktree) for worktree in linked_worktrees(repository)):
                project = project_at(repository)
                break
    while reader.loader.is_withdrawn(project.space_id):
        project = replace(project, life=project.life + 1)
    return project


def is_forgotten(reader: Reader, project: Project, when: float | None = None) -> bool:
    """Say whether a project was forgotten, and had not been let in again by `when`, which is in seconds or else now."""
    # By its folder too, as a project's id changes when it gains a remote.
    was_forgotten = bool(project.life) or reader.loader.is_withdrawn(derive_id("space", project.folder))
    since = reader.db.execute("SELECT max(since) FROM places WHERE space = ?", (project.space_id,)).get
    return was_forgotten and not (since and (when is None or when * 1000 >= since))


def places_of(reader: Reader, project: Project) -> list[Space]:
    """Return the archived places that show a project's space, the surest first. Another remote is another project."""
    own = places_in(reader.db, "space = ?", project.space_id)
    if own or not project.folder:
        return own
    at_its_path = in_force(places_in(reader.db, "folder = ?", project.folder))
    return [place for place in at_its_path if _is_the_same_checkout(place, project)]


def space_of(reader: Reader, project: Project) -> str | None:
    """Return the name of a project's space, if any of it is archived."""
    names = (reader.catalog.name_of(place.id) for place in places_of(reader, project))
    return next(filter(None, names), None)


def space_at(reader: Reader, cwd: str) -> str | None:
    """Return the name of a folder's space, if any of it is archived."""
    return space_of(reader, project_of(reader, cwd)) if cwd else None


def place_of(reader: Reader, project: Project, mask: Callable[[str], str]) -> Space:
    """Make the record of a project's folder. It says so if the checkout began as a clone of a starter."""
    place = project.place(mask)
    earlier = in_force(places_in(reader.db, "folder = ?", place.folder))
    starters = (one.id for one in earlier if may_be_one_checkout(one.birth, place.birth) and was_a_starter(one, place))
    return msgspec.structs.replace(place, left=min(starters, default=""))


def was_a_starter(earlier: Space, later: Space) -> bool:
    """Say whether a checkout that changed its remote became a project of its own, and was not moved or renamed.

    Whoever starts from a template clones it under the new project's name. A plain clone has its remote's name.
    """
    old_name, new_name = posixpath.basename(earlier.remote), posixpath.basename(later.remote)
    if not (old_name and new_name) or earlier.folder != later.folder or old_name in (new_name, later.name.lower()):
        return False
    return later.name.lower() == new_name or bool(earlier.birth and earlier.birth == later.birth)


def _is_the_same_checkout(place: Space, project: Project) -> bool:
    if place.birth and project.birth:
        return place.birth == project.birth
    return not (place.remote and project.remote) or place.remote == project.remote
