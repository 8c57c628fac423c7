"""Provides locks between processes. Each lock names its holder, so that a process that waits can tell the user."""

import contextlib
import logging
import math
import os
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import filelock

from pantheon_desktop.core.errors import PantheonError

NO_TIME_LIMIT = -1
"""The value of `wait` that sets no time limit."""
AGENT_WAIT_SECONDS = 15
"""How many seconds an agent's call waits for a lock. Clients give up on a tool after about a minute."""

_SECONDS_BEFORE_WARNING = 2
_POLL_SECONDS = 0.01
_ADVICE = "If it was paused with Ctrl-Z, resume it with `fg`. If it is stuck, end it: nothing archived is lost."

_max_wait_seconds = ContextVar("max_wait_seconds", default=math.inf)


class BusyError(PantheonError):
    """Another process kept a lock for longer than the caller would wait."""


@contextlib.contextmanager
def limit_lock_waits(seconds: float) -> Iterator[None]:
    """Limit each wait for a lock inside the block. This is for agents' calls, which nobody can interrupt."""
    token = _max_wait_seconds.set(seconds)
    try:
        yield
    finally:
        _max_wait_seconds.reset(token)


class Lock:
    """A lock file in `folder`, beside a file that describes the process that holds the lock.

    A lock can serve as the queue for another lock, `queue_for`. Its holder then only waits for that other lock, so
    messages name the other lock's holder.
    """

    def __init__(self, folder: Path, name: str, *, queue_for: "Lock | None" = None) -> None:
        self._lock = filelock.FileLock(folder / f"{name}.lock")
        self._holder_file = folder / f"{name}.holder"
        self._queue_for = queue_for

    @contextlib.contextmanager
    def hold(self, wait: float = NO_TIME_LIMIT) -> Iterator[None]:
        """Hold the lock inside the block.

        A long wait with no time limit is logged, which in a command means that it is shown on standard error.

        Raises:
            BusyError: the lock was not free within `wait` seconds, or within the limit of `limit_lock_waits`.
        """
        self._acquire(wait)
        try:
            with contextlib.suppress(OSError):  # The lock must also work on a full disk.
                self._holder_file.write_text(_describe_this_process(), encoding="utf-8")
            yield
        finally:
            with contextlib.suppress(OSError):
                self._holder_file.unlink()
            self._lock.release()

    def _acquire(self, wait: float) -> None:
        seconds = _max_wait_seconds.get()
        if wait != NO_TIME_LIMIT:
            seconds = min(seconds, wait)

        if math.isinf(seconds):
            self._acquire_without_limit()
        elif not self._try_acquire(seconds):
            raise BusyError(f"Pantheon is busy in {self._describe_holder()}. Try again in a moment.\n{_ADVICE}")

    def _acquire_without_limit(self) -> None:
        if not self._try_acquire(_SECONDS_BEFORE_WARNING):
            logging.getLogger(__name__).warning("Waiting for %s.\n%s", self._describe_holder(), _ADVICE)
            self._try_acquire(NO_TIME_LIMIT)

    def _try_acquire(self, seconds: float) -> bool:
        try:
            self._lock.acquire(seconds, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            return False
        return True

    def _is_taken(self) -> bool:
        if not self._try_acquire(0):
            return True
        self._lock.release()
        return False

    def _describe_holder(self) -> str:
        if self._queue_for and self._queue_for._is_taken():
            return self._queue_for._describe_holder()
        with contextlib.suppress(OSError, ValueError):
            if holder := self._holder_file.read_text(encoding="utf-8"):
                return holder
        return "another process"


def _describe_this_process() -> str:
    """Describe this process by its id and its subcommand. Further arguments are left out, as they can be secrets."""
    process = f"process {os.getpid()}"
    if not sys.argv or "pantheon" not in sys.argv[0].lower():
        return process

    arguments = sys.argv[1:]
    if arguments[:1] == ["--home"]:
        arguments = arguments[2:]
    has_subcommand = arguments and re.fullmatch("[a-z][a-z-]*", arguments[0])
    command = f"pantheon {arguments[0]}" if has_subcommand else "pantheon"
    return f"{process} (`{command}`)"
