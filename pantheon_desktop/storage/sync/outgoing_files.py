"""Decides which of this machine's files belong in a vault, and which must leave it."""

from collections.abc import Callable

from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.sync.receive import withdrawn_by
from pantheon_desktop.storage.sync.remote_contents import Holding, owed_to, subjects_of, tombstones_in
from pantheon_desktop.storage.vault.git import Tree
from pantheon_desktop.storage.vault.store import WITHDRAWABLE, is_sealed, stream_of, subject_of


class OutgoingFiles:
    """What one vault should hold. `withheld` are the spaces and sessions that go to none, wherever they are placed."""

    def __init__(self, reader: Reader, holding: Holding, committed: Tree, offered: Tree, withheld: set[str]) -> None:
        archive = reader.archive
        self._vault = holding.vault
        self._committed = committed
        self._withheld = withheld
        self._placements = reader.placements.seen_from(archive.machine)
        self._spaces = reader.catalog.spaces_by_session()
        self.is_withdrawn_here: Callable[[str], bool] = reader.loader.covers
        self._tombstones_here = {
            path: found for path, found in tombstones_in(archive.vault).items() if path in committed
        }
        here = self._tombstones_here
        elsewhere = {path: found for path, found in here.items() if not self._belongs(path)}
        self._owed = owed_to(holding, elsewhere, offered.keys(), archive.vault, self._has_left)
        # Other machines would only put back a file whose tombstone they never get.
        self.tombstones = {path for path in here if path in offered or self.has(path) or self._has_left(path)}
        self._withdrawn_there = {
            name for path in self.tombstones for record in here[path] for name in withdrawn_by(record)
        }

    def has(self, path: str) -> bool:
        """Say whether the vault should have a file."""
        if path.startswith("placements/"):
            return self._vault == DEFAULT_VAULT
        return (path in self._owed or self._belongs(path)) and not self.is_withdrawn_here(path)

    def is_unwanted(self, path: str) -> bool:
        """Say whether a file is withdrawn, or has left the default vault and is safe on this machine."""
        if not is_sealed(path) or not path.startswith(WITHDRAWABLE):
            return False
        is_withdrawn = not self._withdrawn_there.isdisjoint((path, subject_at(path)))
        return is_withdrawn or (path in self._committed and self._has_left(path))

    def _belongs(self, path: str) -> bool:
        space = self._space_of(path)
        if not space or self._placements.vault_of(space) != self._vault:
            return False
        subjects = {space, subject_at(path)}
        if path in self._tombstones_here:
            subjects |= subjects_of(path, self._tombstones_here[path])
        return self._withheld.isdisjoint(subjects)

    def _has_left(self, path: str) -> bool:
        space = self._space_of(path)
        if not space or self._vault != DEFAULT_VAULT:
            return False
        return space not in self._placements.held and self._placements.vault_of(space) != DEFAULT_VAULT

    def _space_of(self, path: str) -> str | None:
        subject = subject_at(path) if is_sealed(path) else None
        return self._spaces.get(subject) if subject and path.startswith("sessions/") else subject


def subject_at(path: str) -> str:
    """Return the session or the space that a file of the vault belongs to."""
    return subject_of(stream_of(path))
