"""Runs a long command in a process of its own, which gives its memory back when it exits."""

import re
import subprocess
import tempfile
import threading
from collections.abc import Callable

from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.processes import NO_CONSOLE


class SubprocessJob:
    def __init__(self, command: list[str], locations: Locations, on_change: Callable[[], None]) -> None:
        self.percent = 0
        self.finished = False
        self._last_lines: list[str] = []
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `result` or `cancel`.
        self._process = subprocess.Popen(
            [*executable.command(locations), *command, "--json", "--progress-lines"],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            creationflags=NO_CONSOLE,
        )
        self._listener = threading.Thread(target=self._listen, args=(on_change,), name="job", daemon=True)
        self._listener.start()

    def result(self) -> bytes:
        """Its JSON."""
        with self._output as output:
            if self._process.returncode:
                raise PantheonError(" ".join(self._last_lines) or "A background process stopped unexpectedly.")
            output.seek(0)
            return output.read()

    def cancel(self) -> None:
        """Safe at any moment: the next writer picks up what it left."""
        self._process.terminate()
        self._listener.join()
        self._output.close()

    def _listen(self, on_change: Callable[[], None]) -> None:
        with self._process as process:
            for line in process.stderr or ():
                if progress := re.fullmatch(r"\w+ (\d+)%\n", line):
                    self.percent = int(progress[1])
                    on_change()
                else:
                    self._last_lines = [*self._last_lines[-1:], line.strip()]
        self.finished = True
        on_change()
