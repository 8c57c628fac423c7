"""Archives turns as they are written: on file events, with a slow rescan behind them."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pantheon_desktop.app.daemon.consolidation_task import ConsolidationTask
from pantheon_desktop.app.daemon.file_events import FileEvents
from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.app.daemon.sync_task import SyncTask
from pantheon_desktop.capture.discovery import source_at
from pantheon_desktop.capture.report import ScanReport, Status
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.capture.source_backups import SourceBackups
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.processes import release_memory
from pantheon_desktop.core.settings import Settings, SettingsFile
from pantheon_desktop.storage.archive import Archive

_log = logging.getLogger(__name__)
_COMMIT_MESSAGE = "Archive new turns"


@dataclass(frozen=True)
class Pace:
    """Times in seconds."""

    gather: float = 0.15
    """How long a burst of writes is left to gather."""
    tick: float = 3
    """How often to look for a new client or changed settings."""
    poll: float = 15
    """The rescan's interval where events cannot be had, or after a failure."""
    rescan: float = 300
    idle: float = 300
    """How long a session is quiet before its journal is sealed and committed."""
    embed: float = 60
    """How long new turns gather before a process is started to embed them."""
    backlog_bytes: int = 16 * 2**20


class Watcher:
    def __init__(
        self, archive: Archive, settings: SettingsFile, locations: Locations, on_change: Callable[[Status], None]
    ) -> None:
        self.pace = Pace()
        self._archive = archive
        self._settings_file = settings
        self._locations = locations
        self._on_change = on_change
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._changed: dict[Path, Client] = {}  # Filled by other threads. Single dict operations are atomic.
        self.is_paused = False
        self._settings: Settings | None = None
        self._backlog: SubprocessJob | None = None
        self._embedding: SubprocessJob | None = None
        self._syncing = SyncTask(locations, self._wake.set)
        self._consolidating = ConsolidationTask(archive, locations, self._wake.set)
        self._embed_at = 0.0
        self._checked = False
        self._rescan_at = self._commit_at = 0.0
        self._skipped_files: set[str] = set()
        self._problem: str | None = None
        self._reported: Status | None = None
        self._posted: dict[str, str | None] = {}

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Blocks until the journals are sealed and committed."""
        self._stopping.set()
        self._wake.set()
        self._thread.join()

    def pause(self, paused: bool) -> None:
        """Nothing is read while paused. What the clients wrote meanwhile is archived on resuming."""
        self.is_paused = paused
        self._rescan_soon()

    def commit_soon(self) -> None:
        """Seal every journal and commit, without waiting for the sessions to go quiet."""
        self._commit_at = -math.inf
        self._wake.set()

    def commit_later(self) -> None:
        """For what was written behind its back."""
        self._commit_at = min(self._commit_at, time.monotonic() + self.pace.idle)

    def sync_now(self) -> None:
        self._syncing.ask()

    def _rescan_soon(self) -> None:
        self._rescan_at = 0
        self._wake.set()

    def _on_event(self, client: Client, path: Path) -> None:
        self._changed[path] = client
        self._wake.set()

    def _run(self) -> None:
        with contextlib.closing(FileEvents(self._on_event, self._rescan_soon)) as events:
            while not self._stopping.is_set():
                self._wake.clear()
                worked = self._guarded(lambda: self._work(events))
                self._post("problem", self._problem)
                self._post("polling", next(iter(events.refused.values()), None))
                self._report(worked=worked)
                if self._wake.wait(self.pace.tick):
                    self._stopping.wait(self.pace.gather)
                else:
                    release_memory()
        self._cancel_jobs()
        self._syncing.cancel()
        self._consolidating.cancel()
        self._post("polling", None)
        self._guarded(self._finish)
        self._post("problem", self._problem)

    def _post(self, name: str, message: str | None) -> None:
        """Leave a trouble where `doctor` finds it, for as long as it lasts."""
        if self._posted.get(name, "") != message:
            self._posted[name] = message
            with contextlib.suppress(OSError):  # A full disk is the likeliest trouble, and `doctor` sees that itself.
                if message:
                    (self._locations.run / name).write_text(message, encoding="utf-8", errors="replace")
                else:
                    (self._locations.run / name).unlink(missing_ok=True)

    def _guarded(self, work: Callable[[], bool]) -> bool:
        """Whatever fails, the watcher says so and tries again later."""
        try:
            worked = work()
        except Exception as error:  # noqa: BLE001 - the top of a thread.
            expected = isinstance(error, PantheonError | OSError)
            problem = str(error) if expected else f"Unexpected {type(error).__name__}. See {self._locations.log}"
            if problem != self._problem:
                _log.error("%s", problem, exc_info=not expected)
            self._problem = problem
            self._rescan_at = self._commit_at = time.monotonic() + self.pace.poll
            return False
        if worked:
            self._problem = None
        return worked

    def _work(self, events: FileEvents) -> bool:
        """Returns whether the archive may have changed."""
        previous, self._settings = self._settings, None
        self._settings = settings = self._settings_file.load()
        if settings != previous or self.is_paused:
            self._cancel_jobs()  # They have the old settings.
            self._embed_at = 0
        if previous and (settings.copies, settings.capture.exclude) != (previous.copies, previous.capture.exclude):
            self._commit_at = min(self._commit_at, 0)  # Which also tends the copies.
        now = time.monotonic()
        if events.check_roots() or settings != previous:
            self._rescan_at = 0
        worked = bool(self._backlog)
        if self._backlog and self._backlog.finished:
            backlog, self._backlog = self._backlog, None
            self._note(msgspec.json.decode(backlog.result(), type=ScanReport))
        rescan = now >= self._rescan_at and not self._backlog
        if not self.is_paused and (rescan or self._changed):
            if rescan:
                self._rescan_at = now + (self.pace.poll if events.refused else self.pace.rescan)
            self._capture(settings, rescan=rescan)
            worked = True
        if now >= self._commit_at and not self._backlog:
            self._commit(settings)
        if self._syncing.step(settings):
            worked, self._embed_at = True, min(self._embed_at, now + self.pace.embed)
            self._consolidating.ask()
        if self._consolidating.step(settings):
            worked, self._commit_at = True, min(self._commit_at, now + self.pace.idle)
        self._embed(settings, now)
        return worked or settings != previous

    def _capture(self, settings: Settings, *, rescan: bool) -> None:
        scanner = Scanner(self._archive, settings)
        paths = list(self._changed)
        touched = [source_at(self._changed.pop(path), path) for path in paths]
        sources = scanner.changed(scanner.discover() if rescan else filter(None, touched), retry=not self._checked)
        # After an upgrade, the copies of deleted files may have more to give. That is a long scan's work.
        has_copies_to_read = not self._checked and bool(SourceBackups(self._archive, self._locations).outdated())
        if scanner.unread_bytes(sources) <= self.pace.backlog_bytes and not has_copies_to_read:
            if not self._checked:
                with self._archive.writing(check=True):
                    pass
            scanner.read(sources)
            self._note(scanner.report)
        elif self._backlog:
            self._rescan_at = 0  # When it has finished.
        else:
            self._backlog = SubprocessJob(["scan"], self._locations, self._wake.set)
        self._checked = True
        if sources:
            self._commit_at = min(self._commit_at, time.monotonic() + self.pace.idle)
            self._embed_at = min(self._embed_at, time.monotonic() + self.pace.embed)

    def _embed(self, settings: Settings, now: float) -> None:
        if self._embedding and self._embedding.finished:
            job, self._embedding = self._embedding, None
            try:
                job.result()
            except PantheonError as error:  # Retrieval works without, so this does not stop the watcher.
                _log.warning("Nothing was embedded: %s", error)
                self._embed_at = now + self.pace.rescan
        if (
            settings.embeddings.enabled
            and now >= self._embed_at
            and not (self._embedding or self._backlog or self.is_paused)
        ):
            self._embedding = SubprocessJob(["embeddings", "update"], self._locations, lambda: None)
            self._embed_at = math.inf

    def _commit(self, settings: Settings) -> None:
        idle = 0 if self._commit_at < 0 else self.pace.idle
        self._commit_at = math.inf
        if self._archive.seal_and_commit(_COMMIT_MESSAGE, idle_seconds=idle):
            self._commit_at = min(self._commit_at, time.monotonic() + self.pace.idle)
        if not self.is_paused:
            SourceBackups(self._archive, self._locations).keep(Scanner(self._archive, settings).discover(), settings)

    def _finish(self) -> bool:
        self._archive.seal_and_commit(_COMMIT_MESSAGE)
        return True

    def _cancel_jobs(self) -> None:
        for job in filter(None, (self._backlog, self._embedding)):
            job.cancel()
        self._backlog = self._embedding = None

    def _note(self, report: ScanReport) -> None:
        for skip in report.skipped:
            _log.info("Skipped %s (%d) in %s", skip.reason, skip.count, skip.path)
            self._skipped_files.add(skip.path)

    def _report(self, *, worked: bool) -> None:
        percent = self._backlog.percent if self._backlog else None
        syncing = self._syncing
        status = Status(
            self.is_paused, percent, self._problem, len(self._skipped_files), syncing.reports, syncing.is_running
        )
        if worked or status != self._reported:
            self._reported = status
            self._on_change(status)
