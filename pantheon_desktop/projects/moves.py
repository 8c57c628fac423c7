"""Moves sessions to another space, and finds those that are likely to be in a wrong one."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from pantheon_desktop.core import folder_paths, records
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Placement, Session, Space
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.projects.detection import project_at, respell
from pantheon_desktop.projects.identity import was_a_starter
from pantheon_desktop.storage.archive import Archive, Reader, Writer
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.placement import Placements
from pantheon_desktop.storage.index.spaces import in_force, places_in
from pantheon_desktop.storage.vault.store import session_stream

_HEADERS = "SELECT header FROM sessions WHERE parent IS NULL AND moves = 0 AND space = ?"


class Stray(NamedTuple):
    """Sessions that are in a space by a mistake, and the place that they belong to."""

    space: str
    sessions: list[str]
    place: Space


def move_sessions(archive: Archive, writer: Writer, sessions: Iterable[str], space: str) -> list[str]:
    """Put sessions in a space, with their subagents and the forks that they share turns with. Returns all of those.

    A space that has no vault yet gets theirs. Their files are written anew, so that none of them names the old space.
    """
    reader = archive.reader_in(writer)
    headers = [reader.catalog.session(session).header for session in _family_of(reader, sessions)]
    _keep_in_their_vault(archive, writer, {header.space for header in headers}, space)
    writer.seal()
    withdrawal = Withdrawal(writer, archive.vault)
    for header in headers:
        stream = session_stream(header.id)
        first_line = records.encode(replace(header, space=space, moves=header.moves + 1))
        files = {path: [line for _, line in archive.vault.lines(path)] for path in withdrawal.files_of(stream)}
        withdrawal.rewrite(stream, header.space, {path: [first_line, *lines[1:]] for path, lines in files.items()})
        withdrawal.drop_overviews(header.space, header.id)
        archive.take_in(writer)
    return [header.id for header in headers]


def follow_departures(archive: Archive) -> None:
    """Move the earlier sessions of each checkout that has left its starter for a remote of its own."""
    with archive.reading() as reader:
        placements = Placements(reader.db, archive.machine)
        strays = [
            stray
            for place in places_in(reader.db, "left != ''")
            if (stray := _left_behind(reader, place)).sessions and _may_move(reader, placements, stray.space, place.id)
        ]
    for stray in strays:
        with archive.writing() as writer:
            move_sessions(archive, writer, stray.sessions, stray.place.id)


def likely_strays(reader: Reader, mask: Callable[[str], str]) -> Iterator[Stray]:
    """Yield what was joined to a space through a starter that it was cloned from, or through a home folder."""
    by_folder = defaultdict(list)
    for place in in_force(places_in(reader.db)):
        by_folder[place.folder].append(place)
    for folder, places in by_folder.items():
        for earlier, later in itertools.permutations(places, 2):
            is_shared = len({place.folder for place in places_in(reader.db, "space = ?", earlier.id)}) > 1
            if is_shared and later.name.lower() == later.remote.rpartition("/")[2] and was_a_starter(earlier, later):
                yield _left_behind(reader, replace(later, left=earlier.id))
        for home in places if folder_paths.is_home(folder) else ():
            for header in _headers(reader, home.id):
                project = project_at(header.cwd)
                if project.worktree and not home.remote:
                    yield Stray(home.id, [header.id], project.place(mask))


def _left_behind(reader: Reader, place: Space) -> Stray:
    headers = _headers(reader, place.left)
    own = [header.id for header in headers if folder_paths.is_within(respell(header.cwd).lower(), place.folder.lower())]
    return Stray(place.left, own, place)


def _headers(reader: Reader, space: str) -> list[Session]:
    found = (records.decode(header) for (header,) in reader.db.execute(_HEADERS, (space,)))
    return [header for header in found if isinstance(header, Session)]


def _family_of(reader: Reader, sessions: Iterable[str]) -> list[str]:
    """A fork's first turns have their text in its source, which must therefore be in the same vault."""
    related = (
        "SELECT id FROM sessions WHERE parent = ?1 UNION SELECT parent FROM sessions WHERE id = ?1 AND parent IN "
        "(SELECT id FROM sessions) UNION SELECT s.id FROM turns own JOIN turns t ON t.id = own.id "
        "JOIN sessions s ON s.row = t.session WHERE own.session = (SELECT row FROM sessions WHERE id = ?1) "
        f"AND (own.flags | t.flags) & {Flag.COPY}"
    )
    family = list(dict.fromkeys(sessions))
    for session in family:  # It grows meanwhile.
        family += [other for (other,) in reader.db.execute(related, (session,)) if other not in family]
    return family


def _may_move(reader: Reader, placements: Placements, source: str, target: str) -> bool:
    return placements.vault_of(source) == placements.vault_of(target) or _is_new(reader, placements, target)


def _is_new(reader: Reader, placements: Placements, space: str) -> bool:
    """Say whether nobody has chosen a space's vault, and it is held back or has no sessions."""
    members = reader.catalog.members(space)
    has_sessions = bool(reader.catalog.folders(reader.catalog.canonical(space)))
    return not any(map(placements.is_placed, members)) and (space in placements.held or not has_sessions)


def _keep_in_their_vault(archive: Archive, writer: Writer, sources: set[str], target: str) -> None:
    placements, reader = Placements(writer.db, archive.machine), archive.reader_in(writer)
    # Nothing of a space that is held back has left, so it can go anywhere.
    vaults = {placements.vault_of(source) for source in sources if source not in placements.unknown}
    if len(vaults) == 1 and _is_new(reader, placements, target):
        vault = vaults.pop()
        if vault != DEFAULT_VAULT or target in placements.held:
            writer.add_placement(Placement(space=target, time=datetime.now(UTC), vault=vault, machine=archive.machine))
    elif not vaults <= {placements.vault_of(target)}:
        raise PantheonError("Those are in different vaults. Move the session to a new space, and give that a vault.")
