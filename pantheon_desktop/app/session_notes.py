"""Makes the records by which the user renames a session, or detaches it from its lineage."""

from collections.abc import Callable
from datetime import UTC, datetime

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import LONGEST_TITLE, Detachment, Renaming
from pantheon_desktop.core.text import printable
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.pastes import first_paste


def renaming(reader: Reader, session_id: str, title: str, mask: Callable[[str], str]) -> Renaming:
    """Return the record that gives a session a title, or takes the user's title away if `title` is empty."""
    title = " ".join(printable(title.encode(errors="replace").decode()).split())
    if len(title) > LONGEST_TITLE:
        raise PantheonError(f"A title has at most {LONGEST_TITLE} characters.")
    time = datetime.now(UTC)
    return Renaming(id=derive_id("renaming", str(time)), time=time, text=mask(title))


def detachment(reader: Reader, session_id: str, *, detached: bool) -> Detachment:
    """Return the record that parts a session from the handoff that it began with, or joins it again."""
    latest = reader.turns.latest_note(session_id, Detachment)
    if detached and not first_paste(reader.turns, reader.turns.history(session_id)):
        raise PantheonError(f"Session {session_id} did not begin with a handoff, so it has no lineage to leave.")
    if not detached and not (latest and latest.detached):
        raise PantheonError(f"Session {session_id} is not detached.")
    time = datetime.now(UTC)
    return Detachment(id=derive_id("detachment", str(time)), time=time, detached=detached)
