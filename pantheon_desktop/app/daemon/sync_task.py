"""Syncs for the running app, in a process of its own, so that a slow network never holds up capture."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from pantheon_desktop.app.daemon.deadline import Deadline
from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 30


class SyncTask:
    """Runs `pantheon sync` for the vaults that are due, or for all vaults on request.

    `wake` is called whenever there is a reason to call `step` soon.
    """

    def __init__(self, locations: Locations, wake: Callable[[], None]) -> None:
        self.reports: dict[str, SyncReport | None] = {}
        """The report of the last sync with each connected vault, by the vault's name."""
        self._locations = locations
        self._wake = wake
        self._status = SyncStatus(locations)
        self._app_started = datetime.now(UTC)
        self._job: SubprocessJob | None = None
        self._is_requested = False
        self._next_attempt = Deadline()

    @property
    def is_running(self) -> bool:
        """Whether this task has a sync in progress."""
        return self._job is not None

    def request(self) -> None:
        """Have all vaults synced as soon as possible. Any thread may call this."""
        self._is_requested = True
        self._wake()

    def step(self, settings: Settings) -> bool:
        """Collect a sync that has ended, and start a sync that is due.

        Return whether a sync has been recorded since the last step, by this task's process or by any other.
        """
        # Look at the job first, so that the reports of a job that has ended are read after it wrote them.
        ended_job = self._job if self._job and self._job.finished else None
        reports = self._status.last_reports(settings)
        has_new_reports = reports != self.reports
        self.reports = reports

        if ended_job:
            self._collect(ended_job, is_recorded=has_new_reports)
        if not self._job:
            self._start_if_due(settings)
        return has_new_reports

    def cancel(self) -> None:
        """End the present sync, if there is one."""
        if self._job:
            self._job.cancel()
        self._job = None

    def _collect(self, job: SubprocessJob, *, is_recorded: bool) -> None:
        self._job = None
        try:
            job.result()
        except PantheonError as error:
            _log.warning("Could not sync: %s", error)
            # A recorded failure delays the next sync by itself. On a full disk, even the record cannot be written.
            if not is_recorded:
                self._next_attempt.set_after(_RETRY_SECONDS)

    def _start_if_due(self, settings: Settings) -> None:
        if self._is_requested:
            self._is_requested = False
            vault_names = list(settings.vaults)
        elif self._next_attempt.is_due:
            vault_names = self._status.due_vaults(settings, self._app_started, datetime.now(UTC))
        else:
            return
        if vault_names:
            self._job = SubprocessJob(["sync", *vault_names], self._locations, self._wake)
