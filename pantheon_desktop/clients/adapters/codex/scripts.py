"""Reads the to-do list from a script of Codex's. A call to `update_plan` there leaves no record of its own."""

import json
import re

from pantheon_desktop.clients.parsing import details

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_OTHER_TEXT = r"'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`|//[^\n]*|/\*.*?\*/"
# Strings and comments are matched too, so that a call which is only quoted is passed over.
_CALL = re.compile(rf"{_STRING}|{_OTHER_TEXT}|(?P<call>\btools\.update_plan\(\s*)", re.DOTALL)
_NOT_JSON = re.compile(rf"{_STRING}|(?P<name>\b\w+)(?=\s*:)|(?P<last_comma>,)(?=\s*[\]}}])")


def todo_list_in(script: str) -> details.Details:
    """Return the list that the script's last `update_plan` sets. One that the script computes cannot be read."""
    if "tools.update_plan(" not in script:
        return ()
    starts = [found.end() for found in _CALL.finditer(script) if found["call"]]
    if not starts:
        return ()
    try:
        arguments, _ = json.JSONDecoder().raw_decode(_NOT_JSON.sub(_as_json, script[starts[-1] :]))
    except ValueError:
        return ()
    return details.of_call("plan", arguments)


def _as_json(found: re.Match[str]) -> str:
    """Quote a bare name and drop a trailing comma, which JavaScript allows and JSON does not."""
    if found["name"]:
        return f'"{found["name"]}"'
    return "" if found["last_comma"] else found[0]
