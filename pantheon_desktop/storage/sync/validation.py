"""Checks a file from a remote, by itself, before it is written. Nothing that passes can stop the index from loading."""

import re
from datetime import datetime

from pantheon_desktop.core import records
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
)
from pantheon_desktop.core.settings import LOCAL, VAULT_NAME
from pantheon_desktop.storage.vault.store import (
    WITHDRAWABLE,
    is_intact,
    is_sealed,
    knowledge_stream,
    session_stream,
    stream_of,
    subject_of,
)

LARGEST_FILE = 50_000_000
"""Where GitHub starts to warn. Pantheon's own files are a fiftieth of it."""
_ID = re.compile(ID_PATTERN)
_NUMBERS = range(2**53)
_YEARS = range(2, 9999)
_MOST_PARTS = 4096


class RefusedError(Exception):
    """Its text completes "The file …"."""


def inspect(path: str, content: bytes) -> list[Record]:
    """Returns its records, of which a part has none."""
    if not is_intact(path, content):
        raise RefusedError("does not hold what its name says")
    if not path.endswith(".jsonl"):
        return []
    try:
        found = [record for line in content.split(b"\n")[:-1] if (record := records.decode(line))]
    except (ValueError, RecursionError):
        raise RefusedError("has a damaged record") from None
    stream = stream_of(path)
    if stream.startswith("sessions/") and not (found and isinstance(found[0], Session)):
        raise RefusedError("does not start with its session's record")
    if not all(_belongs(record, stream) for record in found):
        raise RefusedError("has a record that belongs elsewhere")
    if not all(map(_is_in_range, found)):
        raise RefusedError("has an id, a number or a time that is out of range")
    return found


def _belongs(record: Record, stream: str) -> bool:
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


def _is_in_range(record: Record) -> bool:
    time: datetime | None = getattr(record, "time", None)
    if time and not (time.tzinfo and time.year in _YEARS):
        return False
    match record:
        case Session():
            return _are_ids(record.space, record.parent, record.forked_from) and bool(record.space)
        case Turn():
            numbers = all(number in _NUMBERS for number in (record.seq, record.rev, record.redacted))
            return numbers and bool(record.id) and _are_ids(record.id) and len(record.parts) <= _MOST_PARTS
        case Fact():
            return record.seq in _NUMBERS and (type(record.value) is not int or abs(record.value) in _NUMBERS)
        case Memory():
            is_cited = _are_ids(record.id, record.version, record.session, *record.source.split("#"))
            return is_cited and record.tier != "short" and 0 <= record.relevance <= 1
        case Skill():
            return bool(SKILL_NAME.fullmatch(record.name))
        case Placement():
            return record.vault == LOCAL or bool(VAULT_NAME.fullmatch(record.vault))
        case Tombstone():
            files = (*record.files, *record.replacements, *(spot.file for spot in record.secrets))
            names = (*record.sessions, *record.turns, *record.memories, *record.uncopied)
            return _are_ids(*names) and all(is_sealed(f) and f.startswith(WITHDRAWABLE) for f in files)
        case _:
            return True


def _are_ids(*names: str | None) -> bool:
    return all(_ID.fullmatch(name) for name in names if name)
