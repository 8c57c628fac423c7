"""Whether the user has asked to be told when a lineage needs a handoff."""

from pantheon_desktop.analysis.language.cues import zen_command
from pantheon_desktop.core.records import Monitoring
from pantheon_desktop.storage.archive import Reader


def is_monitored(reader: Reader, session_id: str, *, by_default: bool) -> bool:
    """Return whether a session is monitored.

    The session's own latest switch decides, then the handoff that it began with, then `by_default` from the settings.
    """
    if switches := _switches(reader, session_id):
        return max(switches)[1]
    lineages = reader.lineages
    handoff = lineages.opening_handoff(session_id)
    if handoff and handoff.enabled:
        return True
    if not by_default:
        return False

    # `enabled: false` may mean "never asked", so only an earlier "off" overrides notifications for all.
    for ancestor in lineages.ancestors(session_id):
        if switches := _switches(reader, ancestor):
            return max(switches)[1]
    return True


def _switches(reader: Reader, session_id: str) -> list[tuple[float, bool]]:
    """A typed command counts even where no connected agent passed it on."""
    notes = reader.catalog.notes(session_id)
    switches = [(note.time.timestamp() * 1000, note.enabled) for note in notes if isinstance(note, Monitoring)]
    for pointer, turn in reader.turns.read(reader.turns.prompts_with_phrase(session_id, "context zen")):
        if (command := zen_command(turn.text)) in ("on", "off"):
            switches.append((pointer.seq, command == "on"))
    return switches
