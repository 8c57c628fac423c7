"""What each remote has ever held, and which tombstones have been carried out there. It outlasts a disconnection."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Tombstone, Turn
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.vault.store import Vault, part_path, stream_of, subject_of


class Holding(msgspec.Struct, kw_only=True):
    vault: str
    remote: str
    subjects: set[str] = set()
    """The sessions and spaces of which it has had one of this machine's files."""
    carried_out: set[str] = set()
    """The tombstones that were here at the last exchange with it."""
    is_stale: bool = False
    """Its history may hold a withdrawn file, until it has been purged."""
    files_left: int = 0
    """Files that are withdrawn here, and whose tombstone it may not be sent."""


class Holdings:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._here = folder / "this-machine"

    def get(self, remote: str) -> Holding | None:
        return self._read(self._path(remote))

    def all(self) -> list[Holding]:
        return [holding for path in sorted(self._folder.glob("*.json")) if (holding := self._read(path))]

    def save(self, holding: Holding) -> None:
        if holding != self.get(holding.remote):
            write_atomic(self._path(holding.remote), msgspec.json.encode(holding))

    def carried_out_here(self) -> set[str]:
        """Return the tombstones that were here when this machine's history was last started anew."""
        with contextlib.suppress(OSError, ValueError):
            return msgspec.json.decode(self._here.read_bytes(), type=set[str])
        return set()

    def note_carried_out_here(self, tombstones: set[str]) -> None:
        write_atomic(self._here, msgspec.json.encode(tombstones))

    def _path(self, remote: str) -> Path:
        return self._folder / f"{derive_id(remote)}.json"

    def _read(self, path: Path) -> Holding | None:
        with contextlib.suppress(OSError, ValueError):
            return msgspec.json.decode(path.read_bytes(), type=Holding)
        return None


def tombstones_in(vault: Vault) -> dict[str, list[Tombstone]]:
    """Return all of this machine's tombstones, by their files."""
    return {
        path: [record for record, *_ in vault.records(path) if isinstance(record, Tombstone)]
        for path in vault.sealed_files("tombstones")
        if path.endswith(".jsonl")
    }


def subjects_of(path: str, tombstones: list[Tombstone]) -> set[str]:
    """Return the sessions and spaces that a file of tombstones acts on."""
    subjects = set()
    for tombstone in tombstones:
        files = (*tombstone.files, *(spot.file for spot in tombstone.secrets))
        subjects |= {*tombstone.sessions, *tombstone.spaces, *tombstone.uncopied}
        subjects |= {subject_of(stream_of(file)) for file in files}
    return subjects or {subject_of(stream_of(path))}


def owed_to(
    holding: Holding,
    tombstones: dict[str, list[Tombstone]],
    offered: Iterable[str],
    vault: Vault,
    is_taken_out: Callable[[str], bool],
) -> set[str]:
    """Return what a remote is sent of spaces that are not in it: tombstones of what it held, and masked copies.

    A masked copy goes only in the place of a file that is still there, so it shows nothing new. None goes for a
    space that is taken out of the remote anyway. Only the default vault is told to forget a whole space, since
    others may have gone on with the space in theirs.
    """
    is_default, there = holding.vault == DEFAULT_VAULT, set(offered)
    owed, waiting = set(), {}
    for path, found in tombstones.items():
        if holding.subjects.isdisjoint(subjects_of(path, found)):
            continue
        if any(tombstone.replacements for tombstone in found):
            if not is_taken_out(path):
                waiting[path] = found
        elif is_default or not any(tombstone.spaces for tombstone in found):
            owed.add(path)

    def replaces_what_is_there(path: str) -> bool:
        return all(file in there for one in waiting[path] for file in one.files if file.endswith(".jsonl"))

    while ready := list(filter(replaces_what_is_there, waiting)):
        for path in ready:
            copies = {file for tombstone in waiting.pop(path) for file in tombstone.replacements}
            there |= copies  # A later redaction may have replaced these in turn.
            owed |= {path, *copies, *(part for copy in copies for part in _parts_of(copy, vault))}
    return owed


def _parts_of(chunk: str, vault: Vault) -> Iterator[str]:
    for record, *_ in vault.records(chunk) if vault.size(chunk) is not None else ():
        if isinstance(record, Turn):
            yield from (part_path(subject_of(stream_of(chunk)), name) for name in record.parts)
