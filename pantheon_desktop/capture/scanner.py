"""Reads the sources that have changed into the archive.

A scan is a queue of steps: one for each changed session of a file, and then one for the file's end. The scanner
alternates between two phases, so that it holds the writer's lock only briefly:

1. Without the lock, it prepares a batch for each step at the front of the queue, up to about `BATCH_BYTES` in all.
2. In one transaction, it writes those batches. A step whose source has more to give stays at the front.
"""

import itertools
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pantheon_desktop.capture.change_detection import ChangeDetector, stamp_of
from pantheon_desktop.capture.cursors import SourceCursors
from pantheon_desktop.capture.discovery import Source, predecessors
from pantheon_desktop.capture.source_import import Destination, SourceImport
from pantheon_desktop.capture.source_reader import UNREADABLE_PREFIX, SourceError, reading_errors, stamp_after_reading
from pantheon_desktop.clients.protocol import Part
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects.moves import follow_departures
from pantheon_desktop.storage.archive import Archive, Progress, Writer, no_progress

BATCH_BYTES = 4 * 2**20
"""How much of a source goes into a batch. A transaction takes batches up to this size too, which bounds memory use and
the waits of other writers."""
_MIN_COUNTED_BYTES = 2**16  # A smaller batch counts as this much, which bounds how many sources are open at once.


@dataclass
class _FileProgress:
    """What has happened so far in one file, which may hold many sessions."""

    source: Source
    bytes_read: int = 0
    """The size of the parts that are finished."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How often something was left out, by reason."""
    read_error: SourceError | None = None
    """The first error in reading one of the file's parts."""
    listing_error: SourceError | None = None
    """Why the rest of the file's parts could not be listed."""


class _Step(NamedTuple):
    """The import of one session in a file, or the end of the file."""

    file: _FileProgress
    source_import: SourceImport | None
    """None for the end of the file."""

    def bytes_read(self) -> int:
        """Return how far the scan has got in the step's file."""
        bytes_read = self.file.bytes_read
        if self.source_import:
            bytes_read += self.source_import.bytes_read()
        return min(bytes_read, self.file.source.size)


class Scanner(ChangeDetector):
    """Makes one pass over some or all sources.

    With a `destination`, the pass is an import: new sessions go to that space, and no cursor is kept.
    """

    def __init__(self, archive: Archive, settings: Settings, destination: Destination | None = None) -> None:
        super().__init__(archive, settings)
        self.sessions_read: list[str] = []
        """The ids of the sessions in the sources that have been read, whether or not anything was archived."""
        self._destination = destination

    def read(
        self, sources: list[Source], progress: Progress = no_progress, wait: float = -1, *, seal: bool = False
    ) -> None:
        """Archive what is new in sources that have changed.

        `wait` is how many seconds to wait for the writer's lock, and by default there is no limit. With `seal`, the new
        records go into chunks at once.
        """
        if not self._destination:
            sources = self._with_predecessors(sources)
        if sources:
            self._read_files(sources, progress, wait, seal=seal)
        if self.grown_sessions:
            follow_departures(self._archive)

    def _with_predecessors(self, sources: list[Source]) -> list[Source]:
        """Return each source once, after any changed sources that hold its earlier history."""
        ordered: list[Source] = []
        visited: set[str] = set()

        def visit(source: Source) -> None:
            if source.key in visited:
                return
            visited.add(source.key)
            if earlier_sources := predecessors(source):
                for earlier in self.changed_sources(earlier_sources):
                    visit(earlier)
            ordered.append(source)

        for source in sources:
            visit(source)
        return ordered

    def _read_files(self, sources: list[Source], progress: Progress, wait: float, *, seal: bool) -> None:
        total_bytes = sum(source.size for source in sources)
        finished_bytes = 0
        upcoming = self._steps(sources)
        queue: deque[_Step] = deque()
        try:
            while self._prepare_batches(queue, upcoming):
                with self._archive.writing(wait=wait) as writer:
                    finished_bytes += self._write_batches(writer, queue)
                    if seal:
                        writer.seal()
                bytes_of_current_file = queue[0].bytes_read() if queue else 0
                progress(finished_bytes + bytes_of_current_file, total_bytes)
        finally:
            for step in queue:
                if step.source_import:
                    step.source_import.close()

    def _steps(self, sources: list[Source]) -> Iterator[_Step]:
        """Yield the steps of a scan. A file is not opened before its first step is asked for."""
        for source in sources:
            file = _FileProgress(source)
            try:
                for part_source, part in self._changed_parts(source):
                    yield _Step(file, SourceImport(part_source, part, self._settings, self._masker, self._destination))
            except SourceError as error:
                file.listing_error = error
            yield _Step(file, None)

    def _changed_parts(self, file: Source) -> Iterator[tuple[Source, Part]]:
        """Yield each session of a changed file that needs reading, with a source that stands for that session alone."""
        stamps = {}
        if self._has_stamps_by_part(file):
            with self._archive.reading() as reader:
                stamps = SourceCursors(reader.db).stamps()

        with reading_errors(file):
            for part in file.client.parts(file.path):
                # An import has a key of its own, so that it never moves the bookmark of a file that is watched.
                name = f"imported {part.name}" if self._destination else part.name
                source = replace(file, part=name, version=part.version)
                if stamps.get(source.key) != stamp_of(source, self._settings):
                    yield source, part

    def _has_stamps_by_part(self, file: Source) -> bool:
        """Return whether the index keeps a stamp for each session in a file, as well as the file's own stamp."""
        return file.client.holds_many_sessions(file.path) and not self._destination

    def _prepare_batches(self, queue: deque[_Step], upcoming: Iterator[_Step]) -> bool:
        """Prepare enough batches for one transaction, and return whether there is anything to write.

        The steps that are already in the queue come first, and more are taken from `upcoming` as needed.
        """
        bytes_left = BATCH_BYTES
        with self._archive.reading() as reader:
            for index in itertools.count():
                if index == len(queue):
                    step = next(upcoming, None)
                    if step is None:
                        break
                    queue.append(step)

                source_import = queue[index].source_import
                if source_import is None:
                    continue
                if bytes_left <= 0:
                    break
                batch_bytes = source_import.prepare_batch(reader, BATCH_BYTES)
                bytes_left -= max(batch_bytes, _MIN_COUNTED_BYTES)
                if source_import.has_more:
                    break
        return bool(queue)

    def _write_batches(self, writer: Writer, queue: deque[_Step]) -> int:
        """Write the prepared batches, drop the finished steps, and return the size of the files that were finished."""
        reader = self._archive.reader_in(writer)
        finished_bytes = 0
        while queue:
            file, source_import = queue[0]
            if source_import is None:
                self._finish_file(writer, file)
                finished_bytes += file.source.size
            else:
                if not source_import.is_prepared:
                    break
                source_import.write_batch(writer, reader)
                if source_import.has_more:
                    break
                self._finish_part(writer, file, source_import)
            queue.popleft()
        return finished_bytes

    def _finish_part(self, writer: Writer, file: _FileProgress, source_import: SourceImport) -> None:
        """Add the result of one session's import to the index, to its file's progress and to the report."""
        self._store_outcome(writer, source_import.source, source_import.skipped)

        file.skipped += source_import.skipped
        file.read_error = file.read_error or source_import.error
        file.bytes_read += source_import.bytes_read()

        if source_import.session_id:
            self.sessions_read.append(source_import.session_id)
        self.grown_sessions |= {session_id for session_id, count in source_import.new_turns.items() if count}
        self.report.sessions = len(self.grown_sessions)
        self.report.turns += source_import.new_turns.total()
        if source_import.is_excluded:
            self.report.excluded += 1
        source_import.close()

    def _finish_file(self, writer: Writer, file: _FileProgress) -> None:
        """Stamp a file of many sessions as read, and add any file and its skips to the report."""
        source = file.source
        if file.listing_error:
            skipped = file.listing_error.skips()
            file.skipped += skipped
            self._store_outcome(writer, source, skipped)

        if self._has_stamps_by_part(source):
            stamp = stamp_after_reading(stamp_of(source, self._settings), file.listing_error or file.read_error)
            cursors = SourceCursors(writer.db)
            cursors.save(cursors.restart(source.key), session_id=None, stamp=stamp, cursor=None)

        self.report.read += 1
        for reason, count in file.skipped.items():
            self._report_skip(source.path, reason, count)

    def _store_outcome(self, writer: Writer, source: Source, skipped: Counter[str]) -> None:
        """Store what was skipped in a source for `doctor`, which runs in another process.

        An import forgets the source instead: the user hears at once what was skipped, and may bring the file again.
        """
        if self._destination:
            SourceCursors(writer.db).restart(source.key)
            return

        path = self._masked_path(source.path)
        if not any(reason.startswith(UNREADABLE_PREFIX) for reason in skipped):
            # An earlier pass may have caught the file half written.
            writer.db.execute("DELETE FROM skips WHERE path = ? AND instr(reason, ?)", (path, UNREADABLE_PREFIX))
        for reason, count in skipped.items():
            writer.db.execute(
                "INSERT INTO skips VALUES (?, ?, ?, unixepoch()) "
                "ON CONFLICT DO UPDATE SET count = count + excluded.count, time = excluded.time",
                (path, self._masker.mask(reason), count),
            )
