"""Archives turns as they are written, and schedules the running app's other background work.

The watcher's thread works in rounds. A file event starts a round, and so does a timer. A round reads the files that
have changed, and then does whatever else is due. A rescan of all files now and then finds what the events missed.
"""

import contextlib
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pantheon_desktop.app.daemon.consolidation_task import ConsolidationTask
from pantheon_desktop.app.daemon.deadline import Deadline
from pantheon_desktop.app.daemon.embedding_task import EmbeddingTask
from pantheon_desktop.app.daemon.file_events import FileEvents
from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.app.daemon.sync_task import SyncTask
from pantheon_desktop.capture.discovery import Source, source_at
from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.capture.report import ScanReport, WatcherStatus
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.processes import release_memory
from pantheon_desktop.core.settings import Settings, SettingsFile
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import update_index

_log = logging.getLogger(__name__)

_COMMIT_MESSAGE = "Archive new turns"


@dataclass(frozen=True)
class Pace:
    """How often a watcher does each part of its work. All times are in seconds."""

    gather: float = 0.15
    """How long to wait after a file event, so that a burst of writes is read in one round."""
    tick: float = 3
    """The longest time between two rounds. Each round looks for new clients and changed settings."""
    poll: float = 15
    """The time until the next rescan where the system gives no events, and after a failure."""
    rescan: float = 300
    """The usual time between two rescans."""
    idle: float = 300
    """How long a session must be quiet before its journal is sealed and committed."""
    embed: float = 60
    """How long new turns gather before a process is started to embed them."""
    backlog_bytes: int = 16 * 2**20
    """The most that the watcher reads itself. A larger backlog is left to a scan in another process."""


class Watcher:
    """Keeps the archive up to date, on a thread of its own. Any thread may call the public methods.

    `on_change` is called on the watcher's thread when the status has changed, or the archive may have.
    """

    def __init__(
        self, archive: Archive, settings: SettingsFile, locations: Locations, on_change: Callable[[WatcherStatus], None]
    ) -> None:
        self.pace = Pace()
        self.is_paused = False
        self._archive = archive
        self._settings_file = settings
        self._locations = locations
        self._on_change = on_change

        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._wake = threading.Event()
        self._stopping = threading.Event()

        self._changed_files: dict[Path, Client] = {}  # Other threads fill this. Single dict operations are atomic.
        self._last_settings: Settings | None = None
        self._is_first_capture = True
        self._next_rescan = Deadline()
        self._next_commit = Deadline()
        self._is_commit_requested = False

        self._backlog_scan: SubprocessJob | None = None
        self._embedding = EmbeddingTask(locations)
        self._sync = SyncTask(locations, self._wake.set)
        self._consolidation = ConsolidationTask(archive, locations, self._wake.set)

        self._skipped_files: set[str] = set()
        self._problem: str | None = None
        self._last_status: WatcherStatus | None = None
        self._problem_note = _DoctorNote(locations.run / "problem")
        self._polling_note = _DoctorNote(locations.run / "polling")

    def start(self) -> None:
        """Start the watcher's thread."""
        self._thread.start()

    def stop(self) -> None:
        """Stop watching, and wait until the journals are sealed and committed."""
        self._stopping.set()
        self._wake.set()
        self._thread.join()

    def pause(self, paused: bool) -> None:
        """Pause or resume reading the clients' files. What the clients wrote during a pause is archived afterwards."""
        self.is_paused = paused
        self._rescan_soon()

    def commit_soon(self) -> None:
        """Have every journal sealed and committed, without waiting for the sessions to go quiet."""
        self._is_commit_requested = True
        self._wake.set()

    def commit_later(self) -> None:
        """Schedule a commit at the usual pace. Call this after writing to the archive without the watcher."""
        self._next_commit.set_within(self.pace.idle)

    def sync_now(self) -> None:
        """Have all connected vaults synced as soon as possible."""
        self._sync.request()

    def _rescan_soon(self) -> None:
        self._next_rescan.set_now()
        self._wake.set()

    def _on_file_change(self, client: Client, path: Path) -> None:
        self._changed_files[path] = client
        self._wake.set()

    # The thread

    def _run(self) -> None:
        with contextlib.closing(FileEvents(self._on_file_change, self._rescan_soon)) as events:
            while not self._stopping.is_set():
                self._wake.clear()
                self._run_round(events)
                self._wait_for_next_round()
        self._shut_down()

    def _run_round(self, events: FileEvents) -> None:
        try:
            archive_may_have_changed = self._work(events)
        except Exception as error:  # noqa: BLE001 - the thread must outlive any failure.
            self._handle_failure(error)
            archive_may_have_changed = False
        if archive_may_have_changed:  # A round with nothing to do does not show that a problem is over.
            self._problem = None

        self._problem_note.set(self._problem)
        self._polling_note.set(next(iter(events.refused_roots.values()), None))
        self._report_status(even_if_unchanged=archive_may_have_changed)

    def _wait_for_next_round(self) -> None:
        was_woken = self._wake.wait(self.pace.tick)
        if was_woken:
            self._stopping.wait(self.pace.gather)
        else:
            release_memory()

    def _shut_down(self) -> None:
        self._cancel_backlog_scan()
        self._embedding.cancel()
        self._sync.cancel()
        self._consolidation.cancel()
        self._polling_note.set(None)

        try:
            self._archive.seal_and_commit(_COMMIT_MESSAGE)
        except Exception as error:  # noqa: BLE001 - any failure is left for `pantheon doctor` to show.
            self._handle_failure(error)
        else:
            self._problem = None
        self._problem_note.set(self._problem)

    def _handle_failure(self, error: Exception) -> None:
        """Record a failure as the present problem, and put off the next rescan and commit."""
        is_expected = isinstance(error, PantheonError | OSError)
        problem = str(error) if is_expected else f"Unexpected {type(error).__name__}. See {self._locations.log}"
        if problem != self._problem:
            _log.error("%s", problem, exc_info=None if is_expected else error)
        self._problem = problem

        self._next_rescan.set_after(self.pace.poll)
        self._next_commit.set_after(self.pace.poll)
        self._is_commit_requested = False

    # The steps of a round

    def _work(self, events: FileEvents) -> bool:
        """Do all that is due, and return whether the archive or the settings may have changed."""
        settings, settings_changed = self._reload_settings()
        has_new_roots = events.watch_new_roots()
        if has_new_roots or settings_changed:
            self._next_rescan.set_now()

        had_backlog_scan = self._backlog_scan is not None
        self._collect_backlog_scan()
        captured = self._capture_if_due(settings, is_polling=bool(events.refused_roots))
        self._commit_if_due(settings)
        synced = self._step_sync(settings)
        consolidated = self._step_consolidation(settings)
        self._step_embedding(settings)
        return settings_changed or had_backlog_scan or captured or synced or consolidated

    def _reload_settings(self) -> tuple[Settings, bool]:
        """Return the settings and whether they have changed. End the jobs that a change or a pause rules out."""
        previous = self._last_settings
        self._last_settings = None  # If loading fails, the next settings that load count as changed.
        settings = self._settings_file.load()
        self._last_settings = settings
        has_changed = settings != previous

        if has_changed or self.is_paused:
            self._cancel_backlog_scan()
            self._embedding.cancel()
            self._embedding.schedule(within_seconds=0)
        if previous and _affects_copies(previous, settings):
            self._next_commit.set_now()  # The copies are brought up to date with each commit.
        return settings, has_changed

    def _collect_backlog_scan(self) -> None:
        scan = self._backlog_scan
        if scan and scan.finished:
            self._backlog_scan = None
            self._log_skipped(msgspec.json.decode(scan.result(), type=ScanReport))

    def _cancel_backlog_scan(self) -> None:
        if self._backlog_scan:
            self._backlog_scan.cancel()
        self._backlog_scan = None

    def _capture_if_due(self, settings: Settings, *, is_polling: bool) -> bool:
        """Archive the files that have had events, or all files if a rescan is due. Return whether either was due."""
        should_rescan = self._next_rescan.is_due and not self._backlog_scan
        if self.is_paused or not (should_rescan or self._changed_files):
            return False
        if should_rescan:
            self._next_rescan.set_after(self.pace.poll if is_polling else self.pace.rescan)

        scanner = Scanner(self._archive, settings)
        sources_with_events = self._take_sources_with_events()  # Also before a rescan, which covers them.
        candidates = scanner.discover() if should_rescan else sources_with_events
        changed_sources = scanner.changed_sources(candidates, retry=self._is_first_capture)

        # After an upgrade, the copies of deleted files may have more to give. Reading them is a long scan's work.
        has_outdated_copies = self._is_first_capture and bool(self._private_copies().outdated_sessions())
        if has_outdated_copies or scanner.unread_bytes(changed_sources) > self.pace.backlog_bytes:
            self._start_backlog_scan()
        else:
            if self._is_first_capture:
                update_index(self._archive)
            scanner.read(changed_sources)
            self._log_skipped(scanner.report)
        self._is_first_capture = False

        if changed_sources:
            self._next_commit.set_within(self.pace.idle)
            self._embedding.schedule(within_seconds=self.pace.embed)
        return True

    def _take_sources_with_events(self) -> list[Source]:
        """Return the sources whose files have had events, and forget those events."""
        sources = []
        for path in list(self._changed_files):
            client = self._changed_files.pop(path)
            if source := source_at(client, path):
                sources.append(source)
        return sources

    def _start_backlog_scan(self) -> None:
        if self._backlog_scan:
            self._next_rescan.set_now()  # The rescan waits until the present scan has ended.
        else:
            self._backlog_scan = SubprocessJob(["scan"], self._locations, self._wake.set)

    def _commit_if_due(self, settings: Settings) -> None:
        """Seal and commit the journals of quiet sessions, or on request all journals. Then update the copies."""
        is_requested = self._is_commit_requested
        if self._backlog_scan or not (is_requested or self._next_commit.is_due):
            return
        if is_requested:
            self._is_commit_requested = False
        self._next_commit.clear()

        idle_seconds = 0 if is_requested else self.pace.idle
        open_journals = self._archive.seal_and_commit(_COMMIT_MESSAGE, idle_seconds=idle_seconds)
        if open_journals:
            self._next_commit.set_within(self.pace.idle)

        if not self.is_paused:
            sources = Scanner(self._archive, settings).discover()
            self._private_copies().update(sources, settings)

    def _step_sync(self, settings: Settings) -> bool:
        """Move syncing on, and return whether a sync has ended. A sync can bring new turns and memories."""
        has_synced = self._sync.step(settings)
        if has_synced:
            self._embedding.schedule(within_seconds=self.pace.embed)
            self._consolidation.check_for_new_memories()
        return has_synced

    def _step_consolidation(self, settings: Settings) -> bool:
        """Move consolidation on, and return whether a run has ended. A run leaves records to be committed."""
        has_ended = self._consolidation.step(settings)
        if has_ended:
            self._next_commit.set_within(self.pace.idle)
        return has_ended

    def _step_embedding(self, settings: Settings) -> None:
        may_start = settings.embeddings.enabled and not self._backlog_scan and not self.is_paused
        self._embedding.step(may_start=may_start, retry_seconds=self.pace.rescan)

    def _private_copies(self) -> PrivateCopies:
        return PrivateCopies(self._archive, self._locations)

    # Reporting

    def _log_skipped(self, report: ScanReport) -> None:
        for skip in report.skipped:
            _log.info("Skipped %s (%d) in %s", skip.reason, skip.count, skip.path)
            self._skipped_files.add(skip.path)

    def _report_status(self, *, even_if_unchanged: bool) -> None:
        status = WatcherStatus(
            paused=self.is_paused,
            percent=self._backlog_scan.percent if self._backlog_scan else None,
            problem=self._problem,
            skipped_files=len(self._skipped_files),
            syncs=self._sync.reports,
            syncing=self._sync.is_running,
        )
        if even_if_unchanged or status != self._last_status:
            self._last_status = status
            self._on_change(status)


class _DoctorNote:
    """A file that describes a problem for as long as the problem lasts, so that `pantheon doctor` can show it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._message: str | None = None
        self._is_set = False  # Until then, the file may be left from an earlier run.

    def set(self, message: str | None) -> None:
        """Write the message, or with None remove the file."""
        if self._is_set and message == self._message:
            return
        self._is_set = True
        self._message = message

        with contextlib.suppress(OSError):  # A full disk is the likeliest problem, and `doctor` sees that for itself.
            if message:
                self._path.write_text(message, encoding="utf-8", errors="replace")
            else:
                self._path.unlink(missing_ok=True)


def _affects_copies(old: Settings, new: Settings) -> bool:
    """Return whether a change of settings can alter which source files are copied."""
    return old.copies != new.copies or old.capture.exclude != new.capture.exclude
