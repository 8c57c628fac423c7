"""Locks between processes. Each says who holds it, so that whoever waits can tell the user."""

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

FOR_EVER = -1
AGENTS_PATIENCE = 15
"""In seconds. Clients give up on a tool after about a minute."""
_QUIET_SECONDS = 2
_POLL_SECONDS = 0.01
_ADVICE = "If it was paused with Ctrl-Z, resume it with `fg`. If it is stuck, end it: nothing archived is lost."
_longest_wait = ContextVar("longest_wait", default=math.inf)


class BusyError(PantheonError):
    """Another process kept a lock for longer than the caller would wait."""


@contextlib.contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Limit each wait for a lock. This is for agents' calls, which nobody can interrupt."""
    token = _longest_wait.set(seconds)
    try:
        yield
    finally:
        _longest_wait.reset(token)


class Lock:
    def __init__(self, folder: Path, name: str, *, queue_for: "Lock | None" = None) -> None:
        """`queue_for` is the lock that this one's holder waits for. That lock's holder is the one to name."""
        self._lock = filelock.FileLock(folder / f"{name}.lock")
        self._note = folder / f"{name}.holder"
        self._queue_for = queue_for

    @contextlib.contextmanager
    def held(self, wait: float = FOR_EVER) -> Iterator[None]:
        """Hold the lock. A wait with no end is logged, which in a command means standard error.

        Raises:
            BusyError: it was not free within `wait` seconds.
        """
        self._acquire(wait)
        try:
            with contextlib.suppress(OSError):  # The lock also works on a full disk.
                self._note.write_text(_this_process(), encoding="utf-8")
            yield
        finally:
            with contextlib.suppress(OSError):
                self._note.unlink()
            self._lock.release()

    def _acquire(self, wait: float) -> None:
        seconds = min(math.inf if wait == FOR_EVER else wait, _longest_wait.get())
        if seconds < math.inf:
            if not self._try(seconds):
                raise BusyError(f"Pantheon is busy in {self._holder()}. Try again in a moment.\n{_ADVICE}")
        elif not self._try(_QUIET_SECONDS):
            logging.getLogger(__name__).warning("Waiting for %s.\n%s", self._holder(), _ADVICE)
            self._try(FOR_EVER)

    def _try(self, seconds: float) -> bool:
        try:
            self._lock.acquire(seconds, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            return False
        return True

    def _is_taken(self) -> bool:
        if not self._try(0):
            return True
        self._lock.release()
        return False

    def _holder(self) -> str:
        if self._queue_for and self._queue_for._is_taken():
            return self._queue_for._holder()
        with contextlib.suppress(OSError, ValueError):
            if holder := self._note.read_text(encoding="utf-8"):
                return holder
        return "another process"


def _this_process() -> str:
    """Describe this process by its id and its command. Further arguments are left out, as one can be a secret."""
    program, *arguments = sys.argv or [""]
    if "pantheon" not in program.lower():
        return f"process {os.getpid()}"
    if arguments[:1] == ["--home"]:
        arguments = arguments[2:]
    command = [word for word in arguments[:1] if re.fullmatch("[a-z][a-z-]*", word)]
    return f"process {os.getpid()} (`{' '.join(['pantheon', *command])}`)"
