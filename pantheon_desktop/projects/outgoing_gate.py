"""The gate's other side: what may leave this machine, for a vault or for a model. In doubt, it holds back."""

import functools
import ipaddress
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.exclusions import ProjectNames, names_of
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.placement import Placements
from pantheon_desktop.storage.index.spaces import in_force, places_in


class OutgoingGate:
    """Judges archived spaces and sessions, by their ids."""

    def __init__(self, reader: Reader, exclude: Sequence[str]) -> None:
        self._reader = reader
        self._exclude = exclude
        self._gate = ArchiveGate(reader, exclude)

    @functools.cached_property
    def placements(self) -> Placements:
        """Which vault each space is in."""
        return Placements(self._reader.db, self._reader.archive.machine)

    @functools.cached_property
    def excluded(self) -> set[str]:
        """The archived spaces and sessions that the user has excluded since. They are sent to no vault."""
        if not self._exclude:
            return set()
        spaces = [space for (space,) in self._reader.db.execute("SELECT id FROM spaces")]
        found = {space for space in spaces if self._gate.excludes_space(space)}
        excludes_folder = functools.cache(lambda cwd: self._gate.is_excluded(names_of(cwd) if cwd else ProjectNames()))
        for session, space, cwd, origins in self._sessions():
            is_its_own = space in found or excludes_folder(cwd)
            if is_its_own or any(self._gate.is_excluded(self._gate.kept_out.names(origin)) for origin in origins):
                found.add(session)
        return found

    @functools.cached_property
    def entangled(self) -> dict[str, str]:
        """The sessions that hold words of a space that is in another vault than theirs, each with the reason."""
        if not (self.placements.restricts_any or self.placements.held or self.excluded):
            return {}
        vault_of, sessions = self._vault_of, list(self._sessions())
        vaults = {session: LOCAL if session in self.excluded else vault_of(space) for session, space, *_ in sessions}
        placed = {session for (session,) in self._reader.db.execute("SELECT id FROM sessions WHERE moves > 0")}
        found = {
            session: "it worked in a project that is not in its vault"
            for session, vault in self._vaults_visited()
            if vault not in (DEFAULT_VAULT, vaults[session]) and session not in placed
        }
        has_grown = True
        while has_grown:  # A subagent of a fork of such a session is one too.
            has_grown = False
            for session, _, _, origins in sessions:
                allowed = (DEFAULT_VAULT, vaults[session])
                is_tied = any(one in found or vaults.get(one, DEFAULT_VAULT) not in allowed for one in origins)
                if is_tied and session not in found and session not in placed:
                    found[session], has_grown = "it comes from a session that is not in its vault", True
        return {session: reason for session, reason in found.items() if vaults[session] != LOCAL}

    def withheld(self) -> set[str]:
        """Return the spaces and sessions that go to no vault, whichever their space is in."""
        return self.excluded | self.entangled.keys()

    def goes_as_one(self, space: str) -> bool:
        """Say whether all of a space's sessions go to the same place."""
        if len(self.placements.vaults_of(space)) > 1:
            return False
        members, withheld = self.placements.members(space), self.withheld()
        sessions = self._sessions() if withheld else ()
        return not any(session in withheld and home in members for session, home, *_ in sessions)

    def kept_from(self, url: str) -> set[str]:
        """Return the spaces and sessions of which a model at this address is sent nothing."""
        if _is_this_machine(url):
            return self.excluded
        spaces = {space for (space,) in self._reader.db.execute("SELECT id FROM spaces")}
        local = {space for space in spaces if self.placements.vault_of(space) == LOCAL}
        return local | self.withheld() | {session for session, space, *_ in self._sessions() if space in local}

    def refuse_if_kept_from(self, url: str, *subjects: str) -> None:
        """Raise PantheonError unless these sessions and spaces may be sent to a model at this address."""
        if not self.excluded.isdisjoint(subjects):
            raise PantheonError("The user has excluded this project from Pantheon, so nothing was sent.")
        if not self.kept_from(url).isdisjoint(subjects):
            raise PantheonError(
                "This project is kept on this machine, so nothing was sent.\n"
                "Use a model that runs here, or give the project a vault with `pantheon vault move`."
            )

    def _vault_of(self, space: str) -> str:
        return LOCAL if space in self.excluded else self.placements.vault_of(space)

    def _sessions(self) -> Iterator[tuple[str, str, str, list[str]]]:
        """Yield each session's id, space and first folder, and the sessions that it comes from."""
        header = "CAST(header AS TEXT)"
        sql = f"SELECT id, space, {header} ->> 'cwd', parent, {header} ->> 'forked_from', continues FROM sessions"
        for session, space, cwd, *origins in self._reader.db.execute(sql):
            yield session, space, cwd, list(filter(None, origins))

    def _vaults_visited(self) -> Iterator[tuple[str, str]]:
        """Yield each session that changed its folder, with the vault of the project that it went to."""
        places = sorted(in_force(places_in(self._reader.db)), key=lambda place: -len(place.folder))
        projects = [place for place in places if len(place.folder) > 1 and not folder_paths.is_home(place.folder)]

        @functools.cache
        def spaces_at(cwd: str) -> set[str]:
            project = identity.project_of(self._reader, cwd)
            around = [place for place in projects if folder_paths.is_within(project.folder, place.folder)]
            innermost = [place for place in around if place.folder == around[0].folder]
            return {place.id for place in identity.places_of(self._reader, project) or innermost}

        visits = (
            "SELECT s.id, f.value FROM sessions s CROSS JOIN facts f ON f.session = s.row AND f.name = 'cwd' "
            "WHERE f.value != CAST(s.header AS TEXT) ->> 'cwd'"
        )
        for session, cwd in list(self._reader.db.execute(visits)):
            # Nothing that was said in an excluded project is archived, so only where a space is kept counts.
            yield from ((session, self.placements.vault_of(space)) for space in spaces_at(cwd))


def _is_this_machine(url: str) -> bool:
    """Say whether an address is a loopback one. No address at all means a model in a process of Pantheon's own."""
    host = urlsplit(url).hostname or "localhost"
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
