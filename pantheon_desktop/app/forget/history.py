"""Clears withdrawn files from this machine's git history, and works out which remotes still have them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pantheon_desktop.core.records import Tombstone
from pantheon_desktop.core.settings import VaultSettings
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.sync.remote import REMOTE_REFS_PREFIX
from pantheon_desktop.storage.sync.remote_contents import (
    RemoteContents,
    RemoteContentsStore,
    read_tombstones,
    subjects_of_tombstones,
)
from pantheon_desktop.storage.vault.git import Git
from pantheon_desktop.storage.vault.store import stream_of, subject_of

_SPACE_HAS_LEFT = (
    "It has files of a space that has left it, and their masked copies hold text that it must not get. "
    "Move the space back and sync, or forget those sessions."
)
_DISCONNECTED = "It is no longer connected. Connect it again, and sync."


@dataclass(frozen=True)
class Reach:
    """Which vaults have been cleaned of withdrawn text, beyond this machine."""

    cleaned: list[str] = field(default_factory=list)
    """The vaults whose remote no longer has the text, in its files or its history."""
    unreached: dict[str, str] = field(default_factory=dict)
    """The vaults that may still have the text, each with the reason."""

    @property
    def sentences(self) -> list[str]:
        """The same facts, as sentences for the user."""
        places = ["this machine", *(f"the vault “{vault}”" for vault in self.cleaned)]
        lines = [f"It is gone from {' and from '.join(places)}, history included."]
        lines += [f"Not reached: {vault}. {reason}" for vault, reason in self.unreached.items()]
        if self.cleaned:
            lines.append("Other machines delete it when they next sync. Pantheon cannot clean a host's own backups.")
        return lines


def vaults_behind(
    archive: Archive, remotes: RemoteContentsStore, connections: Mapping[str, VaultSettings]
) -> list[str]:
    """Return the connected vaults that may still hold something which is withdrawn here."""
    tombstones = read_tombstones(archive.vault)
    with archive.reading() as reader:
        placements = reader.placements.seen_from(archive.machine)

    def is_behind(vault: str, contents: RemoteContents | None) -> bool:
        if contents is None:  # It is not known what an earlier release sent there.
            return bool(tombstones)
        if contents.is_stale:
            return True
        pending_paths = tombstones.keys() - contents.carried_out
        pending_spaces = {subject_of(stream_of(path)) for path in pending_paths}
        if any(placements.vault_of(space) == vault for space in pending_spaces):
            return True
        return _has_held_a_subject(contents, pending_paths, tombstones)

    return [vault for vault, connection in connections.items() if is_behind(vault, remotes.get(connection.remote))]


def vaults_out_of_reach(
    archive: Archive, remotes: RemoteContentsStore, connections: Mapping[str, VaultSettings]
) -> dict[str, str]:
    """Return the vaults that no sync will clean until the user acts, each with the reason and what to do."""
    tombstones = read_tombstones(archive.vault)
    connected_remotes = {connection.remote for connection in connections.values()}

    reasons = {}
    for contents in remotes.all():
        pending_paths = tombstones.keys() - contents.carried_out
        if contents.remote in connected_remotes:
            if contents.files_left:
                reasons[contents.vault] = _SPACE_HAS_LEFT
        elif _has_held_a_subject(contents, pending_paths, tombstones):
            reasons[f"{contents.vault} at {contents.remote}"] = _DISCONNECTED
    return reasons


def clear_history(archive: Archive, remotes: RemoteContentsStore, connections: Mapping[str, VaultSettings]) -> None:
    """Start the local git history anew, if there are tombstones that it has not been cleared for.

    Callers must hold the sync lock.
    """
    tombstone_paths = set(archive.vault.sealed_files("tombstones"))
    if tombstone_paths <= remotes.tombstones_purged_locally():
        return

    # The new history keeps the latest commit's files, so the deletions are committed first.
    archive.seal_and_commit("Carry out tombstones")

    # Refs go before the history, since git keeps whatever a ref can reach. That includes what was fetched from a remote
    # which still has the text. It is fetched again when that remote answers.
    clean_vaults = connections.keys() - vaults_behind(archive, remotes, connections)
    kept_prefixes = ("refs/heads/", "refs/tags/", *(f"{REMOTE_REFS_PREFIX}/{vault}/" for vault in clean_vaults))
    git = Git(archive.vault.root)
    git.delete_refs(ref for ref in git.refs("refs") if not ref.startswith(kept_prefixes))

    with archive.history() as history:
        history.start_anew()
    # The tombstones are noted as done last, so that an interrupted clearing is repeated.
    remotes.save_tombstones_purged_locally(tombstone_paths)


def _has_held_a_subject(
    contents: RemoteContents, paths: Iterable[str], tombstones: Mapping[str, list[Tombstone]]
) -> bool:
    """Return whether a remote has held a session or a space that the tombstones in any of these files act on."""
    return any(not contents.subjects.isdisjoint(subjects_of_tombstones(path, tombstones[path])) for path in paths)
