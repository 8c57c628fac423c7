"""Consolidates memory for the running app, in a process of its own."""

import logging
import time
from collections.abc import Callable

from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive

_log = logging.getLogger(__name__)
_DAY_SECONDS, _SHORTEST_REST, _LONGEST_REST = 86_400, 3, 300


class ConsolidationTask:
    """When work is queued, when memories arrive or the embeddings change, and once a day for pruning."""

    def __init__(self, archive: Archive, locations: Locations, wake: Callable[[], None]) -> None:
        self._archive, self._locations, self._wake = archive, locations, wake
        self._job: SubprocessJob | None = None
        self._seen: tuple[object, ...] = ()
        self._should_look, self._rest = True, _SHORTEST_REST
        self._rest_until = self._due_at = 0.0

    def ask(self) -> None:
        """Memories may have arrived."""
        self._should_look = True

    def step(self, settings: Settings) -> bool:
        """Returns whether a run has just ended."""
        now, job = time.monotonic(), self._job
        if job and job.finished:
            self._job = None
            try:
                job.result()
                self._rest = _SHORTEST_REST
            except PantheonError as error:
                _log.warning("Memory was not consolidated: %s", error)
                self._rest_until, self._due_at = now + self._rest, 0
                self._rest = min(2 * self._rest, _LONGEST_REST)
            return True
        if not job and now >= self._rest_until and self._is_due(settings, now):
            self._job = SubprocessJob(["memory", "consolidate"], self._locations, self._wake)
        return False

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    def _is_due(self, settings: Settings, now: float) -> bool:
        is_time = now >= self._due_at
        if not (is_time or self._should_look or settings.embeddings not in self._seen):
            return self._locations.unconsolidated.exists()
        with self._archive.reading() as reader:
            latest = reader.memories.revision()
        before, self._seen, self._should_look = self._seen, (latest, settings.embeddings), False
        self._due_at = now + _DAY_SECONDS if is_time else self._due_at
        return self._locations.unconsolidated.exists() or bool(latest and (is_time or self._seen != before))
