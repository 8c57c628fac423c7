"""Finds the session that is calling Pantheon, and checks the match against the session's transcript."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from pantheon_desktop.clients.protocol import CallerClue
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.turns import IN_SPACE

RECENT_SECONDS = 900
"""How lately a session must have changed to be the caller, unless the request names the session."""
_TURNS_SEARCHED = 30  # Parallel calls and their results can follow the call to Pantheon.


@dataclass(frozen=True)
class Caller:
    """What an MCP request says about where it comes from."""

    program: str = ""
    """The name by which the MCP client introduced itself."""
    cwd: str = ""
    meta: Mapping[str, object] = field(default_factory=dict)
    """The request's `_meta` field."""

    def identify_client(self) -> tuple[str, CallerClue] | None:
        """Return the calling client's name and its clue to the session, if Pantheon can read that client's sessions."""
        for name, client in CLIENTS.items():
            if clue := client.identify_caller(self.program, self.meta):
                return name, clue
        return None


def calling_session(reader: Reader, caller: Caller, space: str | None, tool: str) -> str | None:
    """Return the id of the session whose transcript ends in an unanswered call to `tool` that fits the request.

    The result is None unless exactly one session fits. `space` limits the search only if the request has no ids.
    """
    recognised = caller.identify_client()
    if not recognised:
        return None
    client, clue = recognised

    call_id = derive_id("call", clue.call) if clue.call else ""
    candidates = _candidate_sessions(reader, client, clue, space)
    waiting = [session_id for session_id in candidates if _is_waiting_for(reader, session_id, tool, call_id)]
    return waiting[0] if len(waiting) == 1 else None


def _candidate_sessions(reader: Reader, client: str, clue: CallerClue, space: str | None) -> list[str]:
    """Return the ids of the client's sessions that the clue names, or else of the client's recent sessions."""
    has_an_id = bool(clue.call or clue.native_id)
    rows = reader.db.execute(
        f"SELECT s.id FROM sessions s WHERE {IN_SPACE} AND s.client = :client "
        "AND :native_id IN ('', s.native_id) AND (:native_id != '' OR s.updated > :since)",
        {
            "space": None if has_an_id else space,
            "client": client,
            "native_id": clue.native_id,
            "since": (time.time() - RECENT_SECONDS) * 1000,
        },
    )
    return [session_id for (session_id,) in rows]


def _is_waiting_for(reader: Reader, session_id: str, tool: str, call_id: str) -> bool:
    """Return whether a session has an unanswered call to a tool. `call_id` is empty if the request gave no id."""
    latest = reader.turns.latest(session_id, _TURNS_SEARCHED)
    answered = {pointer.call for pointer in latest if pointer.kind == "tool_result"}
    unanswered = [pointer for pointer in latest if pointer.kind == "tool_call" and pointer.call not in answered]

    if call_id:
        calls = [pointer for pointer in unanswered if pointer.call == call_id]
    else:
        # An unanswered call from before the latest prompt was interrupted.
        calls = [pointer for pointer in unanswered if pointer.exchange == latest[0].exchange]
    return any(_calls_tool(turn, tool) for _, turn in reader.turns.read(calls))


def _calls_tool(call: Turn, tool: str) -> bool:
    """Return whether a call is to a tool, or runs a script that has the tool's name in its text."""
    return tool in call.tool or (not call.action and tool in call.text)
