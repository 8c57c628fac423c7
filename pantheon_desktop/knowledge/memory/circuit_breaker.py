"""Makes the calls to a server fail at once while that server is down."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.knowledge.memory.backends.network import TIMEOUT_SECONDS
from pantheon_desktop.knowledge.memory.protocols import JobQueue, ShortTermStore, VectorStore
from pantheon_desktop.masking import Masker

Store = TypeVar("Store", bound=ShortTermStore | JobQueue | VectorStore)

_COOL_DOWN_SECONDS = 2
# A server that hangs costs far more to try than one that refuses, so a slow failure lengthens the cool-down.
_EXTRA_COOL_DOWN_PER_SECOND_SPENT = 3
_MAX_EXTRA_COOL_DOWN_SECONDS = 10
_MAX_FAILURE_CHARACTERS = 300

_log = logging.getLogger(__name__)


class OutageError(PantheonError):
    """A server cannot be reached. The message has no address, so it is safe to show to any caller."""

    def __init__(self, label: str) -> None:
        super().__init__(f"{label} cannot be reached.")


class CircuitBreaker(Generic[Store]):
    """Guards the connection to a server's store, which it opens on first use.

    After a failure, calls fail at once for a cool-down. Then one call at a time may try the server again.
    """

    def __init__(self, label: str, connect: Callable[[], Store]) -> None:
        self.label = label
        self.failure = ""
        """Why the last call failed, or an empty string if it succeeded."""
        self.connected_store: Store | None = None
        """The store, once it is connected. Calls made through this attribute are not guarded."""
        self._connect = connect
        self._lock = threading.Lock()
        self._retry_at = 0.0

    @contextlib.contextmanager
    def guard(self) -> Iterator[Store]:
        """Yield the store for a call, or raise OutageError during a cool-down.

        Any exception in the block counts as the server's failure, and becomes an OutageError. So the block should do
        nothing but call the store.
        """
        with self._lock:
            started = time.monotonic()
            if self.failure and started < self._retry_at:
                raise OutageError(self.label)
            # If this call is a retry, other calls go on failing at once until it ends.
            self._retry_at = started + _COOL_DOWN_SECONDS + TIMEOUT_SECONDS

        try:
            yield self._ensure_connected()
        except Exception as error:
            self._record_failure(error, seconds_spent=time.monotonic() - started)
            raise OutageError(self.label) from error
        self.failure = ""

    def close(self) -> None:
        """Close the store, if it is connected. A later call connects again."""
        store = self.connected_store
        self.connected_store = None
        if store is not None:
            store.close()

    def _ensure_connected(self) -> Store:
        with self._lock:
            if self.connected_store is None:
                self.connected_store = self._connect()
            return self.connected_store

    def _record_failure(self, error: Exception, seconds_spent: float) -> None:
        """Start a cool-down. Only the first failure of an outage is logged."""
        failure = one_line(Masker().mask(str(error) or type(error).__name__), _MAX_FAILURE_CHARACTERS)
        if not self.failure:
            _log.warning("%s failed: %s", self.label, failure)

        extra_seconds = min(_EXTRA_COOL_DOWN_PER_SECOND_SPENT * seconds_spent, _MAX_EXTRA_COOL_DOWN_SECONDS)
        self.failure = failure
        self._retry_at = time.monotonic() + _COOL_DOWN_SECONDS + extra_seconds
