"""Records what each remote has ever held, and works out which tombstones a remote still has to be sent.

The records outlast a disconnection, so that Pantheon can tell the user which remotes still have a forgotten session.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Tombstone, Turn
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.vault.store import Vault, part_path, stream_of, subject_of

TombstonesByFile = dict[str, list[Tombstone]]


class RemoteContents(msgspec.Struct, kw_only=True):
    """What this machine knows about the past and present contents of one remote."""

    vault: str
    remote: str
    subjects: set[str] = set()
    """The sessions and spaces of which the remote has had a file that this machine had too."""
    carried_out: set[str] = set()
    """The tombstone files that this machine had at its last sync with the remote."""
    is_stale: bool = False
    """Whether the remote's history may hold a withdrawn file. A purge clears this."""
    files_left: int = 0
    """How many of the remote's files are withdrawn here, by tombstones that may not be sent to it."""


class RemoteContentsStore:
    """Stores a `RemoteContents` for each remote, and the tombstones that the local history has been cleaned of."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._local_record = folder / "this-machine"

    def get(self, remote: str) -> RemoteContents | None:
        """Return the record of the remote at an address, or None if it is missing or damaged."""
        return self._read(self._path_for(remote))

    def all(self) -> list[RemoteContents]:
        """Return the record of every remote, whether or not it is still connected."""
        records = (self._read(path) for path in sorted(self._folder.glob("*.json")))
        return [record for record in records if record]

    def save(self, contents: RemoteContents) -> None:
        """Write a remote's record, if it has changed."""
        if contents != self.get(contents.remote):
            write_atomic(self._path_for(contents.remote), msgspec.json.encode(contents))

    def tombstones_purged_locally(self) -> set[str]:
        """Return the tombstone files that this machine had when its own history was last rewritten."""
        try:
            return msgspec.json.decode(self._local_record.read_bytes(), type=set[str])
        except (OSError, ValueError):
            return set()

    def save_tombstones_purged_locally(self, tombstones: set[str]) -> None:
        """Record the tombstone files that the local history has been cleaned of, replacing the earlier record."""
        write_atomic(self._local_record, msgspec.json.encode(tombstones))

    def _path_for(self, remote: str) -> Path:
        return self._folder / f"{derive_id(remote)}.json"

    def _read(self, path: Path) -> RemoteContents | None:
        try:
            return msgspec.json.decode(path.read_bytes(), type=RemoteContents)
        except (OSError, ValueError):
            return None


def subject_of_file(path: str) -> str:
    """Return the id of the session or space that a file of the vault belongs to."""
    return subject_of(stream_of(path))


def read_tombstones(vault: Vault) -> TombstonesByFile:
    """Read all of this machine's tombstones."""
    tombstones = {}
    for path in vault.sealed_files("tombstones"):
        if path.endswith(".jsonl"):
            tombstones[path] = [record for record, *_ in vault.records(path) if isinstance(record, Tombstone)]
    return tombstones


def subjects_of_tombstones(path: str, tombstones: list[Tombstone]) -> set[str]:
    """Return the sessions and spaces that a file's tombstones act on, or the file's own subject if they name none."""
    subjects: set[str] = set()
    for tombstone in tombstones:
        subjects.update(tombstone.sessions, tombstone.spaces, tombstone.uncopied)
        subjects.update(subject_of_file(file) for file in tombstone.files)
        subjects.update(subject_of_file(spot.file) for spot in tombstone.secrets)
    return subjects or {subject_of_file(path)}


def names_withdrawn_by(tombstones: Iterable[Tombstone]) -> set[str]:
    """Return the ids of the sessions and spaces, and the paths of the files, that tombstones withdraw."""
    names: set[str] = set()
    for tombstone in tombstones:
        names.update(tombstone.sessions, tombstone.spaces, tombstone.files)
    return names


def files_owed_to(
    contents: RemoteContents,
    outside_tombstones: TombstonesByFile,
    remote_paths: Iterable[str],
    vault: Vault,
    is_moved_out: Callable[[str], bool],
) -> set[str]:
    """Return the files that a remote is sent although their spaces are not in its vault.

    These are the tombstones of what the remote once held, and the masked copies that go with them.
    `outside_tombstones` are the tombstones that would not be sent otherwise. `is_moved_out` says whether a file's
    space is being removed from the remote anyway, in which case it needs no masked copies.

    Only the default vault is told to forget a whole space, since other people may have gone on with the space in a
    shared vault.
    """
    owed = set()
    redactions = {}
    for path, tombstones in outside_tombstones.items():
        if contents.subjects.isdisjoint(subjects_of_tombstones(path, tombstones)):
            continue
        if any(tombstone.replacements for tombstone in tombstones):
            if not is_moved_out(path):
                redactions[path] = tombstones
        elif contents.vault == DEFAULT_VAULT or not any(tombstone.spaces for tombstone in tombstones):
            owed.add(path)
    return owed | _files_of_applicable_redactions(redactions, remote_paths, vault)


def _files_of_applicable_redactions(
    redactions: TombstonesByFile, remote_paths: Iterable[str], vault: Vault
) -> set[str]:
    """Return the tombstone files and masked copies of the redactions whose original chunks the remote has.

    A masked copy only ever takes the place of a file that is on the remote, so it reveals nothing new.
    """
    pending = dict(redactions)
    on_remote = set(remote_paths)

    def is_applicable(tombstones: list[Tombstone]) -> bool:
        originals = (file for tombstone in tombstones for file in tombstone.files)
        return all(file in on_remote for file in originals if file.endswith(".jsonl"))

    files = set()
    while applicable := [path for path, tombstones in pending.items() if is_applicable(tombstones)]:
        for path in applicable:
            copies = {copy for tombstone in pending.pop(path) for copy in tombstone.replacements}
            on_remote |= copies  # A later redaction may have replaced these copies too.
            files.add(path)
            for copy in copies:
                files.add(copy)
                files.update(_parts_listed_in(copy, vault))
    return files


def _parts_listed_in(chunk: str, vault: Vault) -> Iterator[str]:
    """Yield the paths of the parts that hold a chunk's long turns. A chunk that is gone has none."""
    if vault.size(chunk) is None:
        return
    for record, *_ in vault.records(chunk):
        if isinstance(record, Turn):
            for name in record.parts:
                yield part_path(subject_of_file(chunk), name)
