"""Works out whether the user has asked to be notified when a session needs a handoff."""

from typing import NamedTuple

from pantheon_desktop.analysis.language.cues import zen_command
from pantheon_desktop.core.records import Monitoring
from pantheon_desktop.storage.archive import Reader


class _Switch(NamedTuple):
    """One occasion on which the user turned monitoring on or off."""

    time_ms: float
    enabled: bool


def is_monitored(reader: Reader, session_id: str, *, by_default: bool) -> bool:
    """Return whether a session is monitored.

    The session's own latest switch decides, then the handoff that it began with, then `by_default` from the settings.
    """
    if switch := _latest_switch(reader, session_id):
        return switch.enabled
    lineages = reader.lineages
    handoff = lineages.opening_handoff(session_id)
    if handoff and handoff.enabled:
        return True
    if not by_default:
        return False

    # A handoff's `enabled: false` may mean "never asked", so only an earlier session's "off" overrides the default.
    for ancestor in lineages.ancestors(session_id):
        if switch := _latest_switch(reader, ancestor):
            return switch.enabled
    return True


def _latest_switch(reader: Reader, session_id: str) -> _Switch | None:
    """Return the session's latest switch, from its notes and its prompts.

    A prompt such as "context zen on" counts even if no connected agent passed the command on.
    """
    notes = reader.catalog.notes(session_id)
    switches = [_Switch(note.time.timestamp() * 1000, note.enabled) for note in notes if isinstance(note, Monitoring)]

    prompts = reader.turns.prompts_with_phrase(session_id, "context zen")
    for pointer, turn in reader.turns.read(prompts):
        command = zen_command(turn.text)
        if command in ("on", "off"):
            switches.append(_Switch(pointer.seq, enabled=command == "on"))
    return max(switches, default=None)
