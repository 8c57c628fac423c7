"""Finds which sources have changed. It loads nothing that reads or masks them, as usually none has."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.capture.cursors import SourceCursors
from pantheon_desktop.capture.discovery import Source, discover
from pantheon_desktop.capture.report import ScanReport, Skip
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive

if TYPE_CHECKING:
    from pantheon_desktop.masking import Masker

WORTH_RETRYING = "/retry"
"""Ends the stamp of a source that failed for a reason outside the file, such as its permissions."""


def stamp_of(source: Source, settings: Settings) -> str:
    """Changes whenever the source may have something new to give."""
    state = f"0/{derive_id(source.version)}" if source.part else f"{source.size}/{source.modified}/{source.inode}"
    return f"{state}/{source.client.revision}/{derive_id(*settings.capture.exclude)}"


def bytes_read(stamp: str, source: Source) -> int:
    """How much of the source need not be read again, if it has only grown since the stamp."""
    size = int(stamp.partition("/")[0] or 0)
    return size if size < source.size else 0


class ChangeDetector:
    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.report = ScanReport()
        self.grown: set[str] = set()
        """The sessions that have gained turns."""
        self._archive = archive
        self._settings = settings

    def discover(self, *clients: Client) -> list[Source]:
        def unreadable(folder: Path, error: OSError) -> None:
            self._skip(folder, f"this folder, which cannot be read: {error.strerror}")

        with self._archive.reading() as reader:
            completed = SourceCursors(reader.db).completed()
            projects = [folder for (folder,) in reader.db.execute("SELECT DISTINCT folder FROM places")]
        sources = discover(clients or CLIENTS.values(), unreadable, projects)
        self.report.sources = len(sources)
        if completed:
            with self._archive.writing() as writer:
                for key in completed:
                    SourceCursors(writer.db).restart(key)
        return sources

    def sources_of(self, session: str) -> list[Source]:
        """One session's sources, or all of them if no session of that name is archived yet."""
        with self._archive.reading() as reader:
            found = reader.catalog.find(session)
            if len(found) != 1:
                return self.discover()
            header = found[0].header
            keys = SourceCursors(reader.db).keys_of(header.id)
        # A client may have moved on to a new file, which then has the session's id in its path.
        return [
            source
            for source in (self.discover(CLIENTS[header.client]) if header.client in CLIENTS else ())
            if source.key in keys
            or header.native_id in str(source.path)
            or source.client.holds_many_sessions(source.path)
        ]

    def changed(self, sources: Iterable[Source], *, retry: bool = False) -> list[Source]:
        """A source that failed is left alone until it changes, or until a `retry`."""
        with self._archive.reading() as reader:
            stamps = SourceCursors(reader.db).stamp
            ignored = "" if retry else WORTH_RETRYING
            return [s for s in sources if stamps(s.key).removesuffix(ignored) != stamp_of(s, self._settings)]

    def unread_bytes(self, sources: Iterable[Source]) -> int:
        """An estimate of the work."""
        with self._archive.reading() as reader:
            cursors = SourceCursors(reader.db)
            return sum(source.size - bytes_read(cursors.stamp(source.key), source) for source in sources)

    def take_over(self, report: ScanReport, grown: set[str]) -> None:
        """Add what another scanner did."""
        self.grown |= grown
        own = self.report
        own.read, own.excluded, own.turns = (
            own.read + report.read,
            own.excluded + report.excluded,
            own.turns + report.turns,
        )
        own.sessions = len(self.grown)
        own.skipped += report.skipped

    @cached_property
    def _masker(self) -> "Masker":
        from pantheon_desktop.masking import Masker

        return Masker(self._settings.capture.mask)

    def _name_of(self, path: Path) -> str:
        return self._masker.mask(str(path).encode(errors="replace").decode())

    def _skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report.skipped.append(Skip(self._name_of(path), self._masker.mask(reason), count))
