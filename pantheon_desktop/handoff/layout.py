"""How items look. No quoted text can start a line of its own, so none can pass for the handoff's own words."""

from collections.abc import Sequence

from pantheon_desktop.core.records import Quote
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import items
from pantheon_desktop.handoff.state.items import Ranked

_ORDER = "Oldest first. Later entries override earlier ones."
_HISTORY = f"What came before the request above. {_ORDER} One-off orders are past, but unchanged rules still hold."
_PINS = "What the user said later overrides a pinned item."
_COUNTED = {"file": "edited file", "earlier": "earlier request"}
_LABEL_BYTES = 130
_BESIDE_BYTES = 300


def heading(section: str, own: Sequence[Ranked], left_out: Sequence[Ranked], *, is_terse: bool) -> str:
    """Write a section's heading, with how to read the section and what it leaves out."""
    notes = []
    if section == items.HISTORY:
        notes.append(_ORDER if is_terse else _HISTORY)
    elif section in items.VOUCHING_SECTIONS and any(item.pinned for item in own):
        notes.append(_PINS)
    roles = [item.role for item in left_out]
    if counts := [counted(roles.count(role), noun) for role, noun in _COUNTED.items() if role in roles]:
        notes.append(f"Left out: {', '.join(counts)}.")
    introduction = f"\n> {' '.join(notes)}" if notes else ""
    return f"## {items.HEADINGS[section]}{introduction}"


def bullet(item: Ranked, text: str) -> str:
    """Write an item with this much of its text, starting on a new line. An outcome goes under its request."""
    is_an_outcome = item.section == items.HISTORY and item.role in ("result", "finding")
    # A question goes before its answer.
    questions = [quote for quote in item.beside if quote.label == items.ASKED]
    start = "  " if is_an_outcome or questions else "- "
    label = _label(item)
    cited = f" [{item.citation}]" if item.citation else ""
    if not text:
        lines = [f"{start}{label.removesuffix(': ')}.{cited}"]
    elif item.role in items.CODE_ROLES and not item.speaker:
        lines = [f"{start}{label}`{' '.join(text.replace('`', '').split())}`{cited}"]
    elif "\n" not in text:
        lines = [f'{start}{label}"{text}"{cited}']
    else:
        lines = [f"{start}{label.rstrip()}{cited}", *(f"  > {line}" for line in text.split("\n"))]
    before = [f"- {_quoted(quote, item)}" for quote in questions]
    after = [f"  {_quoted(quote, item)}" for quote in item.beside if quote not in questions]
    return "".join(f"\n{line}" for line in (*before, *lines, *after))


def as_the_first(bullet: str) -> str:
    """Return a bullet for the top of a section, where there is no request to put an outcome under."""
    return f"\n- {bullet.lstrip()}" if bullet.startswith("\n  ") else bullet


def _quoted(quote: Quote, beside: Ranked) -> str:
    cited = f" [{quote.citation}]" if quote.citation != beside.citation else ""
    return f'{one_line(quote.label, _LABEL_BYTES)}: "{one_line(quote.text, _BESIDE_BYTES)}"{cited}'


def _label(item: Ranked) -> str:
    parts = []
    if item.pinned:
        parts.append("Pinned")
    if item.unconfirmed:
        parts.append("Unconfirmed")
    if item.label:
        parts.append(one_line(item.label, _LABEL_BYTES))
    return "".join(f"{part}: " for part in parts)
