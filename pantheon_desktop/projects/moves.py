"""Moves sessions to another space, and finds those that are likely to be in a wrong one."""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from pantheon_desktop.core import folder_paths, records
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Placement, Space
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.projects.detection import project_at
from pantheon_desktop.projects.identity import was_a_starter
from pantheon_desktop.projects.remotes import is_named_after
from pantheon_desktop.projects.spelling import respell
from pantheon_desktop.storage.archive import Archive, Reader, Writer
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.placement import Placements
from pantheon_desktop.storage.index.spaces import current_places
from pantheon_desktop.storage.vault.store import session_stream


class Stray(NamedTuple):
    """Sessions that are in a space by mistake, and the place that they belong to."""

    space: str
    sessions: list[str]
    place: Space


def move_sessions(archive: Archive, writer: Writer, sessions: Iterable[str], space: str) -> list[str]:
    """Put sessions in a space, with their subagents and the forks that they share turns with. Return all of those.

    A space that has no vault yet gets theirs. Their files are written anew, so that none of them names the old space.
    """
    reader = archive.reader_in(writer)
    headers = [reader.catalog.session(session).header for session in _family_of(reader, sessions)]
    _keep_in_their_vault(archive, writer, {header.space for header in headers}, space)
    writer.seal()

    withdrawal = Withdrawal(writer, archive.vault)
    for header in headers:
        stream = session_stream(header.id)
        new_header = records.encode(replace(header, space=space, moves=header.moves + 1))
        new_files = {}
        for path in withdrawal.files_of(stream):
            lines = [line for _, line in archive.vault.lines(path)]
            new_files[path] = [new_header, *lines[1:]]
        withdrawal.rewrite(stream, header.space, new_files)
        withdrawal.drop_overviews(header.space, header.id)
        archive.reconcile(writer)
    return [header.id for header in headers]


def follow_departures(archive: Archive) -> None:
    """Move the earlier sessions of each checkout that has left its starter, and is now a project of its own."""
    with archive.reading() as reader:
        placements = reader.placements.seen_from(archive.machine)
        strays = [_left_behind(reader, place) for place in reader.spaces.departures()]
        movable = [stray for stray in strays if stray.sessions and _may_move(reader, placements, stray)]
    for stray in movable:
        with archive.writing() as writer:
            move_sessions(archive, writer, stray.sessions, stray.place.id)


def likely_strays(reader: Reader, mask: Callable[[str], str]) -> Iterator[Stray]:
    """Yield the sessions that joined a space only through a starter that they were cloned from, or a home folder."""
    places = current_places(reader.spaces.places())
    departed = list(_with_a_remote_of_their_own(reader, places))
    yield from departed

    explained = {stray.place.folder for stray in departed}
    yield from _clones_with_names_of_their_own(reader, [place for place in places if place.folder not in explained])
    yield from _worktrees_in_home_spaces(reader, places, mask)


def _with_a_remote_of_their_own(reader: Reader, places: list[Space]) -> Iterator[Stray]:
    """Yield each checkout that went from a remote which has other clones to a remote of its own name."""
    by_folder = defaultdict(list)
    clones_of_space = defaultdict(set)
    for place in places:
        by_folder[place.folder].append(place)
        clones_of_space[place.id].add(_clone_of(place))

    for same_folder in by_folder.values():
        for earlier, later in itertools.permutations(same_folder, 2):
            was_shared = len(clones_of_space[earlier.id]) > 1
            has_own_name = later.name.lower() == posixpath.basename(later.remote)
            if was_shared and has_own_name and was_a_starter(earlier, later):
                yield _left_behind(reader, replace(later, left=earlier.id))


def _clones_with_names_of_their_own(reader: Reader, places: list[Space]) -> Iterator[Stray]:
    """Yield the clones of one remote that one user has given unrelated names, such as `shop` and `clinic`."""
    clones = defaultdict(list)
    for place in places:
        if place.remote and place.repository and not is_named_after(place.name, place.remote):
            clones[place.id, folder_paths.enclosing_home(place.folder)].append(place)

    for siblings in clones.values():
        initials = {place.name.lower()[:3] for place in siblings}  # `agent-1` and `agent-2` are one project.
        if len(initials) > 1 and len(set(map(_clone_of, siblings))) > 1:
            for place in siblings:
                own_id = derive_id("space", place.folder)
                yield _left_behind(reader, replace(place, id=own_id, remote="", left=place.id))


def _clone_of(place: Space) -> str:
    """Return what tells one clone from another. A clone keeps its birth when its folder is renamed."""
    return place.birth or place.folder


def _worktrees_in_home_spaces(reader: Reader, places: list[Space], mask: Callable[[str], str]) -> Iterator[Stray]:
    """Yield the sessions of launchers' worktrees that are in the space of a home folder."""
    for home in places:
        if home.remote or not folder_paths.is_home(home.folder):
            continue
        for header in reader.catalog.unmoved_headers(home.id):
            project = project_at(header.cwd)
            if project.worktree:
                yield Stray(home.id, [header.id], project.place(mask))


def _left_behind(reader: Reader, place: Space) -> Stray:
    """Return the sessions that a checkout had in the space that it has left."""
    sessions = [
        header.id
        for header in reader.catalog.unmoved_headers(place.left)
        if folder_paths.is_within(respell(header.cwd).lower(), place.folder.lower())
    ]
    return Stray(place.left, sessions, place)


def _family_of(reader: Reader, sessions: Iterable[str]) -> list[str]:
    """Return these sessions with their parents, subagents and forks.

    A fork's first turns have their text in its source, which must therefore be in the same vault.
    """
    family = list(dict.fromkeys(sessions))
    for session in family:  # The list grows meanwhile.
        family += [other for other in reader.catalog.relatives(session) if other not in family]
    return family


def _may_move(reader: Reader, placements: Placements, stray: Stray) -> bool:
    is_same_vault = placements.vault_of(stray.space) == placements.vault_of(stray.place.id)
    return is_same_vault or _is_new(reader, placements, stray.place.id)


def _is_new(reader: Reader, placements: Placements, space: str) -> bool:
    """Return whether nobody has chosen a space's vault, and it is held back or has no sessions."""
    if any(placements.is_placed(member) for member in reader.spaces.members(space)):
        return False
    return space in placements.hold_reasons or not reader.catalog.folders(reader.spaces.canonical(space))


def _keep_in_their_vault(archive: Archive, writer: Writer, sources: set[str], target: str) -> None:
    """Give a new target space the vault of the source spaces, or refuse a move from one vault to another."""
    placements = writer.placements.seen_from(archive.machine)
    # Nothing of a space that is held back has left, so its sessions can go anywhere.
    vaults = {placements.vault_of(source) for source in sources if source not in placements.unidentified}

    if len(vaults) == 1 and _is_new(archive.reader_in(writer), placements, target):
        vault = vaults.pop()
        if vault != DEFAULT_VAULT or target in placements.hold_reasons:
            writer.add_placement(Placement(space=target, time=datetime.now(UTC), vault=vault, machine=archive.machine))
    elif vaults - {placements.vault_of(target)}:
        raise PantheonError(
            "The session and that space are in different vaults.\nMove it to a new space, and give that a vault."
        )
