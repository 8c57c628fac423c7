"""Turns the response to a Copilot Chat request into turns.

VS Code saves a response twice. The display parts are what the user saw:

    [{"value": "I read "}, {"kind": "inlineReference", ...}, {"kind": "toolInvocationSerialized", ...}]

The rounds, in the result's metadata, are what the model exchanged with its tools:

    {"toolCallRounds": [{"response": "Building.", "toolCalls": [{"id": "c1", "name": "read_file", "arguments": "{}"}]}],
     "toolCallResults": {"c1": {"content": [{"value": "BACKEND = 1"}]}}}
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pantheon_desktop.clients.parsing.content import (
    as_text,
    decode_if_json,
    get_nested,
    objects_in,
    str_or_empty,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn
from pantheon_desktop.core.records import Turn

_TOOL_ACTIONS = action_table(
    shell="run_in_terminal",
    read="read_file",
    edit="create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file apply_patch",
    plan="manage_todo_list",
    agent="runSubagent",
)
# Display parts that hold only the editor's own state.
_IGNORED_KINDS = {
    "codeblockUri",
    "mcpServersStarting",
    "prepareToolInvocation",
    "progressMessage",
    "progressTask",
    "progressTaskSerialized",
    "undoStop",
}
# The fields in which a tool's result, a tree of prompt elements, has its text and its branches.
_RESULT_TREE_FIELDS = ("content", "value", "node", "children", "text")
# A bare code fence at either end of a text. The editor displays an edit between two of them.
_EDIT_FENCE = re.compile(r"^\s*```\s*\n|\n```\s*$")


def response_turns(display_parts: list[Json], metadata: Any) -> Iterator[Turn]:
    """Return a response's turns, from the rounds if they have every call, and otherwise from the display parts.

    Only the rounds have the tools' arguments and results, but only the display has all of a failed request.
    """
    rounds = objects_in(get_nested(metadata, "toolCallRounds"))
    calls_in_rounds = sum(len(objects_in(round_.get("toolCalls"))) for round_ in rounds)
    calls_displayed = sum(part.get("kind") == "toolInvocationSerialized" for part in display_parts)

    if calls_in_rounds and calls_in_rounds >= calls_displayed:
        return _turns_from_rounds(rounds, get_nested(metadata, "toolCallResults"), display_parts)
    return _turns_from_display(display_parts)


def _turns_from_rounds(rounds: list[Json], results: Any, display_parts: list[Json]) -> Iterator[Turn]:
    """Yield the turns of each round. The thinking and the exit codes come from the display parts."""
    for turn in _turns_from_display(display_parts):
        if turn.kind == "thinking":
            yield turn

    terminal_runs = [part["toolSpecificData"] for part in display_parts if _terminal_command(part)]
    for round_ in rounds:
        yield Turn(kind="reply", text=str_or_empty(round_.get("response")).strip())

        for call in objects_in(round_.get("toolCalls")):
            name = str_or_empty(call.get("name"))
            call_id = str_or_empty(call.get("id"))
            turn = tool_call_turn(name, _TOOL_ACTIONS.get(name, ""), call_id, decode_if_json(call.get("arguments")))
            failed = turn.action == "shell" and _pop_exit_code(terminal_runs, turn.subject) != 0
            yield turn

            if result := get_nested(results, call_id):
                yield Turn(kind="tool_result", text="".join(_result_texts(result)), call=call_id, failed=failed)


def _terminal_command(part: Json) -> Any:
    """Return the command that a display part ran in the terminal, or None."""
    return get_nested(part, "toolSpecificData", "commandLine", "original")


def _pop_exit_code(terminal_runs: list[Json], command: str) -> object:
    """Remove the first run of a command from the list, and return its exit code, or 0 if that is unknown.

    Runs are matched by their command because the display parts do not share the rounds' call ids.
    """
    for run in terminal_runs:
        if run["commandLine"]["original"] == command:
            terminal_runs.remove(run)
            return get_nested(run, "terminalCommandState", "exitCode") or 0
    return 0


def _result_texts(node: Any) -> Iterator[str]:
    """Yield the strings in a tool's result, in order."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _result_texts(child)
    elif isinstance(node, dict):
        for field in _RESULT_TREE_FIELDS:
            yield from _result_texts(node.get(field))


def _turns_from_display(display_parts: list[Json]) -> Iterator[Turn]:
    """Yield the turns that the user saw. Each run of text parts becomes one reply.

    A reply is yielded even if it is empty, because a turn's position in its entry is part of its id.
    """
    fragments: list[str] = []
    for part in display_parts:
        kind = part.get("kind")
        if kind in (None, "markdownContent"):
            fragments.append(str_or_empty(part.get("value") or get_nested(part, "content", "value")))
        elif kind == "inlineReference":
            fragments.append(_reference_text(part))
        elif kind not in _IGNORED_KINDS:
            text = "".join(fragments)
            fragments = []
            if kind == "textEditGroup":
                text = _EDIT_FENCE.sub("", text)
            yield Turn(kind="reply", text=text.strip())
            yield from _activity_turns(part)
    yield Turn(kind="reply", text="".join(fragments).strip())


def _reference_text(part: Json) -> str:
    """Return the name of a file or a symbol that is linked in the middle of a sentence, as Markdown code."""
    target = part["inlineReference"]
    path = str_or_empty(get_nested(target, "path") or get_nested(target, "uri", "path"))
    name = part.get("name") or get_nested(target, "name") or PurePosixPath(path).name
    return f"`{name}`"


def _activity_turns(part: Json) -> Iterator[Turn]:
    """Yield the turns for a display part that is not text: thinking, an edit, a command or another tool's call."""
    tool = str_or_empty(part.get("toolId"))
    call_id = str_or_empty(part.get("toolCallId"))

    if part["kind"] == "thinking":
        yield _thinking_turn(part)
    elif part["kind"] == "textEditGroup":
        yield _edit_turn(part)
    elif command := _terminal_command(part):
        output = str_or_empty(get_nested(part, "toolSpecificData", "terminalCommandOutput", "text"))
        exit_code = get_nested(part, "toolSpecificData", "terminalCommandState", "exitCode")
        yield tool_call_turn(tool, "shell", call_id, {"command": command})
        yield Turn(kind="tool_result", text=output, call=call_id, failed=bool(exit_code))
    elif part["kind"] == "toolInvocationSerialized":
        description = part.get("invocationMessage")  # Text, or an object that has the text in `value`.
        yield tool_call_turn(tool, "", call_id, get_nested(description, "value") or description)
    else:
        yield unknown_record_turn(part)


def _thinking_turn(part: Json) -> Turn:
    value = part.get("value") or ""
    thoughts = value if isinstance(value, list) else [value]
    return Turn(kind="thinking", text="\n".join(map(as_text, thoughts)))


def _edit_turn(part: Json) -> Turn:
    """Return a call for an edit such as `{"uri": {"path": "/work/store.py"}, "edits": [[{"text": "..."}]]}`."""
    content = "".join(str_or_empty(edit.get("text")) for group in part["edits"] for edit in objects_in(group))
    path = str_or_empty(get_nested(part, "uri", "fsPath") or get_nested(part, "uri", "path"))
    return tool_call_turn("edit", "edit", f"{path}/{len(content)}", {"path": path, "content": content})
