"""Decides which of this machine's files a vault's remote should have, and which must be removed from it."""

from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.sync.remote_contents import (
    RemoteContents,
    files_owed_to,
    names_withdrawn_by,
    read_tombstones,
    subject_of_file,
    subjects_of_tombstones,
)
from pantheon_desktop.storage.vault.git import Tree
from pantheon_desktop.storage.vault.store import WITHDRAWABLE_PREFIXES, is_sealed


class OutgoingFiles:
    """The rules for what one remote should hold. They can be used only while the reader is open.

    `local_files` are the files that are committed on this machine. `withheld` are the ids of the spaces and sessions
    that go to no vault, wherever they are placed.
    """

    def __init__(
        self, reader: Reader, contents: RemoteContents, local_files: Tree, remote_files: Tree, withheld: set[str]
    ) -> None:
        archive = reader.archive
        self._vault = contents.vault
        self._local_files = local_files
        self._withheld = withheld
        self._loader = reader.loader
        self._placements = reader.placements.seen_from(archive.machine)
        self._spaces_by_session = reader.catalog.spaces_by_session()
        self._local_tombstones = {
            path: tombstones for path, tombstones in read_tombstones(archive.vault).items() if path in local_files
        }

        outside_tombstones = {
            path: tombstones for path, tombstones in self._local_tombstones.items() if not self._is_in_vault(path)
        }
        self._owed = files_owed_to(contents, outside_tombstones, remote_files, archive.vault, self._is_moved_out)

        self.effective_tombstones = {
            path
            for path in self._local_tombstones
            if path in remote_files or self.should_have(path) or self._is_moved_out(path)
        }
        """The tombstone files that are carried out on the remote.

        The rest are not, because other machines would only put back a file whose tombstone they never get.
        """
        self._withdrawn_on_remote: set[str] = set()
        for path in self.effective_tombstones:
            self._withdrawn_on_remote |= names_withdrawn_by(self._local_tombstones[path])

    def should_have(self, path: str) -> bool:
        """Return whether the remote should have a file."""
        if path.startswith("placements/"):
            return self._vault == DEFAULT_VAULT
        is_for_remote = path in self._owed or self._is_in_vault(path)
        return is_for_remote and not self.is_withdrawn_here(path)

    def is_unwanted(self, path: str) -> bool:
        """Return whether a file must be removed from the remote.

        That is so if it is withdrawn, or if its space has left the default vault and this machine has a copy of it.
        """
        if not is_sealed(path) or not path.startswith(WITHDRAWABLE_PREFIXES):
            return False
        if path in self._withdrawn_on_remote or subject_of_file(path) in self._withdrawn_on_remote:
            return True
        return path in self._local_files and self._is_moved_out(path)

    def is_withdrawn_here(self, path: str) -> bool:
        """Return whether any tombstone on this machine withdraws a file, even one that the remote is not sent."""
        return self._loader.is_file_withdrawn(path)

    def _is_in_vault(self, path: str) -> bool:
        """Return whether a file's space is placed in this vault, and nothing that the file is about is withheld."""
        space = self._space_of(path)
        if not space or self._placements.vault_of(space) != self._vault:
            return False

        subjects = {space, subject_of_file(path)}
        if path in self._local_tombstones:
            subjects |= subjects_of_tombstones(path, self._local_tombstones[path])
        return self._withheld.isdisjoint(subjects)

    def _is_moved_out(self, path: str) -> bool:
        """Return whether this is the default vault, and a file's space is placed elsewhere and not just held back."""
        space = self._space_of(path)
        if not space or self._vault != DEFAULT_VAULT:
            return False
        return space not in self._placements.hold_reasons and self._placements.vault_of(space) != DEFAULT_VAULT

    def _space_of(self, path: str) -> str | None:
        """Return a file's space, or None if the file is not a chunk or a part, or its session is unknown."""
        if not is_sealed(path):
            return None
        subject = subject_of_file(path)
        if path.startswith("sessions/"):
            return self._spaces_by_session.get(subject)
        return subject
