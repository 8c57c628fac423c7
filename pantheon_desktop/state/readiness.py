"""Has a session's state extracted before it is asked for. A long session's takes about as long as a hand on a menu."""

import msgspec

from pantheon_desktop.archive import Reader
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.masking import Masker
from pantheon_desktop.state.extraction import Extraction, extract

_WORTHWHILE_TURNS = range(300, 20_000)
"""A shorter session is quick anyway. A longer one would hold up a click on another."""


class Readiness:
    def __init__(self) -> None:
        self._held: tuple[object, Extraction] | None = None

    def prepare(self, reader: Reader, session: SessionRow, patterns: list[str]) -> None:
        if session.turns not in _WORTHWHILE_TURNS:
            return
        session_id = session.header.id
        extraction = self.take(reader, session_id, patterns) or extract(reader, session_id, Masker(patterns).mask)
        self._held = _basis(reader, session_id, patterns, extraction), extraction

    def take(self, reader: Reader, session_id: str, patterns: list[str]) -> Extraction | None:
        """Only if it is of that session, and nothing that it came from has changed."""
        held, self._held = self._held, None
        return held[1] if held and held[0] == _basis(reader, session_id, patterns, held[1]) else None

    def drop(self) -> None:
        self._held = None


def _basis(reader: Reader, session_id: str, patterns: list[str], extraction: Extraction) -> object:
    lineage = extraction.lineage
    sessions = [*lineage.sessions, *([lineage.inherited.session] if lineage.inherited else [])]
    named = "IN (SELECT value FROM json_each(?1))"
    sql = f"SELECT id, touched FROM sessions WHERE id {named} OR parent {named} ORDER BY id"
    return session_id, patterns, reader.db.execute(sql, (msgspec.json.encode(sessions).decode(),)).fetchall()
