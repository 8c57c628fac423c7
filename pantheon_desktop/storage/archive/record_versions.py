"""Reads and combines the stored versions of records, for the code that rewrites them.

This works on the JSON itself and not on `core.records`, so that fields which a later release added are kept.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.vault.store import Vault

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
"""The fields that can hold a secret. Every other field is an id, a time or a word of the format."""

JsonRecord = dict[str, Any]
RecordKey = tuple[str, str]
"""The type and the id, which all versions of a record share."""


class Version(msgspec.Struct):
    """The fields of a line that say which record it is a version of, and how it ranks among the other versions."""

    type: str
    """The record's type, or "" if the line is damaged."""
    id: object = None
    rev: int = 0
    redacted: int = 0
    """How often the record has been masked since it was archived."""
    copy: bool = False
    parts: tuple[str, ...] = ()

    @property
    def key(self) -> RecordKey:
        """What identifies the record across its versions."""
        return self.type, str(self.id)


VersionedLines = list[tuple[Version, bytes]]
"""The lines of one file, each with its version."""


def read_versions(vault: Vault, path: str) -> VersionedLines:
    """Return every line of a file with its version, including the lines that are damaged."""
    lines = []
    for _, line in vault.lines(path):
        try:
            version = msgspec.json.decode(line, type=Version)
        except ValueError:  # `verify` reports the line.
            version = Version(type="")
        lines.append((version, line))
    return lines


def highest_redaction_counts(files: Iterable[VersionedLines]) -> dict[RecordKey, int]:
    """Return the highest `redacted` among the versions of each record."""
    counts: dict[RecordKey, int] = defaultdict(int)
    for lines in files:
        for version, _ in lines:
            counts[version.key] = max(counts[version.key], version.redacted)
    return counts


def only_changed(
    new_files: Mapping[str, list[bytes]], old_files: Mapping[str, VersionedLines]
) -> dict[str, list[bytes]]:
    """Return the new lines of each file whose lines differ from its old lines, by path."""
    changed = {}
    for path, new_lines in new_files.items():
        old_lines = [line for _, line in old_files[path]]
        if new_lines != old_lines:
            changed[path] = new_lines
    return changed


def encode_line(record: JsonRecord) -> bytes:
    """Return a record as a line of a chunk."""
    return msgspec.json.encode(record) + b"\n"


def store_long_text(writer: Writer, session_id: str, record: JsonRecord) -> None:
    """Move the end of a turn's whole text into parts, if one line cannot hold the text. This changes `record`."""
    if record["type"] == "turn":
        record["text"], record["parts"] = writer.split_text(session_id, record.get("text", ""))
    if not record.get("parts"):
        record.pop("parts", None)


def merge_redactions(writer: Writer, session_id: str, lines: Iterable[bytes]) -> bytes:
    """Return one line that masks all that any of these versions of a record masks, and that outranks them all.

    Such versions arise when machines redact the same record at the same time: each leaves the other's secret in.
    """
    versions = []
    for line in sorted(lines):  # Every machine must arrive at the same bytes.
        version = msgspec.json.decode(line)
        if parts := version.pop("parts", None):
            version["text"] = version.get("text", "") + writer.vault.read_parts(session_id, parts)
        versions.append(version)

    merged = functools.reduce(_merge_values, versions)
    merged["redacted"] += 1
    store_long_text(writer, session_id, merged)
    return encode_line(merged)


def _merge_values(first: Any, second: Any, *, is_text: bool = False) -> Any:
    """Return the JSON value `first`, with its texts also masked wherever those of `second` are."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _merge_values(first[name], second.get(name), is_text=name in TEXT_FIELDS) for name in first}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [_merge_values(a, b, is_text=is_text) for a, b in zip(first, second, strict=True)]
    if is_text and isinstance(first, str) and isinstance(second, str) and first != second:
        from pantheon_desktop.masking import merge_masked_copies  # Every writer loads this module, and few need it.

        return merge_masked_copies(first, second)
    return first
