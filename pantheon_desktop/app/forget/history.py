"""Clears this machine's git history of what was withdrawn, and says which remotes still have it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pantheon_desktop.core.settings import VaultSettings
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.sync.remote import REFS
from pantheon_desktop.storage.sync.remote_contents import Holdings, subjects_of, tombstones_in
from pantheon_desktop.storage.vault.git import Git
from pantheon_desktop.storage.vault.store import stream_of, subject_of


@dataclass(frozen=True)
class Reach:
    """How far a withdrawal has got, beyond this machine."""

    cleaned: list[str] = field(default_factory=list)
    """The vaults whose remote no longer has it, in its files or its history."""
    unreached: dict[str, str] = field(default_factory=dict)
    """The vaults that may still have it, each with why."""

    @property
    def sentences(self) -> list[str]:
        places = ["this machine", *(f"the vault “{vault}”" for vault in self.cleaned)]
        lines = [f"It is gone from {' and from '.join(places)}, history included."]
        lines += [f"Not reached: {vault}. {why}" for vault, why in self.unreached.items()]
        if self.cleaned:
            lines.append("Other machines clean themselves when they next sync. A host's own backups are out of reach.")
        return lines


def vaults_behind(archive: Archive, holdings: Holdings, connections: Mapping[str, VaultSettings]) -> list[str]:
    """Return the connected vaults that may hold something which is withdrawn here."""
    tombstones = tombstones_in(archive.vault)
    with archive.reading() as reader:
        placements = reader.placements.seen_from(archive.machine)

    def is_behind(vault: str, remote: str) -> bool:
        if not (holding := holdings.get(remote)):  # It is not known what an earlier release sent there.
            return bool(tombstones)
        return holding.is_stale or any(
            placements.vault_of(subject_of(stream_of(path))) == vault
            or not holding.subjects.isdisjoint(subjects_of(path, tombstones[path]))
            for path in tombstones.keys() - holding.carried_out
        )

    return [vault for vault, connection in connections.items() if is_behind(vault, connection.remote)]


def out_of_reach(archive: Archive, holdings: Holdings, connections: Mapping[str, VaultSettings]) -> dict[str, str]:
    """Return the remotes that no sync will clean as things stand, each with why."""
    tombstones, found = tombstones_in(archive.vault), {}
    connected = {connection.remote for connection in connections.values()}
    for holding in holdings.all():
        news = tombstones.keys() - holding.carried_out
        if holding.remote in connected:
            if holding.files_left:
                found[holding.vault] = (
                    "It has files of a space that has left it, whose masked copies would show it more than it had. "
                    "Move the space back and sync, or forget those sessions."
                )
        elif any(not holding.subjects.isdisjoint(subjects_of(path, tombstones[path])) for path in news):
            found[f"{holding.vault} at {holding.remote}"] = "It is no longer connected. Connect it again, and sync."
    return found


def clear_history(archive: Archive, holdings: Holdings, connections: Mapping[str, VaultSettings]) -> None:
    """Start the local history anew, if anything was withdrawn since it last was. Callers hold the sync lock."""
    tombstones = set(archive.vault.sealed_files("tombstones"))
    if tombstones <= holdings.carried_out_here():
        return
    archive.seal_and_commit("Carry out tombstones")
    # What was fetched from a remote that still has the text goes too. It is fetched again when that answers.
    clean = connections.keys() - vaults_behind(archive, holdings, connections)
    in_use = ("refs/heads/", "refs/tags/", *(f"{REFS}/{vault}/" for vault in clean))
    git = Git(archive.vault.root)
    git.delete_refs(ref for ref in git.refs("refs") if not ref.startswith(in_use))
    with archive.history() as history:
        history.drop_the_past()
    holdings.note_carried_out_here(tombstones)
