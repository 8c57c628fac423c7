"""Keeps a skill's body from agents where a transcript has it. `pantheon_skill` gives it, once it is promoted."""

import re

from msgspec.structs import replace

from pantheon_desktop.core.records import Turn

_WITHHELD = "[A skill's text. pantheon_skill gives it once the user has promoted it.]"
_BY_SCRIPT = re.compile(r"pantheon_skill\(")
# As `pantheon skills show` prints one.
_SKILL_FILE = re.compile(r'^name: [a-z0-9-]+\r?\ndescription: "[^\n]*\nmetadata:\r?\n  evidence: ', re.MULTILINE)
_AS_JSON = re.compile(r'"promoted": ?false')


def without_a_draft(turn: Turn) -> Turn:
    """Return a turn as an agent may see it: empty, if it proposes a skill or prints one."""
    if turn.kind == "tool_call":
        is_the_tool = turn.tool.endswith("pantheon_skill") or (not turn.action and _BY_SCRIPT.search(turn.text))
        has_a_draft = is_the_tool and "body" in turn.text
    else:
        has_a_draft = turn.echo and bool(_SKILL_FILE.search(turn.text) or _AS_JSON.search(turn.text))
    return replace(turn, text=_WITHHELD, subject="") if has_a_draft else turn
