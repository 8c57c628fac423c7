"""Follows pasted handoffs back through the sessions that they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from pantheon_desktop.archive import Reader
from pantheon_desktop.index.database import LANDMARK, Flag
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language.prompts import read_prompt
from pantheon_desktop.marker import marker_of

_GREETINGS = 2


class Paste(NamedTuple):
    """The handoff that a session begins with."""

    pointer: Pointer
    text: str
    enabled: bool
    session: str
    last: str | None
    """The turn at which that session was handed off, if its packet is stored."""


@dataclass
class Lineage:
    sessions: list[str] = field(default_factory=list)
    """Oldest first, with those that any of them was forked from."""
    turns: list[Pointer] = field(default_factory=list)
    """Each session's, up to the point at which it was handed off."""
    inherited: Paste | None = None
    """The handoff that it all began with, if that one's session is not in the archive."""


def lineage_of(reader: Reader, session_id: str, last: str | None = None) -> Lineage:
    """`last` is the turn to stop at, if not the latest."""
    lineage = Lineage()
    history = reader.turns.history(session_id, last)
    while True:
        lineage.turns[:0] = history
        lineage.sessions[:0] = dict.fromkeys([*(turn.session for turn in history), session_id])
        paste = _opening_paste(reader, history)
        if not paste or paste.session in lineage.sessions:
            return lineage
        session_id = paste.session
        if not (history := _handed_off(reader, paste)):
            lineage.inherited = paste
            return lineage


def subagents_turns(reader: Reader, lineage: Lineage) -> Iterator[list[Pointer]]:
    """What each subagent did, up to the point at which its parent's part in the lineage ends."""
    ends = {turn.session: turn for turn in lineage.turns}
    for session_id, end in ends.items():
        is_latest = reader.catalog.session(session_id).head == end.id  # Its subagents may still be at work.
        for child in reader.catalog.children(session_id):
            yield [turn for turn in reader.turns.history(child) if is_latest or turn.seq <= end.seq]


def paste_that_began(reader: Reader, session_id: str) -> Paste | None:
    """Without reading the rest of the session."""
    rows = f"SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {LANDMARK}"
    first = f"t.row IN ({rows} AND NOT abandoned ORDER BY seq LIMIT {_GREETINGS + 1}) ORDER BY t.seq"
    return _opening_paste(reader, reader.turns.pointers(first, session_id))


def _opening_paste(reader: Reader, history: list[Pointer]) -> Paste | None:
    """Only what a person pasted first, or after a greeting, counts. Anywhere else a marker is only text."""
    typed = (turn for turn in history if turn.kind == "prompt" or turn.flags & Flag.PASTED)
    for pointer, turn in reader.turns.read(islice(typed, _GREETINGS + 1)):
        if marker := marker_of(turn.text):
            stored = reader.turns.packet(marker.packet)
            session, last = (stored[0], stored[1].turn) if stored else (marker.session, None)
            return Paste(pointer, turn.text, marker.enabled, session, last) if marker.continuation else None
        if len(turn.text) > 100 or not read_prompt(turn.text).says_little:
            break
    return None


def _handed_off(reader: Reader, paste: Paste) -> list[Pointer]:
    """What the earlier session did afterwards is another line of work."""
    history = reader.turns.history(paste.session, paste.last) if paste.last else []
    return history or [turn for turn in reader.turns.history(paste.session) if turn.seq <= paste.pointer.seq]
