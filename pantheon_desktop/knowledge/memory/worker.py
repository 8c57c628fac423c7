"""`pantheon worker`: takes its share of the queue until it is stopped. All workers share one Pantheon folder."""

import logging
import threading
import time
from collections.abc import Callable

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.knowledge.memory.consolidation import Consolidation
from pantheon_desktop.knowledge.memory.protocols import JobQueue
from pantheon_desktop.storage.archive import Archive, BusyError, no_progress

_SWEEP_SECONDS, _RETRY_SECONDS, _IDLE_SECONDS = 300, 3, 0.1
_LONGEST_BACK_OFF = 60
_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, archive: Archive, queue: JobQueue, consolidation: Callable[[], Consolidation]) -> None:
        self._archive, self._queue, self._consolidation = archive, queue, consolidation
        self._sweep_at, self._back_off = 0.0, _RETRY_SECONDS

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                try:
                    stop.wait(_IDLE_SECONDS * (not self._step()))
                except (PantheonError, OSError) as error:  # Not the job's fault, so it is delivered again.
                    _log.warning("Waiting: %s", error)
                    self._queue.release()
                    stop.wait(_RETRY_SECONDS)
        finally:
            self._queue.release()
        self._archive.seal_and_commit("Consolidate memory")

    def _step(self) -> bool:
        work = self._consolidation()  # Anew, for the settings as they are now.
        if time.monotonic() >= self._sweep_at:
            self._sweep(work)
        count = work.take_a_batch()
        if work.lacks_vectors:
            self._sweep_at = min(self._sweep_at, time.monotonic() + self._back_off)
        if count:
            _log.info("Consolidated %d.", count)
        return bool(count)

    def _sweep(self, work: Consolidation) -> None:
        """One worker at a time. A vector store that is down must not hold up the queue."""
        try:
            with self._archive.lock("consolidate", wait=0):
                work.sweep(no_progress)
                self._archive.seal_and_commit("Consolidate memory", idle_seconds=_SWEEP_SECONDS)
            pause, self._back_off = _SWEEP_SECONDS, _RETRY_SECONDS
        except BusyError:
            pause = _RETRY_SECONDS
        except PantheonError as error:
            _log.warning("The vectors are not up to date: %s", error)
            pause, self._back_off = self._back_off, min(2 * self._back_off, _LONGEST_BACK_OFF)
        self._sweep_at = time.monotonic() + pause
