"""Describes tool calls in terms that no client owns."""

import re
import shlex
from typing import Any

from pantheon_desktop.clients.content import as_text, fields_text, string
from pantheon_desktop.clients.jsonl import Json
from pantheon_desktop.records import Turn

_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_PATH_FIELDS = ("file_path", "path", "notebook_path")
_REPLACEMENTS = (("old_string", "new_string"), ("oldText", "newText"))


def tool_call(name: str, action: str, call: str, arguments: Any) -> Turn:
    """A call's text starts with what it acts on, and holds every argument."""
    turn = Turn(kind="tool_call", tool=name, action=action, call=call)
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
    for old, new in _REPLACEMENTS:
        if new in arguments:
            diff = _prefixed("-", arguments.get(old)), _prefixed("+", arguments[new])
            return _lines(fields_text(arguments, old, new), "@@", *diff)
    return _lines(fields_text(arguments, "content"), as_text(arguments.get("content", "")))


def _prefixed(sign: str, text: Any) -> str:
    return sign + as_text(text).replace("\n", f"\n{sign}") if text else ""


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
