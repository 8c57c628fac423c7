"""Reads the rows of a Claude Code session."""

import re
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code import dialogs
from pantheon_desktop.clients.adapters.claude_code.messages import (
    injected_turn,
    is_from_a_person,
    plan_turns,
    typed_turn,
)
from pantheon_desktop.clients.adapters.claude_code.queue import MessageQueue
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    blocks_of,
    content_of,
    count,
    fields_text,
    object_in,
    side_file,
    string,
    text_of,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import START, Entry, Identity
from pantheon_desktop.core.records import Turn

# Copies of what other rows hold, and the client's own state.
_SILENT_ROWS = {
    *("api-request", "api-request-blob", "api-request-shape", "api-request-route", "last-prompt"),
    *("call-started", "mode", "permission-mode", "tools-used", "cost-state", "atis-latch", "progress"),
    *("file-history-snapshot", "file-history-delta"),
}
_VARYING_FIELDS = ("parentUuid", "logicalParentUuid", "sessionId", "cwd", "gitBranch", "version", "slug", "usage")
_SILENT_ATTACHMENTS = {"prompt_snapshot", "deferred_tools_record"}
_ACTIONS = {
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate"), "plan"),
    **dict.fromkeys(("Agent", "Task"), "agent"),
    "Read": "read",
    "AskUserQuestion": "ask",
}
_SUMMARY = "This session is being continued from a previous conversation"
_TOOL_LOADED = "Tool loaded."
_RECAP_FOOTER = "(disable recaps in /config)"
_SAVED_OUTPUT = re.compile(r"<persisted-output>\s.{0,100}?saved to: .*?([\w-]+)[\\/]tool-results[\\/]([\w.-]+)")
_CUT_OUTPUT = re.compile(r"\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.")
_SIDECHAIN_ROWS_KEPT = 200
_RECENT_ROWS_KEPT = 8


class _State(msgspec.Struct, omit_defaults=True):
    reply: str = ""
    """The last model call whose usage was counted."""
    linked: bool = False
    """The previous row named its parent, so a row that names none means it."""
    after_caveat: bool = False
    after_boundary: bool = False
    sidechains: dict[str, str] = {}
    """The subagent of each recent row, for versions that kept them in the main file."""
    recent_rows: list[str] = []
    queue: MessageQueue = msgspec.field(default_factory=MessageQueue)


class RowParser:
    """Turns one file's rows into entries, and can carry on from where an earlier parser stopped."""

    def __init__(self, path: Path, project_folder: Path, identity: Identity, saved: bytes) -> None:
        self._path = path
        self._project_folder = project_folder
        self._session = f"{identity.parent or ''}/{identity.native_id}"
        self._is_subagent = identity.parent is not None
        self._state = msgspec.json.decode(saved, type=_State)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        uuid = string(record.get("uuid"))
        return Entry(
            key=uuid or string(record.get("timestamp")),
            content=content_of(object_in(record, "message"), ("content", "attachment"), _VARYING_FIELDS),
            link=uuid and f"{self._session}/{uuid}",
            cwd=string(record.get("cwd")),
            subagent=self._subagent_of(record, uuid),
        )

    def interpret(self, record: Json, entry: Entry) -> None:
        kind = record.get("type")
        by_agent = self._is_subagent or bool(entry.subagent)
        if kind in _SILENT_ROWS:
            pass
        elif kind == "assistant":
            self._assistant(record, entry)
        elif kind == "user":
            self._user(record, entry, by_agent=by_agent)
        elif kind == "attachment":
            self._attachment(record, entry, by_agent=by_agent)
        elif kind == "system":
            self._system(record, entry)
        elif kind == "queue-operation":
            self._state.queue.read(record, entry)
        else:
            self._about_the_session(record, entry)
        queue = self._state.queue
        if (queue.removed or queue.dequeued) and not by_agent and _moves_on(record, entry):
            entry.earlier = queue.untraced(self._path, entry.time)
        if entry.link and not entry.subagent:
            self._link(record, entry)

    def _link(self, row: Json, entry: Entry) -> None:
        state = self._state
        parent = string(row.get("parentUuid") or row.get("logicalParentUuid"))
        # Parallel calls and background work hang results off older rows. That is not a rewind.
        is_output = row.get("type") in ("assistant", "progress") or any(t.kind == "tool_result" for t in entry.turns)
        if parent and not is_output:
            entry.follows = f"{self._session}/{parent}"
        elif not parent and state.linked and (_has_a_prompt(entry) or "planContent" in row):
            entry.follows = START
        state.linked = bool(parent)
        state.recent_rows = [*state.recent_rows[1 - _RECENT_ROWS_KEPT :], entry.key]

    def _subagent_of(self, row: Json, uuid: str) -> str:
        if self._is_subagent or not uuid or not row.get("isSidechain"):
            return ""
        known = self._state.sidechains
        subagent = string(row.get("agentId")) or known.get(string(row.get("parentUuid")), uuid)
        known[uuid] = subagent
        if len(known) > _SIDECHAIN_ROWS_KEPT:
            del known[next(iter(known))]
        return f"agent-{subagent}"

    def _about_the_session(self, row: Json, entry: Entry) -> None:
        kind = row.get("type")
        if kind == "ai-title":
            entry.facts["title"] = string(row.get("aiTitle"))
        elif kind == "agent-name":
            entry.facts["title"] = string(row.get("agentName"))
        elif kind == "custom-title":
            entry.facts["name"] = string(row.get("customTitle"))
        elif kind == "pr-link":
            address = string(row["prUrl"])
            entry.turns.append(
                Turn(kind="other", text=f"Pull request: {address}", details=(details.pull_request(address),))
            )
        elif kind == "summary":
            title = string(row["summary"])
            entry.turns.append(Turn(kind="other", text=f"A conversation's title: {title}"))
            if row.get("leafUuid") in self._state.recent_rows:  # Most are about other sessions of the project.
                entry.facts["title"] = title
        else:
            entry.turns.append(unknown_record(row))

    def _assistant(self, row: Json, entry: Entry) -> None:
        message = row["message"]
        model = string(message.get("model"))
        by_model = model != "<synthetic>" and not row.get("isApiErrorMessage")
        entry.turns += [_assistants_turn(block, row, entry, by_model) for block in blocks_of(message["content"])]
        usage = message.get("usage") or {}
        tokens = count(*map(usage.get, ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")))
        call = f"{message.get('id') or entry.key}/{tokens}"
        if by_model and tokens and call != self._state.reply:
            self._state.reply = call
            entry.facts |= {"model": model, "tokens": tokens}
        entry.facts["branch"] = string(row.get("gitBranch"))

    def _user(self, row: Json, entry: Entry, *, by_agent: bool) -> None:
        state = self._state
        blocks = blocks_of(row["message"]["content"])
        entry.turns += [self._result(block, row, entry) for block in blocks if block.get("type") == "tool_result"]
        text = text_of([block for block in blocks if block.get("type") != "tool_result"], entry)
        is_beside_a_result = bool(entry.turns)
        if row.get("isCompactSummary") or text.startswith(_SUMMARY):
            entry.turns.append(Turn(kind="summary", text=text, compaction=not state.after_boundary))
            state.after_boundary, state.queue.has_compacted = False, True
            return
        if by_agent or not is_from_a_person(row) or (is_beside_a_result and text == _TOOL_LOADED):
            entry.turns.append(injected_turn(text))
        elif plan := plan_turns(row, text):
            entry.turns += plan
        else:
            turn = typed_turn(text, entry, is_local=state.after_caveat or row.get("rowSource") == "local")
            if is_beside_a_result and turn.kind == "prompt":  # It was typed as the user allowed the call.
                turn.details = (details.MID_TURN,)
            entry.turns.append(turn)
        state.after_caveat = text.startswith(("<local-command-caveat>", "Caveat: "))
        if text and not by_agent:
            state.queue.arrive(text, starts_a_turn=not is_beside_a_result and _has_a_prompt(entry))
        if _has_a_prompt(entry):
            scripted = string(row.get("entrypoint")).startswith("sdk") and not row.get("origin")
            entry.facts |= {"mode": "background" if scripted else "interactive", "branch": string(row.get("gitBranch"))}

    def _result(self, block: Json, row: Json, entry: Entry) -> Turn:
        text = text_of(block.get("content"), entry)
        cut = " truncated] ..." in text and bool(_CUT_OUTPUT.search(text))
        if saved := _SAVED_OUTPUT.search(text, 0, 2000):
            # Found from the transcript's own place: the recorded path may be another machine's, or anything at all.
            whole = side_file(self._project_folder / saved[1] / "tool-results" / saved[2], entry)
            text, cut = (text, True) if whole is None else (text[: saved.start()] + whole, False)
        call = string(block.get("tool_use_id"))
        result = Turn(kind="tool_result", text=text, call=call, failed=bool(block.get("is_error")), cut=cut)
        result.details = dialogs.of_result(result, row.get("toolUseResult"))
        return result

    def _attachment(self, row: Json, entry: Entry, *, by_agent: bool) -> None:
        attachment = row["attachment"]
        kind = attachment.get("type")
        if kind == "queued_command":
            text = text_of(attachment.get("prompt"), entry)
            is_typed = attachment.get("commandMode", "prompt") == "prompt" and is_from_a_person(attachment)
            if is_typed and not by_agent:
                turn = typed_turn(text, entry)
                turn.details += (details.MID_TURN,)
            else:
                turn = injected_turn(text)
            entry.turns.append(turn)
            self._state.queue.cross_off(text)
        elif kind not in _SILENT_ATTACHMENTS and attachment.get("itemCount") != 0:
            rendered = "\n".join(text_of(part.get("content"), entry) for part in blocks_of(row.get("rendered")))
            entry.turns.append(Turn(kind="injected", text=rendered or fields_text(attachment)))

    def _system(self, row: Json, entry: Entry) -> None:
        subtype = row.get("subtype")
        if subtype == "compact_boundary":
            self._state.after_boundary = True
            entry.turns.append(Turn(kind="other", text="Conversation compacted", compaction=True))
        elif subtype == "stop_hook_summary":
            entry.turns.append(Turn(kind="other", text=text_of(row.get("hookErrors"), entry)))
        elif subtype == "away_summary":
            text = string(row.get("content"))
            recap = details.recap(text.removesuffix(_RECAP_FOOTER).strip())
            entry.turns.append(Turn(kind="other", text=text, details=(recap,)))
        elif subtype == "api_error":
            entry.turns.append(_failed_attempt(row))
        elif subtype != "turn_duration":
            entry.turns.append(Turn(kind="other", text=as_text(row.get("content") or row)))


def _assistants_turn(block: Json, row: Json, entry: Entry, by_model: bool) -> Turn:
    kind = block.get("type")
    if kind in ("tool_use", "server_tool_use"):
        name, arguments = string(block.get("name")), block.get("input")
        call = tool_call(name, _ACTIONS.get(name, ""), string(block.get("id")), arguments)
        call.details += dialogs.of_call(name, arguments)
        return call
    if kind in ("thinking", "redacted_thinking"):
        return Turn(kind="thinking", text=string(block.get("thinking")))
    turn = Turn(kind="reply" if by_model and kind == "text" else "other", text=text_of(block, entry))
    turn.cut = bool(row.get("isAbortedMidStream"))
    if row.get("isApiErrorMessage"):
        turn.details = (details.failure(turn.text, string(row.get("error"))),)
    return turn


def _failed_attempt(row: Json) -> Turn:
    """Make the turn for a model call that failed, and that the client is about to try again."""
    error = row.get("error")
    nested = (at(error, "error", "error", "message"), at(error, "error", "message"), at(error, "message"))
    message = next(filter(None, map(string, nested)), "") or as_text(error or row.get("content") or "")
    status = str(at(error, "status") or "")
    text = f"API error {status}: {message}" if status else f"API error: {message}"
    return Turn(kind="other", text=text, details=(details.failure(message, status),))


def _has_a_prompt(entry: Entry) -> bool:
    return any(turn.kind == "prompt" and turn.text for turn in entry.turns)


def _moves_on(row: Json, entry: Entry) -> bool:
    """Say whether a row comes after any attachment that a removed message could have had."""
    if row.get("type") == "user":
        return all(turn.kind not in ("tool_result", "summary") for turn in entry.turns) and not row.get("isMeta")
    return row.get("type") == "assistant"
