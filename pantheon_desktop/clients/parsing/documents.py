"""The part of an adapter that is the same for every client whose sessions are read whole: rewritten files, rows of a
database, and exports. Capture recognises what it already has."""

import contextlib
import errno
import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw
import msgspec

from pantheon_desktop.clients.parsing.jsonl import Json, Records, Skipped, loads
from pantheon_desktop.clients.protocol import Entry, Identity, Part

MAX_DOCUMENT_BYTES = 512 * 10**6


class FormatError(Exception):
    """The source is whole, but is not laid out as it used to be."""


@dataclass(frozen=True)
class Document:
    identity: Identity
    entries: Iterable[Entry]


NOTHING = Document(Identity("", ""), ())
"""For a source that is understood, and has no session of its own."""


def part(load: Callable[[], Document | None], name: str = "", version: str = "") -> Part:
    """`load` is called only if the part has changed."""
    return Part(lambda bookmark: _Reading(load(), bookmark), name, version)


def content_of_file(path: Path) -> bytes:
    _check_size(path)
    return path.read_bytes()


def json_in(path: Path) -> Any:
    """Raises ValueError while the client is half way through writing it, and it is read again when that ends."""
    return loads(content_of_file(path))


def optional_json(path: Path) -> Any:
    with contextlib.suppress(OSError, ValueError):
        return json_in(path) if path.is_file() else None
    return None


def records_in(path: Path, is_record: Callable[[Json], bool], damage: Entry) -> Iterator[Json]:
    """What cannot be read is reported on `damage`."""
    _check_size(path)
    with path.open("rb") as file:
        for record in Records(file, 0, is_record):
            if isinstance(record, Skipped):
                damage.skipped.append("damaged text")
            else:
                yield record


@contextlib.contextmanager
def database(path: Path) -> Iterator[apsw.Connection]:
    """In place, read-only and as one snapshot. Keep it brief, and select only the conversation: it may hold logins."""
    try:
        with contextlib.closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(1000)
            with db:
                yield db
    except apsw.BusyError:
        raise BlockingIOError(errno.EAGAIN, "the client is writing to it") from None
    except apsw.SQLError as error:
        raise FormatError(str(error)) from None


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise ValueError(f"it is over the limit of {MAX_DOCUMENT_BYTES // 10**6} MB")


class _Reading:
    def __init__(self, document: Document | None, bookmark: bytes | None) -> None:
        self.identity = document.identity if document else None
        self._entries = list(document.entries) if document else []
        self._ends = [0]
        for entry in self._entries:
            self._ends.append(self._ends[-1] + sum(len(turn.text) for turn in entry.turns))
        keys = "\0".join(entry.key for entry in self._entries)
        self._fingerprint = f"{hashlib.sha256(keys.encode()).hexdigest()}/{self._ends[-1]}"
        fingerprint, at = msgspec.json.decode(bookmark) if bookmark else ("", 0)
        # Only a pass that was cut short carries on. Any entry of a document can change.
        self.resumed = fingerprint == self._fingerprint and at < len(self._entries)
        self._at: int = at if self.resumed else 0

    def entries(self) -> Iterator[Entry]:
        while self._at < len(self._entries):
            self._at += 1
            yield self._entries[self._at - 1]

    def bookmark(self) -> bytes:
        return msgspec.json.encode([self._fingerprint, self._at])

    def position(self) -> int:
        return self._ends[self._at]

    def close(self) -> None:
        self._entries = []
