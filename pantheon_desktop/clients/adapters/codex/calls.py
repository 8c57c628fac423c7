"""Pairs Codex's tool calls with the fullest of the results that it writes for each.

One call can leave three records, of which the last two both hold its result:

    {"type": "function_call", "name": "exec_command", "call_id": "c1", "arguments": "{…}"}
    {"type": "CommandExecution", "id": "c1", "command": ["make"], "aggregated_output": "…", "exit_code": 2}
    {"type": "function_call_output", "call_id": "c1", "output": "…"}

A tool that is called from a script leaves only the second record.
"""

import contextlib
import re
from typing import Any, Literal, NamedTuple

import msgspec

from pantheon_desktop.clients.adapters.codex.scripts import todo_list_in
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, blocks_of, get_nested, str_or_empty, text_of
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn

_ACTIONS = action_table(
    shell="exec_command shell shell_command container.exec local_shell_call",
    edit="apply_patch",
    plan="update_plan",
    ask="request_user_input",
    agent="spawn_agent",
)
_FAILED_STATUSES = ("failed", "declined")
_FAILURE_OPENINGS = (
    "apply_patch verification failed",
    "Script failed",
    "exec_command failed",
    "failed to parse function",
)
_EXIT_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (?P<status>-?\d+)$", re.MULTILINE)
# "exec command rejected by user". It must be the whole result: "rejected by user approval settings" is by a policy.
_REFUSAL = re.compile(
    r"(?:Script failed\n.*Script error:\n)?"
    r'(?:(?:exec command|patch) rejected by user|exec_command failed .*Rejected\(\\?"rejected by user\\?"\)\W*)\s*',
    re.DOTALL,
)
_ABORTED = re.compile(r"(?:Wall time: [\d.]+ seconds\n)?aborted by user")
# "…900 tokens truncated…", "... command output truncated", or "[... omitted 40 of 300 lines"
_TRUNCATION_MARK = re.compile(
    r"…\d+ (?:tokens|chars) truncated…|\.\.\. command output truncated|\[\.\.\. omitted \d+ of"
)

_MAX_RECENT_CALLS = 64
_MAX_RECENT_RESULTS = 16

_Progress = Literal["called", "running", "finished"]


class _Output(NamedTuple):
    """A tool's output as the model was shown it."""

    text: str
    failed: bool
    is_running: bool = False


class CallTracker(msgspec.Struct, omit_defaults=True):
    """Follows recent tool calls, so that each call and its final result become turns only once.

    It is stored in bookmarks, so the encoded names must not change.
    """

    progress: dict[str, _Progress] = msgspec.field(default_factory=dict, name="recent")
    """How far each recent call has got, by its id."""
    result_digests: list[str] = msgspec.field(default_factory=list, name="shown")
    """The digests of recent results, which a script's own output tends to repeat."""

    def read(self, record_type: str, payload: Json, entry: Entry) -> bool:
        """Add the turns of a record about a tool to `entry`. Return False for a record of any other type."""
        if record_type in ("function_call", "custom_tool_call", "local_shell_call", "web_search_call"):
            self._read_call(record_type, payload, entry)
        elif record_type in ("function_call_output", "custom_tool_call_output"):
            self._read_output(payload, entry)
        elif record_type in ("CommandExecution", "exec_command_end"):
            self._read_command(record_type, payload, entry)
        elif record_type == "FileChange":
            self._read_file_change(payload, entry)
        elif record_type == "McpToolCall":
            self._read_mcp_call(payload, entry)
        else:
            return False
        return True

    def _read_call(self, record_type: str, payload: Json, entry: Entry) -> None:
        name = str_or_empty(payload.get("name")) or record_type
        action = _ACTIONS.get(name, "")
        namespace = str_or_empty(payload.get("namespace"))
        if namespace.startswith("mcp__"):
            name = f"{namespace}__{name}"

        raw_arguments = payload.get("arguments") or payload.get("input") or payload.get("action")
        arguments = raw_arguments
        if record_type == "function_call":
            arguments = _decode_object(raw_arguments) or raw_arguments

        call = tool_call_turn(name, action, str_or_empty(payload.get("call_id")), arguments)
        if name == "exec":
            call.details = todo_list_in(str_or_empty(raw_arguments))
        entry.turns.append(call)
        self._set_progress(call.call, "called")

    def _read_output(self, payload: Json, entry: Entry) -> None:
        """Read the result that the model was shown. It is cut shorter than an item's, but older files have no other."""
        call_id = str_or_empty(payload.get("call_id"))
        if self.progress.get(call_id) == "finished":
            return

        content = payload.get("output")
        if isinstance(content, list):
            content = [block for block in blocks_of(content) if not self._repeats_a_result(block)]
        fields = _decode_object(content)
        output = _parse_output(content, fields, entry)

        result = _result_turn(call_id, output.text, failed=output.failed)
        result.details += _answer_details(fields.get("answers"))
        if output.is_running:
            result.details += (details.RUNNING,)
        entry.turns.append(result)
        self._set_progress(call_id, "running" if output.is_running else "finished")

    def _repeats_a_result(self, block: Json) -> bool:
        """Return whether a block of a script's output only prints a result that already has a turn."""
        printed = _decode_object(block.get("text"))
        content = printed.get("output") or printed.get("content")
        if not content:
            return False
        return derive_id(text_of(content, Entry())) in self.result_digests

    def _read_command(self, record_type: str, payload: Json, entry: Entry) -> None:
        call_id = str_or_empty(payload.get("call_id") or payload.get("id"))
        if payload.get("source") == "user_shell":  # This is a `!` command, which a message repeats.
            return
        # The old event has less than the output that follows it, unless the command outlasted its call.
        if record_type == "exec_command_end" and self.progress.get(call_id) == "called":
            return

        call = tool_call_turn("exec_command", "shell", call_id, {"cmd": payload.get("command")})
        output = str_or_empty(payload.get("aggregated_output")) or _stdout_and_stderr(payload)
        failed = bool(payload.get("exit_code")) or payload.get("status") in _FAILED_STATUSES
        self._finish(call, output, entry, failed=failed)

    def _read_file_change(self, item: Json, entry: Entry) -> None:
        """Read a patch that was applied or declined.

        {"type": "FileChange", "id": "c2", "changes": {"/work/shop/a.py": {"unified_diff": "…", "move_path": null}}}
        """
        changes = item["changes"]
        files = []
        move_targets = []
        diffs = []
        for path, change in changes.items():
            files.append(path)
            diff = change.get("unified_diff") or change.get("content") or ""
            diffs.append(f"{path}\n{diff}")
            if target := str_or_empty(change.get("move_path")):
                move_targets.append(target)
        files += move_targets

        call = Turn(
            kind="tool_call",
            tool="apply_patch",
            action="edit",
            call=as_text(item["id"]),
            text="\n".join(diffs),
            files=tuple(files),
            subject=", ".join(files),
        )
        self._finish(call, _stdout_and_stderr(item), entry, failed=item.get("status") in _FAILED_STATUSES)

    def _read_mcp_call(self, item: Json, entry: Entry) -> None:
        name = f"mcp__{item['server']}__{item['tool']}"
        result = item.get("result") or {}
        output = text_of(result.get("content") or item.get("error"), entry)
        failed = item.get("status") == "failed" or bool(result.get("isError"))
        call = tool_call_turn(name, action="", call=as_text(item["id"]), arguments=item.get("arguments"))
        self._finish(call, output, entry, failed=failed)

    def _finish(self, call: Turn, output: str, entry: Entry, *, failed: bool) -> None:
        """Add a call's final result to `entry`. Add the call too if it has no turn yet, as when a script made it."""
        call_id = call.call
        if self.progress.get(call_id) == "finished":
            return

        if call_id not in self.progress:
            entry.turns.append(call)
        entry.turns.append(_result_turn(call_id, output, failed=failed))

        self.result_digests.append(derive_id(output))
        del self.result_digests[:-_MAX_RECENT_RESULTS]
        self._set_progress(call_id, "finished")

    def _set_progress(self, call_id: str, progress: _Progress) -> None:
        self.progress[call_id] = progress
        if len(self.progress) > _MAX_RECENT_CALLS:
            del self.progress[self._call_to_forget()]

    def _call_to_forget(self) -> str:
        """Return the oldest call that is not running, because a server can run for hours, or else the oldest call."""
        for call_id, progress in self.progress.items():
            if progress != "running":
                return call_id
        return next(iter(self.progress))


def _parse_output(content: Any, fields: Json, entry: Entry) -> _Output:
    """Read a tool's output in either of its forms. `fields` is the output decoded as JSON, or is empty."""
    # {"output": "No rule", "metadata": {"exit_code": 2}}
    if "output" in fields and isinstance(fields.get("metadata"), dict):
        return _Output(as_text(fields["output"]), failed=bool(fields["metadata"].get("exit_code")))

    # "Process exited with code 2\nOutput:\nNo rule". Only the header counts, because a command can print anything.
    text = text_of(content, entry)
    header_end = text.find("\nOutput:")
    header = text[:header_end] if header_end >= 0 else ""

    exit_status = _EXIT_STATUS.search(header)
    failed = exit_status["status"] != "0" if exit_status else text.startswith(_FAILURE_OPENINGS)
    return _Output(text, failed, is_running="Process running with session ID" in header)


def _result_turn(call_id: str, text: str, *, failed: bool) -> Turn:
    # Each plain search is much faster than its pattern, and rules out nearly all output.
    cut = ("truncated" in text or "omitted" in text) and bool(_TRUNCATION_MARK.search(text))
    is_refused = "rejected by user" in text and _REFUSAL.fullmatch(text)

    result = Turn(kind="tool_result", text=text, call=call_id, failed=failed, cut=cut)
    if is_refused:
        result.failed = True
        result.details = (details.refusal(),)
    elif _ABORTED.match(text):
        result.failed = True
    return result


def _answer_details(answers: Any) -> details.Details:
    """Return what the user chose for each question of a dialog, with any note that they typed beside it.

    {"db": {"answers": ["SQLite", "user_note: for now"]}}
    """
    if not isinstance(answers, dict):
        return ()

    described = []
    for key, answer in answers.items():
        choices = get_nested(answer, "answers")
        if choices and isinstance(choices, list):
            words = "\n".join(str_or_empty(choice).removeprefix("user_note: ") for choice in choices)
            described.append(details.answer(key, words))
    return tuple(described)


def _stdout_and_stderr(payload: Json) -> str:
    return str_or_empty(payload.get("stdout")) + str_or_empty(payload.get("stderr"))


def _decode_object(value: Any) -> Json:
    """Return the JSON object that a string holds, or an empty object if the value is anything else."""
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(value, type=dict)
    return {}
