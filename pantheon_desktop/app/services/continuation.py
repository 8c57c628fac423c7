"""Gets a session going again in a client: from a handoff, by resuming it, or by restoring its deleted files."""

from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.app.services.archiving import CatchUp
from pantheon_desktop.app.services.arguments import choose_session
from pantheon_desktop.app.services.handoffs import HandoffRequest, HandoffService
from pantheon_desktop.app.services.sessions import SessionService
from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.handoff.continuation import launch
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.catalog import SessionRow


class _StartingPoint(NamedTuple):
    """The session and turn to continue from, and the folder to start the client in."""

    row: SessionRow
    turn_id: str | None
    folder: Path


class ContinuationService:
    """Works out how to start a client on a session, and restores the sessions that a client has deleted."""

    def __init__(
        self,
        archive: Archive,
        catch_up: CatchUp,
        copies: PrivateCopies,
        sessions: SessionService,
        handoffs: HandoffService,
    ) -> None:
        self._archive = archive
        self._catch_up = catch_up
        self._copies = copies
        self._sessions = sessions
        self._handoffs = handoffs

    def plan_launch(
        self, session: str | None, client_name: str | None, *, space: str | None, folder: str | None
    ) -> launch.Launch:
        """Return the command that starts a client on a session's handoff, or with no client resumes the session."""
        client = launch.startable_client(client_name) if client_name else None
        self._catch_up(session)
        start = self._find_starting_point(session, space, folder, resuming=client is None)
        if client is None:
            return self._plan_resume(start)

        reference = str(Citation(start.row.header.id, start.turn_id))
        handoff = self._handoffs.hand_off(HandoffRequest(session=reference, target=client.name, deliver=False))
        return launch.handoff_command(client, start.folder, handoff.text)

    @retry_after_index_rebuild
    def restorable(self) -> list[SessionView]:
        """Return the deleted sessions that Pantheon has a copy of."""
        deleted = self._copies.deleted_sessions()
        return [session for session in self._sessions.all() if session.id in deleted]

    @retry_after_index_rebuild
    def restore(self, session: str) -> list[Path]:
        """Put back the missing files that a client needs to resume a session, and return them."""
        with self._archive.reading() as reader:
            needed = literal_search.sessions_needed_to_resume(reader, reader.catalog.session(session))
            return self._copies.restore(needed)

    @retry_after_index_rebuild
    def _find_starting_point(
        self, session: str | None, space: str | None, folder: str | None, *, resuming: bool
    ) -> _StartingPoint:
        with self._archive.reading() as reader:
            row, turn_id = choose_session(reader, session, space)
            if folder:
                return _StartingPoint(row, turn_id, Path(folder).absolute())
            return _StartingPoint(row, turn_id, launch.folder_of(reader, row, resuming=resuming))

    @retry_after_index_rebuild
    def _plan_resume(self, start: _StartingPoint) -> launch.Launch:
        session_id = start.row.header.id
        if session_id in self._copies.deleted_sessions():
            raise PantheonError(
                f"The client has deleted this session.\nPut it back first, with `pantheon restore {session_id}`."
            )
        return launch.resume_command(start.row, start.folder)
