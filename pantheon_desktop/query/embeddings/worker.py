"""Keeps a local model in a process of its own, which exits when it is idle or when its parent does.

The model takes far more memory than the tray, and is needed only now and then.
"""

import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pantheon_desktop.core import executable
from pantheon_desktop.core.child_process import ChildProcess, requests_from_parent, send_to_parent
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.local import LocalModel
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

_IDLE_SECONDS = 300


class ModelProcess:
    """A provider of embeddings that starts the model's process whenever it is not running."""

    def __init__(self, folder: Path) -> None:
        self._command = [*executable.module_command(__name__), str(folder)]
        self._child: ChildProcess | None = None
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            line = self._ask(texts)
            if not line:  # The process may have exited since the last question.
                line = self._ask(texts)
        if not line:
            raise PantheonError("The embedding model could not be run.")

        answer = msgspec.json.decode(line)
        if isinstance(answer, str):
            raise PantheonError(answer)
        return unit_rows(answer)

    def close(self) -> None:
        """End the model's process, if it is running."""
        if self._child:
            self._child.close()
            self._child = None

    def _ask(self, texts: Sequence[str]) -> bytes:
        if not self._child:
            self._child = ChildProcess(self._command)
        self._child.send(texts)
        line = self._child.receive()
        if not line:
            self.close()
        return line


def _serve(folder: Path) -> None:
    """Answer each list of texts with a list of vectors, or with the text of an error."""
    model = None
    for request in requests_from_parent(_IDLE_SECONDS):
        try:
            model = model or LocalModel(folder)
            send_to_parent(model.embed(msgspec.json.decode(request)).tolist())
        except PantheonError as error:
            send_to_parent(str(error))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
