"""Carries out tombstones. Every machine does this for itself, as it may hold files that their writer never saw."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from pantheon_desktop import records
from pantheon_desktop.archive.writer import Writer
from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import TurnStore
from pantheon_desktop.records import Memory, MemoryNote, Session, Tombstone, Turn
from pantheon_desktop.vault.store import (
    OF_A_SPACE,
    DamagedFileError,
    Vault,
    chunks,
    is_journal,
    part_path,
    stream_of,
    subject_of,
)

TEXT_FIELDS = {
    "text",
    "subject",
    "files",
    "tool",
    "artifact",
    "value",
    "label",
    "cwd",
    "name",
    "folder",
    "remote",
    "description",
    "triggers",
    "body",
    "links",
    "key",
}
"""Every other field is an id, a time or a word of the format."""
_NAMES_IN_A_TOMBSTONE = 5000


class Version(msgspec.Struct):
    """What any line says about which record it is a version of."""

    type: str
    id: object = None
    rev: int = 0
    redacted: int = 0
    copy: bool = False
    parts: tuple[str, ...] = ()


class Withdrawal:
    def __init__(self, writer: Writer, vault: Vault) -> None:
        self._writer = writer
        self._loader = writer.loader
        self._vault = vault
        self._turns = TurnStore(writer.db, vault)

    def forget(self, space: str, sessions: list[str], *, whole_space: bool = False) -> None:
        """It takes effect with the next `settle`."""
        if whole_space:
            self._bury(space, spaces=(space,))
        for start in range(0, len(sessions), _NAMES_IN_A_TOMBSTONE):
            self._bury(space, sessions=tuple(sessions[start : start + _NAMES_IN_A_TOMBSTONE]))

    def rewrite(self, stream: str, space: str, changed: Mapping[str, list[bytes]]) -> None:
        """Replace files of one stream by new lines, and withdraw them with the parts that only they needed."""
        if damaged := next(filter(self._vault.is_beyond_repair, changed), None):  # A new name would vouch for it.
            raise DamagedFileError(damaged)
        paths = self.files_of(stream)
        new = [self._vault.write_chunk(stream, chunk) for lines in changed.values() for chunk in chunks(stream, lines)]
        needed = self._parts_in([*new, *(path for path in paths if path not in changed)])
        old = [path for path in changed if path not in new] + sorted(self._parts_in(changed) - needed)
        if sealed := [path for path in old if not is_journal(path)]:
            self._bury(space, files=tuple(sealed), replacements=tuple(new))
        self._delete(filter(is_journal, old))

    def files_of(self, stream: str) -> list[str]:
        rows = self._writer.db.execute("SELECT path FROM files WHERE stream = ? ORDER BY path", (stream,))
        return [path for (path,) in rows if not self._loader.is_withdrawn(path) and self._vault.size(path) is not None]

    def settle(self) -> None:
        """Delete all that is withdrawn in the streams that the loader has flagged, and bring the index up to date."""
        while streams := self._loader.take_unsettled():
            for stream in streams:
                if stream.startswith(OF_A_SPACE):
                    self._settle_space(stream)
                else:
                    self._settle_session(stream)
            self._loader.reconcile()

    def _settle_space(self, stream: str) -> None:
        """A memory goes with all of its versions and notes, if any version came from a forgotten session."""
        files = {path: list(self._vault.records(path)) for path in self.files_of(stream)}
        quoting = [one for found in files.values() for one, _, _ in found if self._loader.quotes_the_forgotten(one)]
        memories = {one.id for one in quoting if isinstance(one, Memory)}

        def stays(record: records.Record) -> bool:
            return record.id not in memories if isinstance(record, Memory | MemoryNote) else record not in quoting

        doomed = {line for found in files.values() for record, line, _ in found if not stays(record)}
        paths = [path for path, found in files.items() if any(line in doomed for _, line, _ in found)]
        if changed := {path: [line for _, line in self._vault.lines(path) if line not in doomed] for path in paths}:
            self.rewrite(stream, subject_of(stream), changed)
        self._delete(path for path in self._vault.sealed_files(stream) if self._loader.covers(path))

    def _settle_session(self, stream: str) -> None:
        session, paths = subject_of(stream), self.files_of(stream)
        headers = [header for path in paths if isinstance(header := next(self._records(path), None), Session)]
        if self._loader.is_withdrawn(session):
            self._give_text_to_forks(session, paths)
            # Chunks last: if this is cut short, one that is left brings the next writer back here.
            self._delete(sorted({*paths, *self._vault.sealed_files(stream)}, key=lambda path: path.endswith(".jsonl")))
        elif doomed := next(filter(self._loader.is_forgotten, headers), None):
            self.forget(doomed.space, [session])  # By name, so that its path alone tells that a file is withdrawn.
        else:
            self._delete(filter(self._loader.covers, self._vault.sealed_files(stream)))
            if headers:
                self._drop_unredacted_copies(stream, headers[0].space, paths)

    def _give_text_to_forks(self, session: str, paths: list[str]) -> None:
        originals: dict[str, Turn] = {}
        is_orphan = f"t.id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ?1 AND NOT flags & {Flag.COPY})"
        for turn in (record for path in paths for record in self._records(path) if isinstance(record, Turn)):
            if not turn.copy and self._turns.pointers(is_orphan, turn.id):
                originals[turn.id] = max(turn, originals.get(turn.id, turn), key=lambda one: (one.redacted, one.rev))
        rescued: dict[str, list[Turn]] = defaultdict(list)
        for original in originals.values():
            text = original.text + self._vault.read_parts(session, original.parts)
            for pointer in self._turns.pointers(is_orphan, original.id):
                copy = self._turns.stored(pointer)
                rescued[pointer.session].append(msgspec.structs.replace(copy, copy=False, text=text, rev=copy.rev + 1))
        for fork, turns in rescued.items():
            header = self._writer.db.execute("SELECT header FROM sessions WHERE id = ?", (fork,)).get
            self._writer.append(msgspec.json.decode(header, type=Session), turns)
        self._writer.before_commit()  # Durable before the originals go.

    def _drop_unredacted_copies(self, stream: str, space: str, paths: list[str]) -> None:
        """Another machine may have captured the same turns into chunks of its own."""
        files = {path: list(self.versions(path)) for path in paths}
        highest: dict[tuple[str, str], int] = defaultdict(int)
        for version, _ in (pair for lines in files.values() for pair in lines):
            highest[key_of(version)] = max(highest[key_of(version)], version.redacted)
        kept = {path: [line for v, line in lines if v.redacted == highest[key_of(v)]] for path, lines in files.items()}
        rivals: dict[tuple[str, str, int, bool], set[bytes]] = defaultdict(set)
        for version, line in (pair for lines in files.values() for pair in lines):
            if version.redacted == highest[key_of(version)] > 0:
                rivals[*key_of(version), version.rev, version.copy].add(line)
        united: dict[bytes, bytes] = {}
        for lines in (lines for lines in rivals.values() if len(lines) > 1):
            united |= dict.fromkeys(lines, self._united(subject_of(stream), sorted(lines)))
        kept = {path: [united.get(line, line) for line in lines] for path, lines in kept.items()}
        if changed := {path: lines for path, lines in kept.items() if lines != [line for _, line in files[path]]}:
            self.rewrite(stream, space, changed)

    def _united(self, session: str, lines: list[bytes]) -> bytes:
        """Two machines redacted one record at the same time, and each left the other's secret in."""
        found = [msgspec.json.decode(line) for line in lines]
        for record in found:
            if parts := record.pop("parts", None):
                record["text"] = record.get("text", "") + self._vault.read_parts(session, parts)
        record = functools.reduce(_masked_as_both, found)
        record["redacted"] += 1
        if record["type"] == "turn":
            record["text"], record["parts"] = self._writer.split_text(session, record.get("text", ""))
        return msgspec.json.encode({name: value for name, value in record.items() if name != "parts" or value}) + b"\n"

    def versions(self, path: str) -> Iterator[tuple[Version, bytes]]:
        for _, line in self._vault.lines(path):
            try:
                yield msgspec.json.decode(line, type=Version), line
            except ValueError:  # `verify` reports it.
                yield Version(""), line

    def _records(self, path: str) -> Iterator[records.Record]:
        return (record for record, _, _ in self._vault.records(path))

    def _parts_in(self, paths: Iterable[str]) -> set[str]:
        return {
            part_path(subject_of(stream_of(path)), name)
            for path in paths
            for version, _ in self.versions(path)
            for name in version.parts
        }

    def _bury(self, space: str, **names: tuple[str, ...]) -> None:
        self._vault.write_chunk(f"tombstones/{space}", records.encode(Tombstone(time=datetime.now(UTC), **names)))

    def _delete(self, paths: Iterable[str]) -> None:
        for path in list(paths):
            self._writer.note_deletion()
            self._vault.erase(path)


def _masked_as_both(one: Any, other: Any, *, is_text: bool = False) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: _masked_as_both(one[name], other.get(name), is_text=name in TEXT_FIELDS) for name in one}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [_masked_as_both(*pair, is_text=is_text) for pair in zip(one, other, strict=True)]
    from pantheon_desktop.masking import union  # Every writer loads this module, and few need the rules.

    return union(one, other) if is_text and isinstance(one, str) and isinstance(other, str) and one != other else one


def key_of(version: Version) -> tuple[str, str]:
    return version.type, str(version.id)
