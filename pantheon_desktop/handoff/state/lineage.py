"""Follows pasted handoffs back through the sessions that they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.pastes import Paste, opening_paste
from pantheon_desktop.storage.index.turns import Pointer


@dataclass
class Lineage:
    sessions: list[str] = field(default_factory=list)
    """Oldest first, with those that any of them was forked from."""
    turns: list[Pointer] = field(default_factory=list)
    """Each session's, up to the point at which it was handed off."""
    inherited: Paste | None = None
    """The handoff that it all began with, if that one's session is not in the archive."""
    next_steps: dict[str, str] = field(default_factory=dict)
    """What the user said should come next in handing off, by the id of the turn that has the paste."""


def lineage_of(reader: Reader, session_id: str, last: str | None = None) -> Lineage:
    """`last` is the turn to stop at, if not the latest."""
    lineage = Lineage()
    history = reader.turns.history(session_id, last)
    while True:
        lineage.turns[:0] = history
        lineage.sessions[:0] = dict.fromkeys([*(turn.session for turn in history), session_id])
        paste = opening_paste(reader.turns, session_id, history)
        if not paste or paste.session in lineage.sessions:
            return lineage
        session_id = paste.session
        lineage.next_steps[paste.pointer.id] = paste.next_step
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


def _handed_off(reader: Reader, paste: Paste) -> list[Pointer]:
    """What the earlier session did afterwards is another line of work."""
    history = reader.turns.history(paste.session, paste.last) if paste.last else []
    return history or [turn for turn in reader.turns.history(paste.session) if turn.seq <= paste.pointer.seq]
