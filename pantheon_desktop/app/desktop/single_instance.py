"""Keeps to one running app, and lets a second launch or an installer reach it."""

import atexit
import contextlib
import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import AuthenticationError, connection
from pathlib import Path

import filelock

from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError

_KNOCK_SECONDS, _QUIT_SECONDS = 5, 60
_KNOCK, _QUIT, _RESTART = b"knock", b"quit", b"restart"


class SingleInstance:
    def __init__(self, folder: Path) -> None:
        self.on_knock: Callable[[], str] = lambda: "It is starting."
        """Called on another thread when the app is launched again. Its answer is shown there."""
        self._lock = filelock.FileLock(folder / "app.lock")
        self._address = folder / "app.address"

    def claim(self) -> bool:
        """Returns whether this process is now the one. The system frees the claim however the process ends."""
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        key = secrets.token_hex()
        listener = connection.Listener(authkey=key.encode())
        write_atomic(self._address, os.fsencode(f"{key}\n{listener.address}\n{executable.program()}"))
        threading.Thread(target=self._answer, args=(listener,), name="instance", daemon=True).start()
        return True

    def knock(self) -> str:
        return self._ask(_KNOCK)

    def is_of_this_installation(self) -> bool:
        """Whether the app that is running, or ran last, is."""
        return self._address.exists() and self._published()[2:] == [str(executable.program())]

    def ask_to_quit(self) -> bool:
        """Blocks until it has committed and gone. Returns whether it was running."""
        if self._is_free_within(0):
            return False
        self._ask(_QUIT)
        if not self._is_free_within(_QUIT_SECONDS):
            raise PantheonError(f"Pantheon did not quit within {_QUIT_SECONDS} seconds.\nEnd its process instead.")
        return True

    def ask_to_restart(self) -> None:
        """It does so itself, as only it has its desktop's environment."""
        if not self._is_free_within(0):
            self._ask(_RESTART)

    def _is_free_within(self, seconds: float) -> bool:
        if not self._address.exists():  # It has never run here, and taking the lock would create its folder.
            return True
        with contextlib.suppress(filelock.Timeout), self._lock.acquire(timeout=seconds):
            return True
        return False

    def _published(self) -> list[str]:
        return os.fsdecode(self._address.read_bytes()).split("\n", 2)

    def _ask(self, request: bytes) -> str:
        deadline = time.monotonic() + _KNOCK_SECONDS
        while time.monotonic() < deadline:  # It may have been launched only a moment before.
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                key, address, *_ = self._published()
                with connection.Client(address, authkey=key.encode()) as line:
                    line.send_bytes(request)
                    return line.recv_bytes().decode()
            time.sleep(0.1)
        return "It does not answer."

    def _answer(self, listener: connection.Listener) -> None:
        while True:
            with contextlib.suppress(OSError, EOFError, AuthenticationError), listener.accept() as line:
                request = line.recv_bytes()
                line.send_bytes(self.on_knock().encode() if request == _KNOCK else b"")
                if request == _RESTART:
                    arguments = (sys.argv if executable.is_frozen() else sys.orig_argv)[1:]
                    atexit.register(os.execv, sys.executable, [sys.executable, *arguments])
                if request in (_QUIT, _RESTART):
                    signal.raise_signal(signal.SIGTERM)  # With a tray or without, that ends it in good order.
