"""Writes the lines that open and close a handoff, and finds those lines again in a later transcript.

A handoff can come back HTML-escaped, JSON-escaped, with line numbers or cut short. So the patterns here are loose about
what lies between the words.
"""

import re
from typing import NamedTuple

from pantheon_desktop.core.ids import ID_PATTERN

TITLE = "# Context Zen Handoff"
DELIVERY_NOTICE = "Pantheon hands the work over to this session, as the user asked."
"""The line that a hook puts before a handoff that it delivers. The handoff then counts as pasted."""

# From the start of a handoff's front matter to its packet id, anywhere in a text.
_OPENING = re.compile(
    r"(?:---(?:\s|\\[rn]){0,8})?"  # The first line.
    r"context\\?_zen:.{0,250}?"
    r"pantheon:.{0,40}?"
    r"packet: ?(?:\W|&quot;|&#\w+;){0,3}"  # The quotation mark may be escaped.
    rf"(?P<packet>{ID_PATTERN})\b",
    re.DOTALL,
)

# The title of a handoff that has a closing line. Front matter is lost in a copy from a page that rendered the Markdown.
_BARE_TITLE = re.compile(
    r"(?:# )?Context Zen Handoff"
    r"(?=(?:(?!Context Zen Handoff).)*?"  # No other handoff's title comes before the closing line.
    rf"\[End of Pantheon handoff (?P<packet>{ID_PATTERN})\])",
    re.DOTALL,
)

# Front matter at the start of a text, whether Pantheon or another program wrote it.
_FRONT_MATTER = re.compile(
    r"\W{0,20}(?:\w{1,8}\n\W{0,8})?"  # Dashes, perhaps after a code fence such as ```yaml.
    r"context\\?_zen:(?P<fields>.{0,400}?)"
    r"(?:---|Context Zen Handoff)",
    re.DOTALL,
)
# A field of the front matter, such as `enabled: true` or `packet: "abcde23456"`.
_FIELD = re.compile(r"(continuation|enabled|packet|session):(?:&quot;|&#\w+;|\W){0,4}(\w+)")

_BLANK_LINE = r"\r?(?=\n)"
_HANDOFF_LINE_STARTS = (
    "  ",  # A field of the front matter, or another indented line.
    ">|&gt;",  # A quotation.
    "---",
    "# Context Zen",
    "## (?:Objective|Current|Decisions|Constraints|Rejected|Active|Open|Immediate|Important)",
    r'- (?:[A-Z][^:\n]{0,130}: ){0,3}(?:["`\[]|&quot;)',  # An item that quotes: - User: "Keep the schema."
    r"- [A-Z][^\n]*\. \[\w+#",  # An item that cites: - The tests passed. [session#turn]
)
_HANDOFF_LINE = rf"{_BLANK_LINE}|(?:{'|'.join(_HANDOFF_LINE_STARTS)})[^\n]*"
# The rest of the present line, and all following lines that look like a handoff's.
_HANDOFF_LINES = re.compile(rf"[^\n]*(?:\n(?:{_HANDOFF_LINE}))*")


class Marker(NamedTuple):
    """The fields of a handoff's front matter."""

    continuation: bool
    """Whether a session that begins with the handoff continues the session that the handoff came from."""
    enabled: bool
    """Whether health notifications are on."""
    packet: str
    """The packet's id. It is empty in a handoff that Pantheon did not write."""
    session: str
    """The id of the session that was handed off. It is empty, too, where the front matter was lost."""


def opening_lines(packet_id: str, session_id: str, *, enabled: bool) -> str:
    """Return a handoff's front matter and title. `enabled` says whether health notifications are on."""
    return (
        "---\n"
        "context_zen:\n"
        '  version: "0.1"\n'
        "  continuation: true\n"
        f"  enabled: {str(enabled).lower()}\n"
        "pantheon:\n"
        f'  packet: "{packet_id}"\n'
        f'  session: "{session_id}"\n'
        "---\n"
        f"{TITLE}"
    )


def closing_line(packet_id: str) -> str:
    """Return a handoff's last line."""
    return f"[End of Pantheon handoff {packet_id}]"


def parse_marker(text: str) -> Marker | None:
    """Return the marker of the handoff that a text starts with, or None if the text starts with no handoff."""
    if front_matter := _FRONT_MATTER.match(text):
        fields = {name: value.lower() for name, value in _FIELD.findall(front_matter["fields"])}
        return Marker(
            continuation=fields.get("continuation") == "true",
            enabled=fields.get("enabled") == "true",
            packet=fields.get("packet", ""),
            session=fields.get("session", ""),
        )
    if title := _BARE_TITLE.match(text):
        return Marker(continuation=True, enabled=False, packet=title["packet"], session="")
    return None


def split_handoffs(text: str) -> tuple[str, list[str]]:
    """Return a text without Pantheon's handoffs, and those handoffs."""
    if "_zen:" not in text and "[End of Pantheon" not in text:  # Far cheaper than the patterns.
        return text, []
    openings = list(_OPENING.finditer(text)) or list(_BARE_TITLE.finditer(text))
    if not openings:
        return text, []

    limits = [match.start() for match in openings[1:]] + [len(text)]
    handoffs = []
    other_parts = []
    position = 0
    for match, limit in zip(openings, limits, strict=True):
        end = _end_of_handoff(text, match, limit)
        other_parts.append(text[position : match.start()].strip())
        handoffs.append(text[match.start() : end].rstrip())
        position = end
    other_parts.append(text[position:].strip())
    return "\n\n".join(part for part in other_parts if part), handoffs


def _end_of_handoff(text: str, opening_match: re.Match[str], limit: int) -> int:
    """Return the offset, at most `limit`, at which a handoff ends.

    A handoff that has lost its closing line ends where the lines stop looking like a handoff's.
    """
    body_start = opening_match.end()
    last_line = closing_line(opening_match["packet"])
    closing_start = text.find(last_line, body_start, limit)
    if closing_start >= 0:
        return closing_start + len(last_line)

    lines = _HANDOFF_LINES.match(text, body_start, limit)
    return lines.end() if lines else body_start
