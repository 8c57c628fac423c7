"""Carries out tombstones: deletes what they withdraw, and rewrites the files that share or quote it.

Every machine does this for itself, as it may hold files that the tombstone's author never saw.
"""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from pantheon_desktop.core import records
from pantheon_desktop.core.records import Memory, MemoryNote, Record, Session, Skill, Turn
from pantheon_desktop.storage.archive.record_versions import (
    RecordKey,
    Version,
    encode_line,
    highest_redaction_counts,
    merge_redactions,
    only_changed,
    read_versions,
)
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import TURN_PREFIX
from pantheon_desktop.storage.vault.store import SPACE_PREFIXES, holds_records, subject_of

_IS_COPY_WITHOUT_ORIGINAL = f"t.id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ?1 AND NOT flags & {Flag.COPY})"
"""A condition on the turn `t`: it has the given id, and no indexed session stores the text for that id."""


def carry_out_tombstones(writer: Writer) -> None:
    """Delete all that is withdrawn from the streams that the loader has flagged, and bring the index up to date."""
    # Cleaning a stream can write more tombstones, and loading those can flag more streams.
    while streams := writer.loader.take_cleanup_queue():
        for stream in streams:
            if stream.startswith(SPACE_PREFIXES):
                _clean_space_stream(writer, stream)
            else:
                _SessionCleanup(writer, stream).run()
        writer.loader.reconcile()


# A space's streams


def _clean_space_stream(writer: Writer, stream: str) -> None:
    """Delete what is withdrawn from a space's own records, its memories or its skills.

    A memory or a skill goes with all of its versions and notes, if any version came from something forgotten.
    """
    withdrawal = Withdrawal(writer, writer.vault)
    withdrawn = writer.loader.withdrawn

    withdrawn_names = set()
    for path in withdrawal.files_of(stream):
        for record, _, _ in writer.vault.records(path):
            if isinstance(record, Memory | MemoryNote | Skill) and withdrawn.applies_to(record):
                withdrawn_names.add(_knowledge_name(record))

    def should_drop(record: Record) -> bool:
        if not isinstance(record, Memory | MemoryNote | Skill):
            return withdrawn.applies_to(record)
        if isinstance(record, Memory | Skill) and record.deleted:  # The mark of a deletion outlasts the versions.
            return withdrawn.applies_to(record)
        return _knowledge_name(record) in withdrawn_names or writer.memories.precedes_a_deletion(record)

    withdrawal.drop_records(stream, should_drop)
    withdrawal.delete_files(_withdrawn_files(writer, stream))


def _knowledge_name(record: Memory | MemoryNote | Skill) -> str:
    """Return what all versions of a memory or a skill have in common."""
    return record.name if isinstance(record, Skill) else record.id


def _withdrawn_files(writer: Writer, stream: str) -> list[str]:
    """Return the sealed files of a stream that a loaded tombstone covers."""
    return [path for path in writer.vault.sealed_files(stream) if writer.loader.is_file_withdrawn(path)]


# A session's stream


class _SessionCleanup:
    """One pass over a session's stream. A pass rewrites the files at most once, since the index must then catch up."""

    def __init__(self, writer: Writer, stream: str) -> None:
        self._writer = writer
        self._loader = writer.loader
        self._vault = writer.vault
        self._withdrawal = Withdrawal(writer, writer.vault)
        self._stream = stream
        self._session_id = subject_of(stream)
        self._paths = self._withdrawal.files_of(stream)

    def run(self) -> None:
        """Take the next step that the session needs."""
        headers = self._read_headers()
        is_withdrawn = self._loader.is_withdrawn(self._session_id)

        # Headers are updated first, or forgetting the space that a session has left would take the session too.
        if not is_withdrawn and self._update_moved_headers(headers):
            return

        # Tombstones are completed before anything is deleted, since only the files say which turns the session had.
        forgotten_header = next((header for header in headers.values() if self._loader.is_forgotten(header)), None)
        if forgotten_header:
            missed_turn_ids = self._turns_missed_by_tombstones(forgotten_header)
            if missed_turn_ids or not is_withdrawn:
                # A session that goes with its space or its parent is named too, so that paths alone show what goes.
                self._withdrawal.withdraw_session(forgotten_header.space, self._session_id, missed_turn_ids)
                self._loader.queue_for_cleanup(self._stream)
                return

        if is_withdrawn:
            self._delete_session()
        else:
            self._clean_remaining_session(headers)

    def _read_headers(self) -> dict[str, Session]:
        """Return the header of each file that starts with one, by path."""
        headers = {}
        for path in self._paths:
            first_record = next(self._records(path), None)
            if isinstance(first_record, Session):
                headers[path] = first_record
        return headers

    def _records(self, path: str) -> Iterator[Record]:
        for record, _, _ in self._vault.records(path):
            yield record

    def _stored_turns(self) -> Iterator[Turn]:
        """Yield every version of every turn in the session's files."""
        for path in self._paths:
            for record in self._records(path):
                if isinstance(record, Turn):
                    yield record

    def _is_turn_withdrawn(self, turn: Turn) -> bool:
        return self._loader.is_withdrawn(TURN_PREFIX + turn.id)

    def _update_moved_headers(self, headers: dict[str, Session]) -> bool:
        """Give a moved session's latest header to the files that a machine wrote before it heard of the move.

        Returns whether there were any such files.
        """
        if not headers:
            return False
        latest = max(headers.values(), key=lambda header: (header.moves, header.space))
        new_lines = {}
        for path, header in headers.items():
            if header.moves < latest.moves:
                new_lines[path] = [records.encode(latest), *self._withdrawal.lines_of(path)[1:]]
        if not new_lines:
            return False

        self._withdrawal.rewrite(self._stream, latest.space, new_lines)
        self._loader.queue_for_cleanup(self._stream)
        return True

    # A session that goes

    def _turns_missed_by_tombstones(self, header: Session) -> set[str]:
        """Return the ids of a forgotten session's turns that the machine which forgot the session did not have."""
        turns = list(self._stored_turns())
        withdrawn_seqs = {turn.id: turn.seq for turn in turns if self._is_turn_withdrawn(turn)}
        if not withdrawn_seqs:  # Whoever forgot the session left its turns to the other sessions that have them.
            return set()

        # Turns before the first withdrawn turn were left on purpose, to the session that this was forked from.
        first_seq = min(withdrawn_seqs.values())
        later_ids = {turn.id for turn in turns if turn.seq >= first_seq} - withdrawn_seqs.keys()
        if not later_ids:
            return set()
        return later_ids & self._writer.dependents.own_turns(header, turns, set())

    def _delete_session(self) -> None:
        """Delete all of a withdrawn session's files."""
        self._hand_over_shared_text()
        paths = {*self._paths, *self._vault.sealed_files(self._stream)}
        # Parts go first. If this is cut short, a chunk that is left brings the next writer back here; a part would not.
        self._withdrawal.delete_files(sorted(paths, key=holds_records))

    def _hand_over_shared_text(self) -> None:
        """Store the text of each turn that is not withdrawn in the other sessions that have only a copy without text.

        A shared turn's text is stored once, in whichever session was archived first. That can be a fork, and
        forgetting the fork must leave its source whole.
        """
        originals: dict[str, Turn] = {}
        for turn in self._stored_turns():
            if turn.copy or self._is_turn_withdrawn(turn):
                continue
            if self._writer.turns.pointers(_IS_COPY_WITHOUT_ORIGINAL, turn.id):
                best = originals.get(turn.id)
                if best is None or (turn.redacted, turn.rev) >= (best.redacted, best.rev):
                    originals[turn.id] = turn

        turns_by_session: dict[str, list[Turn]] = defaultdict(list)
        for original in originals.values():
            text = original.text + self._vault.read_parts(self._session_id, original.parts)
            for pointer in self._writer.turns.pointers(_IS_COPY_WITHOUT_ORIGINAL, original.id):
                copy = self._writer.turns.read_stored(pointer)
                turns_by_session[pointer.session].append(replace(copy, copy=False, text=text, rev=copy.rev + 1))

        for session_id, turns in turns_by_session.items():
            self._writer.append(self._writer.catalog.session(session_id).header, turns)
        self._writer.before_commit()  # The new journal lines must be durable before the originals are deleted.

    # A session that stays

    def _clean_remaining_session(self, headers: dict[str, Session]) -> None:
        """Delete the withdrawn files of a session that stays, and take withdrawn text out of its other files."""
        self._withdrawal.delete_files(_withdrawn_files(self._writer, self._stream))
        if not headers:
            return
        space = next(iter(headers.values())).space
        was_rewritten = self._drop_forgotten_text(space)
        if not was_rewritten:
            self._drop_unredacted_versions(space)

    def _drop_forgotten_text(self, space: str) -> bool:
        """Rewrite the session without the forgotten text that it shares or quotes. Return whether there was any."""
        old_records = []
        old_lines = []
        for path in self._paths:
            for record, line, _ in self._vault.records(path):
                old_records.append(record)
                old_lines.append(line)
        new_records = self._loader.withdrawn.remainders_of(self._session_id, old_records)

        replacements = {}
        for old_record, old_line, new_record in zip(old_records, old_lines, new_records, strict=True):
            if new_record is not old_record:
                replacements[old_line] = _replacement_line(new_record, old_line)
        if not replacements:
            return False

        # Overviews go first. Once the session is rewritten, no later pass would find a reason to drop them.
        self._withdrawal.drop_overviews(space, self._session_id)

        new_lines = {}
        for path in self._paths:
            lines = self._withdrawal.lines_of(path)
            if any(line in replacements for line in lines):
                new_lines[path] = [replacements.get(line, line) for line in lines]
        self._withdrawal.rewrite(self._stream, space, new_lines)
        return True

    def _drop_unredacted_versions(self, space: str) -> None:
        """Keep only the most redacted versions of each record, and merge those that were redacted differently.

        Another machine may have captured the same turns into chunks of its own, which the redaction did not see.
        """
        files = {path: read_versions(self._vault, path) for path in self._paths}
        highest_counts = highest_redaction_counts(files.values())

        kept_lines: dict[str, list[bytes]] = {path: [] for path in files}
        redacted_lines: dict[tuple[RecordKey, int, bool], set[bytes]] = defaultdict(set)
        for path, lines in files.items():
            for version, line in lines:
                if version.redacted != highest_counts[version.key]:
                    continue
                kept_lines[path].append(line)
                if version.redacted:
                    redacted_lines[version.key, version.rev, version.copy].add(line)

        merged_lines: dict[bytes, bytes] = {}
        for rivals in redacted_lines.values():
            if len(rivals) > 1:
                merged = merge_redactions(self._writer, self._session_id, rivals)
                merged_lines.update(dict.fromkeys(rivals, merged))

        new_files = {path: [merged_lines.get(line, line) for line in kept] for path, kept in kept_lines.items()}
        changed = only_changed(new_files, files)
        if changed:
            self._withdrawal.rewrite(self._stream, space, changed)


def _replacement_line(record: Record | None, old_line: bytes) -> bytes:
    """Return the line that stores a record in place of an old line, or no bytes if there is no record.

    A record without a redaction count of its own gets that of the old line, so as not to rank below it.
    """
    if record is None:
        return b""
    old_count = msgspec.json.decode(old_line, type=Version).redacted
    fields = msgspec.to_builtins(record)
    if old_count:
        fields = {"redacted": old_count} | fields
    return encode_line(fields)
