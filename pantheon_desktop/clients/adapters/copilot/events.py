"""Turns the events of a Copilot CLI session into entries.

Each line of the file is an event. A subagent's events also have an `agentId`.

    {"type": "user.message", "id": "e1", "timestamp": "2026-03-02T09:05:00Z", "data": {"content": "Use SQLite"}}
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.copilot.todos import steps_in
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    fields_text,
    get_nested,
    identifying_content,
    inner_object,
    objects_in,
    read_side_file,
    str_or_empty,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn, user_command_turn
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

_TOOL_ACTIONS = action_table(
    shell="bash powershell",
    read="view",
    edit="edit create apply_patch str_replace_editor",
    agent="task",
    ask="ask_user",
)
_DIALOG_TOOLS = ("ask_user", "exit_plan_mode")
_CONTENT_FIELDS = ("content", "toolCallId", "summaryContent")

# Events that repeat what other events hold, or that hold only the client's own state.
_IGNORED_TYPE_PREFIXES = (
    "assistant.turn_",
    "hook.",
    "model.",
    "permission.",
    "session.compaction_start",
    "session.info",
    "session.mode_changed",
    "session.model_change",
    "session.permissions_",
    "session.plan_changed",
    "session.shutdown",
    "skill.invoked",
    "subagent.",
    "system.message",
    "tool.execution_start",
)

_CURRENT_TIME_BLOCK = re.compile("<current_datetime>.*?</current_datetime>")
# "Output too large to read at once (40 KB). Saved to: /tmp/17-copilot-tool-output-a1.txt"
_SAVED_OUTPUT = re.compile(r"Output too large to read at once [^\n]*Saved to: ([^\n]*-copilot-tool-output-[\w-]+\.txt)")
# "<exited with exit code 2>" or "<shellId: 0 completed with exit code 2>", at the end of a command's output.
_FAILING_EXIT_CODE = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code -?[1-9]\d*>\s*\Z")
_EXIT_CODE_CHARACTERS = 100

# How the result of a call starts, for each decision of the user's. The group is what the user typed or chose.
_REFUSED = re.compile(r"The user rejected this tool call\.?(?: User feedback: (.*))?", re.DOTALL)
_ANSWER = re.compile(r"User (?:selected|responded):\s*(.+)", re.DOTALL)
_PLAN_FEEDBACK = re.compile(r"Plan not approved\. User feedback:(.*)Please update the plan", re.DOTALL)


class _ParserState(msgspec.Struct, omit_defaults=True):
    """What the parser remembers between two passes over a file."""

    dialogs: dict[str, str] = {}
    """The tool of each call that waits for the user, by the call's id. A result does not name its tool."""


class EventParser:
    """Turns Copilot CLI's events into entries. It implements `append_log.Parser`.

    `read_all_events` reads the file again from the top, and `saved` is what an earlier parser's `save` returned.
    """

    def __init__(self, read_all_events: Callable[[], Iterator[Json]], saved: bytes) -> None:
        self._read_all_events = read_all_events
        self._state = msgspec.json.decode(saved, type=_ParserState)
        self._user_commands: dict[str, str] = {}
        """Each `!` command, by its call's id."""

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        content = identifying_content(inner_object(record, "data"), _CONTENT_FIELDS, ())
        return Entry(key=str_or_empty(record.get("id")), content=content, subagent=str_or_empty(record.get("agentId")))

    def interpret(self, record: Json, entry: Entry) -> None:
        event_type = str_or_empty(record.get("type"))
        data = record["data"]

        if event_type in ("session.start", "session.resume", "session.context_changed"):
            context = inner_object(data, "context")
            entry.cwd = str_or_empty(context.get("cwd"))
            entry.facts["branch"] = str_or_empty(context.get("branch"))
        elif event_type == "session.usage_record":
            _read_usage(data["usage"], entry)
        elif event_type == "user.message":
            _read_user_message(data, entry)
        elif event_type == "assistant.message":
            self._read_reply(data, entry)
        elif event_type == "tool.user_requested":
            command = self._remember_user_command(data)
            entry.turns.append(Turn(kind="other", text=f"! {command}"))
        elif event_type == "tool.execution_complete":
            entry.turns.append(self._completion_turn(data, entry))
        elif turn := _notice_turn(event_type, data):
            entry.turns.append(turn)
        elif not event_type.startswith(_IGNORED_TYPE_PREFIXES):
            entry.turns.append(unknown_record_turn(record))

    def _read_reply(self, data: Json, entry: Entry) -> None:
        """Add the thinking, the text and the tool calls of an `assistant.message` event to `entry`.

        {"model": "gpt-5", "reasoningText": "Hm", "content": "Building.", "toolRequests": [...]}
        """
        entry.turns.append(Turn(kind="thinking", text=str_or_empty(data.get("reasoningText"))))
        entry.turns.append(Turn(kind="reply", text=str_or_empty(data.get("content"))))
        calls = [_call_turn(request) for request in objects_in(data.get("toolRequests"))]
        entry.turns += calls
        entry.facts["model"] = str_or_empty(data.get("model"))

        for call in calls:
            if call.tool in _DIALOG_TOOLS:
                self._state.dialogs[call.call] = call.tool

    def _completion_turn(self, data: Json, entry: Entry) -> Turn:
        """Return the turn for a `tool.execution_complete` event, which ends an agent's call or a user's `!` command."""
        result = _result_turn(data, entry)
        if data.get("isUserRequested") and (command := self._find_user_command(result.call)):
            return user_command_turn(command, result.text, failed=result.failed, cut=result.cut)

        dialog_tool = self._state.dialogs.pop(result.call, "")
        result.details = _user_decision(dialog_tool, result)
        return result

    def _remember_user_command(self, request: Json) -> str:
        """Remember and return the command of a `tool.user_requested` event."""
        command = str_or_empty(get_nested(request, "arguments", "command")) or fields_text(request)
        self._user_commands[str_or_empty(request.get("toolCallId"))] = command
        return command

    def _find_user_command(self, call_id: str) -> str:
        """Return the `!` command with this id, or an empty string.

        The saved state may hold no text, so a command that began in an earlier pass is read from the file again.
        """
        if call_id not in self._user_commands:
            for event in self._read_all_events():
                if event.get("type") == "tool.user_requested":
                    self._remember_user_command(inner_object(event, "data"))
        return self._user_commands.get(call_id, "")


def _read_usage(usage: Json, entry: Entry) -> None:
    """Note the size of the context on `entry`, unless the model was called for something besides the conversation."""
    is_conversation = entry.subagent or usage.get("interactionType") == "conversation-agent"
    if is_conversation and (tokens := token_count(usage.get("inputTokens"))):
        entry.facts["tokens"] = tokens
        entry.facts["window"] = token_count(usage.get("maxPromptTokens"))


def _read_user_message(data: Json, entry: Entry) -> None:
    """Add a `user.message` event to `entry`. What the client added before sending the message becomes an aside.

    {"content": "Use SQLite", "transformedContent": "<current_datetime>...</current_datetime> Use SQLite"}
    """
    text = str_or_empty(data["content"])
    is_from_a_program = entry.subagent or data.get("source", "user") != "user" or data.get("isAutopilotContinuation")
    if is_from_a_program:
        entry.turns.append(Turn(kind="injected", text=text))
    elif data.get("delivery") == "steering":
        entry.turns.append(Turn(kind="prompt", text=text, details=(details.MID_TURN,)))
    else:
        entry.turns.append(Turn(kind="prompt", text=text))

    added_context = str_or_empty(data.get("transformedContent")).replace(text, "", 1)
    added_context = _CURRENT_TIME_BLOCK.sub("", added_context).strip()
    if added_context:
        entry.asides.append(added_context)


def _notice_turn(event_type: str, data: Json) -> Turn | None:
    """Return the turn for a summary, a hook's context, a notification, an error or an abort, and otherwise None."""
    if event_type == "session.compaction_complete" and data.get("success", True):
        return Turn(kind="summary", text=str_or_empty(data.get("summaryContent")), compaction=True)
    if event_type == "hook.end":
        return Turn(kind="injected", text=str_or_empty(get_nested(data, "output", "additionalContext")))
    if event_type == "system.notification":
        return Turn(kind="injected", text=data["content"])
    if event_type in ("session.error", "abort"):
        return _stop_turn(event_type, data)
    return None


def _stop_turn(event_type: str, data: Json) -> Turn:
    """Return the turn for an error or an abort."""
    turn = Turn(kind="other", text=str_or_empty(data.get("message")) or fields_text(data))
    if event_type == "session.error":
        turn.details = (details.failure(turn.text, str_or_empty(data.get("errorType"))),)
    elif str_or_empty(data.get("reason")).startswith("user"):
        turn.details = (details.INTERRUPTION,)
    return turn


def _call_turn(request: Json) -> Turn:
    """Return the turn for a request such as `{"toolCallId": "c1", "name": "bash", "arguments": {"command": "ls"}}`."""
    name = str_or_empty(request.get("name"))
    arguments = request.get("arguments")
    turn = tool_call_turn(name, _TOOL_ACTIONS.get(name, ""), str_or_empty(request.get("toolCallId")), arguments)

    if name == "exit_plan_mode" and (summary := str_or_empty(get_nested(arguments, "summary"))):
        turn.details = (details.plan(summary),)  # The summary is what the user is shown, and approves.
    elif name == "sql":
        turn.details = steps_in(str_or_empty(get_nested(arguments, "query")))
    return turn


def _result_turn(data: Json, entry: Entry) -> Turn:
    """Return the turn for a tool's result, with the full output if the client saved that in a file.

    {"toolCallId": "c1", "success": true, "result": {"content": "No rule"}, "shellExecution": {"exitCode": 2}}
    """
    turn = Turn(kind="tool_result", call=str_or_empty(data.get("toolCallId")))
    turn.text = as_text(
        get_nested(data, "result", "content") or get_nested(data, "error", "message") or data.get("error") or ""
    )

    if saved := _SAVED_OUTPUT.match(turn.text):
        full_output = read_side_file(Path(saved[1]), entry)
        if full_output is None:
            turn.cut = True
        else:
            turn.text = full_output

    # Older versions give the exit code only in the output.
    ends_in_failure = _FAILING_EXIT_CODE.search(turn.text[-_EXIT_CODE_CHARACTERS:])
    turn.failed = bool(
        data.get("success") is False or get_nested(data, "shellExecution", "exitCode") or ends_in_failure
    )
    return turn


def _user_decision(dialog_tool: str, result: Turn) -> details.Details:
    """Read what the user decided about a call from its result. `dialog_tool` is empty unless the call was a dialog."""
    if result.failed and (refused := _REFUSED.match(result.text)):
        return (details.refusal(refused[1] or ""),)
    if dialog_tool == "ask_user" and (answer := _ANSWER.match(result.text)):
        return (details.answer("0", answer[1]),)
    if dialog_tool == "exit_plan_mode" and result.text.startswith("Plan approved"):
        return (details.APPROVAL,)
    if dialog_tool == "exit_plan_mode" and result.text.startswith("Plan not approved"):
        feedback = _PLAN_FEEDBACK.match(result.text)
        return (details.refusal(feedback[1].strip() if feedback else ""),)
    return ()
