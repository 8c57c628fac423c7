"""Lists what the holder of a paired token may do with memories, skills and models.

Each class wraps a service that is built on the token's archive, and passes on only the operations that it names. A
`folder` that the caller gives is ignored, and the author is always the token.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pantheon_desktop.app.pairing.permissions import RemotePermissions
    from pantheon_desktop.app.services.sessions import SessionService
    from pantheon_desktop.knowledge.consult.service import ModelAnswer, ModelService
    from pantheon_desktop.knowledge.consult.threads import ThreadView
    from pantheon_desktop.knowledge.memory.requester import Requester
    from pantheon_desktop.knowledge.memory.service import MemoryService
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion
    from pantheon_desktop.knowledge.memory.views import MemoryDetail, MemorySearchResult, MemoryView, Namespace
    from pantheon_desktop.knowledge.skills import SkillService, SkillView

_SESSIONS_TRIED_FOR_A_FOLDER = 50


class RemoteMemory:
    """The `AgentMemory` of a paired caller. It cannot consolidate, or see the dashboard's figures of all spaces."""

    def __init__(self, memory: MemoryService, permissions: RemotePermissions) -> None:
        self._memory = memory
        self._permissions = permissions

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
    ) -> MemoryView:
        """Store a memory in one of the token's spaces."""
        return self._memory.add(
            text,
            self._permissions.space_to_write(space),
            durable=durable,
            namespace=namespace,
            source=source,
            links=links,
            replaces=replaces,
            by=self._as_token(by),
        )

    def search(self, query: str, space: str | None, *, by: Requester) -> MemorySearchResult:
        """Find memories, tier by tier."""
        return self._memory.search(query, space, by=self._as_token(by))

    def all(self, space: str | None, *, limit: int, by: Requester) -> list[MemoryView]:
        """Return the latest memories."""
        return self._memory.all(space, limit=limit, by=self._as_token(by))

    def get(self, memory: str, *, by: Requester) -> MemoryDetail:
        """Return a memory with its links and its history."""
        return self._memory.get(memory, by=self._as_token(by))

    def about(self, target: str, space: str | None, *, by: Requester) -> list[MemoryView]:
        """Return the memories that link to a file, a session or a memory."""
        return self._memory.about(target, space, by=self._as_token(by))

    def update(
        self, memory: str, text: str | None, *, durable: bool | None, links: Sequence[str] | None, by: Requester
    ) -> MemoryView:
        """Store a new version of a memory."""
        return self._memory.update(memory, text, durable=durable, links=links, by=self._as_token(by))

    def delete(self, memory: str, *, by: Requester) -> None:
        """Delete a memory."""
        self._memory.delete(memory, by=self._as_token(by))

    def offers(self, space: str | None) -> list[Suggestion]:
        """Return the suggested memories."""
        return self._memory.offers(space)

    def answer_offer(self, offer: str, space: str | None, *, accept: bool, by: Requester) -> None:
        """Accept or decline a suggested memory."""
        self._memory.answer_offer(offer, space, accept=accept, by=self._as_token(by))

    def outage_note(self) -> str:
        """Say what the last listing lacked because a server was down, or return an empty string."""
        return self._memory.outage_note()

    def _as_token(self, requester: Requester) -> Requester:
        """Return the token as the requester, keeping only the task that the caller described."""
        return replace(requester, name=self._permissions.author, session=None)


class RemoteSkills:
    """The `AgentSkills` of a paired caller. It cannot promote, demote, export or delete a skill."""

    def __init__(self, skills: SkillService, permissions: RemotePermissions) -> None:
        self._skills = skills
        self._permissions = permissions

    def all(self, space: str | None) -> list[SkillView]:
        """Return the skills, drafts included."""
        return self._skills.all(space)

    def get_promoted(self, name: str, space: str | None) -> SkillView:
        """Return a skill if the user has promoted it."""
        return self._skills.get_promoted(name, space)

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
    ) -> SkillView:
        """Store a draft in one of the token's spaces."""
        return self._skills.propose(
            name,
            description,
            body,
            triggers=triggers,
            evidence=evidence,
            space=self._permissions.space_to_write(space),
            author=self._permissions.author,
        )


class RemoteModels:
    """The `AgentModels` of a paired caller. It cannot add or remove a provider, or have a handoff refined."""

    def __init__(self, models: ModelService, sessions: SessionService, permissions: RemotePermissions) -> None:
        self._models = models
        self._sessions = sessions
        self._permissions = permissions

    def threads(self, space: str | None) -> list[ThreadView]:
        """Return the threads, newest first."""
        return self._models.threads(space)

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
    ) -> ModelAnswer:
        """Ask a model, if the token may. `files` are read from the space's checkout on the server."""
        self._permissions.require("models")
        earlier_session = continuation_id or from_session
        # A thread that follows an earlier session stays in that session's space.
        space_id = None if earlier_session else self._permissions.space_to_write(space)
        return self._models.consult(
            prompt,
            continuation_id=continuation_id,
            model=model,
            files=files,
            from_session=from_session,
            folder=self._find_checkout(earlier_session, space_id) if files else "",
            space=space_id,
            asker=self._permissions.author,
        )

    def _find_checkout(self, earlier_session: str | None, space: str | None) -> str:
        """Return a folder on the server in which the thread's space was worked on, or else an empty string."""
        self._permissions.require("files")
        if earlier_session:
            space = self._sessions.show_for_agent(earlier_session, around=0).session.space
        for session in self._sessions.recent(space, limit=_SESSIONS_TRIED_FOR_A_FOLDER):
            if session.cwd and Path(session.cwd).is_dir():
                return session.cwd
        return ""
