"""Keeps to one running app, and lets a second launch reach it."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from multiprocessing import AuthenticationError, connection
from pathlib import Path

import filelock

from pantheon_desktop.durable import write_whole

_KNOCK_SECONDS = 5


class Instance:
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
        write_whole(self._address, f"{key}\n{listener.address}".encode())
        threading.Thread(target=self._answer, args=(listener,), name="instance", daemon=True).start()
        return True

    def knock(self) -> str:
        deadline = time.monotonic() + _KNOCK_SECONDS
        while time.monotonic() < deadline:  # It may have been launched only a moment before.
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                key, _, address = self._address.read_text(encoding="utf-8").partition("\n")
                with connection.Client(address, authkey=key.encode()) as line:
                    return line.recv_bytes().decode()
            time.sleep(0.1)
        return "It does not answer."

    def _answer(self, listener: connection.Listener) -> None:
        while True:
            with contextlib.suppress(OSError, EOFError, AuthenticationError), listener.accept() as line:
                line.send_bytes(self.on_knock().encode())
