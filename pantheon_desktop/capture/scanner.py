"""Reads every source that has changed."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pantheon_desktop.archive import Archive, Progress, Writer, no_progress
from pantheon_desktop.capture.cursors import Cursors
from pantheon_desktop.capture.discovery import Source, discover, source_at
from pantheon_desktop.capture.report import ScanReport, Skip
from pantheon_desktop.capture.transfer import WORTH_RETRYING, Transfer, bytes_read, stamp_of
from pantheon_desktop.clients import CLIENTS
from pantheon_desktop.masking import Masker
from pantheon_desktop.settings import Settings


class Scanner:
    """One pass over some or all sources."""

    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.report = ScanReport()
        self._archive = archive
        self._settings = settings
        self._masker = Masker(settings.mask)
        self._sessions: set[str] = set()

    def discover(self) -> list[Source]:
        def unreadable(folder: Path, error: OSError) -> None:
            self._skip(folder, f"this folder, which cannot be read: {error.strerror}")

        sources = discover(CLIENTS.values(), unreadable)
        self.report.sources = len(sources)
        with self._archive.reading() as reader:
            completed = Cursors(reader.db).completed()
        if completed:
            with self._archive.writing() as writer:
                for key in completed:
                    Cursors(writer.db).restart(key)
        return sources

    def sources_of(self, session: str) -> list[Source]:
        """One session's sources, or all of them if no session of that name is archived yet."""
        with self._archive.reading() as reader:
            found = reader.catalog.find(session)
            if len(found) != 1:
                return self.discover()
            header = found[0].header
            keys = Cursors(reader.db).keys_of(header.id)
        # A client may have moved on to a new file, which then has the session's id in its path.
        return [source for source in self.discover() if source.key in keys or header.native_id in str(source.path)]

    def changed(self, sources: Iterable[Source], *, retry: bool = False) -> list[Source]:
        """A source that failed is left alone until it changes, or until a `retry`."""
        with self._archive.reading() as reader:
            stamps = Cursors(reader.db).stamp
            ignored = "" if retry else WORTH_RETRYING
            return [s for s in sources if stamps(s.key).removesuffix(ignored) != stamp_of(s, self._settings)]

    def unread_bytes(self, sources: Iterable[Source]) -> int:
        """An estimate of the work."""
        with self._archive.reading() as reader:
            cursors = Cursors(reader.db)
            return sum(source.size - bytes_read(cursors.stamp(source.key), source) for source in sources)

    def read(self, sources: list[Source], progress: Progress = no_progress, wait: float = -1) -> None:
        """Archive what is new in sources that have changed."""
        ordered = list(self._histories_first(sources))
        total, done = sum(source.size for source in ordered), 0
        for source in ordered:
            with contextlib.closing(Transfer(source, self._settings, self._masker)) as transfer:
                more = True
                while more:
                    with self._archive.writing(wait=wait) as writer:
                        more = transfer.step(writer)
                        if not more:
                            self._remember_skips(writer, transfer)
                    progress(done + (transfer.position() if more else source.size), total)
            done += source.size
            self._tally(transfer)

    def _histories_first(self, sources: list[Source]) -> Iterator[Source]:
        started: set[str] = set()

        def visit(source: Source) -> Iterator[Source]:
            if source.key not in started:
                started.add(source.key)
                for earlier in self._unread_predecessors(source):
                    yield from visit(earlier)
                yield source

        for source in sources:
            yield from visit(source)

    def _unread_predecessors(self, source: Source) -> list[Source]:
        try:
            paths = source.client.predecessors(source.path)
        except Exception:  # noqa: BLE001 - reading the source meets the same fault, and reports it.
            return []
        return self.changed(filter(None, (source_at(source.client, path) for path in paths))) if paths else []

    def _remember_skips(self, writer: Writer, transfer: Transfer) -> None:
        """For `doctor`, which runs in another process."""
        for reason, count in transfer.skipped.items():
            writer.db.execute(
                "INSERT INTO skips VALUES (?, ?, ?, unixepoch()) "
                "ON CONFLICT DO UPDATE SET count = count + excluded.count, time = excluded.time",
                (self._name_of(transfer.source.path), self._masker.mask(reason), count),
            )

    def _name_of(self, path: Path) -> str:
        return self._masker.mask(str(path).encode(errors="replace").decode())

    def _tally(self, transfer: Transfer) -> None:
        self._sessions |= {session for session, turns in transfer.added.items() if turns}
        report = self.report
        report.read += 1
        report.excluded += transfer.excluded
        report.turns += transfer.added.total()
        report.sessions = len(self._sessions)
        for reason, count in transfer.skipped.items():
            self._skip(transfer.source.path, reason, count)

    def _skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report.skipped.append(Skip(self._name_of(path), self._masker.mask(reason), count))
