"""Finds the handoff that a session begins with."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from pantheon_desktop.core.handoff_marker import parse_marker
from pantheon_desktop.core.records import Detachment
from pantheon_desktop.storage.index.database import LANDMARK, Flag
from pantheon_desktop.storage.index.turns import SESSION_ROW, Pointer, TurnStore

_MAX_TURNS_READ = 3
"""A paste may follow up to two greetings."""
_MAX_SMALL_TALK_CHARACTERS = 100


class Paste(NamedTuple):
    """A handoff that a person pasted into a session."""

    pointer: Pointer
    """The turn that has the paste."""
    text: str
    enabled: bool
    """Whether the handoff's marker turns monitoring on."""
    packet: str
    """The id of the handoff's packet."""
    session: str
    """The id of the session that was handed off, or "" if neither the marker nor a stored packet names it."""
    last: str | None
    """The turn at which that session was handed off, if its packet is stored."""
    next_step: str
    """What the user said should come next, if that is in the packet."""


def paste_that_began(turns: TurnStore, session_id: str) -> Paste | None:
    """Return the handoff among a session's own first turns, unless the user has detached the session from it."""
    rows = f"""
        SELECT row
        FROM turns
        WHERE session = {SESSION_ROW} AND {LANDMARK} AND NOT abandoned
        ORDER BY seq
        LIMIT {_MAX_TURNS_READ}
    """
    paste = first_paste(turns, turns.pointers(f"t.row IN ({rows}) ORDER BY t.seq", session_id))
    return paste if paste and not is_detached(turns, session_id) else None


def first_paste(turns: TurnStore, history: Iterable[Pointer]) -> Paste | None:
    """Return the handoff that a person pasted first, or after a greeting. Anywhere else a marker is only text."""
    typed = (turn for turn in history if turn.kind == "prompt" or turn.flags & (Flag.PASTED | Flag.PLAN))
    for pointer, turn in turns.read(islice(typed, _MAX_TURNS_READ)):
        marker = parse_marker(turn.text)
        if not marker:
            if turn.starts_a_plan or not _is_small_talk(turn.text):
                return None
            continue
        if not marker.continuation:
            return None

        paste = Paste(pointer, turn.text, marker.enabled, marker.packet, marker.session, last=None, next_step="")
        return _with_packet_details(turns, paste)
    return None


def is_detached(turns: TurnStore, session_id: str) -> bool:
    """Return whether the user has detached a session from the handoff that it began with."""
    note = turns.latest_note(session_id, Detachment)
    return bool(note and note.detached)


def _with_packet_details(turns: TurnStore, paste: Paste) -> Paste:
    """Return a paste with the session, the last turn and the next step from its packet, if the packet is stored."""
    stored = turns.packet(paste.packet)
    if not stored:
        return paste
    next_step = stored.packet.next_step.text if stored.packet.next_step else ""
    return paste._replace(session=stored.session, last=stored.packet.turn, next_step=next_step)


def _is_small_talk(prompt: str) -> bool:
    from pantheon_desktop.analysis.language.prompts import read_prompt  # Its patterns are slow to load.

    return len(prompt) <= _MAX_SMALL_TALK_CHARACTERS and read_prompt(prompt).is_small_talk
