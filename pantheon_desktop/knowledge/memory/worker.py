"""Runs `pantheon worker`, which does its share of the queue until it is stopped.

All workers share one Pantheon folder.
"""

import logging
import threading
import time
from collections.abc import Callable

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.knowledge.memory.consolidation import Consolidation
from pantheon_desktop.knowledge.memory.protocols import JobQueue
from pantheon_desktop.storage.archive import Archive, BusyError, no_progress

_IDLE_WAIT_SECONDS = 0.1
_RETRY_SECONDS = 3
_SWEEP_INTERVAL_SECONDS = 300
_MAX_SWEEP_BACK_OFF_SECONDS = 60
_COMMIT_MESSAGE = "Consolidate memory"

_log = logging.getLogger(__name__)


class Worker:
    """Does batches of consolidation jobs as they arrive, and sweeps from time to time."""

    def __init__(self, archive: Archive, queue: JobQueue, new_consolidation: Callable[[], Consolidation]) -> None:
        self._archive = archive
        self._queue = queue
        self._new_consolidation = new_consolidation
        self._next_sweep_time = 0.0
        self._sweep_back_off_seconds = _RETRY_SECONDS

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, and then commit the vault."""
        try:
            while not stop.is_set():
                try:
                    if not self._step():
                        stop.wait(_IDLE_WAIT_SECONDS)
                except (PantheonError, OSError) as error:
                    # The jobs are not at fault, so they are released to be delivered again.
                    _log.warning("Waiting: %s", error)
                    self._queue.release()
                    stop.wait(_RETRY_SECONDS)
        finally:
            self._queue.release()
        self._archive.seal_and_commit(_COMMIT_MESSAGE)

    def _step(self) -> int:
        """Sweep if a sweep is due, then do one batch. Return how many jobs the batch had."""
        consolidation = self._new_consolidation()  # Made for each step, so that changed settings take effect.
        if time.monotonic() >= self._next_sweep_time:
            pause_seconds = self._try_to_sweep(consolidation)
            self._next_sweep_time = time.monotonic() + pause_seconds

        job_count = consolidation.process_batch()
        if consolidation.needs_sweep:
            self._next_sweep_time = min(self._next_sweep_time, time.monotonic() + self._sweep_back_off_seconds)
        if job_count:
            _log.info("Consolidated %d.", job_count)
        return job_count

    def _try_to_sweep(self, consolidation: Consolidation) -> float:
        """Sweep unless another process is sweeping, and return the seconds until the next sweep.

        A failed sweep is only logged, because a vector store that is down must not hold up the queue.
        """
        try:
            with self._archive.lock("consolidate", wait=0):
                consolidation.sweep(no_progress)
                self._archive.seal_and_commit(_COMMIT_MESSAGE, idle_seconds=_SWEEP_INTERVAL_SECONDS)
        except BusyError:
            return _RETRY_SECONDS
        except PantheonError as error:
            _log.warning("The vectors are not up to date: %s", error)
            pause_seconds = self._sweep_back_off_seconds
            self._sweep_back_off_seconds = min(2 * pause_seconds, _MAX_SWEEP_BACK_OFF_SECONDS)
            return pause_seconds

        self._sweep_back_off_seconds = _RETRY_SECONDS
        return _SWEEP_INTERVAL_SECONDS
