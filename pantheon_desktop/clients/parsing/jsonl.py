"""Streams records from a JSON Lines file that is still being written, and may be damaged."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import msgspec

Json = dict[str, Any]

MAX_LINE_BYTES = 64 * 2**20
_MAX_FALSE_STARTS = 200  # Each can cost a pass over the damaged stretch, which ends at the next whole line.

_decoder = msgspec.json.Decoder(dict)
_lenient = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')
_FILLER = " \t\r\n\xef\xbb\xbf"  # White space and a byte-order mark, read as Latin-1.
_ONLY_FILLER = re.compile(f"[{_FILLER}]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Skipped:
    """Bytes that held no record."""

    size: int
    too_long: bool = False


class Records:
    """Iterates over a file's records. After each one, `offset` is where a later pass should start.

    The result does not depend on where earlier passes stopped: whatever more bytes could still turn into a record
    is left unread.
    """

    def __init__(self, file: IO[bytes], offset: int, is_record: Callable[[Json], bool]) -> None:
        self._file = file
        self._is_record = is_record  # Tells a record from an object nested in a torn one.
        self.offset = offset
        self.unreadable_end: Skipped | None = None
        """Set when the file ends in something that is unlikely ever to become a record."""

    def __iter__(self) -> Iterator[Json | Skipped]:
        damaged = bytearray()  # Lines that did not parse alone. Together they may be one record.
        while line := self._file.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                yield from self._salvage(damaged, final=True)
                yield from self._skip_long_line(line)
                continue
            record = _parse(line)
            if record is not None and (not damaged or self._is_record(record)):
                if damaged:
                    yield from self._salvage(damaged, final=True)
                self.offset += len(line)
                yield record
            elif not line.endswith(b"\n"):
                yield from self._finish(damaged, line)
                return
            else:
                damaged += line
                if len(damaged) > MAX_LINE_BYTES:
                    yield from self._salvage(damaged, final=True)
        yield from self._finish(damaged, b"")

    def _finish(self, damaged: bytearray, unfinished: bytes) -> Iterator[Json | Skipped]:
        """Deal with the end of the file, where an object may yet prove to be nested in a record being written."""
        yield from self._salvage(damaged, final=False)
        stretch = damaged + unfinished
        if self._holds_only_records(stretch.decode("latin-1")):
            yield from self._salvage(stretch, final=False)
        elif damaged.decode("latin-1").strip(_FILLER):
            self.unreadable_end = Skipped(len(damaged))

    def _holds_only_records(self, text: str) -> bool:
        done = 0
        for start, end, _ in self._find_records(text):
            if text[done:start].strip(_FILLER):
                return False
            done = end
        return not text[done:].strip(_FILLER)

    def _skip_long_line(self, piece: bytes) -> Iterator[Skipped]:
        size = len(piece)
        while piece and not piece.endswith(b"\n"):
            piece = self._file.readline(2**20)
            size += len(piece)
        if piece:
            self.offset += size
            yield Skipped(size, too_long=True)
        else:
            self.unreadable_end = Skipped(size, too_long=True)

    def _salvage(self, stretch: bytearray, *, final: bool) -> Iterator[Json | Skipped]:
        """Take the records out of `stretch`. What follows the last one is given up only if `final`."""
        text = stretch.decode("latin-1")  # One character a byte, so that positions are offsets.
        done = 0
        for start, end, record in self._find_records(text):
            yield from self._give_up(text[done:start])
            self.offset += end - start
            done = end
            yield record
        if final:
            yield from self._give_up(text[done:])
            done = len(text)
        del stretch[:done]

    def _give_up(self, text: str) -> Iterator[Skipped]:
        self.offset += len(text)
        if lost := text.strip(_FILLER):
            yield Skipped(len(lost))

    def _find_records(self, text: str) -> Iterator[tuple[int, int, Json]]:
        position = false_starts = last_end = 0
        while match := _OBJECT_START.search(text, position):
            start = match.start()
            try:
                _, position = _lenient.raw_decode(text, start)
            except (ValueError, RecursionError):
                false_starts += 1
                if false_starts > _MAX_FALSE_STARTS:
                    return
                position = start + 1
                continue
            record = _parse_leniently(text[start:position].encode("latin-1"))
            outermost = _ONLY_FILLER.fullmatch(text, last_end, start)  # So it cannot be nested in a torn record.
            if record is not None and (outermost or self._is_record(record)):
                yield start, position, record
                last_end = position


def _parse(line: bytes) -> Json | None:
    try:
        return _decoder.decode(line)
    except (ValueError, RecursionError):
        return _parse_leniently(line)


def _parse_leniently(data: bytes) -> Json | None:
    try:
        value = _loads_leniently(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def loads(data: bytes) -> Any:
    """A whole document. Raises ValueError."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        return _loads_leniently(data)


def _loads_leniently(data: bytes) -> Any:
    """Accept what msgspec refuses (invalid UTF-8, lone surrogates, raw control characters), and clean it."""
    value = _lenient.decode(data.decode("utf-8-sig", errors="replace"))
    return json.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
