"""The lines that open and close a handoff, and how to find them again in a later transcript."""

import re
from typing import NamedTuple

from pantheon_desktop.core.ids import ID_PATTERN

TITLE = "# Context Zen Handoff"
DELIVERED = "Pantheon hands the work over to this session, as the user asked."
"""Before a handoff that a hook delivers. It then counts as pasted."""


class Marker(NamedTuple):
    continuation: bool
    enabled: bool
    packet: str
    session: str
    """Empty where the front matter was lost. So is the packet, in a handoff that Pantheon did not write."""


def opening(packet_id: str, session_id: str, *, enabled: bool) -> str:
    return (
        f'---\ncontext_zen:\n  version: "0.1"\n  continuation: true\n  enabled: {str(enabled).lower()}\n'
        f'pantheon:\n  packet: "{packet_id}"\n  session: "{session_id}"\n---\n{TITLE}'
    )


def closing(packet_id: str) -> str:
    return f"[End of Pantheon handoff {packet_id}]"


# Loose about what lies between the words, as a handoff comes back HTML-escaped, JSON-escaped or with line numbers.
_OPENING = re.compile(
    rf"(?:---(?:\s|\\[rn]){{0,8}})?context\\?_zen:.{{0,250}}?pantheon:.{{0,40}}?packet: ?(?:\W|&quot;|&#\w+;){{0,3}}"
    rf"(?P<packet>{ID_PATTERN})\b",
    re.DOTALL,
)
# Each line of a handoff is blank, front matter, one of its headings, a quotation, or an item that quotes or cites.
_OWN_LINE = (
    r"""\r?(?=\n)|(?:  |>|&gt;|---|# Context Zen|## (?:Objective|Current|Decisions|Constraints|Rejected|Active|Open"""
    r"""|Immediate|Important)|- (?:[A-Z][^:\n]{0,130}: ){0,3}(?:["`\[]|&quot;)|- [A-Z][^\n]*\. \[\w+#)[^\n]*"""
)
_OWN_LINES = re.compile(rf"[^\n]*(?:\n(?:{_OWN_LINE}))*")


_FRONT_MATTER = re.compile(
    r"\W{0,20}(?:\w{1,8}\n\W{0,8})?context\\?_zen:(.{0,400}?)(?:---|Context Zen Handoff)", re.DOTALL
)
# As copied from a page that rendered the Markdown.
_WITHOUT_FRONT_MATTER = re.compile(
    rf"(?:# )?Context Zen Handoff(?=(?:(?!Context Zen Handoff).)*?"
    rf"\[End of Pantheon handoff (?P<packet>{ID_PATTERN})\])",
    re.DOTALL,
)
_FIELD = re.compile(r"(continuation|enabled|packet|session):(?:&quot;|&#\w+;|\W){0,4}(\w+)")


def marker_of(text: str) -> Marker | None:
    """The marker that the text starts with."""
    if not (match := _FRONT_MATTER.match(text)):
        bare = _WITHOUT_FRONT_MATTER.match(text)
        return Marker(continuation=True, enabled=False, packet=bare["packet"], session="") if bare else None
    fields = {name: value.lower() for name, value in _FIELD.findall(match[1])}
    continuation, enabled = (fields.get(name) == "true" for name in ("continuation", "enabled"))
    return Marker(continuation, enabled, fields.get("packet", ""), fields.get("session", ""))


def split_handoffs(text: str) -> tuple[str, list[str]]:
    """Separate Pantheon's handoffs from the words around them."""
    if "_zen:" not in text and "[End of Pantheon" not in text:
        return text, []
    around, handoffs, position = [], [], 0
    starts = list(_OPENING.finditer(text)) or list(_WITHOUT_FRONT_MATTER.finditer(text))
    for start, limit in zip(starts, [*(later.start() for later in starts[1:]), len(text)], strict=False):
        last_line = closing(start["packet"])
        found = text.find(last_line, start.end(), limit)
        end = found + len(last_line) if found >= 0 else _end_of_cut_handoff(text, start.end(), limit)
        around.append(text[position : start.start()])
        handoffs.append(text[start.start() : end].rstrip())
        position = end
    if not handoffs:
        return text, []
    return "\n\n".join(filter(None, (part.strip() for part in [*around, text[position:]]))), handoffs


def _end_of_cut_handoff(text: str, position: int, limit: int) -> int:
    match = _OWN_LINES.match(text, position, limit)
    return match.end() if match else position
