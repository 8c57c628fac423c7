"""The handoffs that wait for a client's next session: at most one for each client and checkout."""

import contextlib
import secrets
import time
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.projects.checkouts import is_linked_worktree

WAITS_SECONDS = 600


class PendingHandoff(msgspec.Struct):
    session: str
    packet: str
    text: str
    """It already fits what the client's hooks pass on."""
    time: float


class PendingHandoffs:
    def __init__(self, locations: Locations) -> None:
        self._folder = locations.waiting

    def is_empty(self, client: str) -> bool:
        return not any(self._folder.glob(f"{client}-*.json"))

    def leave(self, client: str, space: str, checkout: Path | None, handoff: PendingHandoff) -> None:
        """Keep a handoff for its checkout. One from another machine has none, and waits for the main checkout."""
        with contextlib.suppress(OSError):  # The user has it on the clipboard too.
            for file in self._folder.glob("*"):
                if file.stat().st_mtime < time.time() - WAITS_SECONDS:
                    file.unlink()
            write_atomic(self._file(client, space, checkout), msgspec.json.encode(handoff))

    def take(self, client: str, space: str, checkout: Path, *, unless_from: str) -> PendingHandoff | None:
        """Return the handoff that waits for a new session in this checkout, which then waits no longer."""
        handoff = _take(self._file(client, space, checkout), unless_from)
        if not handoff and not is_linked_worktree(checkout):
            return _take(self._file(client, space, None), unless_from)
        return handoff

    def _file(self, client: str, space: str, checkout: Path | None) -> Path:
        return self._folder / f"{client}-{derive_id(space, str(checkout or ''))}.json"


def _take(file: Path, unless_from: str) -> PendingHandoff | None:
    with contextlib.suppress(OSError, ValueError):
        handoff = msgspec.json.decode(file.read_bytes(), type=PendingHandoff)
        if handoff.session != unless_from:
            # Of two sessions that start at the same moment, only one can rename it.
            file.rename(file.with_suffix(f".{secrets.token_hex(4)}")).unlink()
            return handoff if 0 <= time.time() - handoff.time <= WAITS_SECONDS else None
    return None
