"""Carries on while a server is down: calls fail at once, and writes wait on this machine."""

import contextlib
import logging
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.knowledge.memory import backends
from pantheon_desktop.knowledge.memory.protocols import JobQueue, QueuedJob, ShortTermStore
from pantheon_desktop.knowledge.memory.sqlite_stores import LocalQueue, LocalShortTerm
from pantheon_desktop.masking import Masker

_REST_SECONDS, _LONGEST_REST = 2, 10
_FORWARDED_AT_ONCE = 500
_log = logging.getLogger(__name__)


class OutageError(PantheonError):
    """Its text is fit for any caller: it has no address."""


class CircuitBreaker:
    """Stands in for a server's store. After a failure it rests, and then lets one call at a time try again."""

    def __init__(self, url: str, prefix: str) -> None:
        self.label, self.cause = backends.label_of(url), ""
        self._connect = partial(backends.connect, url, prefix)
        self._store: Any = None
        self._lock = threading.Lock()
        self._retry_at = 0.0

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()

    def release(self) -> None:
        """A queue's, which must happen even while it rests."""
        if self._store:
            self._store.release()

    def _call(self, method: str, *arguments: Any) -> Any:
        outage = OutageError(f"{self.label} cannot be reached.")
        with self._lock:
            if self.cause and time.monotonic() < self._retry_at:
                raise outage
            started = time.monotonic()
            self._retry_at = started + _REST_SECONDS + backends.TIMEOUT_SECONDS
        try:
            with self._lock:
                self._store = self._store or self._connect()
            result = getattr(self._store, method)(*arguments)
        except Exception as error:
            cause = one_line(Masker().mask(str(error) or type(error).__name__), 300)
            if not self.cause:
                _log.warning("%s failed: %s", self.label, cause)
            spent = time.monotonic() - started  # One that hangs costs far more to try than one that refuses.
            self.cause, self._retry_at = cause, time.monotonic() + _REST_SECONDS + min(3 * spent, _LONGEST_REST)
            raise outage from error
        self.cause = ""
        return result


class BufferedShortTerm:
    def __init__(self, server: ShortTermStore, local: LocalShortTerm) -> None:
        self._server, self._local = server, local

    def put(self, key: str, value: bytes, seconds: float) -> None:
        try:
            self._forward()
            self._server.put(key, value, seconds)
        except OutageError:
            self._local.put(key, value, seconds)

    def get(self, key: str) -> bytes | None:
        with contextlib.suppress(OutageError):
            return self._local.get(key) or self._server.get(key)
        return None

    def values(self) -> list[bytes]:
        with contextlib.suppress(OutageError):
            self._forward()
            return self._server.values()
        return self._local.values()

    def delete(self, key: str) -> None:
        """If the server is down, the deletion waits too."""
        try:
            self._forward()
            self._server.delete(key)
        except OutageError:
            self._local.put(key, b"", self._local.LONGEST_WAIT)

    def clear(self) -> None:
        self._local.clear()
        self._server.clear()

    def close(self) -> None:
        self._server.close()

    def _forward(self) -> None:
        for key, value, seconds in self._local.waiting():
            self._server.put(key, value, seconds) if value else self._server.delete(key)
            self._local.delete(key, value)


class BufferedQueue:
    def __init__(self, server: JobQueue, local: LocalQueue) -> None:
        self._server, self._local = server, local
        self._forwarding = threading.Lock()

    def put(self, jobs: Sequence[bytes]) -> None:
        try:
            self._server.put(jobs)
        except OutageError:
            self._local.put(jobs)

    def forward(self) -> None:
        if self._local.depth():
            with self._forwarding, contextlib.closing(self._local), contextlib.suppress(OutageError):
                while deliveries := self._local.take(_FORWARDED_AT_ONCE):
                    self._server.put([delivery.job for delivery in deliveries])
                    self._local.acknowledge(deliveries)

    def take(self, limit: int) -> list[QueuedJob]:
        self.forward()
        return self._server.take(limit)

    def acknowledge(self, deliveries: Sequence[QueuedJob]) -> None:
        self._server.acknowledge(deliveries)

    def bury(self, delivery: QueuedJob, reason: str) -> None:
        self._server.bury(delivery, reason)

    def depth(self) -> int:
        with contextlib.suppress(OutageError):
            return self._local.depth() + self._server.depth()
        return self._local.depth()

    def buried(self) -> int:
        with contextlib.suppress(OutageError):
            return self._local.buried() + self._server.buried()
        return self._local.buried()

    def clear_buried(self) -> None:
        self._local.clear_buried()
        self._server.clear_buried()

    def release(self) -> None:
        self._server.release()

    def close(self) -> None:
        self._server.close()
