"""Provides the base of an adapter whose sessions are read whole: rewritten files, rows of a database, and exports.

On every change the adapter returns the whole session as a `Document`, and capture recognises what it already has.
Take a client that saves:

    {"id": "s1", "cwd": "/work/shop",
     "messages": [{"mine": true, "text": "Add retries.", "at": "2026-03-02T09:00:00Z"}]}

This is its whole adapter:

    from collections.abc import Iterator
    from pathlib import Path

    from pantheon_desktop.clients.parsing.content import parse_time
    from pantheon_desktop.clients.parsing.documents import Document, document_part, read_json
    from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
    from pantheon_desktop.core.records import Turn

    class Notes(Client):
        name = "notes"
        label = "Notes"

        def roots(self) -> list[Path]:
            return [Path.home() / ".notes"]

        def is_source(self, path: Path) -> bool:
            return path.suffix == ".json"

        def parts(self, path: Path) -> Iterator[Part]:
            yield document_part(lambda: read_notes(path))

    def read_notes(path: Path) -> Document:
        session = read_json(path)
        entries = []
        for index, message in enumerate(session["messages"]):
            turn = Turn(kind="prompt" if message["mine"] else "reply", text=message["text"])
            # A message has no id of its own, so its session and its position stand for one.
            key = f"{session['id']}/{index}"
            entries.append(Entry(key=key, content=message["text"], turns=[turn], time=parse_time(message["at"])))
        return Document(Identity(session["id"], session["cwd"]), entries)

`adapters/opencode/` is a real adapter of this kind, which reads many sessions from one database.
"""

import contextlib
import errno
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw
import msgspec

from pantheon_desktop.clients.parsing.jsonl import DAMAGED_TEXT, Json, RecordReader, SkippedBytes, loads
from pantheon_desktop.clients.protocol import Entry, Identity, Part

MAX_DOCUMENT_MB = 512
MAX_DOCUMENT_BYTES = MAX_DOCUMENT_MB * 10**6
_BUSY_TIMEOUT_MILLISECONDS = 1000


class FormatError(Exception):
    """The source is not damaged, but its layout is not one that the adapter knows."""


@dataclass(frozen=True)
class Document:
    """A whole session."""

    identity: Identity
    entries: Iterable[Entry]


NO_SESSION = Document(Identity("", ""), ())
"""The document of a source that is understood, and has no session of its own."""


def document_part(load: Callable[[], Document | None], name: str = "", version: str = "") -> Part:
    """Return the `Part` for a session that `load` reads whole.

    `load` is called only if the session has changed. It returns None if the source does not say which session it is.
    """
    return Part(lambda bookmark: _DocumentReader(load(), bookmark), name, version)


def read_whole_file(path: Path) -> bytes:
    """Read a whole file. Raises ValueError if it is over the size limit."""
    _check_size(path)
    return path.read_bytes()


def read_json(path: Path) -> Any:
    """Read a JSON file.

    Raises ValueError if the client is half way through writing the file. It is read again when the client has finished.
    """
    return loads(read_whole_file(path))


def read_optional_json(path: Path) -> Any:
    """Read a JSON file, or return None if it is missing or cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            return read_json(path)
    return None


def read_json_lines(path: Path, is_record: Callable[[Json], bool], damage: Entry) -> Iterator[Json]:
    """Yield all records of a JSON Lines file, and report what cannot be read in `damage.skipped`.

    `is_record` tells a whole record from an object nested in a torn one.
    """
    _check_size(path)
    with path.open("rb") as file:
        for record in RecordReader(file, 0, is_record):
            if isinstance(record, SkippedBytes):
                damage.skipped.append(DAMAGED_TEXT)
            else:
                yield record


@contextlib.contextmanager
def open_client_database(path: Path) -> Iterator[apsw.Connection]:
    """Open a client's SQLite database in place, read-only and as one snapshot.

    Close it soon, because the client is using it. Select only the conversation, because it may also hold logins.
    Raises BlockingIOError if the database stays locked, and FormatError if a query does not fit its tables.
    """
    try:
        with contextlib.closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(_BUSY_TIMEOUT_MILLISECONDS)
            with db:
                yield db
    except apsw.BusyError:
        raise BlockingIOError(errno.EAGAIN, "the client is writing to it") from None
    except apsw.SQLError as error:
        raise FormatError(str(error)) from None


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise ValueError(f"it is over the limit of {MAX_DOCUMENT_MB} MB")


class _DocumentReader:
    """The `PartReader` of a document. Its bookmark is a fingerprint of the document, and the next entry's index."""

    def __init__(self, document: Document | None, bookmark: bytes | None) -> None:
        self.identity = document.identity if document else None
        self._entries = list(document.entries) if document else []

        # The length of the text before each entry, and lastly the length of all the text.
        self._positions = list(itertools.accumulate(map(_text_length, self._entries), initial=0))
        keys = "\0".join(entry.key for entry in self._entries)
        self._fingerprint = f"{hashlib.sha256(keys.encode()).hexdigest()}/{self._positions[-1]}"

        self.resumed = False
        self._next_index = 0
        if bookmark:
            self._resume_at(bookmark)

    def entries(self) -> Iterator[Entry]:
        while self._next_index < len(self._entries):
            entry = self._entries[self._next_index]
            self._next_index += 1
            yield entry

    def bookmark(self) -> bytes:
        return msgspec.json.encode([self._fingerprint, self._next_index])

    def position(self) -> int:
        return self._positions[self._next_index]

    def close(self) -> None:
        self._entries = []

    def _resume_at(self, bookmark: bytes) -> None:
        """Carry on a pass that was cut short. After a complete pass, start again: any entry may have changed."""
        fingerprint, next_index = msgspec.json.decode(bookmark)
        if fingerprint == self._fingerprint and next_index < len(self._entries):
            self.resumed = True
            self._next_index = next_index


def _text_length(entry: Entry) -> int:
    return sum(len(turn.text) for turn in entry.turns)
