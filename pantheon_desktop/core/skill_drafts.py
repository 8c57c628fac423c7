"""Hides the text of skills in the turns that agents read.

An agent may have a skill only once the user has promoted it, and then gets it from the tool `pantheon_skill`. But a
transcript also holds a skill's text wherever the skill was proposed or printed.
"""

import re

from msgspec.structs import replace

from pantheon_desktop.core.records import Turn

_PLACEHOLDER = "[A skill's text. pantheon_skill gives it once the user has promoted it.]"

# Some clients let an agent call tools from a script, so that the turn's own tool has another name.
_CALL_IN_SCRIPT = "pantheon_skill("
# The front matter of a skill, as `pantheon skills show` prints it.
_SKILL_AS_FILE = re.compile(r'^name: [a-z0-9-]+\r?\ndescription: "[^\n]*\nmetadata:\r?\n  evidence: ', re.MULTILINE)
_DRAFT_AS_JSON = re.compile(r'"promoted": ?false')


def hide_skill_text(turn: Turn) -> Turn:
    """Return a turn as an agent may see it. A placeholder replaces the text if the turn proposes or prints a skill."""
    has_skill_text = _proposes_skill(turn) if turn.kind == "tool_call" else _prints_skill(turn)
    if has_skill_text:
        return replace(turn, text=_PLACEHOLDER, subject="")
    return turn


def _proposes_skill(call: Turn) -> bool:
    calls_skill_tool = call.tool.endswith("pantheon_skill") or (not call.action and _CALL_IN_SCRIPT in call.text)
    return calls_skill_tool and "body" in call.text


def _prints_skill(turn: Turn) -> bool:
    """Return whether a turn is output of Pantheon's own that shows a skill."""
    return turn.echo and bool(_SKILL_AS_FILE.search(turn.text) or _DRAFT_AS_JSON.search(turn.text))
