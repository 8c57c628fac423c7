"""The handoffs that wait for a client's next session: at most one for each client and space."""

import contextlib
import secrets
import time

import msgspec

from pantheon_desktop.durable import write_whole
from pantheon_desktop.ids import derive_id
from pantheon_desktop.locations import Locations

WAITS_SECONDS = 600


class Waiting(msgspec.Struct):
    session: str
    turn: str
    packet: str
    target: str | None
    text: str
    time: float


class WaitingRoom:
    def __init__(self, locations: Locations) -> None:
        self._folder = locations.waiting

    def is_empty(self, client: str) -> bool:
        return not any(self._folder.glob(f"{client}-*.json"))

    def leave(self, client: str, space: str, handoff: Waiting) -> None:
        with contextlib.suppress(OSError):  # The user has it on the clipboard too.
            for file in self._folder.glob("*"):
                if file.stat().st_mtime < time.time() - WAITS_SECONDS:
                    file.unlink()
            write_whole(self._folder / f"{client}-{derive_id(space)}.json", msgspec.json.encode(handoff))

    def take(self, client: str, space: str, *, unless_from: str) -> Waiting | None:
        """Once, even if two sessions start at the same moment."""
        file = self._folder / f"{client}-{derive_id(space)}.json"
        with contextlib.suppress(OSError, ValueError):
            handoff = msgspec.json.decode(file.read_bytes(), type=Waiting)
            if handoff.session != unless_from:
                file.rename(file.with_suffix(f".{secrets.token_hex(4)}")).unlink()
                return handoff if 0 <= time.time() - handoff.time <= WAITS_SECONDS else None
        return None
