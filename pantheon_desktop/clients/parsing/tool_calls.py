"""Makes the turns of tool calls, in terms that no client owns.

Each client has its own names for its tools. An adapter maps those names to actions: "shell", "read", "edit", "plan",
"ask" or "agent". Any other tool has an empty action.
"""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, fields_text, join_lines, str_or_empty, text_of
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Kind, Turn

REPLACEMENT_FIELDS = (
    ("old_string", "new_string"),
    ("oldText", "newText"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
)
"""The names that clients give to the old text and the new text of an edit."""

_PATH_FIELDS = ("file_path", "path", "notebook_path", "filePath", "absolute_path", "target_file", "targetFile")
_SHELL_SCRIPT_FLAGS = ("-c", "-lc", "-Command", "/c")
# *** Update File: src/app.py
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)


def action_table(**names: str) -> dict[str, str]:
    """Return the action of each tool, given the tools' names for each action, separated by spaces.

    `shell="bash powershell"` gives {"bash": "shell", "powershell": "shell"}.
    """
    action_by_tool = {}
    for action, tools in names.items():
        for tool in tools.split():
            action_by_tool[tool] = action
    return action_by_tool


def tool_call_turn(name: str, action: str, call: str, arguments: Any) -> Turn:
    """Return the turn for a call of the tool `name`. `call` is the client's id for the call, which its result shares.

    The turn's text starts with the command or the file that the call acts on, and holds every argument.
    """
    turn = Turn(kind="tool_call", tool=name, action=action, call=call, details=details.of_call(action, arguments))
    if not isinstance(arguments, dict):
        turn.text = as_text(arguments or "")
    elif action == "shell":
        turn.subject = _command_line(arguments.get("command") or arguments.get("cmd") or "")
        turn.text = join_lines(turn.subject, fields_text(arguments, "command", "cmd"))
    elif action in ("read", "edit") and (path_field := _path_field(arguments)):
        other_arguments = {field: value for field, value in arguments.items() if field != path_field}
        turn.subject = str_or_empty(arguments[path_field])
        turn.files = (turn.subject,)
        turn.text = join_lines(turn.subject, _edit_text(other_arguments))
    else:
        turn.text = fields_text(arguments)

    # A patch names its files in its text. It can come through a tool of its own, or through the shell.
    may_be_a_patch = action == "edit" or turn.subject.startswith("apply_patch")
    if may_be_a_patch and not turn.files:
        turn.action = "edit"
        turn.files = tuple(_PATCHED_FILE.findall(turn.text))
        turn.subject = ", ".join(turn.files)

    if not turn.text:
        turn.text = name
    return turn


def user_command_turn(command: str, output: str, *, failed: bool, cut: bool = False) -> Turn:
    """Return the turn for a shell command that the user ran in the client, with its output."""
    detail = details.user_command(command)
    return Turn(kind="other", text=f"! {command}\n{output}", failed=failed, cut=cut, details=(detail,))


def block_turn(block: Json, text_kind: Kind, action_by_tool: Mapping[str, str], entry: Entry) -> Turn:
    """Return the turn for a content block of Anthropic's API, in which several clients store their messages.

    `text_kind` is the kind of turn that a text block becomes, which depends on who sent the message.

        {"type": "tool_use", "id": "c1", "name": "bash", "input": {"command": "make"}}
        {"type": "tool_result", "tool_use_id": "c1", "content": "No rule", "is_error": true}
    """
    block_type = block.get("type")
    if block_type == "tool_use":
        name = str_or_empty(block.get("name"))
        return tool_call_turn(name, action_by_tool.get(name, ""), str_or_empty(block.get("id")), block.get("input"))
    if block_type == "tool_result":
        return Turn(
            kind="tool_result",
            text=text_of(block.get("content"), entry),
            call=str_or_empty(block.get("tool_use_id")),
            failed=bool(block.get("is_error")),
        )
    if block_type in ("thinking", "redacted_thinking"):
        return Turn(kind="thinking", text=str_or_empty(block.get("thinking")))
    if block_type == "text":
        return Turn(kind=text_kind, text=text_of(block, entry))
    return Turn(kind="other", text=text_of(block, entry))


def _path_field(arguments: Json) -> str | None:
    """Return the name of the argument that holds a file's path, if there is one."""
    for field in _PATH_FIELDS:
        if arguments.get(field):
            return field
    return None


def _command_line(command: Any) -> str:
    """Return a command as a person would type it, whether it is given as a string or as a list of words."""
    if not isinstance(command, list):
        return as_text(command)

    words = [as_text(word) for word in command]
    # ["bash", "-lc", "make"], or ["pwsh", "-NoProfile", "-Command", "make"]
    is_wrapped_in_a_shell = len(words) in (3, 4) and words[-2] in _SHELL_SCRIPT_FLAGS
    if is_wrapped_in_a_shell:
        return words[-1]
    if words and words[0] == "apply_patch":
        return "\n".join(words)
    return shlex.join(words)


def _edit_text(arguments: Json) -> str:
    """Return a file tool's arguments as text: replacements as the lines of a diff, and a new file as its content."""
    edits = arguments.get("edits")
    if isinstance(edits, list) and all(isinstance(edit, dict) for edit in edits):
        diffs = [_edit_text(edit) for edit in edits]
        return join_lines(*diffs, fields_text(arguments, "edits"))

    for old_field, new_field in REPLACEMENT_FIELDS:
        if new_field in arguments:
            removed = _prefix_lines("-", arguments.get(old_field))
            added = _prefix_lines("+", arguments[new_field])
            return join_lines(fields_text(arguments, old_field, new_field), "@@", removed, added)

    return join_lines(fields_text(arguments, "content"), as_text(arguments.get("content", "")))


def _prefix_lines(prefix: str, text: Any) -> str:
    if not text:
        return ""
    return prefix + as_text(text).replace("\n", f"\n{prefix}")
