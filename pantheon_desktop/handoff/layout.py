"""How items look. Sentences from one turn share a bullet, and no quoted text can start a line of its own."""

from collections.abc import Sequence

from pantheon_desktop.state import items
from pantheon_desktop.state.items import Ranked
from pantheon_desktop.text import counted, one_line

_AS_CODE = {"branch", "file", "source", "command", "failure"}
_INTRODUCTIONS = {
    items.CONSTRAINTS: "The user's words unless labelled, oldest first.",
    items.REJECTED: "Do not go back to these.",
}
_COUNTED = {"rule": "rule", "file": "edited file", "prompt": "earlier prompt"}
_ANY_LENGTH = 4000

Bullet = tuple[str, str, str, str]


def bullet_of(item: Ranked) -> Bullet:
    """Items with the same key are shown together."""
    stands_alone = item.beside or item.role in (*_AS_CODE, "prompt") or not item.citation
    return item.section, _label(item), item.citation, item.id if stands_alone else ""


def heading(section: str, left_out: Sequence[Ranked]) -> str:
    roles = [item.role for item in left_out]
    counts = [counted(roles.count(role), noun) for role, noun in _COUNTED.items() if role in roles]
    notes = [_INTRODUCTIONS.get(section), f"Left out for room: {', '.join(counts)}." if counts else None]
    introduction = " ".join(filter(None, notes))
    return f"## {items.HEADINGS[section]}" + (f"\n> {introduction}" if introduction else "")


def bullet(group: Sequence[Ranked]) -> str:
    first = group[0]
    label, cited = _label(first), f" [{first.citation}]" if first.citation else ""
    runs = _runs(group)
    if first.role in _AS_CODE:
        lines = [f"- {label}`{runs[0].replace('`', '')}`{cited}"]
    elif len(runs) == 1:
        lines = [f'- {label}"{runs[0]}"{cited}']
    else:
        lines = [f"- {label.rstrip()}{cited}".replace("-  ", "- "), *(f"  > {run}" for run in runs)]
    for quote in first.beside:
        cited = f" [{quote.citation}]" if quote.citation != first.citation else ""
        lines.append(f'  {one_line(quote.label, 60)}: "{one_line(quote.text, _ANY_LENGTH)}"{cited}')
    return "".join(f"\n{line}" for line in lines)


def answers(group: Sequence[Ranked], before: Sequence[Ranked]) -> bool:
    """Whether a bullet is the agent's response to the one above it, and so goes under that."""
    first, above = group[0], before[0]
    is_a_reply = (above.speaker, first.speaker) == ("user", "agent") and first.role != "account"
    return is_a_reply and first.place[0] == above.place[0] and first.section in (items.DECISIONS, items.HISTORY)


def _label(item: Ranked) -> str:
    parts = ["Pinned" * item.pinned, "Unconfirmed" * item.unconfirmed, one_line(item.label, 80)]
    return "".join(f"{part}: " for part in parts if part)


def _runs(group: Sequence[Ranked]) -> list[str]:
    """Sentences that stood side by side stay so."""
    runs: list[str] = []
    before: Ranked | None = None
    for item in group:
        text = one_line(item.text, _ANY_LENGTH)
        if item.under and not (before and item.under in (before.under, before.text)):
            runs.append(one_line(item.under, _ANY_LENGTH))
        if before and item.place[1:] == (before.place[1], before.place[2] + 1) and not before.text.endswith(".."):
            runs[-1] += text if before.text.endswith(("。", "！", "？")) else f" {text}"
        else:
            runs.append(text)
        before = item
    return runs
