"""With no watcher running, a server has to catch up before it answers, and consolidate after."""

import contextlib
import threading
import time

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.errors import PantheonError

_CHEAP_SECONDS = 0.1
_PATIENCE_SECONDS = 10
_GATHERING_SECONDS = 1


class CatchUp:
    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._due = 0.0
        self._is_consolidation_due = False

    def catch_up(self) -> bool:
        """Returns whether that finished. A first scan can outlast a client's patience, so it goes on behind."""
        with self._lock:
            if not self._thread or (not self._thread.is_alive() and time.monotonic() >= self._due):
                self._thread = threading.Thread(target=self._run, name="catch-up", daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(_PATIENCE_SECONDS)
        return not thread.is_alive()

    def consolidate(self) -> None:
        """And commit. If the process ends first, the queue keeps the work for the next."""
        with self._lock:
            if not self._is_consolidation_due:
                self._is_consolidation_due = True
                timer = threading.Timer(_GATHERING_SECONDS, self._consolidate)
                timer.daemon = True
                timer.start()

    def _consolidate(self) -> None:
        self._is_consolidation_due = False
        with contextlib.suppress(PantheonError, OSError):
            if self._app.locations.unconsolidated.exists():
                self._app.memory.consolidate()
            self._app.commit()

    def _run(self) -> None:
        started = time.monotonic()
        with contextlib.suppress(PantheonError, OSError):  # What is archived can still be read.
            changed = self._app.catch_up().read
            spent = time.monotonic() - started
            # With very many files even a look takes a while, and must not come to dominate a run of calls.
            if not changed and spent > _CHEAP_SECONDS:
                self._due = time.monotonic() + 5 * spent
