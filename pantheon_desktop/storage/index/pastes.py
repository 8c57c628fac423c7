"""Finds the handoff that a session begins with."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from pantheon_desktop.core.handoff_marker import marker_of
from pantheon_desktop.core.records import Detachment
from pantheon_desktop.storage.index.database import LANDMARK, Flag
from pantheon_desktop.storage.index.turns import Pointer, TurnStore

_GREETINGS = 2


class Paste(NamedTuple):
    pointer: Pointer
    text: str
    enabled: bool
    packet: str
    session: str
    last: str | None
    """The turn at which that session was handed off, if its packet is stored."""
    next_step: str
    """What the user said should come next, if that is in the packet."""


def paste_that_began(turns: TurnStore, session_id: str) -> Paste | None:
    """Return the handoff among a session's own first turns, unless the user has detached the session from it."""
    rows = f"SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {LANDMARK}"
    first = f"t.row IN ({rows} AND NOT abandoned ORDER BY seq LIMIT {_GREETINGS + 1}) ORDER BY t.seq"
    paste = first_paste(turns, turns.pointers(first, session_id))
    return paste if paste and not is_detached(turns, session_id) else None


def first_paste(turns: TurnStore, history: Iterable[Pointer]) -> Paste | None:
    """Return the handoff that a person pasted first, or after a greeting. Anywhere else a marker is only text."""
    typed = (turn for turn in history if turn.kind == "prompt" or turn.flags & (Flag.PASTED | Flag.PLAN))
    for pointer, turn in turns.read(islice(typed, _GREETINGS + 1)):
        if marker := marker_of(turn.text):
            if not marker.continuation:
                return None
            stored = turns.packet(marker.packet)
            session, last = (stored[0], stored[1].turn) if stored else (marker.session, None)
            next_step = stored[1].next_step.text if stored and stored[1].next_step else ""
            return Paste(pointer, turn.text, marker.enabled, marker.packet, session, last, next_step)
        if turn.starts_a_plan or not _is_small_talk(turn.text):
            break
    return None


def is_detached(turns: TurnStore, session_id: str) -> bool:
    """Say whether the user has parted a session from the handoff that it began with."""
    note = turns.latest_note(session_id, Detachment)
    return bool(note and note.detached)


def _is_small_talk(prompt: str) -> bool:
    from pantheon_desktop.analysis.language.prompts import read_prompt  # Its patterns are slow to load.

    return len(prompt) <= 100 and read_prompt(prompt).is_small_talk
