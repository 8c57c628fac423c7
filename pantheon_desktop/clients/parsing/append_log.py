"""Provides the base of an adapter whose client appends JSON lines to a file.

The base class reads only the new lines, recovers from damaged lines, notices a rewritten file and opens `.zst` files.
An adapter says which session a file holds, and what each record means. Take a client that writes:

    {"id": "h", "type": "header", "session": "s1", "cwd": "/work/shop"}
    {"id": "m1", "type": "user", "text": "Add retries.", "timestamp": "2026-03-02T09:00:00Z"}
    {"id": "m2", "type": "agent", "text": "Added.", "timestamp": "2026-03-02T09:00:05Z"}

This is its whole adapter:

    from collections.abc import Iterator
    from pathlib import Path

    from pantheon_desktop.clients.parsing.append_log import AppendingClient, Parser
    from pantheon_desktop.clients.parsing.content import Json, text_of, unknown_record_turn
    from pantheon_desktop.clients.protocol import Entry, Identity
    from pantheon_desktop.core.records import Turn

    class Notes(AppendingClient):
        name = "notes"
        label = "Notes"

        def roots(self) -> list[Path]:
            return [Path.home() / ".notes"]

        def is_source(self, path: Path) -> bool:
            return path.suffix == ".jsonl"

        def is_record(self, value: Json) -> bool:
            return "id" in value and "type" in value

        def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
            header = next(records, None)
            return Identity(header["session"], header["cwd"]) if header else None

        def parser(self, path: Path, identity: Identity, saved: bytes) -> Parser:
            return NotesParser(identity.native_id)

    class NotesParser:
        def __init__(self, session: str) -> None:
            self._session = session

        def entry_for(self, record: Json) -> Entry:
            # Every session has an "m1", so the key needs the session too.
            return Entry(key=f"{self._session}/{record.get('id')}", content=record.get("text"))

        def interpret(self, record: Json, entry: Entry) -> None:
            if record["type"] == "user":
                entry.turns.append(Turn(kind="prompt", text=text_of(record["text"], entry)))
            elif record["type"] == "agent":
                entry.turns.append(Turn(kind="reply", text=text_of(record["text"], entry)))
            elif record["type"] != "header":
                entry.turns.append(unknown_record_turn(record))

        def save(self) -> bytes:
            return b"{}"

An entry's time is read from the record's `timestamp`. If the client calls it something else, set `entry.time` in
`interpret`, with `content.parse_time`. `adapters/qwen.py` is a real adapter of this kind, with tool calls and rewinds.
"""

import hashlib
import io
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Protocol

import msgspec

from pantheon_desktop.clients.parsing.content import keep_if_malformed, parse_time
from pantheon_desktop.clients.parsing.jsonl import Json, RecordReader, SkippedBytes
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part, PartReader
from pantheon_desktop.core.records import Turn

_FINGERPRINT_BYTES = 2**16
_BUFFER_BYTES = 2**18
_NO_STATE = b"{}"


class Parser(Protocol):
    """Turns the records of one file into entries. Each record goes to `entry_for`, and then to `interpret`.

    The two steps are apart so that a later release can understand more of a record without changing any citation.
    """

    def entry_for(self, record: Json) -> Entry:
        """Return an entry that only identifies the record: its `key` and `content`, and any `link`.

        This decides the turns' ids. So it must accept a record of any shape, and its result must not depend on how
        much of the record the parser understands.
        """

    def interpret(self, record: Json, entry: Entry) -> None:
        """Add the record's turns and facts to its entry.

        The entry's `time` is already set, from the record's "timestamp". This method may assume the record's usual
        shape: if it raises KeyError, TypeError or the like, the record is archived as plain text and reading goes on.
        """

    def save(self) -> bytes:
        """Return the state that a new parser needs to carry on from here, as JSON.

        The state is stored unmasked, so it may hold ids and digests, but never text of the transcript.
        """


class AppendingClient(Client):
    """A client that keeps each session in a file of JSON lines, and only appends to that file."""

    is_read_whole = False

    @abstractmethod
    def is_record(self, value: Json) -> bool:
        """Return whether an object found among damaged bytes is a whole record, and not an object nested in one."""

    @abstractmethod
    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        """Return which session a file holds, or None if its records do not say yet.

        `records` starts at the top of the file. This is called on every pass, so read as few records as possible.
        """

    @abstractmethod
    def parser(self, path: Path, identity: Identity, saved: bytes) -> Parser:
        """Return a parser that carries on from `saved`, which is from `Parser.save`, or is `{}` at the file's top."""

    def parts(self, path: Path) -> Iterator[Part]:
        def read(bookmark: bytes | None) -> PartReader:
            start = msgspec.json.decode(bookmark, type=_Bookmark) if bookmark else _Bookmark()
            return _LogReader(self, path, start)

        yield Part(read)

    def first_records(self, path: Path) -> Iterator[Json]:
        """Yield a file's records from the top, passing over any damage."""
        with _open_log(path) as file:
            yield from RecordReader(file, 0, self.is_record).intact()


class _Bookmark(msgspec.Struct):
    """Where a pass over a file stopped. The default is the top of the file."""

    offset: int = 0
    fingerprint: str = ""
    """Shows whether the bytes before `offset` are still the bytes that were read."""
    parser: bytes = _NO_STATE
    last_key: str = ""
    """The key of the last entry that had a key."""


class _LogReader:
    """The `PartReader` of an appended file."""

    def __init__(self, client: AppendingClient, path: Path, start: _Bookmark) -> None:
        self.identity = client.identify(path, client.first_records(path))
        self._file = _open_log(path)
        self._is_record = client.is_record

        self.resumed = self._can_resume_at(start)
        if self.resumed:
            self._file.seek(start.offset)
        else:
            start = _Bookmark()

        self._records = RecordReader(self._file, start.offset, client.is_record)
        self._parser = client.parser(path, self.identity, start.parser) if self.identity else None
        self._last_key = start.last_key

    def entries(self) -> Iterator[Entry]:
        if not self._parser:
            return

        next_offset = self._records.offset
        for record in self._records:
            offset = next_offset
            next_offset = self._records.offset
            if isinstance(record, SkippedBytes):
                yield self._gap_entry(record)
            else:
                yield self._record_entry(self._parser, record, offset)

        if self._records.unreadable_end:
            yield Entry(skipped=[self._records.unreadable_end.description])

    def entries_at(self, offsets: Iterable[int]) -> Iterator[Entry]:
        if not self._file.seekable():
            return
        for offset in offsets:
            self._file.seek(offset)
            self._records = RecordReader(self._file, offset, self._is_record)
            yield from itertools.islice(self.entries(), 1)

    def bookmark(self) -> bytes:
        offset = self._records.offset
        state = self._parser.save() if self._parser else _NO_STATE
        return msgspec.json.encode(_Bookmark(offset, self._fingerprint(offset), state, self._last_key))

    def position(self) -> int:
        return self._records.offset

    def close(self) -> None:
        self._file.close()

    def _record_entry(self, parser: Parser, record: Json, offset: int) -> Entry:
        entry = parser.entry_for(record)
        entry.time = parse_time(record.get("timestamp"))
        entry.offset = offset
        with keep_if_malformed(record, entry):
            parser.interpret(record, entry)

        if entry.key:
            self._last_key = entry.key
        return entry

    def _gap_entry(self, skipped: SkippedBytes) -> Entry:
        """Return the entry that stands in for unreadable bytes. The record before the gap gives it a lasting key."""
        turn = Turn(kind="other", text=f"[Not archived: {skipped.description}, {skipped.size:,} bytes]", gap=True)
        key = f"gap after {self._last_key}"
        return Entry(key=key, content=skipped.size, turns=[turn], skipped=[skipped.description])

    def _can_resume_at(self, bookmark: _Bookmark) -> bool:
        """Return whether the file was only appended to since the bookmark. That it grew does not prove this."""
        if not bookmark.offset or not bookmark.fingerprint:
            return False
        return bookmark.fingerprint == self._fingerprint(bookmark.offset)

    def _fingerprint(self, offset: int) -> str:
        """Return a hash of the file's first bytes, and of the bytes just before `offset`."""
        if not self._file.seekable():
            return ""  # A compressed file can only be read from the top.

        size = min(offset, _FINGERPRINT_BYTES)
        position = self._file.tell()
        digest = hashlib.sha256()
        for start in (0, offset - size):
            self._file.seek(start)
            digest.update(self._file.read(size))
        self._file.seek(position)
        return digest.hexdigest()


def _open_log(path: Path) -> IO[bytes]:
    """Open a file for reading, and decompress it on the way if it is a `.zst` file."""
    if path.suffix != ".zst":
        return path.open("rb", buffering=_BUFFER_BYTES)

    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True, closefd=True)
    return io.BufferedReader(stream, _BUFFER_BYTES)
