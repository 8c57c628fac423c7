"""Runs a part of Pantheon in a process of its own, and talks to it.

Parent and child exchange messages as lines of JSON, on the child's standard input and output. `ChildProcess` is the
parent's end, and the functions are the child's. `processes.run` is for other programs, such as git.
"""

import contextlib
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence

import msgspec

from pantheon_desktop.core.processes import NO_CONSOLE

_ERROR_LINES = 2  # Pantheon's errors are one or two lines long.


class ProgressMessage(msgspec.Struct, tag=True):
    """Tells the parent how far a long command has got."""

    percent: int


class ChildProcess:
    """One of Pantheon's own processes, which is started at once. Call `close` when done with it."""

    def __init__(self, command: Sequence[str]) -> None:
        self.error = ""
        """After `close`, the last lines that the process wrote to its standard error."""
        # A file, because a full pipe that nobody reads would stop the child.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `close`.
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, creationflags=NO_CONSOLE
            )
        except OSError:
            self._errors.close()
            raise

    @property
    def status(self) -> int | None:
        """The exit status, once `close` has returned."""
        return self._process.returncode

    def send(self, message: object) -> None:
        """Send a message. If the process has ended, the next `receive` shows that."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")
            self._process.stdin.flush()

    def receive(self) -> bytes:
        """Wait for the next line of output. An empty result means that the process has ended."""
        assert self._process.stdout
        return self._process.stdout.readline()

    def terminate(self) -> None:
        """End the process now. That is safe at any moment, since the next writer recovers what it left."""
        self._process.terminate()

    def close(self) -> None:
        """Close the process's input, which tells it to end, and wait until it has."""
        with contextlib.suppress(OSError), self._process:
            pass
        with self._errors as errors:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").splitlines()
        self.error = " ".join(line.strip() for line in lines[-_ERROR_LINES:])


def send_to_parent(message: object) -> None:
    """Send a message from a child process."""
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def requests_from_parent(idle_seconds: float | None = None) -> Iterator[bytes]:
    """Yield each message that a child process is sent, until none has come for `idle_seconds`.

    When the parent closes the connection or ends, this process exits at once, also in the middle of a request.
    """
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # Not `sys.stdin`, whose lock this thread would still hold when the interpreter shuts down.
        for line in open(sys.stdin.fileno(), "rb", closefd=False):  # noqa: SIM115
            requests.put(line)
        os._exit(0)

    threading.Thread(target=listen, name="parent", daemon=True).start()
    with contextlib.suppress(queue.Empty):
        while True:
            yield requests.get(timeout=idle_seconds)
