"""The gate for what may leave this machine, for a vault or for a model. In doubt, it holds back."""

import functools
import ipaddress
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlsplit

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.exclusions import names_of_folder
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.placement import Placements
from pantheon_desktop.storage.index.relations import SessionOrigin

_VISITED = "it worked in a project that is not in its vault"
_DERIVED = "it comes from a session that is not in its vault, or quotes one"


class OutgoingGate:
    """Decides which archived spaces and sessions may be sent where. It takes and gives their ids."""

    def __init__(self, reader: Reader, exclude: Sequence[str]) -> None:
        self._reader = reader
        self._exclude = exclude
        self._archive_gate = ArchiveGate(reader, exclude)
        self._relations = reader.relations

    @functools.cached_property
    def placements(self) -> Placements:
        """Which vault each space is in."""
        return self._reader.placements.seen_from(self._reader.archive.machine)

    @functools.cached_property
    def excluded(self) -> set[str]:
        """The spaces and sessions that the user excluded after they were archived. They are sent nowhere."""
        if not self._exclude:
            return set()
        gate = self._archive_gate
        excludes_folder = functools.cache(lambda folder: gate.is_excluded(names_of_folder(folder)))

        excluded = {space for space in self._spaces() if gate.excludes_space(space)}
        for session in self._sessions:
            comes_from_excluded = any(gate.is_excluded(gate.kept_out.names(origin)) for origin in session.origins)
            if session.space in excluded or excludes_folder(session.folder) or comes_from_excluded:
                excluded.add(session.id)
        return excluded

    @property
    def restricts_any(self) -> bool:
        """Whether anything that is archived is excluded, held back or kept out of the default vault."""
        return bool(self.placements.restricts_any or self.placements.hold_reasons or self.excluded)

    @functools.cached_property
    def entangled(self) -> dict[str, str]:
        """The sessions that hold words of a space in another vault than theirs, each with the reason."""
        if not self.restricts_any:
            return {}
        vaults = {session.id: self._vault_of(session) for session in self._sessions}
        # Moving a session is how the user confirms that it belongs where it is.
        confirmed = {session.id for session in self._sessions if session.was_moved}

        entangled = {}
        vaults_at = functools.cache(self._vaults_at)  # Many sessions visit a few folders.
        for session, folder in self._relations.visits():
            if session not in confirmed and vaults_at(folder) - {DEFAULT_VAULT, vaults[session]}:
                entangled[session] = _VISITED

        # This repeats because a subagent of a fork of such a session holds the same words.
        newly_restricted = {session for session, vault in vaults.items() if vault != DEFAULT_VAULT} | entangled.keys()
        while newly_restricted:
            derived = set()
            for session, sources in self._derived_from(newly_restricted).items():
                if session in entangled or session in confirmed:
                    continue
                if any(source in entangled or vaults[source] != vaults[session] for source in sources):
                    derived.add(session)
            entangled |= dict.fromkeys(derived, _DERIVED)
            newly_restricted = derived
        return {session: reason for session, reason in entangled.items() if vaults[session] != LOCAL}

    def withheld(self) -> set[str]:
        """Return the spaces and sessions that go to no vault, whichever vault their space is in."""
        return self.excluded | self.entangled.keys()

    def goes_as_one(self, space: str) -> bool:
        """Return whether all of a space's sessions go to the same place."""
        if len(self.placements.vaults_of(space)) > 1:
            return False
        withheld = self.withheld()
        if not withheld:
            return True
        members = self.placements.members(space)
        return not any(session.id in withheld and session.space in members for session in self._sessions)

    def kept_from(self, url: str) -> set[str]:
        """Return the spaces and sessions of which a model at this address is sent nothing."""
        if _is_this_machine(url):
            return self.excluded
        local_spaces = {space for space in self._spaces() if self.placements.vault_of(space) == LOCAL}
        local_sessions = {session.id for session in self._sessions if session.space in local_spaces}
        return local_spaces | local_sessions | self.withheld()

    def refuse_if_kept_from(self, url: str, *subjects: str) -> None:
        """Raise PantheonError unless these sessions and spaces may be sent to a model at this address."""
        if not self.excluded.isdisjoint(subjects):
            raise PantheonError("The user has excluded this project from Pantheon, so nothing was sent.")
        if not self.kept_from(url).isdisjoint(subjects):
            raise PantheonError(
                "This project is kept on this machine, so nothing was sent.\n"
                "Use a model that runs here, or give the project a vault with `pantheon vault move`."
            )

    @functools.cached_property
    def _sessions(self) -> list[SessionOrigin]:
        return self._relations.origins()

    def _spaces(self) -> list[str]:
        return list(self._reader.spaces.names())

    def _vault_of(self, session: SessionOrigin) -> str:
        return LOCAL if session.id in self.excluded else self.placements.vault_of(session.space)

    def _vaults_at(self, folder: str) -> set[str]:
        """Return the vaults of the project in a folder. An excluded project counts as local."""
        if self._archive_gate.excludes_folder(folder):
            return {LOCAL}
        return {self.placements.vault_of(space) for space in identity.spaces_around(self._reader, folder)}

    def _derived_from(self, sources: set[str]) -> dict[str, set[str]]:
        """Return each session that continues, forks from or quotes any of these sessions, with which of them."""
        origins = {session.id: set(session.origins) for session in self._sessions}
        derived: dict[str, set[str]] = defaultdict(set)
        for session, its_origins in origins.items():
            derived[session] |= its_origins & sources
        for session, sharers in self._relations.sharing_turns_with(sources).items():
            # A sharer that names this session as its origin took the turns from here.
            derived[session] |= {sharer for sharer in sharers if session not in origins[sharer]}
        for session, quoted in self._relations.quoting(sources).items():
            derived[session] |= quoted
        return derived


def _is_this_machine(url: str) -> bool:
    """Return whether an address is a loopback one. No address at all means a model in a process of Pantheon's own."""
    host = urlsplit(url).hostname or "localhost"
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
