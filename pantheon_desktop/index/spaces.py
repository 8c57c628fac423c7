"""Joins the places in which one project was seen into one space, and names it.

Capture can only record what it finds at the time: a folder before it had a remote, or after it was deleted. The
joining depends on nothing but the set of records, so every machine with the same vault sees the same spaces.
"""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from pantheon_desktop.records import Space


def resolve(places: Sequence[Space], namings: Sequence[tuple[str, str, str]]) -> dict[str, tuple[str, str]]:
    """For each recorded space id, the id and the name of the space that it is part of.

    `namings` are the user's, oldest first, as the space, its name and the space that it is merged into.
    """
    joined = _moved_remotes(places)
    repositories: dict[str, str] = {}
    for place in sorted(places, key=lambda place: (not place.remote, place.id)):
        if place.folder and (place.remote or place.repository):
            repositories.setdefault(place.folder, joined.get(place.id, place.id))

    members: dict[str, list[Space]] = defaultdict(list)
    canonical: dict[str, str] = {}
    for place in sorted(places, key=lambda place: (place.missing, place.folder)):
        owner = canonical.setdefault(place.id, joined.get(place.id) or _owner(place, repositories))
        members[owner].append(place)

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
        if place.remote:
            by_folder[place.folder].append(place)
    groups = {place.id: {place.id} for place in places if place.remote}
    for one, other in (pair for seen in by_folder.values() for pair in itertools.combinations(seen, 2)):
        names = {posixpath.basename(one.remote), posixpath.basename(other.remote)}
        if len(names) == 1 or one.name.lower() in names:
            group = groups[one.id] | groups[other.id]
            groups |= dict.fromkeys(group, group)
    return {space: min(group) for space, group in groups.items()}


def _owner(place: Space, repositories: dict[str, str]) -> str:
    folder = PurePosixPath(place.folder)
    # The top two levels are left out: a home folder that is a repository does not own every project in it.
    above = [parent for parent in folder.parents if len(parent.parts) > 3] if place.missing else []
    return next((repositories[str(path)] for path in (folder, *above) if str(path) in repositories), place.id)


def _naming_order(place: Space) -> tuple[bool, bool, int, str]:
    """The folder that is called what the remote is, else a repository's, else the shortest."""
    called_as_remote = place.remote.rpartition("/")[2] == place.name.lower()
    return not called_as_remote, not (place.repository or place.remote), len(place.folder), place.name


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
