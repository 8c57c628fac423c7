"""Keeps a local model in a process of its own, which exits when idle or when its parent does.

The model takes far more memory than the tray, and is needed only now and then.
"""

import contextlib
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.processes import NO_CONSOLE
from pantheon_desktop.query.embeddings.local import LocalModel
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

_IDLE_SECONDS = 300


class ModelProcess:
    """A provider that starts the process whenever it is not running."""

    def __init__(self, folder: Path) -> None:
        self._command = [*executable.module_command(__name__), str(folder)]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            line = self._ask(texts) or self._ask(texts)  # It may have exited since the last time.
        answer = msgspec.json.decode(line) if line else "The embedding model could not be run."
        if isinstance(answer, str):
            raise PantheonError(answer)
        return unit_rows(answer)

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process:  # Closes its input, and waits.
                self._process = None

    def _ask(self, texts: Sequence[str]) -> bytes:
        process = self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=NO_CONSOLE,
        )
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError):
            process.stdin.write(msgspec.json.encode(texts) + b"\n")
            process.stdin.flush()
            if line := process.stdout.readline():
                return line
        self.close()
        return b""


def _serve(folder: Path) -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # Not `sys.stdin`, whose lock this thread would still hold when the interpreter shuts down.
        for line in open(sys.stdin.fileno(), "rb", closefd=False):  # noqa: SIM115
            requests.put(line)
        requests.put(b"")

    threading.Thread(target=listen, daemon=True).start()
    model = None
    with contextlib.suppress(queue.Empty):
        while line := requests.get(timeout=_IDLE_SECONDS):
            try:
                model = model or LocalModel(folder)
                answer = model.embed(msgspec.json.decode(line)).tolist()
            except PantheonError as error:
                answer = str(error)
            sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
