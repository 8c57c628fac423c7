"""Reads one part of a source through its adapter, whose faults cost only that file."""

import contextlib
import math
from collections.abc import Iterator

import msgspec

from pantheon_desktop.capture.cursors import SourceCursor
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.clients.parsing.documents import FormatError
from pantheon_desktop.clients.protocol import Entry, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.settings import Settings

NEW_FORMAT = "may have a new format"


class SourceError(Exception):
    """The source could not be read any further. Unlike a failure to write, this costs only the one file."""


class SourceReader:
    """From where the stored cursor points if that still holds, and else from the top. Opening raises SourceError."""

    def __init__(self, source: Source, part: Part, settings: Settings, stored: bytes | None, rules: str) -> None:
        """`rules` is the masker's fingerprint."""
        cursor = msgspec.json.decode(stored, type=SourceCursor) if stored else SourceCursor()
        # A file that was touched or replaced without growing may have been edited anywhere.
        edited = cursor.inode != source.inode or (cursor.size == source.size and cursor.modified != source.modified)
        same_exclusions = cursor.left_out_by in ("", derive_id(*settings.capture.exclude))
        same_reader = cursor.revision == source.client.revision and same_exclusions
        can_resume = same_reader and not edited and cursor.masked_with == rules
        with reading_errors(source):
            reading = part.read(cursor.bookmark if can_resume else None)
        self._source, self._entries = source, reading.entries()
        self.identity, self.position, self.bookmark = reading.identity, reading.position, reading.bookmark
        self.close = reading.close
        self.starts_anew = not reading.resumed
        self.cursor = cursor
        if self.starts_anew:
            self.cursor = SourceCursor(revision=source.client.revision, inode=source.inode, masked_with=rules)
            self.cursor.is_in_a_rewrite = bool(cursor.bookmark) and same_reader
        self.has_more = False
        self.failure: SourceError | None = None

    def entries(self, size: int) -> Iterator[Entry]:
        """About so many bytes of them. It ends early at a fault, so that what came before is still archived."""
        # A document is in memory anyway, and between two batches its session would show half of a rewrite.
        is_one_batch = self.cursor.is_in_a_rewrite and self._source.client.is_read_whole
        limit, self.has_more = math.inf if is_one_batch else self.position() + size, False
        try:
            with reading_errors(self._source):
                for entry in self._entries:
                    yield entry
                    if self.position() >= limit:
                        self.has_more = True
                        return
        except SourceError as error:
            self.failure = error


@contextlib.contextmanager
def reading_errors(source: Source) -> Iterator[None]:
    """Whatever goes wrong in an adapter, a bug included, must not cost the scan."""
    try:
        yield
    except (FormatError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(f"{source.client.label} {NEW_FORMAT} ({type(error).__name__}: {error})") from error
    except Exception as error:
        raise SourceError(getattr(error, "strerror", None) or f"{type(error).__name__}: {error}") from error
