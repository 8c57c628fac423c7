"""Removes sessions, spaces and secrets for good: from the vault, the caches, git's history and the remotes."""

from collections.abc import Callable
from dataclasses import replace

from pantheon_desktop.app import forget
from pantheon_desktop.app.forget import Forgotten, Reach, Redacted
from pantheon_desktop.app.services.archiving import CatchUp
from pantheon_desktop.app.services.vaults import Vaults
from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.archive import Archive, Progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write
from pantheon_desktop.storage.sync.status import SyncStatus


class RemovalService:
    """Forgets and redacts. It first archives what is new, which may be a fork of the session or repeat the secret."""

    def __init__(
        self,
        archive: Archive,
        settings: Callable[[], Settings],
        catch_up: CatchUp,
        copies: PrivateCopies,
        vaults: Vaults,
    ) -> None:
        self._archive = archive
        self._settings = settings
        self._catch_up = catch_up
        self._copies = copies
        self._vaults = vaults

    @retry_after_index_rebuild
    def plan_to_forget(self, session: str | None, space: str | None) -> Forgotten:
        """Return what `forget` would remove."""
        self._catch_up(None)
        return forget.plan_to_forget(self._archive, SyncStatus(self._archive.locations).remote_contents, session, space)

    @retry_after_index_rebuild
    def forget(self, session: str | None, space: str | None) -> Forgotten:
        """Remove a session or a space everywhere."""
        self._catch_up(None)
        remotes = SyncStatus(self._archive.locations).remote_contents
        with unrepeatable_write(self._archive, "The removal"):
            forgotten = forget.forget(self._archive, remotes, session, space)
        reach = self._clean_everywhere(f"Forget {counted(len(forgotten.sessions), 'session')}")
        return replace(forgotten, reach=reach)

    @retry_after_index_rebuild
    def plan_to_redact(self, secret: str | None, progress: Progress) -> Redacted:
        """Return what `redact` would change."""
        self._catch_up(None)
        return forget.plan_to_redact(self._archive, self._copies, secret, self._settings().capture.mask, progress)

    @retry_after_index_rebuild
    def redact(self, secret: str | None, progress: Progress) -> Redacted:
        """Mask a secret everywhere, or with None whatever the settings mask."""
        self._catch_up(None)
        with unrepeatable_write(self._archive, "The redaction"):  # A second run would report that it found nothing.
            redacted = forget.redact_text(self._archive, self._copies, secret, self._settings().capture.mask, progress)
        reach = self._clean_everywhere(f"Redact {counted(redacted.records, 'record')}")
        return replace(redacted, reach=reach)

    @retry_after_index_rebuild
    def finish_deleting(self) -> Reach:
        """Commit the deletion of memories and skills, and clean them from the caches, history and remotes."""
        self._archive.seal_and_commit("Delete for good")
        return self._vaults.carry_out_tombstones()

    @retry_after_index_rebuild
    def _clean_everywhere(self, commit_message: str) -> Reach:
        """Commit a removal, and clean the removed text from the caches, history and remotes."""
        with self._archive.writing() as writer:
            writer.note_deletion("sessions")  # Short-term memory may have the text even if the vault did not.
        self._archive.seal_and_commit(commit_message)
        forget.clear_caches(self._archive, self._archive.locations)  # Before the remotes, which can be slow.
        return self._vaults.carry_out_tombstones()
