"""Follows sessions back to the sessions that they come from. Every rule about lineage is here.

A session can come from another in three ways:

- It **continues** the session whose handoff it began with.
- It is a **fork** of a session, and shares that session's earlier turns.
- It is a **subagent** of its parent.

A detached session continues nothing. It keeps the session that it was forked from, whose turns are its own history,
but not the handoff which that session began with. A pasted marker can name any session, so a lineage may have a cycle
or lead to a session that is not in the archive. Every walk stops there.

A lineage is worked out on reading. So it does not depend on the order of indexing, it ends at a session that is
forgotten, and for a paired caller it ends at the edge of the caller's spaces.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import apsw

from pantheon_desktop.storage.index.pastes import Paste, first_paste, paste_that_began
from pantheon_desktop.storage.index.turns import IN_SPACE, Pointer, TurnStore

ORIGIN_COLUMNS = "nullif(s.continues, ''), CAST(s.header AS TEXT) ->> 'forked_from', s.parent"
"""The fields of `Origins` for the session `s`. `continues` is empty while the session of a pasted packet is unknown."""


class Origins(NamedTuple):
    """The ids of the sessions that one session comes from directly."""

    continues: str | None
    """None if the session is detached."""
    forked_from: str | None
    """None unless the client records the fork."""
    parent: str | None

    @property
    def predecessor(self) -> str | None:
        """The one session that this one is shown to follow. A subagent has none, as it is shown under its parent."""
        if self.parent:
            return None
        return self.continues or self.forked_from


class Title(NamedTuple):
    """The title that a session has along its lineage."""

    text: str | None
    session: str
    """The id of the session that the title comes from."""


@dataclass
class Lineage:
    """The turns of a lineage, from which a working state is made."""

    sessions: list[str] = field(default_factory=list)
    """The ids of the sessions, oldest first, including the sources of forks."""
    turns: list[Pointer] = field(default_factory=list)
    """Each session's turns, up to the point at which it was handed off or forked."""
    inherited: Paste | None = None
    """The handoff that the lineage began with, if the session that it was made from is not in the archive."""
    next_steps: dict[str, str] = field(default_factory=dict)
    """What the user said should come next in handing off, by the id of the turn that has the paste."""


class _Node(NamedTuple):
    """What a walk along a lineage needs to know of a session."""

    origins: Origins
    is_detached: bool
    title: str | None
    is_named_by_user: bool


class Lineages:
    """The queries about lineage. An instance reads each session once, and so does not see later writes."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns
        self._nodes: dict[str, _Node | None] = {}

    def ancestors(self, session_id: str) -> list[str]:
        """Return all sessions that a session comes from in any way, nearest first.

        A session that is not in the archive is listed if another names it, but leads no further.
        """
        lineage = {session_id: None}  # A set that keeps its order.
        pending = deque([(session_id, False)])
        while pending:
            current, fork_is_detached = pending.popleft()
            node = self._node(current)
            if not node:
                continue

            is_detached = fork_is_detached or node.is_detached
            steps = [
                (node.origins.parent, False),
                (node.origins.forked_from, is_detached),
                (None if is_detached else node.origins.continues, False),
            ]
            for origin, passes_on_detachment in steps:
                if origin and origin not in lineage:
                    lineage[origin] = None
                    pending.append((origin, passes_on_detachment))
        return list(lineage)[1:]

    def opening_handoff(self, session_id: str) -> Paste | None:
        """Return the handoff that a session began with, or else the one that the source of its fork began with."""
        for current, node in self._chain(session_id, "forked_from"):
            if node.is_detached:
                return None
            if paste := paste_that_began(self._turns, current):
                return paste
        return None

    def title(self, session_id: str) -> Title:
        """Return the nearest name that the user gave along a session's handoffs, or else the earliest title.

        A fork does not take its source's title, nor a subagent its parent's, so that they can be told apart.
        """
        title = Title(None, session_id)
        for current, node in self._chain(session_id, "continues"):
            if node.title:
                title = Title(node.title, current)
            if node.is_named_by_user:
                break
        return title

    def with_turns(self, session_id: str, last: str | None = None) -> Lineage:
        """Return the turns that led up to a session's turn `last`, by default its latest, through all its handoffs.

        Forks are followed by their turns, so this also finds a source that the client did not record. A subagent's
        parent is left out, as the subagent never saw its turns.
        """
        lineage = Lineage()
        history = self._turns.history(session_id, last)
        while True:
            sessions_of_turns = [turn.session for turn in history]
            sessions = list(dict.fromkeys([*sessions_of_turns, session_id]))
            lineage.sessions = sessions + lineage.sessions
            lineage.turns = history + lineage.turns

            paste = first_paste(self._turns, history)
            if not paste or paste.session in lineage.sessions:
                return lineage
            # The paste can be a turn of a fork's source. Then that source, or any fork since, may be detached.
            since_the_paste = sessions[sessions.index(paste.pointer.session) :]
            if any(map(self._is_detached, since_the_paste)):
                return lineage

            session_id = paste.session
            lineage.next_steps[paste.pointer.id] = paste.next_step
            history = self._turns_before_handoff(paste)
            if not history:
                lineage.inherited = paste
                return lineage

    def latest_ends(self, space: str | None, limit: int) -> list[str]:
        """Return the sessions that began with a handoff and that no session continues, the last updated first.

        `space` is a canonical id, or None for all spaces.
        """
        continued = "SELECT continues FROM sessions WHERE continues NOT NULL"
        sql = f"""
            SELECT s.id
            FROM sessions s
            WHERE {IN_SPACE} AND s.continues NOT NULL AND s.id NOT IN ({continued})
            ORDER BY s.updated DESC
            LIMIT :limit
        """
        return [session_id for (session_id,) in self._db.execute(sql, {"space": space, "limit": limit})]

    def _turns_before_handoff(self, paste: Paste) -> list[Pointer]:
        """Return the earlier session's turns up to the handoff. What it did afterwards is another line of work."""
        if paste.last and (history := self._turns.history(paste.session, paste.last)):
            return history
        return [turn for turn in self._turns.history(paste.session) if turn.seq <= paste.pointer.seq]

    def _chain(self, session_id: str, origin: Literal["continues", "forked_from"]) -> Iterator[tuple[str, _Node]]:
        """Yield a session, and then the archived sessions that one kind of origin leads to, each once."""
        visited = set()
        current: str | None = session_id
        while current and current not in visited and (node := self._node(current)):
            visited.add(current)
            yield current, node
            current = getattr(node.origins, origin)

    def _is_detached(self, session_id: str) -> bool:
        node = self._node(session_id)
        return bool(node and node.is_detached)

    def _node(self, session_id: str) -> _Node | None:
        """Return a session's node, or None if the session is not in the archive."""
        if session_id not in self._nodes:
            self._nodes[session_id] = self._read_node(session_id)
        return self._nodes[session_id]

    def _read_node(self, session_id: str) -> _Node | None:
        sql = f"SELECT {ORIGIN_COLUMNS}, s.detached, s.title, s.named FROM sessions s WHERE s.id = ?"
        row = self._db.execute(sql, (session_id,)).get
        if not row:
            return None
        *origins, is_detached, title, is_named = row
        return _Node(Origins._make(origins), bool(is_detached), title, bool(is_named))
