"""Carries out tombstones. Every machine does this for itself, as it may hold files that their writer never saw."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Memory, MemoryNote, Overview, Record, Session, Skill, Tombstone, Turn
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import TURN
from pantheon_desktop.storage.vault import salts
from pantheon_desktop.storage.vault.store import (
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
        self._turns = writer.turns

    def forget(self, space: str, session: str, turns: Iterable[str]) -> None:
        """Withdraw a session, and these turns from any session. It takes effect with the next `settle`.

        Each session has tombstones of its own, so that a vault is told only of those that it has held.
        """
        names = sorted(turns)
        for start in range(0, len(names) or 1, _NAMES_IN_A_TOMBSTONE):
            self.bury(space, sessions=(session,), turns=tuple(names[start : start + _NAMES_IN_A_TOMBSTONE]))

    def forget_turns(self, space: str, session: str, turns: Iterable[str]) -> None:
        """Withdraw some turns of a session that stays, and its private copy. It takes effect with the next `settle`."""
        names = sorted(turns)
        for start in range(0, len(names), _NAMES_IN_A_TOMBSTONE):
            self.bury(space, uncopied=(session,), turns=tuple(names[start : start + _NAMES_IN_A_TOMBSTONE]))

    def bury(self, space: str, **names: tuple[Any, ...]) -> None:
        """Write a tombstone with these fields."""
        self._vault.write_chunk(f"tombstones/{space}", records.encode(Tombstone(time=datetime.now(UTC), **names)))

    def rewrite(self, stream: str, space: str, changed: Mapping[str, list[bytes]]) -> None:
        """Replace files of one stream by new lines, and withdraw them with the parts that only they needed."""
        if damaged := next(filter(self._vault.is_beyond_repair, changed), None):  # A new name would vouch for it.
            raise DamagedFileError(damaged)
        paths = self.files_of(stream)
        salted = (self._with_the_next_salt(path, lines) for path, lines in changed.items())
        new = [self._vault.write_chunk(stream, chunk) for lines in salted for chunk in chunks(stream, lines)]
        needed = self._parts_in([*new, *(path for path in paths if path not in changed)])
        old = [path for path in changed if path not in new] + sorted(self._parts_in(changed) - needed)
        if sealed := [path for path in old if not is_journal(path)]:
            self.bury(space, files=tuple(sealed), replacements=tuple(new))
        self._delete(filter(is_journal, old))

    def _with_the_next_salt(self, path: str, lines: list[bytes]) -> list[bytes]:
        """Return the lines that replace a file, with a salt from which the file's own cannot be worked out."""
        if not stream_of(path).startswith("sessions/"):
            return lines
        _, old_header = next(self._vault.lines(path))
        return [salts.following(old_header, lines[0]), *lines[1:]]

    def drop_overviews(self, space: str, session: str) -> None:
        """Withdraw a space's overviews that name a session. They have its title, and cite nothing for it."""
        self._drop(f"spaces/{space}", lambda record: isinstance(record, Overview) and session in record.text)

    def files_of(self, stream: str) -> list[str]:
        paths = self._writer.files.of_stream(stream)
        return [path for path in paths if not self._loader.is_withdrawn(path) and self._vault.size(path) is not None]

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
        """A memory or a skill goes with all of its versions and notes, if any version came from what is forgotten."""
        withdrawn = self._loader.withdrawn
        memories = self._writer.memories
        found = [record for path in self.files_of(stream) for record in self._records(path)]
        taken = {_name_of(record) for record in found if withdrawn.takes(record)}

        def goes(record: Record) -> bool:
            if not isinstance(record, Memory | MemoryNote | Skill):
                return withdrawn.takes(record)
            if not isinstance(record, MemoryNote) and record.deleted:
                return withdrawn.takes(record)
            return _name_of(record) in taken or memories.precedes_a_deletion(record)

        self._drop(stream, goes)
        self._delete(path for path in self._vault.sealed_files(stream) if self._loader.covers(path))

    def _drop(self, stream: str, goes: Callable[[Record], bool]) -> None:
        """Rewrite a space's files without some records."""
        changed = {}
        for path in self.files_of(stream):
            if doomed := {line for record, line, _ in self._vault.records(path) if goes(record)}:
                changed[path] = [line for _, line in self._vault.lines(path) if line not in doomed]
        if changed:
            self.rewrite(stream, subject_of(stream), changed)

    def _settle_session(self, stream: str) -> None:
        session, paths = subject_of(stream), self.files_of(stream)
        headers = [header for path in paths if isinstance(header := next(self._records(path), None), Session)]
        if not self._loader.is_withdrawn(session) and self._follow_the_last_move(stream, paths):
            return
        doomed = next(filter(self._loader.is_forgotten, headers), None)
        unseen = self._turns_unseen(doomed, paths) if doomed else set()
        if doomed and (unseen or not self._loader.is_withdrawn(session)):
            # By name, so that its path alone tells that a file is withdrawn.
            self.forget(doomed.space, session, unseen)
            self._loader.unsettle(stream)
        elif self._loader.is_withdrawn(session):
            self._give_text_to_forks(session, paths)
            # Chunks last: if this is cut short, one that is left brings the next writer back here.
            self._delete(sorted({*paths, *self._vault.sealed_files(stream)}, key=lambda path: path.endswith(".jsonl")))
        else:
            self._delete(filter(self._loader.covers, self._vault.sealed_files(stream)))
            if headers and not self._drop_what_is_forgotten(stream, headers[0].space, paths):
                self._drop_unredacted_copies(stream, headers[0].space, paths)

    def _follow_the_last_move(self, stream: str, paths: list[str]) -> bool:
        """Give a moved session's header to the files that a machine wrote before it heard of the move.

        Or else forgetting the space that it has left would take it. Returns whether there were any.
        """
        headers = {path: one for path in paths if isinstance(one := next(self._records(path), None), Session)}
        last = max(headers.values(), key=lambda header: (header.moves, header.space), default=None)
        late = [path for path, header in headers.items() if last and header.moves < last.moves]
        if not (last and late):
            return False
        files = {path: [line for _, line in self._vault.lines(path)] for path in late}
        self.rewrite(stream, last.space, {path: [records.encode(last), *lines[1:]] for path, lines in files.items()})
        self._loader.unsettle(stream)
        return True

    def _turns_unseen(self, header: Session, paths: list[str]) -> set[str]:
        """Return the turns of a forgotten session that the machine which forgot it did not have."""
        turns = [record for path in paths for record in self._records(path) if isinstance(record, Turn)]
        named = {turn.id: turn.seq for turn in turns if self._loader.is_withdrawn(TURN + turn.id)}
        if not named:  # Whoever forgot it left its turns to the other sessions that have them.
            return set()
        first = min(named.values())  # Any before that were left on purpose, to the session's source.
        later = {turn.id for turn in turns if turn.seq >= first} - named.keys()
        return later and later & self._writer.dependents.own_turns(header, turns, set())

    def _drop_what_is_forgotten(self, stream: str, space: str, paths: list[str]) -> bool:
        """Rewrite a session that stays, without what it shares or quotes. Returns whether there was any."""
        session = subject_of(stream)
        found = [(record, line) for path in paths for record, line, _ in self._vault.records(path)]
        left = self._loader.withdrawn.left_of(session, [record for record, _ in found])
        new = {line: _line_for(now, line) for (was, line), now in zip(found, left, strict=True) if now is not was}
        if not new:
            return False
        self.drop_overviews(space, session)
        files = {path: [line for _, line in self._vault.lines(path)] for path in paths}
        touched = {path: lines for path, lines in files.items() if not new.keys().isdisjoint(lines)}
        self.rewrite(stream, space, {path: [new.get(one, one) for one in lines] for path, lines in touched.items()})
        return True

    def _give_text_to_forks(self, session: str, paths: list[str]) -> None:
        """Keep the turns that are not withdrawn, where a fork stored the text for the session that it came from."""
        originals: dict[str, Turn] = {}
        is_orphan = f"t.id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ?1 AND NOT flags & {Flag.COPY})"
        for turn in (record for path in paths for record in self._records(path) if isinstance(record, Turn)):
            if turn.copy or self._loader.is_withdrawn(TURN + turn.id):
                continue
            if self._turns.pointers(is_orphan, turn.id):
                originals[turn.id] = max(turn, originals.get(turn.id, turn), key=lambda one: (one.redacted, one.rev))
        rescued: dict[str, list[Turn]] = defaultdict(list)
        for original in originals.values():
            text = original.text + self._vault.read_parts(session, original.parts)
            for pointer in self._turns.pointers(is_orphan, original.id):
                copy = self._turns.stored(pointer)
                rescued[pointer.session].append(msgspec.structs.replace(copy, copy=False, text=text, rev=copy.rev + 1))
        for fork, turns in rescued.items():
            self._writer.append(self._writer.catalog.session(fork).header, turns)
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

    def _delete(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        for kind in {stream_of(path).partition("/")[0] for path in paths}:
            self._writer.note_deletion(kind)
        for path in paths:
            self._vault.erase(path)


def _name_of(record: Record) -> str:
    """Return what all versions of a memory or a skill have in common."""
    if isinstance(record, Memory | MemoryNote):
        return record.id
    return record.name if isinstance(record, Skill) else ""


def _line_for(record: Record | None, old: bytes) -> bytes:
    """Return the line that takes the place of another, which it must not rank below."""
    if record is None:
        return b""
    redacted = msgspec.json.decode(old, type=Version).redacted
    return msgspec.json.encode(({"redacted": redacted} if redacted else {}) | msgspec.to_builtins(record)) + b"\n"


def _masked_as_both(one: Any, other: Any, *, is_text: bool = False) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: _masked_as_both(one[name], other.get(name), is_text=name in TEXT_FIELDS) for name in one}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [_masked_as_both(*pair, is_text=is_text) for pair in zip(one, other, strict=True)]
    from pantheon_desktop.masking import merge_masked_copies  # Every writer loads this module, and few need the rules.

    return (
        merge_masked_copies(one, other)
        if is_text and isinstance(one, str) and isinstance(other, str) and one != other
        else one
    )


def key_of(version: Version) -> tuple[str, str]:
    return version.type, str(version.id)
