"""Runs a long command in a process of its own, which gives its memory back when it exits."""

import threading
from collections.abc import Callable

import msgspec

from pantheon_desktop.core import executable
from pantheon_desktop.core.child_process import ChildProcess, ProgressMessage
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations


class SubprocessJob:
    """A `pantheon` command that runs in the background. `on_change` is called on its progress, and when it ends."""

    def __init__(self, command: list[str], locations: Locations, on_change: Callable[[], None]) -> None:
        self.percent = 0
        self.finished = False
        self._on_change = on_change
        self._output: list[bytes] = []
        self._child = ChildProcess([*executable.command(locations), *command, "--json", "--progress-lines"])
        self._listener = threading.Thread(target=self._listen, name="job", daemon=True)
        self._listener.start()

    def result(self) -> bytes:
        """Return the JSON that the finished command printed, or raise PantheonError with its error."""
        if self._child.status:
            raise PantheonError(self._child.error or "A background process stopped unexpectedly.")
        return b"".join(self._output)

    def cancel(self) -> None:
        """End the command, and wait until it has gone."""
        self._child.terminate()
        self._listener.join()

    def _listen(self) -> None:
        while line := self._child.receive():
            try:
                self.percent = msgspec.json.decode(line, type=ProgressMessage).percent
            except msgspec.DecodeError:
                self._output.append(line)
            else:
                self._on_change()
        self._child.close()
        self.finished = True
        self._on_change()
