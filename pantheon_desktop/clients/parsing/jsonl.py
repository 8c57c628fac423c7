"""Streams records from a JSON Lines file that is still being written, and may be damaged.

A record can be torn off by a crash, share a line with another record, or run over several lines. The reader recovers
every whole record from such bytes, and reports the rest as skipped.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import msgspec

Json = dict[str, Any]
"""A JSON object."""

MAX_LINE_MIB = 64
MAX_LINE_BYTES = MAX_LINE_MIB * 2**20
DAMAGED_TEXT = "damaged text"

_SKIP_CHUNK_BYTES = 2**20
_MAX_FALSE_STARTS = 200  # Each can cost a pass over the damaged bytes, which end at the next whole line.

_OBJECT_START = re.compile(r'\{\s*"')
_FILLER = " \t\r\n\xef\xbb\xbf"  # White space and a byte-order mark, read as Latin-1.
_ONLY_FILLER = re.compile(f"[{_FILLER}]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

_strict_decoder = msgspec.json.Decoder(dict)
_lenient_decoder = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class SkippedBytes:
    """A run of bytes that held no record."""

    size: int
    too_long: bool = False
    """Whether the bytes are a line over the limit, rather than damage."""

    @property
    def description(self) -> str:
        """What was skipped, as a noun phrase for the user."""
        if self.too_long:
            return f"a line over the limit of {MAX_LINE_MIB} MiB"
        return DAMAGED_TEXT


class _LocatedRecord(NamedTuple):
    """A record that was found among damaged bytes, and its range there."""

    start: int
    end: int
    record: Json


class RecordReader:
    """Iterates over a file's records, and over the runs of bytes that it has to skip.

    The result does not depend on where earlier passes stopped: whatever more bytes could still turn into a record
    is left unread.
    """

    def __init__(self, file: IO[bytes], offset: int, is_record: Callable[[Json], bool]) -> None:
        """Read on from `offset`, where `file` must stand. `is_record` tells a record from an object nested in one."""
        self._file = file
        self._is_record = is_record
        self.offset = offset
        """Where a later pass should start, in order to carry on after the last item yielded."""
        self.unreadable_end: SkippedBytes | None = None
        """The bytes at the end of the file, if they are unlikely ever to become a record."""

    def __iter__(self) -> Iterator[Json | SkippedBytes]:
        damaged = bytearray()  # Lines that did not parse alone. Together they may be one record.
        while line := self._file.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                yield from self._salvage(damaged, final=True)
                yield from self._skip_long_line(line)
                continue

            record = _parse(line)
            # After damage, a line that parses may be only an inner object of a record that runs over several lines.
            if record is not None and (not damaged or self._is_record(record)):
                if damaged:
                    yield from self._salvage(damaged, final=True)
                self.offset += len(line)
                yield record
            elif not line.endswith(b"\n"):
                yield from self._finish(damaged, unfinished_line=line)
                return
            else:
                damaged += line
                if len(damaged) > MAX_LINE_BYTES:
                    yield from self._salvage(damaged, final=True)

        yield from self._finish(damaged, unfinished_line=b"")

    def intact(self) -> Iterator[Json]:
        """Yield only the records, and pass over what has to be skipped."""
        for record in self:
            if not isinstance(record, SkippedBytes):
                yield record

    def _finish(self, damaged: bytearray, unfinished_line: bytes) -> Iterator[Json | SkippedBytes]:
        """Read the end of the file, where an object may yet prove to be nested in a record that is being written."""
        yield from self._salvage(damaged, final=False)

        tail = damaged + unfinished_line
        if self._holds_only_records(tail.decode("latin-1")):
            yield from self._salvage(tail, final=False)
        elif damaged.decode("latin-1").strip(_FILLER):
            self.unreadable_end = SkippedBytes(len(damaged))

    def _holds_only_records(self, text: str) -> bool:
        position = 0
        for located in self._find_records(text):
            if text[position : located.start].strip(_FILLER):
                return False
            position = located.end
        return not text[position:].strip(_FILLER)

    def _skip_long_line(self, chunk: bytes) -> Iterator[SkippedBytes]:
        """Read to the end of the line that starts with `chunk`, without holding the line in memory."""
        size = len(chunk)
        while chunk and not chunk.endswith(b"\n"):
            chunk = self._file.readline(_SKIP_CHUNK_BYTES)
            size += len(chunk)

        if chunk:
            self.offset += size
            yield SkippedBytes(size, too_long=True)
        else:  # The file ends within the line.
            self.unreadable_end = SkippedBytes(size, too_long=True)

    def _salvage(self, damaged: bytearray, *, final: bool) -> Iterator[Json | SkippedBytes]:
        """Yield the records in `damaged` and the gaps before them, and remove those bytes from `damaged`.

        What follows the last record is skipped too if `final`. Otherwise it stays, as more bytes may complete it.
        """
        text = damaged.decode("latin-1")  # One character a byte, so that positions are offsets.
        position = 0
        for located in self._find_records(text):
            yield from self._skip(text[position : located.start])
            self.offset += located.end - located.start
            position = located.end
            yield located.record

        if final:
            yield from self._skip(text[position:])
            position = len(text)
        del damaged[:position]

    def _skip(self, text: str) -> Iterator[SkippedBytes]:
        """Move past text that holds no record, and report it unless it is only filler."""
        self.offset += len(text)
        lost = text.strip(_FILLER)
        if lost:
            yield SkippedBytes(len(lost))

    def _find_records(self, text: str) -> Iterator[_LocatedRecord]:
        """Yield the whole records in bytes that were decoded as Latin-1, by trying each place where an object opens."""
        position = 0
        false_starts = 0
        last_record_end = 0
        while opening := _OBJECT_START.search(text, position):
            start = opening.start()
            try:
                _, end = _lenient_decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                false_starts += 1
                if false_starts > _MAX_FALSE_STARTS:
                    return
                position = start + 1
                continue

            position = end
            record = _parse_leniently(text[start:end].encode("latin-1"))
            # An object with only filler before it cannot be nested in a torn record.
            is_outermost = _ONLY_FILLER.fullmatch(text, last_record_end, start)
            if record is not None and (is_outermost or self._is_record(record)):
                yield _LocatedRecord(start, end, record)
                last_record_end = end


def loads(data: bytes) -> Any:
    """Parse a whole JSON document, mending invalid characters. Raises ValueError if it is not JSON."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        return _loads_leniently(data)


def _parse(line: bytes) -> Json | None:
    """Return the object on a line, or None if the line is not exactly one object."""
    try:
        return _strict_decoder.decode(line)
    except (ValueError, RecursionError):
        return _parse_leniently(line)


def _parse_leniently(data: bytes) -> Json | None:
    try:
        value = _loads_leniently(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _loads_leniently(data: bytes) -> Any:
    """Parse what msgspec refuses: invalid UTF-8 and lone surrogates, which are replaced, and raw control characters."""
    value = _lenient_decoder.decode(data.decode("utf-8-sig", errors="replace"))
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(_LONE_SURROGATE.sub("\ufffd", text))
