"""Joins the places in which one project was seen into one space, and names it.

Capture can only record what it finds at the time: a folder before it had a remote, or after it was deleted. The
joining depends on nothing but the set of records, so every machine with the same vault sees the same spaces.
"""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import apsw
import msgspec
from msgspec.structs import replace

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.records import Space

COLUMNS = ("id", "folder", "remote", "name", "repository", "missing", "birth", "left", "worktree", "since")
"""The fields of a `Space`, in the order of the table `places`."""


def places_in(db: apsw.Connection, where: str = "1", *values: str) -> list[Space]:
    """Return the recorded places that meet a condition."""
    rows = db.execute(f"SELECT * FROM places WHERE {where}", values)
    return [msgspec.convert(dict(zip(COLUMNS, row, strict=True)), Space, strict=False) for row in rows]


def in_force(places: Sequence[Space]) -> list[Space]:
    """Leave out each place whose checkout has since left its remote for a project of its own."""
    left = {(place.folder, place.left) for place in places if place.left}
    return [place for place in places if (place.folder, place.id) not in left]


def may_be_one_checkout(birth: str, other_birth: str) -> bool:
    """Say whether two repositories that were seen at one path can be the same. A birth may be unknown."""
    return birth == other_birth or not (birth and other_birth)


def resolve(places: Sequence[Space], namings: Sequence[tuple[str, str, str]]) -> dict[str, tuple[str, str]]:
    """For each recorded space id, the id and the name of the space that it is part of.

    `namings` are the user's, oldest first, as the space, its name and the space that it is merged into.
    """
    current = in_force(places)
    joined = _moved_remotes(current)
    owners = _Owners(current, joined)
    members: dict[str, list[Space]] = defaultdict(list)
    canonical: dict[str, str] = {}
    for place in sorted(current, key=lambda place: (place.missing, place.folder, not place.birth, place.birth)):
        owner = canonical.setdefault(place.id, joined.get(place.id) or owners.of(place))
        members[owner].append(place)
    for place in sorted((place for place in places if place.id not in canonical), key=_naming_order):
        canonical[place.id] = place.id  # All of its checkouts have left it, so no folder can name it.
        members[place.id].append(replace(place, name=posixpath.basename(place.remote) or place.name))

    named = {owner: min(group, key=_naming_order) for owner, group in members.items()}
    chosen = {canonical[space]: (name, part_of) for space, name, part_of in namings if space in canonical}
    merged = {owner: owner for owner in named}
    for owner, (name, part_of) in sorted(chosen.items()):
        named[owner] = replace(named[owner], name=name or named[owner].name)
        if part_of in canonical:
            source, target = merged[owner], merged[canonical[part_of]]
            merged = {space: target if now == source else now for space, now in merged.items()}
    names = _distinct_names({owner: place for owner, place in named.items() if merged[owner] == owner})
    return {space: (merged[owner], names[merged[owner]]) for space, owner in canonical.items()}


def _moved_remotes(places: Sequence[Space]) -> dict[str, str]:
    """For each space with a remote, the lowest id among those that are the same repository, moved or renamed.

    The same folder is not enough, as containers check every project out at the same path.
    """
    by_folder = defaultdict(list)
    for place in places:
        if place.remote and not folder_paths.is_home(place.folder):
            by_folder[place.folder].append(place)
    groups = {place.id: {place.id} for place in places if place.remote}
    for one, other in (pair for seen in by_folder.values() for pair in itertools.combinations(seen, 2)):
        names = {posixpath.basename(one.remote), posixpath.basename(other.remote)}
        looks_the_same = len(names) == 1 or one.name.lower() in names
        is_one_checkout = one.birth == other.birth if one.birth and other.birth else looks_the_same
        if is_one_checkout:
            group = groups[one.id] | groups[other.id]
            groups |= dict.fromkeys(group, group)
    return {space: min(group) for space, group in groups.items()}


class _Owners:
    """Finds the project of a place that has no remote."""

    def __init__(self, places: Sequence[Space], joined: dict[str, str]) -> None:
        self._joined = joined
        self._repositories: dict[str, list[Space]] = defaultdict(list)
        self._by_name: dict[str, list[Space]] = defaultdict(list)
        self._by_slug: dict[str, Space] = {}
        for place in sorted(places, key=lambda place: (not place.remote, place.id)):
            if not place.folder or folder_paths.is_home(place.folder):
                continue
            if place.remote or place.repository:
                self._repositories[place.folder].append(place)
            if place.remote or not place.worktree:
                for name in {posixpath.basename(place.folder).lower(), posixpath.basename(place.remote)}:
                    self._by_name[name].append(place)
            if not _is_a_slug(place):
                self._by_slug.setdefault(folder_paths.slug(place.folder), place)

    def of(self, place: Space) -> str:
        """Return the id that stands for a place's project."""
        if place.id in self._joined:
            return self._joined[place.id]
        if place.worktree:
            return self._namesake(place) or place.id
        if _is_a_slug(place) and (spelled_out := self._by_slug.get(folder_paths.slug(place.folder))):
            return self.of(spelled_out)
        folder = PurePosixPath(place.folder)
        # The top two levels are left out, as a repository there does not own every project below it.
        above = [parent for parent in folder.parents if len(parent.parts) > 3] if place.missing else []
        for repository in (found for path in (folder, *above) for found in self._repositories.get(str(path), ())):
            if may_be_one_checkout(place.birth, repository.birth):
                return self._joined.get(repository.id, repository.id)
        return place.id

    def _namesake(self, worktree: Space) -> str | None:
        """Return the project that a deleted worktree is named after, if its user has only one of that name."""
        home = folder_paths.home_of(worktree.folder)
        namesakes = self._by_name.get(posixpath.basename(worktree.folder).lower(), ())
        owners = {self.of(place) for place in namesakes if folder_paths.home_of(place.folder) in (home, "")}
        return owners.pop() if len(owners) == 1 else None


def _is_a_slug(place: Space) -> bool:
    return place.missing and place.folder.count("/") == 1 and "-" in place.folder


def _naming_order(place: Space) -> tuple[bool, bool, bool, int, str]:
    """The folder that is called what the remote is, else a repository's, else the shortest. A stand-in comes last."""
    called_as_remote = place.remote.rpartition("/")[2] == place.name.lower()
    is_a_stand_in = place.worktree or _is_a_slug(place) or folder_paths.is_home(place.folder)
    return is_a_stand_in, not called_as_remote, not (place.repository or place.remote), len(place.folder), place.name


def _distinct_names(named: dict[str, Space]) -> dict[str, str]:
    """Where two spaces would share a name, add the folder above, and failing that the id."""
    names = {owner: place.name for owner, place in named.items()}
    for qualified in (
        {owner: f"{PurePosixPath(place.folder).parent.name}/{place.name}" for owner, place in named.items()},
        {owner: f"{owner[:4]}/{place.name}" for owner, place in named.items()},
    ):
        owners = defaultdict(list)
        for owner, name in names.items():
            owners[name.lower()].append(owner)
        names |= {owner: qualified[owner] for group in owners.values() if len(group) > 1 for owner in group}
    return names
