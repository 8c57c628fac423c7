"""Formats the headings and the items of a handoff.

No quoted text can start a line of its own, so a quotation cannot pass for the handoff's own words.
"""

from collections.abc import Sequence

from pantheon_desktop.core.records import Quote
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state.items import BINDING_SECTIONS, HEADINGS, HISTORY, QUESTION_LABEL, RankedItem

_TERSE_HISTORY_NOTE = "Oldest first. Later entries override earlier ones."
_HISTORY_NOTE = (
    f"What came before the request above. {_TERSE_HISTORY_NOTE} "
    "One-off orders are past, but unchanged rules still hold."
)
_PIN_NOTE = "What the user said later overrides a pinned item."
_NOUN_BY_COUNTED_ROLE = {"file": "edited file", "earlier": "earlier request"}
_LABEL_BYTES = 130
_QUOTE_BYTES = 300


def format_heading(section: str, items: Sequence[RankedItem], left_out: Sequence[RankedItem], *, is_terse: bool) -> str:
    """Return a section's heading, with notes on how to read the section and which of its items are left out."""
    notes = []
    if section == HISTORY:
        notes.append(_TERSE_HISTORY_NOTE if is_terse else _HISTORY_NOTE)
    elif section in BINDING_SECTIONS and any(item.pinned for item in items):
        notes.append(_PIN_NOTE)

    roles = [item.role for item in left_out]
    counts = [counted(roles.count(role), noun) for role, noun in _NOUN_BY_COUNTED_ROLE.items() if role in roles]
    if counts:
        notes.append(f"Left out: {', '.join(counts)}.")

    heading = f"## {HEADINGS[section]}"
    return f"{heading}\n> {' '.join(notes)}" if notes else heading


def format_bullet(item: RankedItem, excerpt: str) -> str:
    """Return an item as a bullet that shows an excerpt of its text. The bullet starts with a line break.

    An outcome is indented under its request, and an answer under its question.
    """
    questions = [quote for quote in item.beside if quote.label == QUESTION_LABEL]
    other_quotes = [quote for quote in item.beside if quote.label != QUESTION_LABEL]
    is_outcome = item.section == HISTORY and item.role in ("result", "finding")
    marker = "  " if is_outcome or questions else "- "

    lines = [f"- {_format_quote(question, item)}" for question in questions]
    lines.append(marker + _format_item(item, excerpt))
    lines += [f"  {_format_quote(quote, item)}" for quote in other_quotes]
    return "".join(f"\n{line}" for line in lines)


def unindent_bullet(bullet: str) -> str:
    """Return a bullet as it is shown first in a section, where there is no request to indent an outcome under."""
    return f"\n- {bullet.lstrip()}" if bullet.startswith("\n  ") else bullet


def _format_item(item: RankedItem, excerpt: str) -> str:
    """Return an item's label, excerpt and citation. An excerpt of several lines follows as a block quote."""
    label = _format_label(item)
    citation = f" [{item.citation}]" if item.citation else ""
    if not excerpt:
        return f"{label.removesuffix(': ')}.{citation}"
    if item.is_code:
        code = " ".join(excerpt.replace("`", "").split())
        return f"{label}`{code}`{citation}"
    if "\n" not in excerpt:
        return f'{label}"{excerpt}"{citation}'

    block_quote = "".join(f"\n  > {line}" for line in excerpt.split("\n"))
    return f"{label.rstrip()}{citation}{block_quote}"


def _format_quote(quote: Quote, item: RankedItem) -> str:
    """Return a quotation that is shown beside an item. It has a citation only if it is from another turn."""
    citation = f" [{quote.citation}]" if quote.citation != item.citation else ""
    return f'{one_line(quote.label, _LABEL_BYTES)}: "{one_line(quote.text, _QUOTE_BYTES)}"{citation}'


def _format_label(item: RankedItem) -> str:
    """Return a prefix such as "Pinned: User: ", or "" for an item that has nothing to say before its text."""
    parts = []
    if item.pinned:
        parts.append("Pinned")
    if item.unconfirmed:
        parts.append("Unconfirmed")
    if item.label:
        parts.append(one_line(item.label, _LABEL_BYTES))
    return "".join(f"{part}: " for part in parts)
