"""Finds the session that is calling Pantheon, and checks the match against its transcript."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from pantheon_desktop.clients.protocol import CallerClue
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.turns import IN_SPACE

RECENT_SECONDS = 900
_LAST_TURNS = 30  # Parallel calls and their results can follow the one in question.


@dataclass(frozen=True)
class Caller:
    """What an MCP request says about where it comes from."""

    program: str = ""
    cwd: str = ""
    meta: Mapping[str, object] = field(default_factory=dict)

    def recognised(self) -> tuple[str, CallerClue] | None:
        """The client that it is, if Pantheon can read that client's sessions."""
        clues = ((name, client.identify_caller(self.program, self.meta)) for name, client in CLIENTS.items())
        return next(((name, clue) for name, clue in clues if clue), None)


def calling_session(reader: Reader, caller: Caller, space: str | None, tool: str) -> str | None:
    """The one session whose transcript ends in an unanswered call to `tool` that fits the request."""
    client, clue = caller.recognised() or (None, CallerClue())
    if not client:
        return None
    named = bool(clue.call or clue.native_id)
    recent = reader.db.execute(
        f"SELECT s.id, s.row FROM sessions s WHERE {IN_SPACE} AND s.client = :client "
        "AND :native_id IN ('', s.native_id) AND (:native_id != '' OR s.updated > :since)",
        {
            "space": None if named else space,
            "client": client,
            "native_id": clue.native_id,
            "since": (time.time() - RECENT_SECONDS) * 1000,
        },
    )
    call = clue.call and derive_id("call", clue.call)
    found = [session_id for session_id, row in list(recent) if _is_waiting(reader, row, tool, call)]
    return found[0] if len(found) == 1 else None


def _is_waiting(reader: Reader, session: int, tool: str, call: str) -> bool:
    last = reader.turns.pointers(f"t.session = ? ORDER BY t.seq DESC LIMIT {_LAST_TURNS}", session)
    answered = {pointer.call for pointer in last if pointer.kind == "tool_result"}
    calls = [pointer for pointer in last if pointer.kind == "tool_call" and pointer.call not in answered]
    # Without an id to go by, a call from before the latest prompt is one that was interrupted.
    waiting = [pointer for pointer in calls if (pointer.call == call if call else pointer.exchange == last[0].exchange)]
    # A script that calls the tool has its name in its text.
    return any(tool in turn.tool or (not turn.action and tool in turn.text) for _, turn in reader.turns.read(waiting))
