"""Decides when a session's change to `handoff` is news."""

import threading
from datetime import UTC, datetime, timedelta

from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SessionView

CLICK = "\nClick to copy its handoff."
_LIVE = timedelta(minutes=15)


class Alerts:
    def __init__(self) -> None:
        self._due: set[str] | None = None
        self._lock = threading.Lock()

    def newly_due(self, sessions: list[SessionView]) -> list[SessionView]:
        """Each once for each change. Not those that were due at the start, nor old ones that a scan has just found."""
        due = [session for session in sessions if session.health == "handoff" and not session.background]
        with self._lock:
            before = self._due
            out_of_sight = (before or set()) - {session.id for session in sessions}
            self._due = out_of_sight | {session.id for session in due}
        live = (session for session in due if not session.updated or datetime.now(UTC) - session.updated < _LIVE)
        return [session for session in live if before is not None and session.id not in before]


def alert_for(session: SessionView) -> tuple[str, str]:
    """Its title and its text."""
    reasons = " ".join(f"{reason.text}." for reason in session.reasons[:2])
    return "Time to hand off", f"“{one_line(session.title, 48)}”: {reasons}{CLICK}"
