"""The MCP tools for memories, skills and other models.

A tool's docstring and its fields' descriptions are sent to the agent in every session, so keep them short.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.server import knowledge_replies
from pantheon_desktop.server.call_context import CallContext, IdentifyCall, means_all_spaces
from pantheon_desktop.server.replies import with_scope_notes
from pantheon_desktop.server.sdk import Access, Arguments, DeclaredTool

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import Namespace

_MAX_LISTED = 20


class KnowledgeTools:
    """The tools about knowledge. Each passes its arguments to the call's `AgentApi`, and words the result."""

    def __init__(self, identify: IdentifyCall) -> None:
        self._identify = identify

    def declare(self) -> list[DeclaredTool]:
        """Return the tools, each with what its calls do."""
        return [
            DeclaredTool(self.pantheon_memory, Access.WRITE, _only_reads_memories),
            DeclaredTool(
                self.pantheon_skill, Access.WRITE, lambda arguments: arguments.get("action") in ("list", "get")
            ),
            DeclaredTool(self.pantheon_consult, Access.CONSULT, lambda arguments: not arguments.get("prompt")),
        ]

    def pantheon_memory(
        self,
        ctx: Context,
        action: Literal["add", "search", "get", "update", "delete", "offers"],
        text: Annotated[str | None, Field(description="One fact, or the query. Omit it to list.")] = None,
        id: Annotated[str | None, Field(description="With add, the one replaced. With offers, one to keep.")] = None,
        durable: Annotated[
            bool | None, Field(description="true: keep for good, share, and put in handoffs. false: a passing note.")
        ] = None,
        namespace: Literal["space", "agent", "user"] = "space",
        links: Annotated[list[str] | None, Field(description="Files, sessions or memories.")] = None,
        source: Annotated[str | None, Field(description="session#turn")] = None,
        task: Annotated[str, Field(description="What you are working on.")] = "",
        space: str | None = None,
    ) -> str:
        """Remember facts across sessions and agents.

        Add one when the user says to remember, or when you learn what the next agent needs. Search before asking about
        conventions. get takes a memory's id, a file or a session. offers lists lasting decisions.
        """
        actions = _MemoryActions(self._identify(ctx), task)
        if action == "add":
            return actions.add(text or "", space, namespace, durable=durable, source=source, links=links, replaces=id)
        if action == "search":
            return actions.search(text, space)
        if action == "offers":
            return actions.offers(id, space)

        if not id:
            raise PantheonError(f"{action} needs an id, as search gives it.")
        if action == "get":
            return actions.get(id, space)
        if action == "update":
            return actions.update(id, text, durable=durable, links=links)
        return actions.delete(id)

    def pantheon_skill(
        self,
        ctx: Context,
        action: Literal["list", "get", "propose"],
        name: Annotated[str, Field(description="Such as release-check.")] = "",
        description: str = "",
        body: Annotated[str, Field(description="The steps, in Markdown.")] = "",
        triggers: list[str] | None = None,
        evidence: Annotated[list[str] | None, Field(description="session#turn citations.")] = None,
        space: str | None = None,
    ) -> str:
        """Get a procedure that the user has approved, when its trigger fits.

        Or propose one that worked: it is an unused draft until they promote it.
        """
        call = self._identify(ctx)
        skills = call.api.skills
        if action == "list":
            scope = call.scope(space)
            return with_scope_notes(scope, knowledge_replies.format_skills(skills.all(scope.space)))
        if action == "get":
            scope = call.scope(space)
            return with_scope_notes(scope, knowledge_replies.format_skill(skills.get_promoted(name, scope.space)))

        call.api.catch_up_briefly()  # The evidence may cite turns that are not archived yet.
        is_for_every_space = means_all_spaces(space)
        draft = skills.propose(
            name,
            description,
            body,
            triggers=triggers or (),
            evidence=evidence or (),
            space=None if is_for_every_space else space,
            folder="" if is_for_every_space else call.caller.cwd,
            author=call.author,
        )
        call.api.follow_up("write")
        return f"Saved {draft.name}: {draft.byline}. Tell the user to read and promote it in Pantheon's window."

    def pantheon_consult(
        self,
        ctx: Context,
        prompt: Annotated[str | None, Field(description="Omit it to list threads and models.")] = None,
        continuation_id: str | None = None,
        model: str | None = None,
        files: Annotated[list[str] | None, Field(description="Project files to send.")] = None,
        session: Annotated[str | None, Field(description="A session or ended thread to start from.")] = None,
        space: str | None = None,
    ) -> str:
        """Ask another model that the user has set up.

        With a continuation_id it is given the whole thread, so send only what is new, even after your context was
        reset.
        """
        call = self._identify(ctx)
        if not prompt:
            scope = call.scope(None)
            threads = call.api.models.threads(scope.space)[:_MAX_LISTED]
            return with_scope_notes(scope, knowledge_replies.format_threads(threads, call.api.model_names()))

        answer = call.api.models.consult(
            prompt,
            continuation_id=continuation_id,
            model=model,
            files=files or (),
            from_session=session,
            folder=call.caller.cwd,
            space=space,
            asker=call.author,
        )
        call.api.follow_up("write")
        return knowledge_replies.format_answer(answer)


def _only_reads_memories(arguments: Arguments) -> bool:
    """Return whether a call of `pantheon_memory` only reads. `offers` with an id stores that offer."""
    if arguments.get("action") == "offers":
        return not arguments.get("id")
    return arguments.get("action") in ("search", "get")


class _MemoryActions:
    """The actions of `pantheon_memory`, for one call. Each returns the tool's reply."""

    def __init__(self, call: CallContext, task: str) -> None:
        from pantheon_desktop.knowledge.memory.requester import Requester  # It loads numpy.

        self._call = call
        self._api = call.api
        self._memory = call.api.memory
        session = call.api.calling_session(call.caller, "pantheon_memory")
        self._requester = Requester(call.author, session, task)

    def add(
        self,
        text: str,
        space: str | None,
        namespace: "Namespace",
        *,
        durable: bool | None,
        source: str | None,
        links: list[str] | None,
        replaces: str | None,
    ) -> str:
        """Store a memory. A memory for all spaces goes to the user's own namespace."""
        if means_all_spaces(space):
            space = None
            namespace = "user"
        memory = self._memory.add(
            text,
            space,
            durable=durable,
            namespace=namespace,
            source=source,
            links=links or (),
            replaces=replaces,
            folder=self._call.caller.cwd,
            by=self._requester,
        )
        self._api.follow_up("write")
        return knowledge_replies.format_stored_memory(memory, has_session=bool(self._requester.session))

    def search(self, query: str | None, space: str | None) -> str:
        """Find memories, or with no query list the latest."""
        scope = self._call.scope(space)
        if query:
            reply = knowledge_replies.format_memory_search(self._memory.search(query, scope.space, by=self._requester))
        else:
            memories = self._memory.all(scope.space, limit=_MAX_LISTED, by=self._requester)
            reply = knowledge_replies.format_memories(memories, self._memory.outage_note())
        self._api.follow_up("read")
        return with_scope_notes(scope, reply)

    def get(self, target: str, space: str | None) -> str:
        """Show the memory with this id, or else list the memories that link to this file or session."""
        try:
            reply = knowledge_replies.format_memory_detail(self._memory.get(target, by=self._requester))
        except PantheonError:
            if not self._memory.about(target, None, by=self._requester):
                raise
            scope = self._call.scope(space)
            linked = self._memory.about(target, scope.space, by=self._requester)
            reply = with_scope_notes(scope, knowledge_replies.format_memories(linked))
        self._api.follow_up("read")
        return reply

    def update(self, memory_id: str, text: str | None, *, durable: bool | None, links: list[str] | None) -> str:
        """Store a new version of a memory."""
        memory = self._memory.update(memory_id, text, durable=durable, links=links, by=self._requester)
        self._api.follow_up("write")
        return f"Changed {memory.id}: {memory.standing}."

    def delete(self, memory_id: str) -> str:
        """Delete a memory."""
        self._memory.delete(memory_id, by=self._requester)
        self._api.follow_up("delete")
        return "Deleted."

    def offers(self, accepted_id: str | None, space: str | None) -> str:
        """List the suggested memories, or store the suggestion with this id."""
        scope = self._call.scope(space)
        if not accepted_id:
            suggestions = self._memory.offers(scope.space)
            self._api.follow_up("read")
            return with_scope_notes(scope, knowledge_replies.format_suggestions(suggestions))
        self._memory.answer_offer(accepted_id, scope.space, accept=True, by=self._requester)
        self._api.follow_up("write")
        return with_scope_notes(scope, f"Stored {accepted_id} as durable.")
