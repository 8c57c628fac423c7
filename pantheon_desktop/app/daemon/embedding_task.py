"""Embeds new turns for the running app, in a process of its own."""

import logging

from pantheon_desktop.app.daemon.deadline import Deadline
from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

_log = logging.getLogger(__name__)


class EmbeddingTask:
    """Runs `pantheon embeddings update` once at the start, and then whenever a run has been scheduled."""

    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._job: SubprocessJob | None = None
        self._next_run = Deadline()

    def schedule(self, within_seconds: float) -> None:
        """Schedule a run after a delay, unless a run is already due sooner."""
        self._next_run.set_within(within_seconds)

    def step(self, *, may_start: bool, retry_seconds: float) -> None:
        """Collect a run that has ended, and start a run that is due. A failed run is repeated after `retry_seconds`."""
        if self._job and self._job.finished:
            self._collect(self._job, retry_seconds)
        if may_start and not self._job and self._next_run.is_due:
            self._job = SubprocessJob(["embeddings", "update"], self._locations, on_change=lambda: None)
            self._next_run.clear()

    def cancel(self) -> None:
        """End the present run, if there is one."""
        if self._job:
            self._job.cancel()
        self._job = None

    def _collect(self, job: SubprocessJob, retry_seconds: float) -> None:
        self._job = None
        try:
            job.result()
        except PantheonError as error:  # Retrieval works without embeddings, so this does not stop the watcher.
            _log.warning("Nothing was embedded: %s", error)
            self._next_run.set_after(retry_seconds)
