"""Runs a pane's work on a background thread, and delivers each result on the interface thread."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from pantheon_desktop.core.errors import PantheonError

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class _Task(NamedTuple):
    """A function to run in the background, and the callback that receives its result."""

    number: int
    work: Callable[[], Any]
    done: Callable[[Any], Any]
    is_droppable: bool
    """Whether a later task makes this task's result useless."""


class _Relay(QObject):
    """Carries a finished task and its callback to the interface thread.

    The relay has no parent, so that a task that outlives its pane still has a signal to emit.
    """

    finished = Signal(object, object)


class TaskRunner(QObject):
    """Runs tasks one at a time, on a thread that exists only while there is work.

    Use one runner for reads and another for changes, because starting a read drops every task that is waiting.
    """

    failed = Signal(str)
    """Carries a message for the user. It is emitted in place of the callback of a task that raised an exception."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._relay = _Relay()
        self._relay.finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

        self._lock = threading.Lock()  # Guards the queue and the flag, which both threads use.
        self._queue: deque[_Task] = deque()
        self._has_thread = False

        self._last_submitted = 0
        self._last_delivered = 0

    @property
    def is_busy(self) -> bool:
        """Return whether a result is still to be delivered."""
        return self._last_delivered < self._last_submitted

    def run_latest(self, work: Callable[[], _T], done: Callable[[_T], Any]) -> None:
        """Run a read in the background, and pass its result to `done` unless a later read has replaced it."""
        self.cancel()
        self._submit(work, done, is_droppable=True)

    def run_queued(self, work: Callable[[], _T], done: Callable[[_T], Any]) -> None:
        """Run a change in the background after those already queued, and pass its result to `done`."""
        self._submit(work, done, is_droppable=False)

    def cancel(self) -> None:
        """Drop the tasks that have not started, and discard the result of a read that is running."""
        with self._lock:
            self._queue.clear()
        self._last_submitted += 1
        self._last_delivered = self._last_submitted

    def _submit(self, work: Callable[[], _T], done: Callable[[_T], Any], *, is_droppable: bool) -> None:
        self._last_submitted += 1
        task = _Task(self._last_submitted, work, done, is_droppable)
        with self._lock:
            self._queue.append(task)
            if not self._has_thread:
                self._has_thread = True
                # Quitting waits for a change to finish, but not for a read.
                threading.Thread(target=self._run_until_empty, name="window", daemon=is_droppable).start()

    def _run_until_empty(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._has_thread = False
                    return
                task = self._queue.popleft()
            self._run_task(task)

    def _run_task(self, task: _Task) -> None:
        """Do a task's work, and send the interface thread a callback that reports the result or the failure."""
        try:
            callback: Callable[[], Any] = partial(task.done, task.work())
        except (PantheonError, OSError) as error:
            callback = partial(self._report_failure, str(error))
        except Exception as error:  # noqa: BLE001 - the top of a thread.
            _log.exception("A background task of the window failed")
            callback = partial(self._report_failure, f"Unexpected {type(error).__name__}. The log has the details.")
        self._relay.finished.emit(task, callback)

    def _report_failure(self, message: str) -> None:
        self.failed.emit(message)

    def _deliver(self, task: _Task, callback: Callable[[], Any]) -> None:
        if task.is_droppable and task.number != self._last_submitted:
            return
        self._last_delivered = max(self._last_delivered, task.number)
        callback()
