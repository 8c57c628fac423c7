"""Lists spaces, and builds the records that rename, merge and split them.

Each change is a new record in the vault, so it can be undone.
"""

from collections import defaultdict
from datetime import UTC, datetime

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Naming
from pantheon_desktop.core.settings import LOCAL
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.storage.archive import Reader

_MAX_NAME_CHARACTERS = 60
_MAX_NAME_BYTES = 4 * _MAX_NAME_CHARACTERS  # A character takes up to four bytes of UTF-8.
_RESERVED_NAMES = ("all", "*")  # Commands take these to mean every space.


def list_spaces(reader: Reader, machine: str) -> list[SpaceView]:
    """Return the spaces in the order of their names.

    The space of a starter template is left out once its clones have become projects of their own and it is empty.
    """
    names = reader.spaces.canonical_names()
    session_counts = reader.catalog.counts_by_space()
    merge_targets = set(reader.spaces.merges().values())
    placements = reader.placements.seen_from(machine)
    folders_by_member = defaultdict(set)
    for place in reader.spaces.places():
        if place.folder:
            folders_by_member[place.id].add(place.folder)

    views = []
    for space_id in names.keys() - reader.spaces.unused_starters():
        folders: set[str] = set()
        for member in placements.members(space_id):
            folders |= folders_by_member[member]
        synced_vaults = placements.vaults_of(space_id) - {LOCAL}
        view = SpaceView(
            name=names[space_id],
            sessions=session_counts[space_id],
            folders=sorted(folders),
            merged=space_id in merge_targets,
            vault=min(synced_vaults, default=LOCAL),
            held=placements.reason_to_choose_vault(space_id),
        )
        views.append(view)
    return sorted(views, key=lambda view: view.name.lower())


def plan_rename(reader: Reader, space: str, name: str) -> list[Naming]:
    """Return the record that gives a space a new name. An empty name restores the name of its folder."""
    space_id = reader.spaces.resolve_name(space)
    if len(name.strip()) > _MAX_NAME_CHARACTERS or name.strip().lower() in _RESERVED_NAMES:
        raise PantheonError(f"A space's name has at most {_MAX_NAME_CHARACTERS} characters, and is not “all”.")

    name = one_line(name, _MAX_NAME_BYTES)
    other_names = reader.spaces.canonical_names()
    other_names.pop(space_id, None)
    if name.lower() in map(str.lower, other_names.values()):
        raise PantheonError(f"Another space is called {name!r}. Choose another name, or merge the two.")
    return [Naming(space=space_id, time=datetime.now(UTC), name=name)]


def plan_merge(reader: Reader, space: str, into: str, machine: str) -> list[Naming]:
    """Return the record that makes a space part of the space `into`. Both must be in the same vault."""
    source = reader.spaces.resolve_name(space)
    target = reader.spaces.resolve_name(into)
    if source == target:
        raise PantheonError("Those are one space already.")

    placements = reader.placements.seen_from(machine)
    if len(placements.vaults_of(source) | placements.vaults_of(target)) > 1:
        raise PantheonError("The two spaces are in different vaults. Move them into the same vault first.")
    return [Naming(space=source, time=datetime.now(UTC), name=reader.spaces.chosen_name(source), part_of=target)]


def plan_split(reader: Reader, space: str) -> list[Naming]:
    """Return the records that undo every merge into a space."""
    space_id = reader.spaces.resolve_name(space)
    parts = [part for part, target in reader.spaces.merges().items() if target == space_id]
    return [Naming(space=part, time=datetime.now(UTC), name=reader.spaces.chosen_name(part)) for part in parts]
