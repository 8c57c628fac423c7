"""Finds the handoff that a session begins with."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from pantheon_desktop.index.database import LANDMARK, Flag
from pantheon_desktop.index.turns import Pointer, TurnStore
from pantheon_desktop.marker import marker_of

_GREETINGS = 2


class Paste(NamedTuple):
    pointer: Pointer
    text: str
    enabled: bool
    session: str
    last: str | None
    """The turn at which that session was handed off, if its packet is stored."""


def paste_that_began(turns: TurnStore, session_id: str) -> Paste | None:
    """Without reading the rest of the session."""
    rows = f"SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {LANDMARK}"
    first = f"t.row IN ({rows} AND NOT abandoned ORDER BY seq LIMIT {_GREETINGS + 1}) ORDER BY t.seq"
    return opening_paste(turns, turns.pointers(first, session_id))


def opening_paste(turns: TurnStore, history: Iterable[Pointer]) -> Paste | None:
    """Only what a person pasted first, or after a greeting, counts. Anywhere else a marker is only text."""
    typed = (turn for turn in history if turn.kind == "prompt" or turn.flags & Flag.PASTED)
    for pointer, turn in turns.read(islice(typed, _GREETINGS + 1)):
        if marker := marker_of(turn.text):
            stored = turns.packet(marker.packet)
            session, last = (stored[0], stored[1].turn) if stored else (marker.session, None)
            return Paste(pointer, turn.text, marker.enabled, session, last) if marker.continuation else None
        if not is_small_talk(turn.text):
            break
    return None


def is_small_talk(prompt: str) -> bool:
    from pantheon_desktop.language.prompts import read_prompt  # Its patterns are slow to load.

    return len(prompt) <= 100 and read_prompt(prompt).says_little
