"""Follows the recent sessions for the tray: which to list, which are newly due for a handoff, and where they can go."""

import threading
import time
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.handoff.targets import TARGETS, Target
from pantheon_desktop.query.views import SessionView

_FOLLOWED_SESSIONS = 30
"""More sessions than anyone has open at once."""
_LIVE_FOR = timedelta(minutes=15)
"""A session that has been quiet for longer causes no alert."""
_CLIENT_CHECK_SECONDS = 60


class Activity(NamedTuple):
    """The recent sessions at one moment."""

    sessions: list[SessionView]
    """As many as the settings ask for, starting with the session that a person last typed in."""
    monitored: set[str]
    """The ids of the sessions whose notifications are on."""
    alerts: list[SessionView]
    """The monitored sessions that have become due for a handoff since the last poll."""


class ActivityMonitor:
    """Reads the recent sessions, and remembers enough to tell what has changed. Any thread may use it."""

    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._due_ids: set[str] | None = None
        """The sessions that were due at the last poll. None before the first poll."""
        self._installed_clients: frozenset[str] = frozenset()
        self._next_client_check_at = 0.0

    def poll(self) -> Activity:
        """Return the recent sessions as they are archived now."""
        sessions = self._app.recent_sessions(limit=_FOLLOWED_SESSIONS)
        monitored = self._app.monitored(session.id for session in sessions)
        listed = sessions[: self._app.settings().tray.sessions]
        alerts = [session for session in self._newly_due(sessions) if session.id in monitored]
        return Activity(listed, monitored, alerts)

    def clients_in_use(self, sessions: list[SessionView]) -> frozenset[str]:
        """Return the names of the clients that are on this machine or that wrote one of these sessions."""
        if time.monotonic() > self._next_client_check_at:
            self._next_client_check_at = time.monotonic() + _CLIENT_CHECK_SECONDS
            self._installed_clients = frozenset(name for name, client in CLIENTS.items() if client.is_installed())
        return self._installed_clients | {session.client for session in sessions}

    def _newly_due(self, sessions: list[SessionView]) -> list[SessionView]:
        """Return the live sessions whose health has changed to `handoff`, once for each change.

        Sessions that were due at the first poll are left out, and so are old sessions that a scan has just found.
        """
        due = [session for session in sessions if session.health == "handoff" and not session.background]
        with self._lock:
            due_before = self._due_ids
            no_longer_listed = (due_before or set()) - {session.id for session in sessions}
            self._due_ids = no_longer_listed | {session.id for session in due}
        if due_before is None:
            return []
        return [session for session in due if session.id not in due_before and _is_live(session)]


def handoff_targets(clients_in_use: Collection[str]) -> list[Target]:
    """Return the targets to offer for a handoff: the clients in use, and the chats, which need no installation."""
    return [target for target in TARGETS if target.name in clients_in_use or target.name not in CLIENTS]


def clients_to_continue_in(clients_in_use: Collection[str]) -> list[Client]:
    """Return the clients in use that Pantheon can start, or all that it can start if none of them is in use."""
    startable = [client for client in CLIENTS.values() if client.program]
    return [client for client in startable if client.name in clients_in_use] or startable


def client_to_resume_in(session_client: str) -> Client | None:
    """Return a session's own client, if Pantheon can start that client."""
    client = CLIENTS.get(session_client)
    return client if client and client.program else None


def _is_live(session: SessionView) -> bool:
    return not session.updated or datetime.now(UTC) - session.updated < _LIVE_FOR
