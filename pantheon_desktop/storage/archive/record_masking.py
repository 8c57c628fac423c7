"""Masks text in what is already archived. It works on the JSON itself, so what a later release added is kept."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from pantheon_desktop.storage.archive.tombstones import TEXT_FIELDS, Version, Withdrawal, key_of
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.vault.store import Vault, subject_of


class _Counts(msgspec.Struct):
    redacted: int = 0
    remasked: int = 0


def was_redacted_by_hand(lines: Iterable[bytes]) -> bool:
    """Say whether the user took text out of a session that has been rewritten, given its lines.

    In doubt it says so: a redaction that changed only the session's own record leaves no count.
    """
    counts = []
    for line in (line for line in lines if b'"redacted":' in line):
        with contextlib.suppress(ValueError):  # `verify` reports it.
            counts.append(msgspec.json.decode(line, type=_Counts))
    return not counts or any(count.redacted > count.remasked for count in counts)


class Redaction:
    def __init__(self, writer: Writer, vault: Vault, mask: Callable[[str], str], *, by_rules: bool = False) -> None:
        """`by_rules` says that capture would mask the same text, so that reading the source again brings none back."""
        self._by_rules = by_rules
        self._writer = writer
        self._vault = vault
        self._mask = mask
        self._withdrawal = Withdrawal(writer, vault)

    def redact(self, stream: str, space: str) -> int:
        """Returns how many records it changed. It takes effect with the next `settle`."""
        files = {path: list(self._withdrawal.versions(path)) for path in self._withdrawal.files_of(stream)}
        highest: dict[tuple[str, str], int] = defaultdict(int)
        masked: dict[bytes, dict[str, Any]] = {}
        touched = set()
        for version, line in (pair for lines in files.values() for pair in lines if pair[0].type):
            highest[key_of(version)] = max(highest[key_of(version)], version.redacted)
            if record := self._masked(stream, version, line):
                masked[line] = record
                touched.add(key_of(version))

        def rewritten(version: Version, line: bytes) -> bytes:
            if version.type == "overview" and line in masked:  # It is derived, and the next handoff makes another.
                return b""
            # All versions of a record move up together, so that the same one is shown as before.
            counts = stream.startswith("sessions/") and version.type != "session" and key_of(version) in touched
            if line not in masked and not counts:
                return line
            record = masked.get(line) or msgspec.json.decode(line)
            if counts:
                record = record | {"redacted": highest[key_of(version)] + 1}
            if counts and self._by_rules:
                record["remasked"] = record.get("remasked", 0) + 1
            return msgspec.json.encode(record) + b"\n"

        new = {path: [rewritten(*pair) for pair in lines] for path, lines in files.items()} if touched else {}
        if changed := {path: lines for path, lines in new.items() if lines != [line for _, line in files[path]]}:
            self._withdrawal.rewrite(stream, space, changed)
        return len(touched)

    def _masked(self, stream: str, version: Version, line: bytes) -> dict[str, Any] | None:
        """The record with its texts masked, if that changes it."""
        record = msgspec.json.decode(line)
        if version.parts:  # A secret can lie across the end of a part.
            record["text"] = record.get("text", "") + self._vault.read_parts(subject_of(stream), version.parts)
        masked: dict[str, Any] = self._walk(record, is_text=False)
        if version.type in ("fact", "skill"):
            masked["name"] = record["name"]
        if masked == record:
            return None
        if version.type == "turn":
            masked["text"], masked["parts"] = self._writer.split_text(subject_of(stream), masked.get("text", ""))
        return {name: value for name, value in masked.items() if name != "parts" or value}

    def _walk(self, value: Any, *, is_text: bool) -> Any:
        if isinstance(value, dict):
            return {name: self._walk(inner, is_text=name in TEXT_FIELDS) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._walk(inner, is_text=is_text) for inner in value]
        return self._mask(value) if is_text and isinstance(value, str) else value
