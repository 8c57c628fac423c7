"""Syncs for the running app, in a process of its own, so that a slow network never holds up capture."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus

_log = logging.getLogger(__name__)
_REST_SECONDS = 30


class SyncTask:
    def __init__(self, locations: Locations, wake: Callable[[], None]) -> None:
        self.reports: dict[str, SyncReport | None] = {}
        self._locations = locations
        self._wake = wake
        self._ledger = SyncStatus(locations)
        self._started = datetime.now(UTC)
        self._job: SubprocessJob | None = None
        self._is_asked = False
        self._rest_until = 0.0

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def ask(self) -> None:
        """From any thread."""
        self._is_asked = True
        self._wake()

    def step(self, settings: Settings) -> bool:
        """Returns whether a sync has ended since the last step, in whichever process."""
        before, job = self.reports, self._job
        has_ended = bool(job and job.finished)
        self.reports = self._ledger.last(settings)
        if job and has_ended:
            self._job = None
            try:
                job.result()
            except PantheonError as error:
                _log.warning("Could not sync: %s", error)
                if self.reports == before:  # It could not even record that, as on a full disk.
                    self._rest_until = time.monotonic() + _REST_SECONDS
        if not self._job:
            is_asked, self._is_asked = self._is_asked, False
            is_resting = time.monotonic() < self._rest_until
            due = [] if is_resting else self._ledger.due(settings, self._started, datetime.now(UTC))
            if names := list(settings.vaults) if is_asked else due:
                self._job = SubprocessJob(["sync", *names], self._locations, self._wake)
        return self.reports != before

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
