"""Lists sessions and reads their turns."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.app.services.arguments import find_space_id, latest_session
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.skill_drafts import hide_skill_text
from pantheon_desktop.projects.checkouts import from_elsewhere, sessions_in_checkout
from pantheon_desktop.projects.default_space import forgotten_notice
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.views import CurrentSession, SessionView, Transcript, session_view, turn_view
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.catalog import SessionRow


@dataclass(frozen=True)
class ArchiveTotals:
    """How much the archive holds."""

    sessions: int
    turns: int


class SessionService:
    """Reads sessions as they are archived now. It never writes."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings

    @retry_after_index_rebuild
    def all(self, space: str | None = None, *, subagents: bool = False) -> list[SessionView]:
        """Return the sessions, newest first."""
        with self._archive.reading() as reader:
            rows = reader.catalog.sessions(find_space_id(reader, space), subagents=subagents)
            return self._views(reader, rows)

    @retry_after_index_rebuild
    def recent(self, space: str | None, *, limit: int | None) -> list[SessionView]:
        """Return sessions by when a person last typed in them. The default limit is the length of the tray's menu."""
        limit = limit or self._settings().tray.sessions
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.last_typed_in(find_space_id(reader, space), limit))

    @retry_after_index_rebuild
    def current(self, space: str | None, *, checkout: str | os.PathLike[str] | None) -> CurrentSession:
        """Return the session that a person last typed in, preferring the sessions of `checkout`."""
        with self._archive.reading() as reader:
            row = None if checkout is None else _latest_in_checkout(reader, space, Path(checkout))
            checkout_notice = None
            if row is None:
                row = latest_session(reader, space)
                if checkout is not None:
                    checkout_notice = from_elsewhere(row)
            notice = forgotten_notice(reader, row) or checkout_notice
            return CurrentSession(session=describe_session(reader, row, self._settings()), notice=notice)

    def totals(self) -> ArchiveTotals:
        """Count the sessions and their turns, subagents included."""
        sessions = self.all(subagents=True)
        return ArchiveTotals(len(sessions), sum(session.turns for session in sessions))

    @retry_after_index_rebuild
    def show(self, reference: str, *, around: int, drafts: bool) -> Transcript:
        """Return a whole session, or a cited turn with its neighbours."""
        citation = Citation.parse(reference)
        with self._archive.reading() as reader:
            row = reader.catalog.session(citation.session)
            pointers = reader.turns.of_session(row.header.id)
            focus = None
            if citation.turn is not None:
                position = literal_search.index_of_turn(citation.turn, pointers, row.header.id)
                focus = pointers[position].id
                pointers = pointers[max(0, position - around) : position + around + 1]

            turns = [
                turn_view(pointer, turn if drafts else hide_skill_text(turn))
                for pointer, turn in reader.turns.read(pointers)
            ]
            return Transcript(session=describe_session(reader, row, self._settings()), turns=turns, focus=focus)

    def show_for_agent(self, reference: str, *, around: int) -> Transcript:
        """Return turns without the bodies of proposed skills, which an agent may read only once they are promoted."""
        return self.show(reference, around=around, drafts=False)

    def _views(self, reader: Reader, rows: Iterable[SessionRow]) -> list[SessionView]:
        settings = self._settings()
        return [describe_session(reader, row, settings) for row in rows]


def describe_session(reader: Reader, row: SessionRow, settings: Settings) -> SessionView:
    """Return a session's view, with the files that it edited."""
    return session_view(row, settings, reader.catalog.files_edited(row.header.id))


def _latest_in_checkout(reader: Reader, space: str | None, folder: Path) -> SessionRow | None:
    space_id = find_space_id(reader, space)
    candidates = sessions_in_checkout(reader, space_id, str(folder.absolute()))
    rows = reader.catalog.last_typed_in(space_id, 1, among=candidates)
    return rows[0] if rows else None
