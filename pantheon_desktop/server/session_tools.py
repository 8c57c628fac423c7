"""The MCP tools that hand off, judge and search sessions.

A tool's docstring and its fields' descriptions are sent to the agent in every session, so keep them short.
"""

from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import BaseModel, Field

from pantheon_desktop.app.agent_api import AgentHandoffRequest
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.core.settings import MIN_BUDGET
from pantheon_desktop.server import replies
from pantheon_desktop.server.call_context import IdentifyCall
from pantheon_desktop.server.sdk import Access, DeclaredTool

Role = Literal["user", "assistant", "tool"]

_KINDS_OF_ROLE: dict[Role, tuple[Kind, ...]] = {
    "user": ("prompt",),
    "assistant": ("reply",),
    "tool": ("tool_result", "tool_call"),
}
"""The kinds of turn that `recall` finds for a role. A turn that an agent supplies is stored as its role's first."""

_MAX_REPLY_TOKENS = 3400
"""Clients cut a longer reply."""
_MAX_HITS = 20
_SEARCH_SECONDS = 5

_BUDGET_HELP = f"Tokens, at most {_MAX_REPLY_TOKENS}."
_SESSION_HELP = "Another session's id. Default: this one."
_SPACE_HELP = 'A project\'s name, or "all". Default: this project.'
_ACCOUNT_HELP = (
    "Optional: your own distilled working state, kept beside the extracted one. Lists of short sentences under "
    "objective, state, decisions, constraints, rejected, artifacts, open, next. "
    "End one with its [session#turn] if you have it."
)


# One turn as an agent supplies it. A docstring here would be sent in every session, as part of the schema.
class SuppliedTurn(BaseModel):  # noqa: D101
    role: Role
    text: str


class SessionTools:
    """The tools about sessions. Each passes its arguments to the call's `AgentApi`, and words the result."""

    def __init__(self, identify: IdentifyCall) -> None:
        self._identify = identify

    def declare(self) -> list[DeclaredTool]:
        """Return the tools, each with what its calls do."""
        return [
            DeclaredTool(self.pantheon_handoff, Access.WRITE),
            DeclaredTool(self.pantheon_health, Access.WRITE, lambda arguments: not arguments.get("monitoring")),
            DeclaredTool(self.pantheon_resume, Access.READ),
            DeclaredTool(self.pantheon_retrieve, Access.READ),
            DeclaredTool(self.recall, Access.READ),
            DeclaredTool(self.recall_get, Access.READ),
        ]

    def pantheon_handoff(
        self,
        ctx: Context,
        target: Annotated[str | None, Field(description="Who it is for: codex, chatgpt, research, pointer…")] = None,
        artifacts: Annotated[list[str] | None, Field(description="Project files to keep with the session.")] = None,
        turns: Annotated[list[SuppliedTurn] | None, Field(description="Only when a reply asks for them.")] = None,
        session: Annotated[str | None, Field(description=_SESSION_HELP)] = None,
        space: Annotated[str | None, Field(description="The project that supplied turns belong to.")] = None,
        budget: Annotated[int | None, Field(ge=MIN_BUDGET, description=_BUDGET_HELP)] = None,
        account: Annotated[dict[str, list[str]] | None, Field(description=_ACCOUNT_HELP)] = None,
        copy: Annotated[bool, Field(description="Also put it on the user's clipboard.")] = False,
    ) -> str:
        """Save this session and get a short, cited handoff for the next agent.

        Use it when the user wants to hand off, switch agents or continue elsewhere, types `context zen handoff`, or
        when your context is nearly full. It needs no arguments: it reads your transcript itself.
        """
        call = self._identify(ctx)
        request = AgentHandoffRequest(
            session=session,
            turns=[(_KINDS_OF_ROLE[turn.role][0], turn.text) for turn in turns or ()],
            space=space,
            target=target,
            budget=budget,
            max_tokens=_MAX_REPLY_TOKENS,
            account=account,
            artifacts=artifacts or (),
            copy=copy,
        )
        result = call.api.handoff_for_agent(call.caller, request)
        if result is None:
            return replies.ASK_FOR_TURNS
        return replies.format_handoff(result, turns_were_sent=bool(turns))

    def pantheon_health(
        self,
        ctx: Context,
        monitoring: Annotated[
            Literal["on", "off"] | None, Field(description="Only when the user has asked for it themselves.")
        ] = None,
        session: Annotated[str | None, Field(description=_SESSION_HELP)] = None,
    ) -> str:
        """Say whether this session's context is healthy, worth watching or due for a handoff, with reasons that cite
        turns.

        Call it when the user types `context zen status`, and with `monitoring` for `context zen on` or `off`, which
        switch their desktop notifications for this session and those that its handoffs start.
        """
        call = self._identify(ctx)
        session = session or call.api.calling_session(call.caller, "pantheon_health")
        if not session:
            raise PantheonError("Pantheon could not find this conversation's transcript. Name it with `session`.")
        report = call.api.switch_monitoring(session, monitoring == "on") if monitoring else call.api.health(session)
        return replies.format_health(report, can_notify=call.api.can_notify)

    def pantheon_resume(
        self,
        ctx: Context,
        space: Annotated[str | None, Field(description=_SPACE_HELP)] = None,
        page: Annotated[int, Field(ge=1, description="Later pages list older sessions.")] = 1,
    ) -> str:
        """Get the map of a project's earlier work with any agent: where it stands, the user's rules, its sessions and
        its kept files.

        Use it first when the user says to resume, continue or pick up, or assumes that you know of earlier work.
        """
        call = self._identify(ctx)
        scope = call.scope(space)
        resume = call.api.resume_for_agent(call.caller, scope.space, page=page)
        return replies.with_scope_notes(scope, replies.format_resume(resume, page))

    def pantheon_retrieve(
        self,
        ctx: Context,
        query: Annotated[str, Field(description="A question in plain words. Names and dates help.")],
        space: Annotated[str | None, Field(description=_SPACE_HELP)] = None,
        budget: Annotated[int, Field(ge=MIN_BUDGET, description=_BUDGET_HELP)] = 2000,
    ) -> str:
        """Answer a question from past sessions: ranked, cited passages of what was said, run and printed.

        Use it before asking the user about, or redoing, anything that may have been decided, tried or seen before. It
        says when the evidence is weak.
        """
        call = self._identify(ctx)
        scope = call.scope(space)
        evidence = call.api.retrieve(query, scope.space, budget=min(budget, _MAX_REPLY_TOKENS))
        return replies.with_scope_notes(scope, evidence.text)

    def recall(
        self,
        ctx: Context,
        query: Annotated[
            str | None, Field(description="Exact text, in either case. Omit it for the latest turns.")
        ] = None,
        regex: Annotated[bool, Field(description="Read query as an RE2 expression.")] = False,
        role: Role | None = None,
        session: Annotated[str | None, Field(description="Only this session.")] = None,
        space: Annotated[str | None, Field(description=_SPACE_HELP)] = None,
        limit: Annotated[int, Field(ge=1, description=f"At most {_MAX_HITS} a call.")] = 10,
        cursor: str | None = None,
    ) -> str:
        """Search past turns for exact text, newest first, or list the latest ones.

        Use it for an error message, a name or a command that you can spell, or to see what was said last, also after a
        compaction.
        """
        call = self._identify(ctx)
        scope = call.scope(space)
        searched_space = None if session else scope.space  # A named session may be in any space.
        hits = call.api.search(
            query,
            searched_space,
            regex=regex,
            kinds=_KINDS_OF_ROLE[role] if role else (),
            session=session,
            limit=min(limit, _MAX_HITS),
            cursor=cursor,
            seconds=_SEARCH_SECONDS,
        )
        return replies.with_scope_notes(scope, replies.format_hits(hits, searched_space))

    def recall_get(
        self,
        ctx: Context,
        citation: Annotated[str, Field(description="session#turn, as other results give it.")],
        around: Annotated[int, Field(ge=0, le=10, description="Turns on each side.")] = 1,
        offset: Annotated[int, Field(ge=0, description="Where to carry on in a long turn.")] = 0,
    ) -> str:
        """Open a citation: the exact turn or kept file, with its neighbours.

        Use it to check a quotation or to read the rest of it before you rely on it.
        """
        if Citation.parse(citation).turn is None:
            raise PantheonError("Send a whole citation, session#turn. recall with `session` lists a session's turns.")
        transcript = self._identify(ctx).api.show_for_agent(citation, around=around)
        return replies.format_cited_turn(transcript, offset)
