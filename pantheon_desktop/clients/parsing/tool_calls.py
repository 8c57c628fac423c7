"""Describes tool calls in terms that no client owns."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, fields_text, string, text_of
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Kind, Turn

_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_PATH_FIELDS = ("file_path", "path", "notebook_path", "filePath", "absolute_path", "target_file", "targetFile")
REPLACEMENTS = (
    ("old_string", "new_string"),
    ("oldText", "newText"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
)


def tool_call(name: str, action: str, call: str, arguments: Any) -> Turn:
    """A call's text starts with what it acts on, and holds every argument."""
    turn = Turn(kind="tool_call", tool=name, action=action, call=call, details=details.of_call(action, arguments))
    if not isinstance(arguments, dict):
        turn.text = as_text(arguments or "")
    elif action == "shell":
        turn.subject = _command_line(arguments.get("command") or arguments.get("cmd") or "")
        turn.text = _lines(turn.subject, fields_text(arguments, "command", "cmd"))
    elif action in ("read", "edit") and (field := next(filter(arguments.get, _PATH_FIELDS), None)):
        turn.subject = string(arguments[field])
        turn.files = (turn.subject,)
        rest = {name: value for name, value in arguments.items() if name != field}
        turn.text = _lines(turn.subject, _change(rest))
    else:
        turn.text = fields_text(arguments)
    if not turn.files and (action == "edit" or turn.subject.startswith("apply_patch")):
        turn.files = tuple(_PATCHED_FILE.findall(turn.text))
        turn.action, turn.subject = "edit", ", ".join(turn.files)
    turn.text = turn.text or name
    return turn


def user_command(command: str, output: str, *, failed: bool, cut: bool = False) -> Turn:
    """Describe a shell command that the user ran in the client, with its output."""
    ran = details.user_command(command)
    return Turn(kind="other", text=f"! {command}\n{output}", failed=failed, cut=cut, details=(ran,))


def block_turn(block: Json, said: Kind, actions: Mapping[str, str], entry: Entry) -> Turn:
    """One of the content blocks of Anthropic's API, in which several clients store their messages."""
    kind = block.get("type")
    if kind == "tool_use":
        name = string(block.get("name"))
        return tool_call(name, actions.get(name, ""), string(block.get("id")), block.get("input"))
    if kind == "tool_result":
        text, call = text_of(block.get("content"), entry), string(block.get("tool_use_id"))
        return Turn(kind="tool_result", text=text, call=call, failed=bool(block.get("is_error")))
    if kind in ("thinking", "redacted_thinking"):
        return Turn(kind="thinking", text=string(block.get("thinking")))
    return Turn(kind=said if kind == "text" else "other", text=text_of(block, entry))


def actions(**names: str) -> dict[str, str]:
    """What each tool does, from `shell="bash powershell"` and the like."""
    return {name: action for action, listed in names.items() for name in listed.split()}


def _command_line(command: Any) -> str:
    if not isinstance(command, list):
        return as_text(command)
    words = [as_text(word) for word in command]
    wrapped_in_a_shell = len(words) >= 3 and words[-2] in ("-c", "-lc", "-Command", "/c")
    if wrapped_in_a_shell and len(words) <= 4:
        return words[-1]
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)


def _change(arguments: Json) -> str:
    """Replacements as the lines of a diff, and a new file as its content."""
    edits = arguments.get("edits")
    if isinstance(edits, list) and all(isinstance(edit, dict) for edit in edits):
        return _lines(*map(_change, edits), fields_text(arguments, "edits"))
    for old, new in REPLACEMENTS:
        if new in arguments:
            diff = _prefixed("-", arguments.get(old)), _prefixed("+", arguments[new])
            return _lines(fields_text(arguments, old, new), "@@", *diff)
    return _lines(fields_text(arguments, "content"), as_text(arguments.get("content", "")))


def _prefixed(sign: str, text: Any) -> str:
    return sign + as_text(text).replace("\n", f"\n{sign}") if text else ""


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
