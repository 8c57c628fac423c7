"""Lists everything that the holder of a paired token may do.

The list is an allow-list. Nothing is inherited from `Pantheon`, so a new operation there stays out of a token's reach
until it is added here. The services behind the list are built on the token's `ScopedArchive`, which hides the other
spaces from every query and checks every write.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pantheon_desktop.app.agent_api import AgentAction, AgentHandoff, AgentHandoffRequest, AgentScope
from pantheon_desktop.app.pairing.permissions import RemotePermissions
from pantheon_desktop.app.pairing.remote_knowledge import RemoteMemory, RemoteModels, RemoteSkills
from pantheon_desktop.app.pairing.tokens import Grant
from pantheon_desktop.app.services.container import Services
from pantheon_desktop.app.services.handoffs import HandoffRequest, HandoffService
from pantheon_desktop.app.services.health import HealthService
from pantheon_desktop.app.services.resume import MCP_TARGET, ResumeService
from pantheon_desktop.app.services.search import SearchService
from pantheon_desktop.app.services.sessions import SessionService
from pantheon_desktop.app.services.supplied_turns import archive_supplied_turns
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.knowledge.skills import SkillService
from pantheon_desktop.query.views import HealthReport, Hits, Resume, Transcript

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.consult.service import ModelService
    from pantheon_desktop.query.retrieval.retriever import Evidence


class RemoteAccess:
    """The `AgentApi` of a paired caller, for the length of one call.

    Nothing that the caller says about itself is believed, so every `caller` argument is ignored: the caller has its
    token's name and no folder. No call reads a client's files, or leaves a handoff for this machine's next session.
    """

    def __init__(self, owner: Services, grant: Grant) -> None:
        self._owner = owner
        self._permissions = RemotePermissions(grant, owner.locations, owner.settings)
        archive = self._permissions.archive
        settings = self._permissions.settings
        self._sessions = SessionService(archive, settings)
        self._search = SearchService(archive, settings, lambda: owner.retrieval)
        self._health = HealthService(archive, settings, _skip_catch_up)
        self._skills = SkillService(archive, owner.locations, settings)
        self._resume = ResumeService(archive, settings, self._skills)
        self._handoffs = HandoffService(archive, settings, _skip_catch_up, lambda: self._models)

    # The caller

    def author_of(self, caller: Caller) -> str:
        """Return the token's name, after an @."""
        return self._permissions.author

    def calling_session(self, caller: Caller, tool: str) -> None:
        """Return None, because the caller's transcript is on another machine."""

    # Before and after a call

    def catch_up_briefly(self) -> bool:
        """Archive nothing, and return True. The server's own watcher keeps the archive up to date."""
        return True

    def scope_for_agent(self, caller: Caller, space: str | None, *, everywhere: bool) -> AgentScope:
        """Choose the named space, or else all of the token's spaces."""
        return AgentScope(space or self._permissions.only_space)

    def follow_up(self, action: AgentAction) -> None:
        """Have the server clear its caches, consolidate and commit as the call requires."""
        self._owner.follow_ups.follow_up(action)

    # Sessions

    def search(
        self,
        text: str | None,
        space: str | None,
        *,
        regex: bool,
        kinds: Sequence[Kind],
        session: str | None,
        limit: int,
        cursor: str | None,
        seconds: float | None,
    ) -> Hits:
        """Find turns by their text, in the token's spaces."""
        return self._search.search(
            text, space, regex=regex, kinds=kinds, session=session, limit=limit, cursor=cursor, seconds=seconds
        )

    def retrieve(self, question: str, space: str | None, *, budget: int | None) -> "Evidence":
        """Return the passages that best answer a question, from the token's spaces."""
        return self._search.retrieve(question, space, budget=budget)

    def show_for_agent(self, reference: str, *, around: int) -> Transcript:
        """Return turns of a session in the token's spaces."""
        return self._sessions.show_for_agent(reference, around=around)

    def resume_for_agent(self, caller: Caller, space: str | None, *, page: int) -> Resume:
        """Return a page of the map of the token's spaces."""
        return self._resume.space_map(space, page=page, target=MCP_TARGET)

    def handoff_for_agent(self, caller: Caller, request: AgentHandoffRequest) -> AgentHandoff | None:
        """Hand off the named session or the supplied turns. For a token that only reads, the handoff is not stored."""
        if request.copy:
            raise PantheonError("This Pantheon is on another machine, so it cannot copy. Call again without `copy`.")
        if request.artifacts:
            self._permissions.require("files")
        session = self._archive_turns(request) if request.turns else request.session
        if not session:
            return None

        handoff_request = HandoffRequest(
            session=session,
            target=request.target,
            budget=request.budget,
            account=request.account,
            artifacts=request.artifacts,
            commit=False,
            deliver=False,
        )
        handoff = self._handoffs.hand_off_within(handoff_request, request.max_tokens)
        self.follow_up("write")
        return AgentHandoff(handoff)

    # Health

    def health(self, session: str) -> HealthReport:
        """Return the health of a session in the token's spaces."""
        return self._health.report(session)

    def switch_monitoring(self, session: str, enabled: bool) -> HealthReport:
        """Turn a session's notifications on or off, if the token may write, and return its health."""
        return self._health.switch_monitoring(session, enabled)

    @property
    def can_notify(self) -> bool:
        """Always False, because the server cannot reach the caller's desktop."""
        return False

    # Knowledge

    @cached_property
    def memory(self) -> RemoteMemory:
        """The memories of the token's spaces."""
        memory = self._owner.build_memory(self._permissions.archive, self._permissions.settings)
        return RemoteMemory(memory, self._permissions)

    @cached_property
    def skills(self) -> RemoteSkills:
        """The skills of the token's spaces."""
        return RemoteSkills(self._skills, self._permissions)

    @cached_property
    def models(self) -> RemoteModels:
        """The threads of the token's spaces, and the server's models if the token may consult them."""
        return RemoteModels(self._models, self._sessions, self._permissions)

    def model_names(self) -> list[str]:
        """Return the names of the models that the token may consult."""
        return list(self._permissions.settings().models)

    @cached_property
    def _models(self) -> "ModelService":
        from pantheon_desktop.knowledge.consult.service import ModelService

        return ModelService(self._permissions.archive, self._owner.locations, self._owner.settings_file)

    def _archive_turns(self, request: AgentHandoffRequest) -> str:
        """Archive the supplied turns under the token's name, and return their session's id."""
        permissions = self._permissions
        space_id = None if request.session else permissions.space_to_write(request.space)
        caller = Caller(permissions.author)
        return archive_supplied_turns(
            permissions.archive, permissions.settings(), request.turns, caller, request.session, space_id
        )


def _skip_catch_up(session: str | None) -> None:
    """Archive nothing. A paired caller never causes a client's files to be read."""
