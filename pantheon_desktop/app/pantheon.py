"""The facade, with the parts that users manage: clients, vaults, pairing and forgetting."""

import contextlib
import functools
from dataclasses import replace
from typing import TYPE_CHECKING

from pantheon_desktop.app import diagnostics
from pantheon_desktop.app import forget as forgetting
from pantheon_desktop.app.handoffs import HandingOff
from pantheon_desktop.app.install import autostart
from pantheon_desktop.app.space_problems import space_problems
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Team
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.archive import Progress, no_progress, repair
from pantheon_desktop.storage.sync.status import SyncStatus

if TYPE_CHECKING:
    from pantheon_desktop.app.connections.service import Connections
    from pantheon_desktop.app.tokens import Tokens
    from pantheon_desktop.app.vaults import Vaults


@repair.outlasting_a_damaged_index
class Pantheon(HandingOff):
    """One user's archive. Safe to use from several threads and processes at once.

    Methods raise `PantheonError` for what the user can put right, and `OSError` where the disk fails. A `space` is a
    space's name, and None means all of them.
    """

    @functools.cached_property
    def clients(self) -> "Connections":
        """Connects and disconnects them."""
        from pantheon_desktop.app.connections.service import Connections

        return Connections(self.locations)

    @functools.cached_property
    def vaults(self) -> "Vaults":
        """Connects and syncs remotes, and says which space goes where."""
        from pantheon_desktop.app.vaults import Vaults

        return Vaults(self._archive, self._settings, self.locations)

    @functools.cached_property
    def tokens(self) -> "Tokens":
        """Pairs other devices and agents."""
        from pantheon_desktop.app.tokens import Tokens

        return Tokens(self._archive, self.locations)

    def plan_to_forget(self, session: str | None = None, *, space: str | None = None) -> forgetting.Forgotten:
        """Say what `forget` would take."""
        self._try_to_catch_up(None)  # A fork of it may be new too.
        return forgetting.plan_to_forget(self._archive, SyncStatus(self.locations).holdings, session, space)

    def forget(self, session: str | None = None, *, space: str | None = None) -> forgetting.Forgotten:
        """Remove a session or a space for good, with all that derives from it: here, in history and in remotes."""
        self._try_to_catch_up(None)
        result = forgetting.forget(self._archive, SyncStatus(self.locations).holdings, session, space)
        return replace(result, reach=self._after_withdrawing(f"Forget {counted(len(result.sessions), 'session')}"))

    def plan_to_redact(self, secret: str | None = None, progress: Progress = no_progress) -> forgetting.Redacted:
        """Say what `redact` would change."""
        self._try_to_catch_up(None)
        return forgetting.plan_to_redact(self._archive, self._originals, secret, self.settings().mask, progress)

    def redact(self, secret: str | None = None, progress: Progress = no_progress) -> forgetting.Redacted:
        """Mask a text, or with None whatever the settings mask: here, in history and in remotes."""
        self._try_to_catch_up(None)
        result = forgetting.redact_for_the_user(self._archive, self._originals, secret, self.settings().mask, progress)
        return replace(result, reach=self._after_withdrawing(f"Redact {counted(result.records, 'record')}"))

    def finish_deleting(self) -> forgetting.Reach:
        """Clean caches, history and remotes of the memories and skills that were deleted, ahead of the next sync."""
        self._archive.seal_and_commit("Delete for good")
        return self.vaults.carry_out_tombstones()

    def autostart(self) -> bool:
        """Whether the tray starts at login."""
        return autostart.is_on()

    def set_autostart(self, on: bool) -> None:
        autostart.switch(on, self.locations)

    def problems(self) -> list[diagnostics.Problem]:
        """What is wrong on this machine, each with what to do."""
        found = diagnostics.problems(self._archive, self.locations, self.settings, self.clients.problems())
        with contextlib.suppress(PantheonError):  # That is among those already.
            if self.settings().team != Team() or self.locations.memory.exists():
                board = self.memory.dashboard()
                found += diagnostics.of_memory(board.servers, board.dead_letters)
        with contextlib.suppress(PantheonError, OSError), self._archive.reading() as reader:
            found += space_problems(reader, self.settings())
        return sorted(found, key=diagnostics.worst_first)

    def disk_use(self) -> dict[str, int]:
        """In bytes."""
        return diagnostics.disk_use(self.locations)

    def _after_withdrawing(self, message: str) -> forgetting.Reach:
        with self._archive.writing() as writer:
            writer.note_deletion("sessions")  # Even if the vault had none of it, short-term memory may.
        self._archive.seal_and_commit(message)
        forgetting.clear_residue(self._archive, self.locations)  # First, as a remote can be slow.
        return self.vaults.carry_out_tombstones()
