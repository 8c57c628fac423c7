"""Decides which spaces and sessions a vault may send files about, so that a shared vault cannot touch any other."""

from datetime import UTC, datetime

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.records import Placement
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.archive import Writer

_SELECT_KNOWN_IDS = "SELECT id FROM spaces UNION SELECT space FROM sessions UNION SELECT name FROM withdrawn"


class VaultScope:
    """The spaces that are placed in a vault, and any space that this machine has never seen.

    A scope is valid for one transaction of the writer.
    """

    def __init__(self, writer: Writer, vault: str, machine: str) -> None:
        self._writer = writer
        self._vault = vault
        self._machine = machine
        self._placements = writer.placements.seen_from(machine)
        self._known_ids = {known_id for (known_id,) in writer.db.execute(_SELECT_KNOWN_IDS)} | {USER_SPACE}
        self._claimed_spaces: set[str] = set()

    def includes_space(self, space: str) -> bool:
        """Return whether the vault may send files of a space."""
        return self._is_new(space) or space in self._claimed_spaces or self._placements.vault_of(space) == self._vault

    def includes(self, subject: str) -> bool:
        """Return whether the vault may refer to a session or a space. Tombstones name either by its id alone."""
        if self._writer.loader.is_withdrawn(subject):
            return True
        space = self._writer.catalog.space_of(subject) or subject
        return self.includes_space(space)

    def claim(self, space: str) -> None:
        """Place a space in the vault, if it is new to this machine.

        Call this before writing the space's first file. Otherwise a crash could leave the space without a placement,
        and it would be sent to the default vault.
        """
        if self._vault == DEFAULT_VAULT or not self._is_new(space):
            return
        placement = Placement(
            space=space, time=datetime.now(UTC), vault=self._vault, machine=self._machine, arrived=True
        )
        self._writer.add_placement(placement)
        self._claimed_spaces.add(space)

    def _is_new(self, space: str) -> bool:
        return not (space in self._known_ids or space in self._claimed_spaces or self._placements.is_placed(space))
