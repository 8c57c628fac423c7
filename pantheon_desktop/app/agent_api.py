"""Defines everything that the MCP tools can ask of Pantheon.

`Pantheon` provides it to agents on the user's own machine, and `RemoteAccess` to the holder of a paired token. A tool
can use a new operation only once it is listed here, and the type checker then requires it of both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from pantheon_desktop.app.services.handoffs import HandoffResult
    from pantheon_desktop.capture.callers import Caller
    from pantheon_desktop.capture.turn_alignment import KindAndText
    from pantheon_desktop.core.records import Kind
    from pantheon_desktop.knowledge.consult.service import ModelAnswer
    from pantheon_desktop.knowledge.consult.threads import ThreadView
    from pantheon_desktop.knowledge.memory.requester import Requester
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion
    from pantheon_desktop.knowledge.memory.views import MemoryDetail, MemorySearchResult, MemoryView, Namespace
    from pantheon_desktop.knowledge.skills import SkillView
    from pantheon_desktop.query.retrieval.retriever import Evidence
    from pantheon_desktop.query.views import HealthReport, Hits, Resume, Transcript

AgentAction = Literal["read", "write", "delete"]
"""What an agent's call did. Reading memories can leave work too, because a memory that is used may move up a tier."""


class AgentScope(NamedTuple):
    """Where an agent's call reads, and what the agent should know about that."""

    space: str | None
    """The `space` to give other calls. None means all the spaces that the agent can see."""
    is_up_to_date: bool = True
    """False while a long first scan is still going on."""
    is_outside_any_project: bool = False
    """True if the agent named no space and its folder is no project, so that it reads all spaces."""
    why_empty: str | None = None
    """A sentence that says why the agent's project has no sessions, if it has none."""


class AgentHandoffRequest(NamedTuple):
    """An agent's request for a handoff."""

    session: str | None
    """None means the agent's own session."""
    turns: Sequence[KindAndText]
    """The conversation as the agent supplies it, for a client whose transcript Pantheon cannot read."""
    space: str | None
    """The space for a new session that is made from `turns`."""
    target: str | None
    budget: int | None
    max_tokens: int
    """The most that the agent's client passes on whole. It overrides every other budget."""
    account: Mapping[str, Sequence[str]] | None
    """The agent's own summary of the working state, by section."""
    artifacts: Sequence[str]
    copy: bool
    """Whether to put the handoff on the user's clipboard too."""


class AgentHandoff(NamedTuple):
    """The answer to an `AgentHandoffRequest`."""

    handoff: HandoffResult
    copy_message: str | None = None
    """Whether copying worked, in words, if the agent asked for a copy."""


class AgentMemory(Protocol):
    """The operations of `MemoryService` that an agent may use."""

    def add(
        self,
        text: str,
        space: str | None,
        *,
        durable: bool | None,
        namespace: Namespace,
        source: str | None,
        links: Sequence[str],
        replaces: str | None,
        folder: str,
        by: Requester,
    ) -> MemoryView: ...

    def search(self, query: str, space: str | None, *, by: Requester) -> MemorySearchResult: ...

    def all(self, space: str | None, *, limit: int, by: Requester) -> list[MemoryView]: ...

    def get(self, memory: str, *, by: Requester) -> MemoryDetail: ...

    def about(self, target: str, space: str | None, *, by: Requester) -> list[MemoryView]: ...

    def update(
        self, memory: str, text: str | None, *, durable: bool | None, links: Sequence[str] | None, by: Requester
    ) -> MemoryView: ...

    def delete(self, memory: str, *, by: Requester) -> None: ...

    def offers(self, space: str | None) -> list[Suggestion]: ...

    def answer_offer(self, offer: str, space: str | None, *, accept: bool, by: Requester) -> None: ...

    def outage_note(self) -> str: ...


class AgentSkills(Protocol):
    """The operations of `Skills` that an agent may use. Only a person promotes, exports or deletes a skill."""

    def all(self, space: str | None) -> list[SkillView]: ...

    def get_promoted(self, name: str, space: str | None) -> SkillView: ...

    def propose(
        self,
        name: str,
        description: str,
        body: str,
        *,
        triggers: Sequence[str],
        evidence: Sequence[str],
        space: str | None,
        folder: str,
        author: str,
    ) -> SkillView: ...


class AgentModels(Protocol):
    """The operations of `Models` that an agent may use. Only a person adds or removes a provider."""

    def threads(self, space: str | None) -> list[ThreadView]: ...

    def consult(
        self,
        prompt: str,
        *,
        continuation_id: str | None,
        model: str | None,
        files: Sequence[str],
        from_session: str | None,
        folder: str,
        space: str | None,
        asker: str,
    ) -> ModelAnswer: ...


class AgentApi(Protocol):
    """The operations of `Pantheon` that an agent may use. `Pantheon` documents each of them."""

    # The caller

    def author_of(self, caller: Caller) -> str: ...

    def calling_session(self, caller: Caller, tool: str) -> str | None: ...

    # Before and after a call

    def catch_up_briefly(self) -> bool: ...

    def scope_for_agent(self, caller: Caller, space: str | None, *, everywhere: bool) -> AgentScope: ...

    def follow_up(self, action: AgentAction) -> None: ...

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
    ) -> Hits: ...

    def retrieve(self, question: str, space: str | None, *, budget: int | None) -> Evidence: ...

    def show_for_agent(self, reference: str, *, around: int) -> Transcript: ...

    def resume_for_agent(self, caller: Caller, space: str | None, *, page: int) -> Resume: ...

    def handoff_for_agent(self, caller: Caller, request: AgentHandoffRequest) -> AgentHandoff | None: ...

    # Health

    def health(self, session: str) -> HealthReport: ...

    def switch_monitoring(self, session: str, enabled: bool) -> HealthReport: ...

    @property
    def can_notify(self) -> bool: ...

    # Knowledge

    @property
    def memory(self) -> AgentMemory: ...

    @property
    def skills(self) -> AgentSkills: ...

    @property
    def models(self) -> AgentModels: ...

    def model_names(self) -> list[str]: ...
