"""Looks up what capture has recorded about the clients' files on this machine."""

from typing import NamedTuple

import apsw


class RecordedSkip(NamedTuple):
    """How often capture has left out something in one of a client's files, for one reason."""

    reason: str
    path: str
    times: int


class Sources:
    """The queries about the files that capture reads."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def has_session(self, session_id: str) -> bool:
        """Return whether a session was read from a file on this machine, and did not only arrive by sync."""
        return bool(self._db.execute("SELECT 1 FROM sources WHERE session = ? LIMIT 1", (session_id,)).get)

    def skips_since(self, seconds: float) -> list[RecordedSkip]:
        """Return the skips that were recorded after a Unix time."""
        rows = self._db.execute("SELECT reason, path, count FROM skips WHERE time > ?", (seconds,))
        return list(map(RecordedSkip._make, rows))
