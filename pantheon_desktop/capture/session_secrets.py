"""Carries the secrets that a session has shown from one batch, process and subagent to the next.

Nothing of a value is stored. A cursor says where its source shows them, and they are read from the client's file again.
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
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.capture.source_reader import SourceError, reading_errors
from pantheon_desktop.clients.protocol import Entry, Rereadable
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.records import Session
from pantheon_desktop.masking import KnownValues, Masker
from pantheon_desktop.storage.archive import Writer
from pantheon_desktop.storage.archive.remasking import family_of, mask_values, note_rules

_SOURCES_REMEMBERED = 512


class SessionSecrets:
    """The secrets that are known while one batch of a source is made."""

    def __init__(
        self, db: apsw.Connection, source: Source, header: Session, cursor: SourceCursor, masker: Masker
    ) -> None:
        self._source = source
        self._header = header
        self._cursor = cursor
        own = cursor.sightings
        self._before = _recall(msgspec.structs.replace(own, path=str(source.path)), masker) if own else KnownValues()
        self._own = self._before | KnownValues()
        self._count = len(self._own)
        self.masker = masker.collecting_into(self._own)
        """Whatever this masks becomes known."""
        self._of_the_family = KnownValues()
        for stored in self.basis(db):
            self._of_the_family |= _recall(msgspec.json.decode(stored, type=Sightings), masker)

    def basis(self, db: apsw.Connection) -> list[str]:
        """Return the sightings in the other sources of the session's family, as they are stored."""
        family = msgspec.json.encode(family_of(db, self._header.id, self._header.parent)).decode()
        rows = db.execute(
            "SELECT CAST(cursor AS TEXT) -> 'sightings' FROM sources "
            "WHERE session IN (SELECT value FROM json_each(?)) AND key != ? AND instr(cursor, ?) ORDER BY row",
            (family, self._source.key, b'"sightings":'),
        )
        return [stored for (stored,) in rows if stored]

    def note(self, entry: Entry) -> None:
        """Remember where an entry is, if masking it has just revealed a new secret."""
        if len(self._own) == self._count:
            return
        source, self._count = self._source, len(self._own)
        earlier = self._cursor.sightings.offsets if self._cursor.sightings else ()
        self._cursor.sightings = Sightings(
            client=source.client.name,
            path=self.masker.collecting_into(None).mask(str(source.path).encode(errors="replace").decode()),
            part=source.part,
            offsets=(*earlier, entry.offset),
            count=self._count,
            modified=source.modified,
        )

    def known(self) -> KnownValues:
        """Return all of them so far. A password can be the project's name, which then is no secret."""
        return (self._own | self._of_the_family).not_in(self._header.cwd)

    def mask_what_is_archived(self, writer: Writer) -> None:
        """Mask the secrets that this batch revealed in the earlier turns. Call it once the batch is written."""
        note_rules(writer.db, self.masker)
        if new := self._own - self._before:
            mask_values(writer, self._header.id, new)


def _recall(sightings: Sightings, masker: Masker) -> KnownValues:
    """Return a source's secrets, or none if its file has gone. The result is shared, so do not add to it."""
    with contextlib.suppress(SourceError):
        if sightings.client in CLIENTS:
            return _read_again(sightings, masker)
    return KnownValues()


@functools.lru_cache(_SOURCES_REMEMBERED)
def _read_again(sightings: Sightings, masker: Masker) -> KnownValues:
    values, source = KnownValues(), Source(CLIENTS[sightings.client], Path(sightings.path), 0, 0, 0)
    with reading_errors(source):
        for part in (part for part in source.client.parts(source.path) if part.name == sightings.part):
            with contextlib.closing(part.read(None)) as reading:
                if isinstance(reading, Rereadable):
                    _learn(reading.entries_at(sightings.offsets), masker, values)
            if len(values) < sightings.count:  # Some records make sense only after those before them.
                with contextlib.closing(part.read(None)) as reading:
                    _learn(reading.entries(), masker, values, enough=sightings.count)
    return values


def _learn(entries: Iterable[Entry], masker: Masker, values: KnownValues, enough: float = math.inf) -> None:
    noting = masker.collecting_into(values)
    for entry in entries:
        for one in (*entry.earlier, entry):
            for _, turn in sanitize.pieces(one, []):
                sanitize.mask(turn, noting)
            for value in one.facts.values():
                noting.mask(str(value))
        if len(values) >= enough:
            return
