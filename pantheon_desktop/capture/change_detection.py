"""Finds which sources have changed.

Usually none has, so this module imports nothing that reads or masks a source.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.capture.cursors import SourceCursors
from pantheon_desktop.capture.discovery import Source, discover, path_as_text
from pantheon_desktop.capture.report import ScanReport, Skip
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive

if TYPE_CHECKING:
    from pantheon_desktop.masking import Masker

RETRY_SUFFIX = "/retry"
"""Ends the stamp of a source that failed for a reason outside the file's content, such as its permissions."""


def stamp_of(source: Source, settings: Settings) -> str:
    """Return a source's stamp, which is a text that changes whenever the source may have something new to give.

    A stamp starts with the source's size, or with 0 for one of a file's many parts.
    """
    how_it_is_read = f"{source.client.revision}/{exclusions_digest(settings)}"
    if source.part:
        return f"0/{derive_id(source.version)}/{how_it_is_read}"
    return f"{source.size}/{source.modified}/{source.inode}/{how_it_is_read}"


def exclusions_digest(settings: Settings) -> str:
    """Return a digest that changes whenever the user's list of excluded projects does."""
    return derive_id(*settings.capture.exclude)


class ChangeDetector:
    """Finds the sources that a scan has to read, and holds the scan's report."""

    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.report = ScanReport()
        self.grown_sessions: set[str] = set()
        """The ids of the sessions that have gained turns."""
        self._archive = archive
        self._settings = settings

    def discover(self, *clients: Client) -> list[Source]:
        """Return the sources of these clients, or by default of all clients, newest first.

        A source whose missing side file has appeared is reset, so that it is read again from the top.
        """
        with self._archive.reading() as reader:
            keys_to_restart = SourceCursors(reader.db).keys_with_arrived_files()
            project_folders = [folder for (folder,) in reader.db.execute("SELECT DISTINCT folder FROM places")]

        sources = discover(clients or CLIENTS.values(), self._report_unreadable_folder, project_folders)
        self.report.sources = len(sources)

        if keys_to_restart:
            with self._archive.writing() as writer:
                for key in keys_to_restart:
                    SourceCursors(writer.db).restart(key)
        return sources

    def sources_of(self, session: str) -> list[Source]:
        """Return the sources that may hold a session, or all sources unless the name fits exactly one session."""
        with self._archive.reading() as reader:
            matches = reader.catalog.find(session)
            if len(matches) != 1:
                return self.discover()
            header = matches[0].header
            known_keys = SourceCursors(reader.db).keys_of(header.id)
        if header.client not in CLIENTS:
            return []

        def may_hold_the_session(source: Source) -> bool:
            return (
                source.key in known_keys
                or header.native_id in str(source.path)  # The client may have moved on to a new file.
                or source.client.holds_many_sessions(source.path)
            )

        return [source for source in self.discover(CLIENTS[header.client]) if may_hold_the_session(source)]

    def changed_sources(self, sources: Iterable[Source], *, retry: bool = False) -> list[Source]:
        """Return the sources that have changed since they were last read to their end.

        A source that failed is left alone until it changes. With `retry`, it is included if the cause was outside the
        file's content.
        """
        changed = []
        with self._archive.reading() as reader:
            cursors = SourceCursors(reader.db)
            for source in sources:
                stamp = cursors.stamp(source.key)
                if not retry:
                    stamp = stamp.removesuffix(RETRY_SUFFIX)
                if stamp != stamp_of(source, self._settings):
                    changed.append(source)
        return changed

    def unread_bytes(self, sources: Iterable[Source]) -> int:
        """Estimate how many bytes of these changed sources have to be read."""
        with self._archive.reading() as reader:
            cursors = SourceCursors(reader.db)
            return sum(_unread_bytes(source, cursors.stamp(source.key)) for source in sources)

    def merge_report(self, report: ScanReport, grown_sessions: set[str]) -> None:
        """Add what another scanner did to this report."""
        self.grown_sessions |= grown_sessions
        self.report.sessions = len(self.grown_sessions)
        self.report.read += report.read
        self.report.excluded += report.excluded
        self.report.turns += report.turns
        self.report.skipped += report.skipped

    @cached_property
    def _masker(self) -> "Masker":
        from pantheon_desktop.masking import Masker

        return Masker(self._settings.capture.mask)

    def _masked_path(self, path: Path) -> str:
        return self._masker.mask(path_as_text(path))

    def _report_skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report.skipped.append(Skip(self._masked_path(path), self._masker.mask(reason), count))

    def _report_unreadable_folder(self, folder: Path, error: OSError) -> None:
        self._report_skip(folder, f"this folder, which cannot be read: {error.strerror}")


def _unread_bytes(source: Source, stamp: str) -> int:
    """Return how much a source has grown since its stamp, or its whole size if it has not grown."""
    size_when_read = int(stamp.partition("/")[0] or 0)
    if size_when_read < source.size:
        return source.size - size_when_read
    return source.size
