"""Whether the user has asked to be told when a lineage needs a handoff."""

from pantheon_desktop.analysis.language.cues import zen_command
from pantheon_desktop.core.records import Monitoring
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.pastes import paste_that_began


def is_monitored(reader: Reader, session_id: str, *, by_default: bool) -> bool:
    """The session's own latest switch holds, then the handoff that it began with, then the settings."""
    if switches := _switches(reader, session_id):
        return max(switches)[1]
    paste = paste_that_began(reader.turns, session_id)
    if paste and paste.enabled:
        return True
    # `enabled: false` may mean "never asked", so only an earlier "off" overrides notifications for all.
    visited = {session_id}
    while by_default and paste and paste.session not in visited:
        visited.add(paste.session)
        if switches := _switches(reader, paste.session):
            return max(switches)[1]
        paste = paste_that_began(reader.turns, paste.session)
    return by_default


def _switches(reader: Reader, session_id: str) -> list[tuple[float, bool]]:
    """A typed command counts even where no connected agent passed it on."""
    notes = reader.catalog.notes(session_id)
    switches = [(note.time.timestamp() * 1000, note.enabled) for note in notes if isinstance(note, Monitoring)]
    for pointer, turn in reader.turns.read(reader.turns.prompts_with_phrase(session_id, "context zen")):
        if (command := zen_command(turn.text)) in ("on", "off"):
            switches.append((pointer.seq, command == "on"))
    return switches
