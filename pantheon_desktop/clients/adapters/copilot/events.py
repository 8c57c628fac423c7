"""Reads the events of a Copilot CLI session."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.copilot.todos import steps_in
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    content_of,
    count,
    fields_text,
    object_in,
    objects,
    side_file,
    string,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import actions, tool_call, user_command
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

_ACTIONS = actions(
    shell="bash powershell",
    read="view",
    edit="edit create apply_patch str_replace_editor",
    agent="task",
    ask="ask_user",
)
# Copies of what other events hold, and the client's own state.
_SILENT = (
    *("model.", "hook.", "permission.", "assistant.turn_", "subagent.", "system.message", "tool.execution_start"),
    *("session.permissions_", "session.model_change", "session.mode_changed", "session.shutdown", "skill.invoked"),
    *("session.compaction_start", "session.plan_changed", "session.info"),
)
_SAVED_OUTPUT = re.compile(r"Output too large to read at once [^\n]*Saved to: ([^\n]*-copilot-tool-output-[\w-]+\.txt)")
_FAILED = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code -?[1-9]\d*>\s*\Z")
_REFUSED = re.compile(r"The user rejected this tool call\.?(?: User feedback: (.*))?", re.DOTALL)
_ANSWER = re.compile(r"User (?:selected|responded):\s*(.+)", re.DOTALL)
_PLAN_FEEDBACK = re.compile(r"Plan not approved\. User feedback:(.*)Please update the plan", re.DOTALL)
_DIALOGS = ("ask_user", "exit_plan_mode")


class _State(msgspec.Struct, omit_defaults=True):
    dialogs: dict[str, str] = {}
    """The tool of each call that waits for the user, by the call's id. A result does not name its tool."""


class EventParser:
    def __init__(self, all_events: Callable[[], Iterator[Json]], saved: bytes) -> None:
        self._all_events = all_events
        self._state = msgspec.json.decode(saved, type=_State)
        self._user_commands: dict[str, str] = {}

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        content = content_of(object_in(record, "data"), ("content", "toolCallId", "summaryContent"), ())
        return Entry(key=string(record.get("id")), content=content, subagent=string(record.get("agentId")))

    def interpret(self, record: Json, entry: Entry) -> None:
        kind, data = string(record.get("type")), record["data"]
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = object_in(data, "context")
            entry.cwd, entry.facts["branch"] = string(context.get("cwd")), string(context.get("branch"))
        elif kind == "user.message":
            _user(data, entry)
        elif kind == "assistant.message":
            _reply(data, entry)
            self._state.dialogs |= {turn.call: turn.tool for turn in entry.turns if turn.tool in _DIALOGS}
        elif kind == "tool.user_requested":
            entry.turns.append(Turn(kind="other", text=f"! {self._note_user_command(data)}"))
        elif kind == "tool.execution_complete":
            entry.turns.append(self._outcome(data, entry))
        elif kind == "session.usage_record":
            _usage(data["usage"], entry)
        elif kind == "session.compaction_complete" and data.get("success", True):
            entry.turns.append(Turn(kind="summary", text=string(data.get("summaryContent")), compaction=True))
        elif kind == "hook.end":
            entry.turns.append(Turn(kind="injected", text=string(at(data, "output", "additionalContext"))))
        elif kind == "system.notification":
            entry.turns.append(Turn(kind="injected", text=data["content"]))
        elif kind in ("session.error", "abort"):
            entry.turns.append(_stop(kind, data))
        elif not kind.startswith(_SILENT):
            entry.turns.append(unknown_record(record))

    def _outcome(self, data: Json, entry: Entry) -> Turn:
        result = _result(data, entry)
        if data.get("isUserRequested") and (command := self._user_command(result.call)):
            return user_command(command, result.text, failed=result.failed, cut=result.cut)
        result.details = _decision(self._state.dialogs.pop(result.call, ""), result)
        return result

    def _note_user_command(self, request: Json) -> str:
        command = string(at(request, "arguments", "command")) or fields_text(request)
        self._user_commands[string(request.get("toolCallId"))] = command
        return command

    def _user_command(self, call: str) -> str:
        """Return a `!` command. One that began in an earlier pass is read again, as a bookmark may not hold it."""
        if call not in self._user_commands:
            for event in self._all_events():
                if event.get("type") == "tool.user_requested":
                    self._note_user_command(object_in(event, "data"))
        return self._user_commands.get(call, "")


def _usage(usage: Json, entry: Entry) -> None:
    is_conversation = entry.subagent or usage.get("interactionType") == "conversation-agent"
    if is_conversation and (tokens := count(usage.get("inputTokens"))):
        entry.facts |= {"tokens": tokens, "window": count(usage.get("maxPromptTokens"))}


def _stop(kind: str, data: Json) -> Turn:
    """Describe an error or an abort."""
    turn = Turn(kind="other", text=string(data.get("message")) or fields_text(data))
    if kind == "session.error":
        turn.details = (details.failure(turn.text, string(data.get("errorType"))),)
    elif string(data.get("reason")).startswith("user"):
        turn.details = (details.INTERRUPTION,)
    return turn


def _decision(dialog: str, result: Turn) -> details.Details:
    """Read what the user decided about a call from its result."""
    if result.failed and (refused := _REFUSED.match(result.text)):
        return (details.refusal(refused[1] or ""),)
    if dialog == "ask_user" and (answer := _ANSWER.match(result.text)):
        return (details.answer("0", answer[1]),)
    if dialog == "exit_plan_mode" and result.text.startswith("Plan approved"):
        return (details.APPROVAL,)
    if dialog == "exit_plan_mode" and result.text.startswith("Plan not approved"):
        feedback = _PLAN_FEEDBACK.match(result.text)
        return (details.refusal(feedback[1].strip() if feedback else ""),)
    return ()


def _user(data: Json, entry: Entry) -> None:
    text = string(data["content"])
    if entry.subagent or data.get("source", "user") != "user" or data.get("isAutopilotContinuation"):
        entry.turns.append(Turn(kind="injected", text=text))
    else:
        mid_turn = (details.MID_TURN,) if data.get("delivery") == "steering" else ()
        entry.turns.append(Turn(kind="prompt", text=text, details=mid_turn))
    added = string(data.get("transformedContent")).replace(text, "", 1)
    entry.asides = list(filter(None, [re.sub("<current_datetime>.*?</current_datetime>", "", added).strip()]))


def _reply(data: Json, entry: Entry) -> None:
    entry.turns.append(Turn(kind="thinking", text=string(data.get("reasoningText"))))
    entry.turns.append(Turn(kind="reply", text=string(data.get("content"))))
    entry.turns += map(_call, objects(data.get("toolRequests")))
    entry.facts["model"] = string(data.get("model"))


def _call(request: Json) -> Turn:
    name, arguments = string(request.get("name")), request.get("arguments")
    turn = tool_call(name, _ACTIONS.get(name, ""), string(request.get("toolCallId")), arguments)
    if name == "exit_plan_mode" and (summary := string(at(arguments, "summary"))):
        turn.details = (details.plan(summary),)  # It is what the user is shown, and approves.
    elif name == "sql":
        turn.details = steps_in(string(at(arguments, "query")))
    return turn


def _result(data: Json, entry: Entry) -> Turn:
    text, cut = as_text(at(data, "result", "content") or at(data, "error", "message") or data.get("error") or ""), False
    if saved := _SAVED_OUTPUT.match(text):
        whole = side_file(Path(saved[1]), entry)
        text, cut = (text, True) if whole is None else (whole, False)
    failed = data.get("success") is False or bool(at(data, "shellExecution", "exitCode"))
    failed = failed or bool(_FAILED.search(text[-100:]))  # Older versions give the exit code only there.
    return Turn(kind="tool_result", text=text, call=string(data.get("toolCallId")), failed=failed, cut=cut)
