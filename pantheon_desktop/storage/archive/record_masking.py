"""Masks text in the records of one stream that are already archived.

Each masking raises the `redacted` count of a session's record, so that the masked version outranks any unmasked version
that turns up later. Masking by the rules also raises `remasked`, which tells it apart from the user's redactions.
"""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from pantheon_desktop.storage.archive.record_versions import (
    TEXT_FIELDS,
    JsonRecord,
    RecordKey,
    Version,
    encode_line,
    highest_redaction_counts,
    only_changed,
    read_versions,
    store_long_text,
)
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.vault.store import is_session_stream, subject_of

Mask = Callable[[str], str]
"""A function that returns a text with its secrets masked."""

_IDENTIFIED_BY_NAME = ("fact", "skill")
"""The types of record whose `name` says which record it is, and so is never masked."""


class _MaskingCounts(msgspec.Struct):
    redacted: int = 0
    remasked: int = 0


def was_redacted_by_user(lines: Iterable[bytes]) -> bool:
    """Return whether the user redacted a session that has been rewritten, given the session's lines.

    If no line has a count, the answer is True, because a redaction that changed only the header leaves no count.
    """
    counts = []
    for line in lines:
        if b'"redacted":' in line:
            with contextlib.suppress(ValueError):  # `verify` reports a damaged line.
                counts.append(msgspec.json.decode(line, type=_MaskingCounts))
    return not counts or any(count.redacted > count.remasked for count in counts)


class StreamMasker:
    """Applies one mask to streams, within a writer's transaction."""

    def __init__(self, writer: Writer, mask: Mask, *, by_rules: bool = False) -> None:
        """Prepare to mask.

        `by_rules` says that capture would mask the same text, so that reading a source again brings no secret back.
        """
        self._writer = writer
        self._vault = writer.vault
        self._mask = mask
        self._by_rules = by_rules
        self._withdrawal = Withdrawal(writer, writer.vault)

    def count_records_to_mask(self, stream: str) -> int:
        """Return how many of a stream's records the mask would change, and change nothing."""
        keys = set()
        for path in self._withdrawal.files_of(stream):
            for version, line in read_versions(self._vault, path):
                if self._masked_record(stream, version, line) is not None:
                    keys.add(version.key)
        return len(keys)

    def redact(self, stream: str, space: str) -> int:
        """Replace a stream's files by masked copies, and return how many records changed.

        The old chunks are deleted, and the index is updated, when the archive is next reconciled.
        """
        files = {path: read_versions(self._vault, path) for path in self._withdrawal.files_of(stream)}

        masked_records: dict[bytes, JsonRecord] = {}
        changed_keys: set[RecordKey] = set()
        for lines in files.values():
            for version, line in lines:
                record = self._masked_record(stream, version, line)
                if record is not None:
                    # New parts are written now, before the chunks that name them.
                    store_long_text(self._writer, subject_of(stream), record)
                    masked_records[line] = record
                    changed_keys.add(version.key)
        if not changed_keys:
            return 0

        highest_counts = highest_redaction_counts(files.values())

        def new_line(version: Version, line: bytes) -> bytes:
            masked = masked_records.get(line)
            if masked and version.type == "overview":
                return b""  # An overview is derived, and the next handoff makes another.
            if version.key in changed_keys and is_session_stream(stream) and version.type != "session":
                # All versions of a record get the same new count, so that the same version is shown as before.
                record = masked or msgspec.json.decode(line)
                return encode_line(self._with_counts(record, highest_counts[version.key] + 1))
            return encode_line(masked) if masked else line

        new_files = {path: [new_line(version, line) for version, line in lines] for path, lines in files.items()}
        changed = only_changed(new_files, files)
        if changed:
            self._withdrawal.rewrite(stream, space, changed)
        return len(changed_keys)

    def _masked_record(self, stream: str, version: Version, line: bytes) -> JsonRecord | None:
        """Return a line's record with its whole text masked, or None if the line is damaged or needs no masking."""
        if not version.type:
            return None
        record = msgspec.json.decode(line)
        if version.parts:  # A secret can lie across the end of a part.
            record["text"] = record.get("text", "") + self._vault.read_parts(subject_of(stream), version.parts)

        masked: JsonRecord = self._masked_value(record, is_text=False)
        if version.type in _IDENTIFIED_BY_NAME:
            masked["name"] = record["name"]
        return None if masked == record else masked

    def _masked_value(self, value: Any, *, is_text: bool) -> Any:
        """Return a copy of a JSON value in which the strings of all text fields are masked."""
        if isinstance(value, dict):
            return {name: self._masked_value(item, is_text=name in TEXT_FIELDS) for name, item in value.items()}
        if isinstance(value, list):
            return [self._masked_value(item, is_text=is_text) for item in value]
        if is_text and isinstance(value, str):
            return self._mask(value)
        return value

    def _with_counts(self, record: JsonRecord, redacted: int) -> JsonRecord:
        """Return a copy of a record whose counts include this masking."""
        counted = record | {"redacted": redacted}
        if self._by_rules:
            counted["remasked"] = record.get("remasked", 0) + 1
        return counted
