"""Pairs Codex's tool calls with the fullest of the results that it writes for each."""

import contextlib
import re
from typing import Any, Literal

import msgspec

from pantheon_desktop.clients.adapters.codex.scripts import todo_list_in
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, at, blocks_of, string, text_of
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn

_ACTIONS = {
    **dict.fromkeys(("exec_command", "shell", "shell_command", "container.exec", "local_shell_call"), "shell"),
    "apply_patch": "edit",
    "update_plan": "plan",
    "request_user_input": "ask",
    "spawn_agent": "agent",
}
_EXIT_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_FAILURES = ("apply_patch verification failed", "Script failed", "exec_command failed", "failed to parse function")
# Whole phrases only: "rejected by user approval settings" is a policy's doing.
_REFUSED = re.compile(
    r"(?:Script failed\n.*Script error:\n)?"
    r'(?:(?:exec command|patch) rejected by user|exec_command failed .*Rejected\(\\?"rejected by user\\?"\)\W*)\s*',
    re.DOTALL,
)
_ABORTED = re.compile(r"(?:Wall time: [\d.]+ seconds\n)?aborted by user")
_CUT_OUTPUT = re.compile(r"…\d+ (?:tokens|chars) truncated…|\.\.\. command output truncated|\[\.\.\. omitted \d+ of")
_CALLS_KEPT = 64

_Progress = Literal["called", "running", "finished"]


class Calls(msgspec.Struct, omit_defaults=True):
    recent: dict[str, _Progress] = {}
    shown: list[str] = []
    """Digests of recent results, which a script's own output tends to repeat."""

    def read(self, kind: str, payload: Json, entry: Entry) -> bool:
        """Add the record's turns to `entry`, if it is about a tool."""
        if kind in ("function_call", "custom_tool_call", "local_shell_call", "web_search_call"):
            self._call(kind, payload, entry)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(payload, entry)
        elif kind in ("CommandExecution", "exec_command_end"):
            self._command(payload, entry, is_item=kind == "CommandExecution")
        elif kind == "FileChange":
            self._file_change(payload, entry)
        elif kind == "McpToolCall":
            name = f"mcp__{payload['server']}__{payload['tool']}"
            result = payload.get("result") or {}
            text = text_of(result.get("content") or payload.get("error"), entry)
            failed = payload.get("status") == "failed" or bool(result.get("isError"))
            self._finished(tool_call(name, "", as_text(payload["id"]), payload.get("arguments")), text, failed, entry)
        else:
            return False
        return True

    def _call(self, kind: str, payload: Json, entry: Entry) -> None:
        given = payload.get("arguments") or payload.get("input") or payload.get("action")
        name = string(payload.get("name")) or kind
        action = _ACTIONS.get(name, "")
        if string(payload.get("namespace")).startswith("mcp__"):
            name = f"{payload['namespace']}__{name}"
        call = string(payload.get("call_id"))
        arguments = (kind == "function_call" and _json_object(given)) or given
        turn = tool_call(name, action, call, arguments)
        if name == "exec":
            turn.details = todo_list_in(string(given))
        entry.turns.append(turn)
        self._note(call, "called")

    def _output(self, payload: Json, entry: Entry) -> None:
        """What the model was shown: cut shorter than an item's output, but the only result in older files."""
        call = string(payload.get("call_id"))
        if self.recent.get(call) == "finished":
            return
        output = payload.get("output")
        if isinstance(output, list):
            output = [block for block in blocks_of(output) if not self._repeats_a_result(block)]
        wrapped, header = _json_object(output) or {}, ""
        if "output" in wrapped and isinstance(wrapped.get("metadata"), dict):
            text, failed = as_text(wrapped["output"]), bool(wrapped["metadata"].get("exit_code"))
        else:
            text = text_of(output, entry)
            header = text[: max(0, text.find("\nOutput:"))]
            status = _EXIT_STATUS.search(header)
            failed = status[1] != "0" if status else text.startswith(_FAILURES)
        result = _result(call, text, failed)
        result.details += _answers(wrapped.get("answers"))
        is_running = "Process running with session ID" in header
        if is_running:
            result.details += (details.RUNNING,)
        entry.turns.append(result)
        self._note(call, "running" if is_running else "finished")

    def _repeats_a_result(self, block: Json) -> bool:
        printed = _json_object(block.get("text")) or {}
        text = printed.get("output") or printed.get("content")
        return bool(text) and derive_id(text_of(text, Entry())) in self.shown

    def _command(self, payload: Json, entry: Entry, *, is_item: bool) -> None:
        call = string(payload.get("call_id") or payload.get("id"))
        if payload.get("source") == "user_shell":  # A `!` command, which a message repeats.
            return
        # An old event has less than the output that follows it, unless the command outlasted its call.
        if not is_item and self.recent.get(call) == "called":
            return
        output = string(payload.get("aggregated_output")) or string(payload.get("stdout")) + string(
            payload.get("stderr")
        )
        failed = bool(payload.get("exit_code")) or payload.get("status") in ("failed", "declined")
        self._finished(tool_call("exec_command", "shell", call, {"cmd": payload.get("command")}), output, failed, entry)

    def _file_change(self, item: Json, entry: Entry) -> None:
        changes = item["changes"]
        diffs = (
            f"{path}\n{change.get('unified_diff') or change.get('content') or ''}" for path, change in changes.items()
        )
        moved = filter(None, (string(change.get("move_path")) for change in changes.values()))
        files = (*changes, *moved)
        call = Turn(
            kind="tool_call", tool="apply_patch", action="edit", call=as_text(item["id"]), text="\n".join(diffs)
        )
        call.files, call.subject = files, ", ".join(files)
        output = string(item.get("stdout")) + string(item.get("stderr"))
        self._finished(call, output, item.get("status") in ("failed", "declined"), entry)

    def _finished(self, call: Turn, output: str, failed: bool, entry: Entry) -> None:
        """Record a finished item. One that a script started has had no call of its own."""
        if self.recent.get(call.call) == "finished":
            return
        if call.call not in self.recent:
            entry.turns.append(call)
        entry.turns.append(_result(call.call, output, failed))
        self.shown = [*self.shown[-15:], derive_id(output)]
        self._note(call.call, "finished")

    def _note(self, call: str, progress: _Progress) -> None:
        self.recent[call] = progress
        if len(self.recent) > _CALLS_KEPT:
            oldest = min(self.recent, key=lambda call: self.recent[call] == "running")  # A server can run for hours.
            del self.recent[oldest]


def _result(call: str, text: str, failed: bool) -> Turn:
    cut = ("truncated" in text or "omitted" in text) and bool(_CUT_OUTPUT.search(text))
    result = Turn(kind="tool_result", text=text, call=call, failed=failed, cut=cut)
    if "rejected by user" in text and _REFUSED.fullmatch(text):
        result.failed, result.details = True, (details.refusal(),)
    elif _ABORTED.match(text):
        result.failed = True
    return result


def _answers(by_question: Any) -> details.Details:
    """Read what the user chose in a dialog, and any note that they typed beside it."""
    if not isinstance(by_question, dict):
        return ()
    found = []
    for key, given in by_question.items():
        choices = at(given, "answers")
        if choices and isinstance(choices, list):
            words = "\n".join(string(choice).removeprefix("user_note: ") for choice in choices)
            found.append(details.answer(key, words))
    return tuple(found)


def _json_object(text: Any) -> Json | None:
    if isinstance(text, str) and text.startswith("{"):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(text, type=dict)
    return None
