"""Joins the places in which one project was seen into one space, and names the space.

Capture can only record what it finds at the time: a folder before it had a remote, or after it was deleted. The
joining depends on nothing but the set of records, so every machine with the same vault sees the same spaces.

There are two steps. First each recorded id is assigned to a project, by its places. Then the user's namings rename
projects and merge them. A project or a space goes by one of its recorded ids.
"""

import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import apsw
import msgspec
from msgspec.structs import replace

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.records import Space

PLACE_FIELDS = ("id", "folder", "remote", "name", "repository", "missing", "birth", "left", "worktree", "since")
"""The fields of a `Space`, in the order of the columns of the table `places`."""

_MIN_ENCLOSING_REPOSITORY_PARTS = 4
"""The root and three folders. A repository in the top two levels does not own every project below it."""
_ID_PREFIX_CHARACTERS = 4


class NamingRow(NamedTuple):
    """The name that the user gave a recorded id, and the id that it is merged into. Either may be empty."""

    space: str
    name: str
    part_of: str


class SpaceRow(NamedTuple):
    """A recorded id, with the canonical id and the name of the space that it is part of."""

    id: str
    canonical: str
    name: str


def places_in(db: apsw.Connection, where: str = "1", *values: str) -> list[Space]:
    """Return the recorded places that meet an SQL condition, by default all places."""
    rows = db.execute(f"SELECT * FROM places WHERE {where}", values)
    return [msgspec.convert(dict(zip(PLACE_FIELDS, row, strict=True)), Space, strict=False) for row in rows]


def current_places(places: Sequence[Space]) -> list[Space]:
    """Return the places, except each place whose checkout has since left its remote for a project of its own."""
    departures = {(place.folder, place.left) for place in places if place.left}
    return [place for place in places if (place.folder, place.id) not in departures]


def may_be_one_checkout(birth: str, other_birth: str) -> bool:
    """Return whether two repositories that were seen at one path can be the same. An empty birth is unknown."""
    return not birth or not other_birth or birth == other_birth


def resolve(places: Sequence[Space], namings: Sequence[NamingRow]) -> list[SpaceRow]:
    """Return a row for each recorded id that has a place. `namings` must be in order, oldest first."""
    project_ids, places_by_project = _assign_projects(places)
    main_places = {project: min(members, key=_naming_order) for project, members in places_by_project.items()}
    latest_namings = {project_ids[naming.space]: naming for naming in namings if naming.space in project_ids}

    canonical_ids = {project: project for project in main_places}
    for project, naming in sorted(latest_namings.items()):
        if naming.name:
            main_places[project] = replace(main_places[project], name=naming.name)
        if naming.part_of in project_ids:
            _merge(canonical_ids, project, into=project_ids[naming.part_of])

    unmerged = {project: place for project, place in main_places.items() if canonical_ids[project] == project}
    names = _distinct_names(unmerged)

    rows = []
    for space_id, project in project_ids.items():
        canonical = canonical_ids[project]
        rows.append(SpaceRow(space_id, canonical, names[canonical]))
    return rows


def _assign_projects(places: Sequence[Space]) -> tuple[dict[str, str], dict[str, list[Space]]]:
    """Return the project of each recorded id, and the places of each project."""
    project_ids: dict[str, str] = {}
    places_by_project: dict[str, list[Space]] = defaultdict(list)

    current = current_places(places)
    finder = _ProjectFinder(current)
    # The first place of a recorded id decides its project.
    for place in sorted(current, key=lambda place: (place.missing, place.folder, not place.birth, place.birth)):
        project = project_ids.setdefault(place.id, finder.project_of(place))
        places_by_project[project].append(place)

    # All checkouts have left these projects, so their remotes name them where they can.
    deserted = [place for place in places if place.id not in project_ids]
    for place in sorted(deserted, key=_naming_order):
        project_ids[place.id] = place.id
        name = posixpath.basename(place.remote) or place.name
        places_by_project[place.id].append(replace(place, name=name))
    return project_ids, places_by_project


def _merge(canonical_ids: dict[str, str], project: str, into: str) -> None:
    """Give a project, and all projects in the same space, the canonical id of another project."""
    old_id = canonical_ids[project]
    new_id = canonical_ids[into]
    for member, canonical in canonical_ids.items():
        if canonical == old_id:
            canonical_ids[member] = new_id


class _ProjectFinder:
    """Finds the project that a place belongs to, among a set of places."""

    def __init__(self, places: Sequence[Space]) -> None:
        self._projects_with_remotes = _join_moved_remotes(places)
        self._repositories_by_folder: dict[str, list[Space]] = defaultdict(list)
        self._by_name: dict[str, list[Space]] = defaultdict(list)
        self._by_slug: dict[str, Space] = {}

        for place in sorted(places, key=lambda place: (not place.remote, place.id)):
            if not place.folder or folder_paths.is_home(place.folder):
                continue
            if place.remote or place.repository:
                self._repositories_by_folder[place.folder].append(place)
            if place.remote or not place.worktree:
                for name in {posixpath.basename(place.folder).lower(), posixpath.basename(place.remote)}:
                    self._by_name[name].append(place)
            if not _is_a_slug(place):
                self._by_slug.setdefault(folder_paths.slug(place.folder), place)

    def project_of(self, place: Space) -> str:
        """Return the id that stands for a place's project."""
        if place.id in self._projects_with_remotes:
            return self._projects_with_remotes[place.id]
        if place.worktree:
            return self._project_named_like(place) or place.id
        if _is_a_slug(place) and (spelled_out := self._by_slug.get(folder_paths.slug(place.folder))):
            return self.project_of(spelled_out)
        if repository := self._repository_of(place):
            return self._projects_with_remotes.get(repository.id, repository.id)
        return place.id

    def _repository_of(self, place: Space) -> Space | None:
        """Return the repository at a place's folder, or for a missing folder the nearest repository around it."""
        own_folder = PurePosixPath(place.folder)
        folders = [own_folder]
        if place.missing:
            folders += [parent for parent in own_folder.parents if len(parent.parts) >= _MIN_ENCLOSING_REPOSITORY_PARTS]

        for folder in folders:
            for repository in self._repositories_by_folder.get(str(folder), ()):
                if may_be_one_checkout(place.birth, repository.birth):
                    return repository
        return None

    def _project_named_like(self, worktree: Space) -> str | None:
        """Return the project that a deleted worktree is named after, if its user has only one project of that name."""
        home = folder_paths.enclosing_home(worktree.folder)
        namesakes = self._by_name.get(posixpath.basename(worktree.folder).lower(), ())
        projects = {
            self.project_of(place) for place in namesakes if folder_paths.enclosing_home(place.folder) in (home, "")
        }
        return projects.pop() if len(projects) == 1 else None


def _join_moved_remotes(places: Sequence[Space]) -> dict[str, str]:
    """Return the project of each recorded id that has a remote.

    A repository whose remote was moved or renamed has several ids, and the lowest stands for the project.
    """
    places_by_folder = defaultdict(list)
    for place in places:
        if place.remote and not folder_paths.is_home(place.folder):
            places_by_folder[place.folder].append(place)

    groups = {place.id: {place.id} for place in places if place.remote}
    for same_folder in places_by_folder.values():
        for first, second in itertools.combinations(same_folder, 2):
            if _is_same_repository(first, second):
                group = groups[first.id] | groups[second.id]
                groups |= dict.fromkeys(group, group)
    return {space_id: min(group) for space_id, group in groups.items()}


def _is_same_repository(first: Space, second: Space) -> bool:
    """Return whether two places with remotes, at one folder, are the same repository.

    The same folder is not enough, as containers check every project out at the same path.
    """
    if first.birth and second.birth:
        return first.birth == second.birth
    remote_names = {posixpath.basename(first.remote), posixpath.basename(second.remote)}
    return len(remote_names) == 1 or first.name.lower() in remote_names


def _is_a_slug(place: Space) -> bool:
    """Return whether a place's folder is only a client's flattened name for a path, such as `/home-me-shop`."""
    return place.missing and place.folder.count("/") == 1 and "-" in place.folder


def _naming_order(place: Space) -> tuple[bool, bool, bool, int, str]:
    """Return a sort key that puts first the place which should name its project.

    That is the folder with the same name as its remote, or else a repository's folder, or else the shortest folder.
    A worktree, a slug or a home folder comes last.
    """
    is_a_stand_in = place.worktree or _is_a_slug(place) or folder_paths.is_home(place.folder)
    is_named_like_remote = posixpath.basename(place.remote) == place.name.lower()
    is_a_repository = bool(place.repository or place.remote)
    return is_a_stand_in, not is_named_like_remote, not is_a_repository, len(place.folder), place.name


def _distinct_names(main_places: dict[str, Space]) -> dict[str, str]:
    """Return a name for each space, from its main place. Both are by canonical id.

    Where two spaces would share a name, the folder above is put in front, and failing that the start of the id.
    """
    names = {space_id: place.name for space_id, place in main_places.items()}
    for space_id in _with_clashing_names(names):
        place = main_places[space_id]
        names[space_id] = f"{PurePosixPath(place.folder).parent.name}/{place.name}"
    for space_id in _with_clashing_names(names):
        names[space_id] = f"{space_id[:_ID_PREFIX_CHARACTERS]}/{main_places[space_id].name}"
    return names


def _with_clashing_names(names: dict[str, str]) -> list[str]:
    """Return the ids of the spaces whose name another space has too, in either case."""
    counts = Counter(name.lower() for name in names.values())
    return [space_id for space_id, name in names.items() if counts[name.lower()] > 1]
