"""Stores the user's notes about a session, such as its title or its detachment from its lineage."""

from collections.abc import Callable
from datetime import UTC, datetime

from pantheon_desktop.app.services.archiving import WAIT_SECONDS, CatchUp
from pantheon_desktop.app.services.sessions import describe_session
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import MAX_TITLE_CHARACTERS, Detachment, Note, Renaming, Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import printable, replace_surrogates
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.pastes import first_paste


@retry_after_index_rebuild
def store_note(archive: Archive, session: Session, note: Note) -> None:
    """Store a note about a session. It is durable at once, and is committed with whatever is committed next.

    A note that is already stored is left alone, which makes this safe to retry. The code that makes the note is not
    safe to retry together with this call, because each new note has a new id.
    """
    with archive.writing(wait=WAIT_SECONDS) as writer:
        stored_notes = archive.reader_in(writer).catalog.notes(session.id)
        if all(stored.id != note.id for stored in stored_notes):
            writer.add_note(session, note)


def _normalize_title(title: str) -> str:
    """Return a title as one line of printable text."""
    encodable = replace_surrogates(title)  # A command line can hold lone surrogates.
    return " ".join(printable(encodable).split())


class SessionNoteService:
    """Renames sessions, and detaches them from their lineages."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings], catch_up: CatchUp) -> None:
        self._archive = archive
        self._settings = settings
        self._catch_up = catch_up

    def rename(self, reference: str, title: str) -> SessionView:
        """Give a session a title, or remove the user's title if `title` is empty. Returns the renamed session."""
        masker = Masker(self._settings().capture.mask)
        session = self._find_whole_session(reference)
        title = _normalize_title(title)
        if len(title) > MAX_TITLE_CHARACTERS:
            raise PantheonError(f"A title has at most {MAX_TITLE_CHARACTERS} characters.")

        now = datetime.now(UTC)
        renaming = Renaming(id=derive_id("renaming", str(now)), time=now, text=masker.mask(title))
        store_note(self._archive, session, renaming)
        return self._describe(session.id)

    def detach(self, reference: str, *, undo: bool) -> SessionView:
        """Detach a session from the handoff that it began with, or join it again. Returns the changed session."""
        session = self._find_whole_session(reference)
        if undo:
            self._require_detached(session.id)
        else:
            self._require_lineage(session.id)

        now = datetime.now(UTC)
        detachment = Detachment(id=derive_id("detachment", str(now)), time=now, detached=not undo)
        store_note(self._archive, session, detachment)
        return self._describe(session.id)

    @retry_after_index_rebuild
    def _find_whole_session(self, reference: str) -> Session:
        """Catch up on a session and return its header. A reference that cites a turn is refused."""
        if Citation.parse(reference).turn is not None:
            raise PantheonError("Name a whole session, without a turn.")
        self._catch_up(reference)
        with self._archive.reading() as reader:
            return reader.catalog.session(reference).header

    @retry_after_index_rebuild
    def _require_lineage(self, session_id: str) -> None:
        with self._archive.reading() as reader:
            if not first_paste(reader.turns, reader.turns.history(session_id)):
                raise PantheonError(
                    f"Session {session_id} did not begin with a handoff, so it has no lineage to leave."
                )

    @retry_after_index_rebuild
    def _require_detached(self, session_id: str) -> None:
        with self._archive.reading() as reader:
            latest = reader.turns.latest_note(session_id, Detachment)
        if not (latest and latest.detached):
            raise PantheonError(f"Session {session_id} is not detached.")

    @retry_after_index_rebuild
    def _describe(self, session_id: str) -> SessionView:
        with self._archive.reading() as reader:
            return describe_session(reader, reader.catalog.session(session_id), self._settings())
