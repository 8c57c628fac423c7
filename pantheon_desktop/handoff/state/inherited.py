"""Quotes the sections of a pasted handoff whose own session is not in the archive."""

import re
from collections.abc import Iterator

from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import UserMessage
from pantheon_desktop.handoff.state.items import BINDING_SECTIONS, HEADINGS, HISTORY, RankedItem, make_item

_CITATION = re.compile(rf" ?\[{ID_PATTERN}#{ID_PATTERN}\]")
_SECTION_BY_HEADING = {heading: section for section, heading in HEADINGS.items()}
_ROLE_BY_SECTION = {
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
_BEFORE_THE_FIRST_TURN = -1


def inherited_items(handoff: UserMessage, *, has_moved_on: bool) -> Iterator[RankedItem]:
    """Yield an item for each section of a pasted handoff, starting with its history.

    Once work has moved on, only the binding sections still hold, and the other sections go into the history.
    """
    texts = _split_into_sections(handoff.text)
    for section in sorted(texts, key=lambda section: section != HISTORY):
        still_holds = section in BINDING_SECTIONS or not has_moved_on
        label = "From the pasted handoff" if still_holds else f"From the pasted handoff's {HEADINGS[section]}"
        yield make_item(
            section if still_holds else HISTORY,
            _ROLE_BY_SECTION[section],
            label,
            texts[section],
            handoff.pointer,
            claims.pasted_section(still_holds=still_holds),
            position=_BEFORE_THE_FIRST_TURN,
        )


def _split_into_sections(handoff: str) -> dict[str, str]:
    """Return the text of each section, without its citations, which open nothing in this archive.

    A heading is recognised without its `#` too, because the handoff may have been copied from a rendered page.
    """
    lines_by_section: dict[str, list[str]] = {}
    section = None
    for line in handoff.splitlines():
        heading = line.strip("#* ")
        if line.startswith(("#", "[End of")) or heading in _SECTION_BY_HEADING:
            section = _SECTION_BY_HEADING.get(heading)
        elif section and line.strip() and not line.startswith(">"):
            lines_by_section.setdefault(section, []).append(_CITATION.sub("", line))
    return {section: "\n".join(lines) for section, lines in lines_by_section.items()}
