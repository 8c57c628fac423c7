"""Carries the secrets that a session has shown from one batch, process and subagent to the next.

A secret that a rule has recognised once is masked wherever else its family shows it. A family is a main session with
all of its subagents. Nothing of a secret is stored: a cursor's `Sightings` say where its source shows secrets, and the
secrets are read from the client's file again.
"""

import contextlib
import functools
import math
from collections.abc import Iterable
from pathlib import Path

import apsw
import msgspec

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.cursors import Sightings, SourceCursor
from pantheon_desktop.capture.discovery import Source, path_as_text
from pantheon_desktop.capture.source_reader import SourceError, reading_errors
from pantheon_desktop.clients.protocol import Entry, Rereadable
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.records import Session
from pantheon_desktop.masking import KnownValues, Masker
from pantheon_desktop.storage.archive import Writer
from pantheon_desktop.storage.archive.remasking import family_of, mask_known_secrets, record_masking_rules

_MAX_CACHED_SOURCES = 512


class SessionSecrets:
    """The secrets that are known while one batch of a source is made."""

    def __init__(
        self, db: apsw.Connection, source: Source, header: Session, cursor: SourceCursor, masker: Masker
    ) -> None:
        self._source = source
        self._header = header
        self._cursor = cursor

        self._values_before_batch = KnownValues()
        if cursor.sightings:
            # The stored path is masked, so the source's own path is surer to open.
            own_sightings = msgspec.structs.replace(cursor.sightings, path=str(source.path))
            self._values_before_batch = _recall(own_sightings, masker)
        self._source_values = self._values_before_batch | KnownValues()  # A copy, as recalled values are shared.
        self._sighted_count = len(self._source_values)
        self.masker = masker.collecting_into(self._source_values)
        """The masker for the batch. Each secret that it finds becomes known."""

        self._family_values = KnownValues()
        for sightings in self.family_sightings(db):
            self._family_values |= _recall(msgspec.json.decode(sightings, type=Sightings), masker)

    def family_sightings(self, db: apsw.Connection) -> list[str]:
        """Return the sightings in the other sources of the session's family, each as JSON."""
        family = family_of(db, self._header.id, self._header.parent)
        rows = db.execute(
            "SELECT CAST(cursor AS TEXT) -> 'sightings' FROM sources "
            "WHERE session IN (SELECT value FROM json_each(?)) AND key != ? AND instr(cursor, ?) ORDER BY row",
            (msgspec.json.encode(family).decode(), self._source.key, b'"sightings":'),
        )
        return [sightings for (sightings,) in rows if sightings]

    def note_sighting(self, entry: Entry) -> None:
        """Add an entry's offset to the cursor's sightings, if masking the entry has just revealed a new secret."""
        if len(self._source_values) == self._sighted_count:
            return
        self._sighted_count = len(self._source_values)

        source = self._source
        earlier_offsets = self._cursor.sightings.offsets if self._cursor.sightings else ()
        self._cursor.sightings = Sightings(
            client=source.client.name,
            path=self.masker.collecting_into(None).mask(path_as_text(source.path)),
            part=source.part,
            offsets=(*earlier_offsets, entry.offset),
            count=self._sighted_count,
            modified=source.modified,
        )

    def known_values(self) -> KnownValues:
        """Return the family's secrets so far. A password that is also the project's name does not count."""
        return (self._source_values | self._family_values).not_in(self._header.cwd)

    def mask_archived_turns(self, writer: Writer) -> None:
        """Mask the secrets that this batch revealed in the earlier turns. Call this once the batch is written."""
        record_masking_rules(writer.db, self.masker)
        new_values = self._source_values - self._values_before_batch
        if new_values:
            mask_known_secrets(writer, self._header.id, new_values)


def _recall(sightings: Sightings, masker: Masker) -> KnownValues:
    """Return a source's secrets, or none if its file has gone. The result is shared, so do not add to it."""
    if sightings.client not in CLIENTS:
        return KnownValues()
    try:
        return _read_secrets(sightings, masker)
    except SourceError:
        return KnownValues()


@functools.lru_cache(_MAX_CACHED_SOURCES)
def _read_secrets(sightings: Sightings, masker: Masker) -> KnownValues:
    """Read a source's secrets from its file: from the sighted entries alone if that finds all, else from the top."""
    source = Source(CLIENTS[sightings.client], Path(sightings.path))
    values = KnownValues()
    with reading_errors(source):
        for part in source.client.parts(source.path):
            if part.name != sightings.part:
                continue
            with contextlib.closing(part.read(None)) as part_reader:
                if isinstance(part_reader, Rereadable):
                    _collect_secrets(part_reader.entries_at(sightings.offsets), masker, values)
            if len(values) < sightings.count:  # Some records make sense only after the records before them.
                with contextlib.closing(part.read(None)) as part_reader:
                    _collect_secrets(part_reader.entries(), masker, values, stop_at=sightings.count)
    return values


def _collect_secrets(entries: Iterable[Entry], masker: Masker, values: KnownValues, stop_at: float = math.inf) -> None:
    """Add the secrets in some entries to `values`, until there are `stop_at` values."""
    collecting_masker = masker.collecting_into(values)
    for entry in entries:
        for earlier in entry.earlier:
            _mask_entry(earlier, collecting_masker)
        _mask_entry(entry, collecting_masker)
        if len(values) >= stop_at:
            return


def _mask_entry(entry: Entry, masker: Masker) -> None:
    """Show a masker the turns and facts of an entry, as the recorder does."""
    for _, turn in sanitize.split_entry(entry, own_calls=[]):
        sanitize.mask_turn(turn, masker)
    for value in entry.facts.values():
        masker.mask(str(value))
