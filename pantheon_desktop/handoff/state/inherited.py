"""A pasted handoff whose own session is not in the archive. Its sections are quoted as they stand."""

import re
from collections.abc import Iterator

from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import UserMessage
from pantheon_desktop.handoff.state.items import HEADINGS, HISTORY, VOUCHING_SECTIONS, Ranked, item

_CITATION = re.compile(rf" ?\[{ID_PATTERN}#{ID_PATTERN}\]")
_SECTIONS = {heading: section for section, heading in HEADINGS.items()}
_ROLES = {
    "objective": "objective",
    "state": "outcome",
    "decisions": "decision",
    "constraints": "rule",
    "rejected": "rejected",
    "artifacts": "result",
    "open": "open",
    "next": "next",
    "history": "earlier",
}


def inherited_items(handoff: UserMessage, *, has_moved_on: bool) -> Iterator[Ranked]:
    """Yield an item for each section. Once work has moved on, what it said of the present is history."""
    sections = _sections_of(handoff.text)
    for name in sorted(sections, key=lambda name: name != HISTORY):
        still_holds = name in VOUCHING_SECTIONS or not has_moved_on
        label = "From the pasted handoff" if still_holds else f"From the pasted handoff's {HEADINGS[name]}"
        wanted = claims.pasted_section(still_holds=still_holds)
        yield item(
            name if still_holds else HISTORY, _ROLES[name], label, sections[name], handoff.pointer, wanted, place=-1
        )


def _sections_of(text: str) -> dict[str, str]:
    """Split a handoff at its headings, also where a page has rendered them. Its citations open nothing here."""
    lines: dict[str, list[str]] = {}
    section = ""
    for line in text.splitlines():
        heading = line.strip("#* ")
        if line.startswith(("#", "[End of")) or heading in _SECTIONS:
            section = _SECTIONS.get(heading, "")
        elif section and line.strip() and not line.startswith(">"):
            lines.setdefault(section, []).append(_CITATION.sub("", line))
    return {name: "\n".join(own) for name, own in lines.items()}
