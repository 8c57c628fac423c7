"""Writes tombstones, and replaces the vault's files, which are never changed in place.

- A *tombstone* is a record that names files, sessions, spaces, turns or memories. It syncs like any other record.
- What a tombstone names is *withdrawn*: every machine deletes it, and none stores it again.
- To *forget* is to withdraw a session or a space, with all that derives from it.
- To *redact* is to replace files by masked copies, and to withdraw the originals.

Writing a tombstone deletes nothing. Once the index has loaded the tombstone, `tombstone_cleanup` does the deleting. If
that is interrupted, the tombstone is already on disk, and the next writer finishes the job.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Overview, Record, Tombstone
from pantheon_desktop.storage.archive.record_versions import read_versions
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.vault import salts
from pantheon_desktop.storage.vault.store import (
    DamagedFileError,
    Vault,
    is_journal,
    is_session_stream,
    part_path,
    split_into_chunks,
    stream_of,
    subject_of,
)

_IDS_PER_TOMBSTONE = 5000
"""A tombstone is one line, which has to fit a chunk."""


class Withdrawal:
    """Withdraws things within a writer's transaction. It takes effect when the archive is next reconciled.

    Each `space` argument is the id of the space in whose stream the tombstone is stored.
    """

    def __init__(self, writer: Writer, vault: Vault) -> None:
        self._writer = writer
        self._vault = vault

    # Writing tombstones

    def write_tombstone(self, space: str, **fields: tuple[Any, ...]) -> None:
        """Write one tombstone with these fields of `Tombstone`."""
        tombstone = Tombstone(time=datetime.now(UTC), **fields)
        self._vault.write_chunk(f"tombstones/{space}", records.encode(tombstone))

    def withdraw_session(self, space: str, session_id: str, turn_ids: Iterable[str]) -> None:
        """Withdraw a session, and these turns from every session that has them.

        Each session has tombstones of its own, so that a vault is told only of the sessions that it has held.
        """
        batches = list(_batches(sorted(turn_ids)))
        if not batches:
            self.write_tombstone(space, sessions=(session_id,))
        for batch in batches:
            self.write_tombstone(space, sessions=(session_id,), turns=batch)

    def withdraw_turns(self, space: str, session_id: str, turn_ids: Iterable[str]) -> None:
        """Withdraw some turns of a session that stays, and with them the session's private copy."""
        for batch in _batches(sorted(turn_ids)):
            self.write_tombstone(space, uncopied=(session_id,), turns=batch)

    def withdraw_private_copy(self, space: str, session_id: str) -> None:
        """Withdraw a session's private copy, which is not masked. The session is not copied again."""
        self.write_tombstone(space, uncopied=(session_id,))

    def withdraw_space(self, space: str, memory_ids: list[str]) -> None:
        """Withdraw a space, given the ids of its memories."""
        # The memories are named too, for a vault that the space has left. That vault is not told to forget the space.
        for batch in _batches(memory_ids):
            self.write_tombstone(space, memories=batch)
        self.write_tombstone(space, spaces=(space,))

    # Replacing files

    def files_of(self, stream: str) -> list[str]:
        """Return the paths of a stream's indexed chunks and journals that still exist and that no tombstone names."""
        return [
            path
            for path in self._writer.files.of_stream(stream)
            if not self._writer.loader.is_withdrawn(path) and self._vault.size(path) is not None
        ]

    def lines_of(self, path: str) -> list[bytes]:
        """Return all lines of a file, including those that this release cannot read, for `rewrite` to keep."""
        return [line for _, line in self._vault.lines(path)]

    def rewrite(self, stream: str, space: str, new_lines: Mapping[str, list[bytes]]) -> None:
        """Replace files of one stream, and withdraw the old files with the parts that only they needed.

        `new_lines` has the lines that replace each file, by the file's path.
        """
        for path in new_lines:
            if self._vault.is_beyond_repair(path):  # A new hash in the name would vouch for the damaged content.
                raise DamagedFileError(path)
        unchanged = [path for path in self.files_of(stream) if path not in new_lines]

        # The replacements come first. A crash then leaves the records twice, where the other order could lose them.
        replacements = []
        for path, lines in new_lines.items():
            for content in split_into_chunks(stream, self._with_next_salt(path, lines)):
                replacements.append(self._vault.write_chunk(stream, content))

        unneeded_parts = self._parts_named_in(new_lines) - self._parts_named_in([*replacements, *unchanged])
        obsolete = [path for path in new_lines if path not in replacements] + sorted(unneeded_parts)

        # A sealed file may be on other machines, so it needs a tombstone. A journal never leaves this machine.
        sealed = tuple(path for path in obsolete if not is_journal(path))
        if sealed:
            self.write_tombstone(space, files=sealed, replacements=tuple(replacements))
        self.delete_files([path for path in obsolete if is_journal(path)])

    def drop_records(self, stream: str, should_drop: Callable[[Record], bool]) -> None:
        """Rewrite the files of one of a space's streams without some of their records."""
        new_lines = {}
        for path in self.files_of(stream):
            dropped = {line for record, line, _ in self._vault.records(path) if should_drop(record)}
            if dropped:
                new_lines[path] = [line for line in self.lines_of(path) if line not in dropped]
        if new_lines:
            self.rewrite(stream, subject_of(stream), new_lines)

    def drop_overviews(self, space: str, session_id: str) -> None:
        """Withdraw a space's overviews that name a session, since they give its title without citing a turn."""
        self.drop_records(f"spaces/{space}", lambda record: isinstance(record, Overview) and session_id in record.text)

    def delete_files(self, paths: list[str]) -> None:
        """Delete files from this machine's vault, in the order given."""
        # The log comes first, so that a crash cannot leave deleted text in the caches with nothing to say so.
        for top_folder in {stream_of(path).partition("/")[0] for path in paths}:
            self._writer.note_deletion(top_folder)
        for path in paths:
            self._vault.delete(path)

    def _with_next_salt(self, path: str, lines: list[bytes]) -> list[bytes]:
        """Return the lines that replace a file, with a salt from which the file's own salt cannot be worked out."""
        if not is_session_stream(stream_of(path)):
            return lines
        _, old_header = next(self._vault.lines(path))
        return [salts.with_next_salt(lines[0], old_header), *lines[1:]]

    def _parts_named_in(self, paths: Iterable[str]) -> set[str]:
        """Return the paths of the parts that the turns in these files need."""
        parts: set[str] = set()
        for path in paths:
            session_id = subject_of(stream_of(path))
            for version, _ in read_versions(self._vault, path):
                parts.update(part_path(session_id, name) for name in version.parts)
        return parts


def _batches(ids: list[str]) -> Iterator[tuple[str, ...]]:
    """Yield ids in batches that each fit one tombstone."""
    for start in range(0, len(ids), _IDS_PER_TOMBSTONE):
        yield tuple(ids[start : start + _IDS_PER_TOMBSTONE])
