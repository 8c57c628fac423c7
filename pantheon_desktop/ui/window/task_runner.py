"""Runs a pane's work off the interface's thread, and brings the result back onto it."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from pantheon_desktop.core.errors import PantheonError

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class _Courier(QObject):
    """It has no parent, so that a job which outlasts its pane still has something to report to."""

    arrived = Signal(object)


class TaskRunner(QObject):
    """One thread, which exists only while there is work. A newer question makes an older one's answer pointless."""

    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._courier = _Courier()
        self._courier.arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._lock = threading.Lock()
        self._waiting: deque[Callable[[], None]] = deque()
        self._is_running = False
        self._asked = self._answered = 0

    @property
    def is_busy(self) -> bool:
        return self._answered < self._asked

    def ask(self, work: Callable[[], _T], done: Callable[[_T], Any]) -> None:
        """Only the latest question is answered."""
        self.cancel()
        self._submit(work, done, droppable=True)

    def order(self, work: Callable[[], _T], done: Callable[[_T], Any]) -> None:
        """A change, which is carried out in its turn whatever follows. A lane takes either these or questions."""
        self._submit(work, done, droppable=False)

    def cancel(self) -> None:
        with self._lock:
            self._waiting.clear()
        self._answered = self._asked = self._asked + 1

    def _submit(self, work: Callable[[], _T], done: Callable[[_T], Any], *, droppable: bool) -> None:
        self._asked += 1
        job = partial(self._attempt, self._asked, droppable, work, done)
        with self._lock:
            self._waiting.append(job)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="window", daemon=droppable).start()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._is_running = False
                    return
                job = self._waiting.popleft()
            job()

    def _attempt(self, number: int, droppable: bool, work: Callable[[], _T], done: Callable[[_T], Any]) -> None:
        try:
            outcome: Callable[[], Any] = partial(done, work())
        except (PantheonError, OSError) as error:
            outcome = partial(self._fail, str(error))
        except Exception as error:  # noqa: BLE001 - the top of a thread.
            _log.exception("The window could not do its work")
            outcome = partial(self._fail, f"Unexpected {type(error).__name__}. The log has the details.")
        self._courier.arrived.emit((number, droppable, outcome))

    def _fail(self, message: str) -> None:
        self.failed.emit(message)

    def _deliver(self, parcel: tuple[int, bool, Callable[[], Any]]) -> None:
        number, droppable, outcome = parcel
        if number == self._asked or not droppable:
            self._answered = max(self._answered, number)
            outcome()
