"""The tools of the archive. Their descriptions are sent in every session, so each word has to earn its place."""

from functools import partial
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import BaseModel, Field

from pantheon_desktop.app.desktop.delivery import deliver
from pantheon_desktop.app.handoffs import NOT_STORED
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.core.settings import MIN_BUDGET
from pantheon_desktop.core.text import clip
from pantheon_desktop.server import replies
from pantheon_desktop.server.call_context import Calls, Space

_ASK_FOR_TURNS = (
    "Pantheon could not find this conversation's transcript, so nothing is saved yet. Call pantheon_handoff again "
    'with `turns`: every turn that you can still see, oldest first and word for word, as {"role", "text"}.'
)
_ACCOUNT = (
    "Optional: your own distilled working state, kept beside the extracted one. Lists of short sentences under "
    "objective, state, decisions, constraints, rejected, artifacts, open, next. "
    "End one with its [session#turn] if you have it."
)
_ROLES: dict[str, tuple[Kind, ...]] = {
    "user": ("prompt",),
    "assistant": ("reply",),
    "tool": ("tool_result", "tool_call"),
}
_SEARCH_SECONDS = 5
_MOST_HITS = 20

Role = Literal["user", "assistant", "tool"]
Budget = Annotated[int, Field(ge=MIN_BUDGET, description="Tokens, at most 3400.")]
_MAX_BUDGET = 3400


class SuppliedTurn(BaseModel):
    role: Role
    text: str


class Tools:
    def __init__(self, calls: Calls) -> None:
        self._call_of = calls

    def pantheon_handoff(
        self,
        ctx: Context,
        target: Annotated[str | None, Field(description="Who it is for: codex, chatgpt, research, pointer…")] = None,
        artifacts: Annotated[list[str] | None, Field(description="Project files to keep with the session.")] = None,
        turns: Annotated[list[SuppliedTurn] | None, Field(description="Only when a reply asks for them.")] = None,
        session: Annotated[str | None, Field(description="Another session's id. Default: this one.")] = None,
        space: Annotated[str | None, Field(description="The project that supplied turns belong to.")] = None,
        budget: Annotated[int | None, Field(ge=MIN_BUDGET, description="Tokens, at most 3400.")] = None,
        account: Annotated[dict[str, list[str]] | None, Field(description=_ACCOUNT)] = None,
        copy: Annotated[bool, Field(description="Also put it on the user's clipboard.")] = False,
    ) -> str:
        """Save this session and get a short, cited handoff for the next agent. Use it when the user wants to hand off,
        switch agents or continue elsewhere, types `context zen handoff`, or when your context is nearly full. It needs
        no arguments: it reads your transcript itself."""
        call = self._call_of(ctx)
        caller = call.caller
        if copy and not call.has_a_desktop:
            raise PantheonError("This Pantheon is on another machine, so it cannot copy. Call again without `copy`.")
        # An agent that only reads another session's handoff must not leave it waiting for the next session.
        is_to_be_delivered = copy or bool(turns) or not session
        session = session or call.app.calling_session(caller, "pantheon_handoff")
        if turns:
            said = [(_ROLES[turn.role][0], turn.text) for turn in turns]
            space = None if session else call.space_to_write(space)
            session = call.app.archive_turns(said, caller, session=session, space=space)
        if not session:
            return _ASK_FOR_TURNS
        make = partial(
            call.app.handoff,
            session,
            target=target,
            account=account,
            artifacts=artifacts or (),
            within=caller.cwd,
            deliver=is_to_be_delivered,
        )
        handoff = make(budget=budget and min(budget, _MAX_BUDGET))
        if handoff.tokens > _MAX_BUDGET:  # The settings or a profile allow more than one reply can hold.
            handoff = make(budget=_MAX_BUDGET)
        call.tidy_up()
        saved = "Session" if NOT_STORED in (handoff.warning or "") else "Saved session"
        notes = [f"{saved} {handoff.session.id}. Another agent can call pantheon_resume, or be given the text above."]
        if copy:
            notes.append(deliver(handoff, call.app.paths()["handoffs"][0]).message)
        if handoff.artifacts:
            notes.append(f"Kept: {clip(', '.join(handoff.artifacts), 400)}.")
        if turns and not handoff.session.partial:
            notes.append("Its own transcript was used, so the turns that you sent were not stored.")
        if handoff.session.partial:
            notes.append(f'To save later turns, send them with session="{handoff.session.id}".')
        return f"{handoff.text}\n{' '.join(notes)}\n{clip(handoff.warning or '', 1000)}".strip()

    def pantheon_health(
        self,
        ctx: Context,
        monitoring: Annotated[
            Literal["on", "off"] | None, Field(description="Only when the user has asked for it themselves.")
        ] = None,
        session: Annotated[str | None, Field(description="Another session's id. Default: this one.")] = None,
    ) -> str:
        """Say whether this session's context is healthy, worth watching or due for a handoff, with reasons that cite
        turns. Call it when the user types `context zen status`, and with `monitoring` for `context zen on` or `off`,
        which switch their desktop notifications for this session and those that its handoffs start."""
        call = self._call_of(ctx)
        session = session or call.app.calling_session(call.caller, "pantheon_health")
        if not session:
            raise PantheonError("Pantheon could not find this conversation's transcript. Name it with `session`.")
        report = call.app.health(session)
        if monitoring:
            call.app.set_monitoring(report.session.id, monitoring == "on")
            report = call.app.health(session)
        return replies.health(report, notifies=call.is_watched and call.has_a_desktop)

    def pantheon_resume(
        self,
        ctx: Context,
        space: Space = None,
        page: Annotated[int, Field(ge=1, description="Later pages list older sessions.")] = 1,
    ) -> str:
        """Get the map of a project's earlier work with any agent: where it stands, the user's rules, its sessions and
        its kept files. Use it first when the user says to resume, continue or pick up, or assumes that you know of
        earlier work."""
        call = self._call_of(ctx)

        def read(scope: str | None) -> str:
            is_own_space = bool(scope and call.caller.cwd) and scope == call.app.space_at(call.caller.cwd)
            found = call.app.resume(scope, page=page, target="mcp", checkout=call.caller.cwd if is_own_space else None)
            return found.text + (f"\n\nThere is more: call again with page={page + 1}." if found.more else "")

        return call.reading(space, read)

    def pantheon_retrieve(
        self,
        ctx: Context,
        query: Annotated[str, Field(description="A question in plain words. Names and dates help.")],
        space: Space = None,
        budget: Budget = 2000,
    ) -> str:
        """Answer a question from past sessions: ranked, cited passages of what was said, run and printed. Use it before
        asking the user about, or redoing, anything that may have been decided, tried or seen before. It says when the
        evidence is weak."""
        call = self._call_of(ctx)
        return call.reading(space, lambda scope: call.app.retrieve(query, scope, budget=min(budget, _MAX_BUDGET)).text)

    def recall(
        self,
        ctx: Context,
        query: Annotated[
            str | None, Field(description="Exact text, in either case. Omit it for the latest turns.")
        ] = None,
        regex: Annotated[bool, Field(description="Read query as an RE2 expression.")] = False,
        role: Role | None = None,
        session: Annotated[str | None, Field(description="Only this session.")] = None,
        space: Space = None,
        limit: Annotated[int, Field(ge=1, description="At most 20 a call.")] = 10,
        cursor: str | None = None,
    ) -> str:
        """Search past turns for exact text, newest first, or list the latest ones. Use it for an error message, a name
        or a command that you can spell, or to see what was said last, also after a compaction."""
        call = self._call_of(ctx)

        def read(scope: str | None) -> str:
            found = call.app.search(
                query,
                None if session else scope,
                regex=regex,
                kinds=_ROLES[role] if role else (),
                session=session,
                limit=min(limit, _MOST_HITS),
                cursor=cursor,
                seconds=_SEARCH_SECONDS,
            )
            return replies.hits(found, None if session else scope)

        return call.reading(space, read)

    def recall_get(
        self,
        ctx: Context,
        citation: Annotated[str, Field(description="session#turn, as other results give it.")],
        around: Annotated[int, Field(ge=0, le=10, description="Turns on each side.")] = 1,
        offset: Annotated[int, Field(ge=0, description="Where to carry on in a long turn.")] = 0,
    ) -> str:
        """Open a citation: the exact turn or kept file, with its neighbours. Use it to check a quotation or to read the
        rest of it before you rely on it."""
        if Citation.parse(citation).turn is None:
            raise PantheonError("Send a whole citation, session#turn. recall with `session` lists a session's turns.")
        return replies.turns(self._call_of(ctx).app.show(citation, around=around, drafts=False), offset)
