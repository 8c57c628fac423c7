"""Allows only one running app for each data folder, and lets a second launch or an installer send it requests.

The running app holds a lock file, and listens on a local socket or named pipe. It publishes an address file with three
lines: the key that a caller needs, the listener's address, and the path of the app's program.
"""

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
from typing import NamedTuple

import filelock

from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError

_CONNECT_TIMEOUT_SECONDS = 5
_CONNECT_RETRY_SECONDS = 0.1
_QUIT_TIMEOUT_SECONDS = 60
_CONNECTION_ERRORS = (OSError, EOFError, AuthenticationError)

# The requests. After an upgrade, the app that receives them may be of an earlier release.
_SECOND_LAUNCH = b"knock"
_QUIT = b"quit"
_RESTART = b"restart"


class _Endpoint(NamedTuple):
    """The lines of the address file."""

    key: str
    address: str
    program: str


class SingleInstance:
    """The claim to be the one running app, and the means for other processes to reach that app."""

    def __init__(self, folder: Path) -> None:
        self.on_second_launch: Callable[[], str] = lambda: "It is starting."
        """Called on another thread when the app is launched again. The second launch shows the text it returns."""
        self._lock = filelock.FileLock(folder / "app.lock")
        self._address_file = folder / "app.address"

    # For the app itself

    def claim(self) -> bool:
        """Try to become the running app, and return whether that worked.

        The system frees the claim however the process ends.
        """
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False

        key = secrets.token_hex()
        listener = connection.Listener(authkey=key.encode())
        write_atomic(self._address_file, os.fsencode(f"{key}\n{listener.address}\n{executable.program()}"))
        threading.Thread(target=self._serve, args=(listener,), name="instance", daemon=True).start()
        return True

    def _serve(self, listener: connection.Listener) -> None:
        """Answer requests until the process ends."""
        while True:
            with contextlib.suppress(*_CONNECTION_ERRORS), listener.accept() as caller:
                request = caller.recv_bytes()
                reply = self.on_second_launch() if request == _SECOND_LAUNCH else ""
                caller.send_bytes(reply.encode())

                if request == _RESTART:
                    _restart_at_exit()
                if request in (_QUIT, _RESTART):
                    signal.raise_signal(signal.SIGTERM)  # The app shuts down cleanly on this, with or without a tray.

    # For other processes

    def announce_second_launch(self) -> str:
        """Tell the running app that it was launched again, and return its message for the user."""
        return self._send(_SECOND_LAUNCH)

    def is_this_installation(self) -> bool:
        """Return whether the app that is running, or that ran last, belongs to this installation."""
        return self._address_file.exists() and self._read_endpoint().program == str(executable.program())

    def ask_to_quit(self) -> bool:
        """Ask the app to quit, and block until it has committed and exited. Return whether it was running."""
        if not self._is_running():
            return False
        self._send(_QUIT)
        if not self._wait_for_exit(_QUIT_TIMEOUT_SECONDS):
            raise PantheonError(
                f"Pantheon did not quit within {_QUIT_TIMEOUT_SECONDS} seconds.\nEnd its process instead."
            )
        return True

    def ask_to_restart(self) -> None:
        """Ask the app, if it is running, to restart itself. Only the app has its desktop session's environment."""
        if self._is_running():
            self._send(_RESTART)

    def _is_running(self) -> bool:
        return not self._wait_for_exit(timeout_seconds=0)

    def _wait_for_exit(self, timeout_seconds: float) -> bool:
        """Wait until no app holds the claim, and return whether that happened in time."""
        if not self._address_file.exists():  # No app has ever run here, and taking the lock would create the folder.
            return True
        with contextlib.suppress(filelock.Timeout), self._lock.acquire(timeout=timeout_seconds):
            return True
        return False

    def _read_endpoint(self) -> _Endpoint:
        key, _, rest = os.fsdecode(self._address_file.read_bytes()).partition("\n")
        address, _, program = rest.partition("\n")
        return _Endpoint(key, address, program)

    def _send(self, request: bytes) -> str:
        """Send a request, and return the reply. Retry for a while, as the app may have been launched a moment ago."""
        deadline = time.monotonic() + _CONNECT_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(*_CONNECTION_ERRORS):
                endpoint = self._read_endpoint()
                with connection.Client(endpoint.address, authkey=endpoint.key.encode()) as app:
                    app.send_bytes(request)
                    return app.recv_bytes().decode()
            time.sleep(_CONNECT_RETRY_SECONDS)
        return "It does not answer."


def _restart_at_exit() -> None:
    """Arrange for this process to run its own command line again once it has shut down."""
    command_line = sys.argv if executable.is_frozen() else sys.orig_argv
    atexit.register(os.execv, sys.executable, [sys.executable, *command_line[1:]])
