"""Reads the to-do list from the JavaScript that Codex's `exec` tool runs.

A call to `update_plan` in such a script leaves no record of its own:

    await tools.update_plan({plan: [{step: "Wrap the client", status: "pending"},]});
"""

import json
import re

from pantheon_desktop.clients.parsing import details

_DOUBLE_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_SINGLE_QUOTED = r"'(?:[^'\\\n]|\\.)*'"
_TEMPLATE = r"`(?:[^`\\]|\\.)*`"
_COMMENT = r"//[^\n]*|/\*.*?\*/"

# Both patterns match strings too, so that what is only quoted is passed over.
_CALL_OR_TEXT = re.compile(
    rf"{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_TEMPLATE}|{_COMMENT}|(?P<call>\btools\.update_plan\(\s*)", re.DOTALL
)
_JAVASCRIPT_SYNTAX = re.compile(rf"{_DOUBLE_QUOTED}|(?P<bare_key>\b\w+)(?=\s*:)|(?P<trailing_comma>,)(?=\s*[\]}}])")


def todo_list_in(script: str) -> details.Details:
    """Return the to-do list that a script's last `update_plan` sets. A list that the script computes is not read."""
    if "tools.update_plan(" not in script:
        return ()
    calls = [match for match in _CALL_OR_TEXT.finditer(script) if match["call"]]
    if not calls:
        return ()

    from_the_argument = script[calls[-1].end() :]
    try:
        arguments, _ = json.JSONDecoder().raw_decode(_JAVASCRIPT_SYNTAX.sub(_as_json, from_the_argument))
    except ValueError:
        return ()
    return details.of_call("plan", arguments)


def _as_json(match: re.Match[str]) -> str:
    """Quote a bare key and drop a trailing comma, which JavaScript allows and JSON does not. Keep a string as it is."""
    if match["bare_key"]:
        return f'"{match["bare_key"]}"'
    if match["trailing_comma"]:
        return ""
    return match[0]
