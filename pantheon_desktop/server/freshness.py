"""With no watcher running, a server has to catch up by itself before it answers."""

import contextlib
import threading
import time

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.facade import Pantheon

_CHEAP_SECONDS = 0.1
_PATIENCE_SECONDS = 10


class Freshness:
    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._due = 0.0

    def catch_up(self) -> bool:
        """Returns whether that finished. A first scan can outlast a client's patience, so it goes on behind."""
        with self._lock:
            if not self._thread or (not self._thread.is_alive() and time.monotonic() >= self._due):
                self._thread = threading.Thread(target=self._run, name="catch-up", daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(_PATIENCE_SECONDS)
        return not thread.is_alive()

    def _run(self) -> None:
        started = time.monotonic()
        with contextlib.suppress(PantheonError, OSError):  # What is archived can still be read.
            changed = self._app.catch_up().read
            spent = time.monotonic() - started
            # With very many files even a look takes a while, and must not come to dominate a run of calls.
            if not changed and spent > _CHEAP_SECONDS:
                self._due = time.monotonic() + 5 * spent
