"""Reads one session of a source through its adapter, so that a fault in the adapter costs only that file."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator

import msgspec

from pantheon_desktop.capture.change_detection import RETRY_SUFFIX, exclusions_digest
from pantheon_desktop.capture.cursors import SourceCursor
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.clients.parsing.documents import FormatError
from pantheon_desktop.clients.protocol import Entry, Part
from pantheon_desktop.core.settings import Settings

NEW_FORMAT_HINT = "may have a new format"
"""Follows a client's label in each reason for a skip that suggests that the adapter is out of date."""
UNREADABLE_PREFIX = "the rest of this file, which cannot be read: "
"""Starts the reason for a skip that a `SourceError` caused."""


class SourceError(Exception):
    """The source could not be read any further. Unlike a failure to write, this costs only the one file."""

    @property
    def is_busy(self) -> bool:
        """Whether the source is a database that its client had locked."""
        return isinstance(self.__cause__, BlockingIOError)

    def skips(self) -> Counter[str]:
        """Return the skip to report for this error. A busy database has none, as it is simply read again."""
        if self.is_busy:
            return Counter()
        return Counter([f"{UNREADABLE_PREFIX}{self}"])


class SourceReader:
    """Makes one pass over a session: from the stored cursor if that still holds, and otherwise from the top."""

    def __init__(
        self, source: Source, part: Part, settings: Settings, stored_cursor: bytes | None, masker_fingerprint: str
    ) -> None:
        """Open the session, or raise SourceError."""
        cursor = msgspec.json.decode(stored_cursor, type=SourceCursor) if stored_cursor else SourceCursor()
        has_same_exclusions = cursor.left_out_by in ("", exclusions_digest(settings))
        reads_the_same = cursor.revision == source.client.revision and has_same_exclusions
        can_resume = reads_the_same and cursor.masked_with == masker_fingerprint and not _may_be_edited(source, cursor)
        with reading_errors(source):
            self._part_reader = part.read(cursor.bookmark if can_resume else None)

        if not self._part_reader.resumed:
            cursor = SourceCursor(
                revision=source.client.revision,
                inode=source.inode,
                masked_with=masker_fingerprint,
                is_in_a_rewrite=bool(cursor.bookmark) and reads_the_same,
            )

        self._source = source
        self._entries = self._part_reader.entries()
        self.identity = self._part_reader.identity
        self.cursor = cursor
        """The cursor of this pass, which the caller advances and stores."""
        self.starts_from_top = not self._part_reader.resumed
        """Whether the pass replaces the stored cursor and links. The caller clears this once it has replaced them."""
        self.has_more = False
        """Whether the last batch ended at its size limit, so that more entries may follow."""
        self.error: SourceError | None = None
        """The fault that ended the pass early."""

    def read_batch(self, batch_bytes: int) -> Iterator[Entry]:
        """Yield the next entries, up to about `batch_bytes` of the source.

        A fault sets `error` and ends the batch early, so that what came before the fault is still archived.
        """
        # A document is in memory anyway, and between two batches its session would show half of a rewrite.
        is_one_batch = self.cursor.is_in_a_rewrite and self._source.client.is_read_whole
        end = math.inf if is_one_batch else self.position() + batch_bytes

        self.has_more = False
        try:
            with reading_errors(self._source):
                for entry in self._entries:
                    yield entry
                    if self._part_reader.position() >= end:
                        self.has_more = True
                        return
        except SourceError as error:
            self.error = error

    def position(self) -> int:
        """Return how many bytes of the session's text lie before the next entry."""
        return self._part_reader.position()

    def bookmark(self) -> bytes:
        """Return what the adapter needs to carry on after the last entry yielded."""
        return self._part_reader.bookmark()

    def close(self) -> None:
        """Release the source."""
        self._part_reader.close()


@contextlib.contextmanager
def reading_errors(source: Source) -> Iterator[None]:
    """Turn whatever goes wrong in an adapter, a bug included, into a SourceError, so that the scan carries on."""
    try:
        yield
    except (FormatError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(f"{source.client.label} {NEW_FORMAT_HINT} ({type(error).__name__}: {error})") from error
    except Exception as error:
        message = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise SourceError(message) from error


def stamp_after_reading(stamp: str, error: SourceError | None) -> str:
    """Return the stamp to store for a source whose pass ended with this error, or with none.

    A busy database is read again by the next scan, and a file that the system refused by the next scan that retries.
    After any other error, the source is left alone until it changes.
    """
    if error is None:
        return stamp
    if error.is_busy:
        return ""
    if isinstance(error.__cause__, OSError):
        return stamp + RETRY_SUFFIX
    return stamp


def _may_be_edited(source: Source, cursor: SourceCursor) -> bool:
    """Return whether a file was replaced, or was touched without growing. It may then have been edited anywhere."""
    was_replaced = cursor.inode != source.inode
    was_touched = cursor.size == source.size and cursor.modified != source.modified
    return was_replaced or was_touched
