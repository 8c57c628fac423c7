"""Validates a file from a remote, on its own, before it is written. No file that passes can stop the index loading."""

import re
from datetime import datetime

from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.core.records import (
    SKILL_NAME,
    Fact,
    Memory,
    MemoryNote,
    Naming,
    Overview,
    Placement,
    Record,
    Session,
    Skill,
    Space,
    Tombstone,
    Turn,
    decode,
)
from pantheon_desktop.core.settings import LOCAL, VAULT_NAME
from pantheon_desktop.storage.vault.store import (
    WITHDRAWABLE_PREFIXES,
    is_intact,
    is_sealed,
    knowledge_stream,
    session_stream,
    stream_of,
    subject_of,
)

MAX_FILE_BYTES = 50_000_000
"""The largest file that is synced. GitHub warns from this size on, and Pantheon's files are a fiftieth of it."""

_ID = re.compile(ID_PATTERN)
_VALID_NUMBERS = range(2**53)  # The integers that a float holds exactly.
_VALID_YEARS = range(2, 9999)  # A time in the first or the last year can overflow when its zone is changed.
_MAX_PARTS_PER_TURN = 4096


class InvalidFileError(Exception):
    """A file from a remote must not be written. The message completes the sentence "The file …"."""


def validate_file(path: str, content: bytes) -> list[Record]:
    """Return the records of a valid chunk, or an empty list for a valid part.

    Raises:
        InvalidFileError: the file is damaged, or has a record that cannot be right.
    """
    if not is_intact(path, content):
        raise InvalidFileError("does not hold what its name says")
    if not path.endswith(".jsonl"):
        return []

    records = _decode_records(content)
    stream = stream_of(path)
    starts_with_session = bool(records) and isinstance(records[0], Session)
    if stream.startswith("sessions/") and not starts_with_session:
        raise InvalidFileError("does not start with its session's record")
    if not all(_belongs_in_stream(record, stream) for record in records):
        raise InvalidFileError("has a record that belongs elsewhere")
    if not all(_has_valid_time(record) and _has_valid_fields(record) for record in records):
        raise InvalidFileError("has an id, a number or a time that is out of range")
    return records


def _decode_records(content: bytes) -> list[Record]:
    """Decode the complete lines of a chunk, leaving out records of a type that this release does not know."""
    complete_lines = content.split(b"\n")[:-1]
    try:
        return [record for record in map(decode, complete_lines) if record]
    except (ValueError, RecursionError):
        raise InvalidFileError("has a damaged record") from None


def _belongs_in_stream(record: Record, stream: str) -> bool:
    match record:
        case Session():
            return stream == session_stream(record.id)
        case Space():
            return stream == f"spaces/{record.id}"
        case Naming() | Overview():
            return stream == f"spaces/{record.space}"
        case Placement():
            return stream == f"placements/{record.space}"
        case Tombstone():
            return stream.startswith("tombstones/") and set(record.spaces) <= {subject_of(stream)}
        case Memory() | MemoryNote() | Skill():
            return stream == knowledge_stream(record)
        case _:
            return stream.startswith("sessions/")


def _has_valid_time(record: Record) -> bool:
    time: datetime | None = getattr(record, "time", None)
    if time is None:
        return True
    return time.tzinfo is not None and time.year in _VALID_YEARS


def _has_valid_fields(record: Record) -> bool:
    match record:
        case Session():
            return bool(record.space) and _are_ids_or_empty(record.space, record.parent, record.forked_from)
        case Turn():
            return _is_valid_turn(record)
        case Fact():
            is_value_valid = type(record.value) is not int or abs(record.value) in _VALID_NUMBERS
            return record.seq in _VALID_NUMBERS and is_value_valid
        case Memory():
            has_valid_ids = _are_ids_or_empty(record.id, record.version, record.session, *record.source.split("#"))
            return has_valid_ids and record.tier != "short" and 0 <= record.relevance <= 1
        case Skill():
            return bool(SKILL_NAME.fullmatch(record.name))
        case Placement():
            return record.vault == LOCAL or bool(VAULT_NAME.fullmatch(record.vault))
        case Tombstone():
            return _is_valid_tombstone(record)
        case _:
            return True


def _is_valid_turn(turn: Turn) -> bool:
    has_valid_numbers = all(number in _VALID_NUMBERS for number in (turn.seq, turn.rev, turn.redacted))
    return has_valid_numbers and bool(_ID.fullmatch(turn.id)) and len(turn.parts) <= _MAX_PARTS_PER_TURN


def _is_valid_tombstone(tombstone: Tombstone) -> bool:
    if not _are_ids_or_empty(*tombstone.sessions, *tombstone.turns, *tombstone.memories, *tombstone.uncopied):
        return False
    files_with_secrets = [spot.file for spot in tombstone.secrets]
    paths = [*tombstone.files, *tombstone.replacements, *files_with_secrets]
    return all(is_sealed(path) and path.startswith(WITHDRAWABLE_PREFIXES) for path in paths)


def _are_ids_or_empty(*values: str | None) -> bool:
    return all(_ID.fullmatch(value) for value in values if value)
