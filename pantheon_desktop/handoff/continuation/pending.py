"""Keeps the handoffs that wait for a client's next session: at most one for each client and checkout."""

import contextlib
import secrets
import time
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.projects.checkouts import is_linked_worktree

_MAX_AGE_SECONDS = 600


class PendingHandoff(msgspec.Struct):
    """A handoff that waits for a new session."""

    session: str
    """The id of the session that was handed off."""
    packet: str
    text: str
    """The handoff, already short enough for the client's hooks to pass on."""
    time: float
    """When the handoff was left, in seconds since the epoch."""


class PendingHandoffs:
    """Stores each pending handoff as a file, and gives it to only one session."""

    def __init__(self, locations: Locations) -> None:
        self._folder = locations.pending_handoffs

    def has_any(self, client: str) -> bool:
        """Return whether any handoff has been left for a client. The handoff may have expired."""
        return any(self._folder.glob(f"{client}-*.json"))

    def leave(self, client: str, space: str, checkout: Path | None, handoff: PendingHandoff) -> None:
        """Leave a handoff for the next session in a checkout.

        A handoff of another machine's session has no checkout, and waits for the main checkout. A failure to write is
        ignored, because the user has the handoff on the clipboard too.
        """
        with contextlib.suppress(OSError):
            self._delete_expired()
            write_atomic(self._file(client, space, checkout), msgspec.json.encode(handoff))

    def take(self, client: str, space: str, checkout: Path, *, unless_from: str) -> PendingHandoff | None:
        """Remove and return the handoff that waits in a checkout, unless it is of the session `unless_from`."""
        handoff = _take_file(self._file(client, space, checkout), unless_from)
        if not handoff and not is_linked_worktree(checkout):
            return _take_file(self._file(client, space, None), unless_from)
        return handoff

    def _delete_expired(self) -> None:
        for file in self._folder.glob("*"):
            if file.stat().st_mtime < time.time() - _MAX_AGE_SECONDS:
                file.unlink()

    def _file(self, client: str, space: str, checkout: Path | None) -> Path:
        return self._folder / f"{client}-{derive_id(space, str(checkout or ''))}.json"


def _take_file(file: Path, unless_from: str) -> PendingHandoff | None:
    """Delete a file and return its handoff. Return None if the file is missing, damaged, taken or expired."""
    try:
        handoff = msgspec.json.decode(file.read_bytes(), type=PendingHandoff)
        if handoff.session == unless_from:
            return None
        # Of two sessions that start at the same moment, only one can rename the file.
        claimed_file = file.rename(file.with_suffix(f".{secrets.token_hex(4)}"))
        claimed_file.unlink()
    except (OSError, ValueError):
        return None

    age_seconds = time.time() - handoff.time
    return handoff if 0 <= age_seconds <= _MAX_AGE_SECONDS else None
