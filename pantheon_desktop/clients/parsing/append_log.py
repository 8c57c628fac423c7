"""The part of an adapter that is the same for every client that appends JSON lines to a file."""

import hashlib
import io
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Protocol

import msgspec

from pantheon_desktop.clients.parsing.content import keeping_the_misshapen, moment
from pantheon_desktop.clients.parsing.jsonl import MAX_LINE_BYTES, Json, Records, Skipped
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part, Reading
from pantheon_desktop.core.records import Turn

_FINGERPRINT_BYTES = 2**16


class Parser(Protocol):
    def entry_for(self, record: Json) -> Entry:
        """Which record this is, whatever its shape. It decides ids, so it must not depend on what is understood."""

    def interpret(self, record: Json, entry: Entry) -> None:
        """Add what the record means."""

    def save(self) -> bytes:
        """What a new parser needs in order to carry on from here. It holds ids and digests, never text."""


class AppendingClient(Client):
    is_read_whole = False

    @abstractmethod
    def is_record(self, value: Json) -> bool:
        """Whether an object found among damaged bytes is a whole record, rather than part of one."""

    @abstractmethod
    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        """Read just far enough to say which session this is."""

    @abstractmethod
    def parser(self, path: Path, identity: Identity, saved: bytes) -> Parser:
        """A parser that carries on from `saved`, which is `{}` at the top of a file."""

    def parts(self, path: Path) -> Iterator[Part]:
        def read(bookmark: bytes | None) -> Reading:
            return _Reading(self, path, msgspec.json.decode(bookmark, type=_Bookmark) if bookmark else None)

        yield Part(read)

    def first_records(self, path: Path) -> Iterator[Json]:
        with _open(path) as file:
            yield from (record for record in Records(file, 0, self.is_record) if isinstance(record, dict))


class _Bookmark(msgspec.Struct):
    offset: int = 0
    fingerprint: str = ""
    parser: bytes = b"{}"
    last_key: str = ""


class _Reading:
    def __init__(self, client: AppendingClient, path: Path, bookmark: _Bookmark | None) -> None:
        self.identity = client.identify(path, client.first_records(path))
        self._file = _open(path)
        self._is_record = client.is_record
        start = bookmark or _Bookmark()
        self.resumed = bool(start.offset and start.fingerprint) and start.fingerprint == self._fingerprint(start.offset)
        if not self.resumed:
            start = _Bookmark()
        else:
            self._file.seek(start.offset)
        self._records = Records(self._file, start.offset, client.is_record)
        self._parser = client.parser(path, self.identity, start.parser) if self.identity else None
        self._last_key = start.last_key

    def entries(self) -> Iterator[Entry]:
        if not self._parser:
            return
        start = self._records.offset
        for record in self._records:
            offset, start = start, self._records.offset
            if isinstance(record, Skipped):
                yield self._gap(record)
                continue
            entry = self._parser.entry_for(record)
            entry.time, entry.offset = moment(record.get("timestamp")), offset
            with keeping_the_misshapen(record, entry):
                self._parser.interpret(record, entry)
            self._last_key = entry.key or self._last_key
            yield entry
        if self._records.unreadable_end:
            yield Entry(skipped=[_describe(self._records.unreadable_end)])

    def entries_at(self, offsets: Iterable[int]) -> Iterator[Entry]:
        for offset in offsets if self._file.seekable() else ():
            self._file.seek(offset)
            self._records = Records(self._file, offset, self._is_record)
            yield from itertools.islice(self.entries(), 1)

    def bookmark(self) -> bytes:
        offset = self._records.offset
        saved = self._parser.save() if self._parser else b"{}"
        return msgspec.json.encode(_Bookmark(offset, self._fingerprint(offset), saved, self._last_key))

    def position(self) -> int:
        return self._records.offset

    def close(self) -> None:
        self._file.close()

    def _gap(self, skipped: Skipped) -> Entry:
        what = _describe(skipped)
        turn = Turn(kind="other", text=f"[Not archived: {what}, {skipped.size:,} bytes]", gap=True)
        return Entry(key=f"gap after {self._last_key}", content=skipped.size, turns=[turn], skipped=[what])

    def _fingerprint(self, offset: int) -> str:
        """A hash of the file's first bytes and of those just before `offset`: growth alone does not prove an append."""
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


def _describe(skipped: Skipped) -> str:
    return f"a line over the limit of {MAX_LINE_BYTES >> 20} MiB" if skipped.too_long else "damaged text"


def _open(path: Path) -> IO[bytes]:
    if path.suffix != ".zst":
        return path.open("rb", buffering=2**18)
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True, closefd=True)
    return io.BufferedReader(stream, 2**18)
