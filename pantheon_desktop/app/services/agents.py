"""Serves the agents on the user's own machine, whose folders and transcripts Pantheon can read."""

import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.app.agent_api import AgentHandoff, AgentHandoffRequest, AgentScope
from pantheon_desktop.app.services.archiving import WAIT_SECONDS
from pantheon_desktop.app.services.arguments import find_space_id
from pantheon_desktop.app.services.handoffs import HandoffRequest
from pantheon_desktop.app.services.resume import MCP_TARGET
from pantheon_desktop.app.services.supplied_turns import archive_supplied_turns
from pantheon_desktop.capture import callers
from pantheon_desktop.capture.callers import RECENT_SECONDS, Caller
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import Resume
from pantheon_desktop.storage.archive import BusyError
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.space_catalog import NO_SPACE

if TYPE_CHECKING:
    from pantheon_desktop.app.services.container import Services

_HANDOFF_TOOL = "pantheon_handoff"
_AUTHOR_BYTES = 40
_NAME_A_SPACE = "This call comes from no project, and the user keeps some projects private, so no space was chosen."
_PAUSES_SECONDS = (0, 0.2, 0.8)
"""The pause before each look for a call in the transcripts. A client may make a call before it writes the call down."""


class AgentService:
    """Works out who is calling and from where, and fills in what the agent left unsaid."""

    def __init__(self, services: "Services") -> None:
        self._services = services

    def author_of(self, caller: Caller) -> str:
        """Return an agent's name. It can pass neither for the user nor for a paired token, whose name starts with @."""
        if recognised := caller.identify_client():
            name, _ = recognised
        else:
            name = one_line(caller.program, _AUTHOR_BYTES).lstrip("@")
        return "agent" if name.lower() in ("", "user") else name

    @retry_after_index_rebuild
    def calling_session(self, caller: Caller, tool: str) -> str | None:
        """Return the id of the one session whose transcript ends in this call, or None if there is no such session."""
        if not caller.identify_client():
            return None
        for pause in _PAUSES_SECONDS:
            time.sleep(pause)
            self._archive_live_sessions()
            space = self._services.scopes.space_at(caller.cwd) if caller.cwd else None
            with self._services.archive.reading() as reader:
                session_id = callers.calling_session(reader, caller, find_space_id(reader, space), tool)
            if session_id:
                return session_id
        return None

    def choose_scope(self, caller: Caller, space: str | None, *, everywhere: bool) -> AgentScope:
        """Catch up briefly, and choose the named space, all spaces, or else the space of the agent's folder."""
        is_up_to_date = self._services.follow_ups.catch_up_briefly()
        if space or everywhere:
            return AgentScope(space, is_up_to_date)
        if caller.cwd:
            scope = self._services.scopes.choose(Path(caller.cwd), None, everywhere=False)
            if scope.space:
                return AgentScope(scope.space, is_up_to_date, why_empty=scope.why_empty)
        if self._services.scopes.restricts_any():
            return AgentScope(NO_SPACE, is_up_to_date, why_empty=_NAME_A_SPACE)
        return AgentScope(None, is_up_to_date, is_outside_any_project=True)

    def resume(self, caller: Caller, space: str | None, *, page: int) -> Resume:
        """Return a page of a space's map, which leads with the agent's checkout if that is in the space."""
        checkout = self._services.scopes.checkout_in(space, Path(caller.cwd)) if caller.cwd else None
        return self._services.resume.space_map(space, page=page, target=MCP_TARGET, checkout=checkout)

    def hand_off(self, caller: Caller, request: AgentHandoffRequest) -> AgentHandoff | None:
        """Hand off the named session, the agent's own, or the supplied turns. Returns None if there is none of them."""
        services = self._services
        session = request.session or self.calling_session(caller, _HANDOFF_TOOL)
        if request.turns:
            space = None if session else request.space
            session = archive_supplied_turns(
                services.archive, services.settings(), request.turns, caller, session, space
            )
        if not session:
            return None

        # An agent that only reads another session's handoff must not leave it waiting for the next session.
        is_only_reading = bool(request.session) and not request.turns and not request.copy
        handoff_request = HandoffRequest(
            session=session,
            target=request.target,
            budget=request.budget,
            account=request.account,
            artifacts=request.artifacts,
            within=caller.cwd,
            deliver=not is_only_reading,
        )
        handoff = services.handoffs.hand_off_within(handoff_request, request.max_tokens)
        services.follow_ups.follow_up("write")
        if request.copy:
            return AgentHandoff(handoff, services.handoffs.copy(handoff).message)
        return AgentHandoff(handoff)

    def _archive_live_sessions(self) -> None:
        """Archive what is new in the files that changed recently, unless another writer or the disk prevents it."""
        scanner = Scanner(self._services.archive, self._services.settings())
        since_ns = (time.time() - RECENT_SECONDS) * 1e9
        live = [source for source in scanner.discover() if source.modified > since_ns]
        with contextlib.suppress(BusyError, OSError):
            scanner.read(scanner.changed_sources(live), wait=WAIT_SECONDS)
