"""Reads every source that has changed."""

import itertools
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pantheon_desktop.capture.change_detection import ChangeDetector, stamp_of
from pantheon_desktop.capture.cursors import SourceCursors
from pantheon_desktop.capture.discovery import Source, predecessors
from pantheon_desktop.capture.source_import import UNREADABLE, Destination, SourceImport, after_a_failure
from pantheon_desktop.capture.source_reader import SourceError, reading_errors
from pantheon_desktop.clients.protocol import Part
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects.moves import follow_departures
from pantheon_desktop.storage.archive import Archive, Progress, Writer, no_progress

BATCH_BYTES = 4 * 2**20
"""Of one source at a time. A writer's turn takes batches until it has as much, which bounds memory and waits."""
_LEAST_BYTES = 2**16  # What a source counts as, which bounds how many are open.


class _File:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.position = 0
        self.skipped = Counter[str]()
        self.failure: SourceError | None = None
        self.unlisted: SourceError | None = None
        """Why the rest of its parts could not be listed."""


class _Step(NamedTuple):
    file: _File
    transfer: SourceImport | None
    """None for the file's end."""

    def position(self) -> int:
        return min(self.file.source.size, self.file.position + (self.transfer.position() if self.transfer else 0))


class Scanner(ChangeDetector):
    """One pass over some or all sources."""

    def __init__(self, archive: Archive, settings: Settings, destination: Destination | None = None) -> None:
        """With a `destination`, it imports."""
        super().__init__(archive, settings)
        self.seen: list[str] = []
        """The sessions of the sources that it has read."""
        self._destination = destination

    def read(
        self, sources: list[Source], progress: Progress = no_progress, wait: float = -1, *, seal: bool = False
    ) -> None:
        """Archive what is new in sources that have changed. With `seal`, it goes into chunks at once."""
        files = [_File(source) for source in (sources if self._destination else self._histories_first(sources))]
        total, done = sum(file.source.size for file in files), 0
        steps, queue = self._steps(files), deque[_Step]()
        try:
            while files and self._prepare(queue, steps):
                with self._archive.writing(wait=wait) as writer:
                    done += sum(source.size for source in self._write(writer, queue))
                    if seal:
                        writer.seal()
                progress(done + (queue[0].position() if queue else 0), total)
        finally:
            for transfer in filter(None, (step.transfer for step in queue)):
                transfer.close()
        if self.grown:
            follow_departures(self._archive)

    def _steps(self, files: list[_File]) -> Iterator[_Step]:
        for file in files:
            try:
                for source, part in self._changed_parts(file.source):
                    yield _Step(file, SourceImport(source, part, self._settings, self._masker, self._destination))
            except SourceError as error:
                file.unlisted = error
            yield _Step(file, None)

    def _prepare(self, queue: deque[_Step], steps: Iterator[_Step]) -> bool:
        """Enough for one writer's turn. Returns whether there is anything to write."""
        room = BATCH_BYTES
        with self._archive.reading() as reader:
            for at in itertools.count():
                queue.extend(itertools.islice(steps, at == len(queue)))
                if at == len(queue) or ((transfer := queue[at].transfer) and room <= 0):
                    break
                if transfer:
                    room -= max(transfer.prepare(reader, BATCH_BYTES), _LEAST_BYTES)
                    if transfer.has_more:
                        break
        return bool(queue)

    def _write(self, writer: Writer, queue: deque[_Step]) -> Iterator[Source]:
        """Up to the first transfer that has more. Yields the files that are finished."""
        reader = self._archive.reader_in(writer)
        while queue:
            file, transfer = queue[0]
            if not transfer:
                self._finish_file(writer, file)
                yield file.source
            elif not transfer.is_prepared or transfer.step(writer, reader):
                return
            else:
                self._finish(writer, transfer.source, transfer.skipped)
                self._tally(file, transfer)
                transfer.close()
            queue.popleft()

    def _finish_file(self, writer: Writer, file: _File) -> None:
        source = file.source
        if error := file.unlisted:
            unreadable = Counter([] if isinstance(error.__cause__, BlockingIOError) else [f"{UNREADABLE}{error}"])
            file.skipped += unreadable
            self._finish(writer, source, unreadable)
        if source.client.holds_many_sessions(source.path) and not self._destination:
            cursors, stamp = SourceCursors(writer.db), stamp_of(source, self._settings)
            cursors.save(cursors.restart(source.key), None, after_a_failure(stamp, error or file.failure), None)
        self.report.read += 1
        for reason, count in file.skipped.items():
            self._skip(source.path, reason, count)

    def _changed_parts(self, file: Source) -> Iterator[tuple[Source, Part]]:
        stamps = {}
        if file.client.holds_many_sessions(file.path) and not self._destination:
            with self._archive.reading() as reader:
                stamps = SourceCursors(reader.db).stamps()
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
        return self.changed(earlier) if (earlier := predecessors(source)) else []

    def _finish(self, writer: Writer, source: Source, skipped: Counter[str]) -> None:
        if self._destination:  # The user hears of what was skipped, and may bring the file again.
            SourceCursors(writer.db).restart(source.key)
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

    def _tally(self, file: _File, transfer: SourceImport) -> None:
        file.skipped += transfer.skipped
        file.failure = file.failure or transfer.failure
        file.position += transfer.position()
        self.grown |= {session for session, turns in transfer.added.items() if turns}
        report = self.report
        self.seen += filter(None, [transfer.session])
        report.excluded += transfer.excluded
        report.turns += transfer.added.total()
        report.sessions = len(self.grown)
