"""Reads every source that has changed."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from pantheon_desktop.archive import Archive, Progress, Writer, no_progress
from pantheon_desktop.capture.cursors import Cursors
from pantheon_desktop.capture.discovery import Source, discover, source_at
from pantheon_desktop.capture.report import ScanReport, Skip
from pantheon_desktop.capture.transfer import (
    UNREADABLE,
    WORTH_RETRYING,
    Destination,
    SourceError,
    Transfer,
    after_a_failure,
    bytes_read,
    reading_errors,
    stamp_of,
)
from pantheon_desktop.clients import CLIENTS
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.masking import Masker
from pantheon_desktop.settings import Settings


class Scanner:
    """One pass over some or all sources."""

    def __init__(self, archive: Archive, settings: Settings, destination: Destination | None = None) -> None:
        """With a `destination`, it imports."""
        self.report = ScanReport()
        self.seen: list[str] = []
        """The sessions of the sources that it has read."""
        self._destination = destination
        self._archive = archive
        self._settings = settings
        self._masker = Masker(settings.mask)
        self._sessions: set[str] = set()

    def discover(self, *clients: Client) -> list[Source]:
        def unreadable(folder: Path, error: OSError) -> None:
            self._skip(folder, f"this folder, which cannot be read: {error.strerror}")

        with self._archive.reading() as reader:
            completed = Cursors(reader.db).completed()
            projects = [folder for (folder,) in reader.db.execute("SELECT DISTINCT folder FROM places")]
        sources = discover(clients or CLIENTS.values(), unreadable, projects)
        self.report.sources = len(sources)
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
        return [
            source
            for source in (self.discover(CLIENTS[header.client]) if header.client in CLIENTS else ())
            if source.key in keys or header.native_id in str(source.path) or source.client.holds_many(source.path)
        ]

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
        ordered = sources if self._destination else list(self._histories_first(sources))
        total, done = sum(source.size for source in ordered), 0
        for source in ordered:
            self._read_file(source, partial(_advance, progress, done, total), wait)
            done += source.size
            progress(done, total)

    def _read_file(self, file: Source, advanced: Callable[[int], None], wait: float) -> None:
        failure, skipped, done = None, Counter[str](), 0
        try:
            for source, part in self._changed_parts(file):
                transfer = Transfer(source, part, self._settings, self._masker, self._destination)
                with contextlib.closing(transfer):
                    more = True
                    while more:
                        with self._archive.writing(wait=wait) as writer:
                            more = transfer.step(writer)
                            if not more:
                                self._finish(writer, source, transfer.skipped)
                        advanced(min(file.size, done + transfer.position()))
                    done += transfer.position()
                skipped += transfer.skipped
                failure = failure or transfer.failure
                self._tally(transfer)
        except SourceError as error:
            failure = error
            unreadable = Counter([] if isinstance(error.__cause__, BlockingIOError) else [f"{UNREADABLE}{error}"])
            skipped += unreadable
            with self._archive.writing(wait=wait) as writer:
                self._finish(writer, file, unreadable)
        if file.client.holds_many(file.path) and not self._destination:
            with self._archive.writing(wait=wait) as writer:
                cursors, stamp = Cursors(writer.db), after_a_failure(stamp_of(file, self._settings), failure)
                cursors.save(cursors.restart(file.key), None, stamp, None)
        self.report.read += 1
        for reason, count in skipped.items():
            self._skip(file.path, reason, count)

    def _changed_parts(self, file: Source) -> Iterator[tuple[Source, Part]]:
        stamps = {}
        if file.client.holds_many(file.path) and not self._destination:
            with self._archive.reading() as reader:
                stamps = dict(reader.db.execute("SELECT key, stamp FROM sources"))
        with reading_errors(file):
            for part in file.client.parts(file.path):
                # An import has a key of its own, so that it never moves the bookmark of a file that is watched.
                name = f"imported {part.name}" if self._destination else part.name
                source = replace(file, part=name, version=part.version)
                if stamps.get(source.key) != stamp_of(source, self._settings):
                    yield source, part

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

    def _finish(self, writer: Writer, source: Source, skipped: Counter[str]) -> None:
        if self._destination:  # The user hears of what was skipped, and may bring the file again.
            Cursors(writer.db).restart(source.key)
            return
        name = self._name_of(source.path)
        if not any(reason.startswith(UNREADABLE) for reason in skipped):  # It was caught half written, perhaps.
            writer.db.execute("DELETE FROM skips WHERE path = ? AND instr(reason, ?)", (name, UNREADABLE))
        for reason, count in skipped.items():  # For `doctor`, which runs in another process.
            writer.db.execute(
                "INSERT INTO skips VALUES (?, ?, ?, unixepoch()) "
                "ON CONFLICT DO UPDATE SET count = count + excluded.count, time = excluded.time",
                (name, self._masker.mask(reason), count),
            )

    def _name_of(self, path: Path) -> str:
        return self._masker.mask(str(path).encode(errors="replace").decode())

    def _tally(self, transfer: Transfer) -> None:
        self._sessions |= {session for session, turns in transfer.added.items() if turns}
        report = self.report
        self.seen += filter(None, [transfer.session])
        report.excluded += transfer.excluded
        report.turns += transfer.added.total()
        report.sessions = len(self._sessions)

    def _skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report.skipped.append(Skip(self._name_of(path), self._masker.mask(reason), count))


def _advance(progress: Progress, before: int, total: int, position: int) -> None:
    progress(before + position, total)
