"""Archives the turns that an agent supplies itself, where Pantheon cannot read its transcript."""

from collections.abc import Sequence

from pantheon_desktop.app.services.archiving import WAIT_SECONDS
from pantheon_desktop.capture.agent_turns import SuppliedTurnArchiver
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.capture.turn_alignment import KindAndText
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write


@retry_after_index_rebuild
def archive_supplied_turns(
    archive: Archive,
    settings: Settings,
    turns: Sequence[KindAndText],
    caller: Caller,
    session: str | None,
    space: str | None,
) -> str:
    """Archive the turns that are new, and return their session's id.

    Without `session`, the turns go to the session that they continue, or else to a new session in `space`.
    """
    session_id = None
    if session:
        with archive.reading() as reader:  # Not in the transaction below, which sees past a paired token's spaces.
            session_id = reader.catalog.session(session).header.id

    with archive.writing(wait=WAIT_SECONDS) as writer:
        reader = archive.reader_in(writer)
        row = reader.catalog.session(session_id) if session_id else None
        if row and not row.partial:  # The session's own transcript is more complete than what its agent remembers.
            return row.header.id

        agent_turns = SuppliedTurnArchiver(
            reader, writer, Masker(settings.capture.mask), settings.capture.exclude, archive.scope
        )
        with unrepeatable_write(archive, "The conversation"):  # A short turn such as "yes" would count as new again.
            return agent_turns.archive(turns, caller, row, space)
