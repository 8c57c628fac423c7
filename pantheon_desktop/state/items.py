"""The sections of a working state, the roles of its items, and their claims to room."""

from typing import Any

from msgspec.structs import asdict

from pantheon_desktop.ids import citation, derive_id
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.records import Item, Quote
from pantheon_desktop.text import one_line

HEADINGS = {
    "objective": "Objective",
    "state": "Current State",
    "decisions": "Decisions in Force",
    "constraints": "Constraints / Preferences",
    "rejected": "Rejected / Superseded",
    "artifacts": "Active Artifacts",
    "open": "Open Questions",
    "next": "Immediate Next Step",
    "history": "Important Historical Context",
}
"""Context Zen's, in its order, by section."""
OBJECTIVE, STATE, DECISIONS, CONSTRAINTS, REJECTED, ARTIFACTS, OPEN, NEXT, HISTORY = HEADINGS

ROLES = (
    *("objective", "request", "outcome", "branch", "command", "failure", "decision", "result", "rule", "rejected"),
    *("file", "source", "open", "next", "finding", "earlier", "account", "prompt", "memory"),
)

# An ordinary item weighs up to about 15. A profile's emphasis reorders those, and never these.
PREFERENCE = 30
ESSENTIAL = 60
"""The task, where it stopped and what comes next, in one line each."""
RULE = 100
PINNED = 1000

_ID_LENGTH = 7


class Ranked(Item, kw_only=True):
    """An item with what it takes to lay it out. None of that is stored."""

    weight: float
    """Its claim to room in a handoff."""
    place: tuple[int, int, int] = (0, 0, 0)
    """The number of its exchange, and of its line and its sentence in the turn that it quotes."""
    under: str = ""
    """The heading or lead-in that it stood under."""
    needs: str = ""
    """The id of an item that has to be shown with it."""


def ranked(stored: Item, weight: float, **changes: Any) -> Ranked:
    return Ranked(**asdict(stored) | changes, weight=weight)


def for_storing(shown: Item) -> Item:
    return Item(**{name: getattr(shown, name) for name in Item.__struct_fields__})


def item(section: str, role: str, label: str, text: str, source: Pointer | None, weight: float, **more: Any) -> Ranked:
    return Ranked(
        id=item_id(role, text, source),
        section=section,
        role=role,
        label=label,
        text=text,
        citation=cite(source) if source else "",
        weight=round(weight, 3),
        **more,
    )


def item_id(role: str, text: str, source: Pointer | None) -> str:
    """It stays the same for as long as the same words of the same turn are quoted."""
    return derive_id("item", source.id if source else role, text, "index" * (role == "prompt"))[:_ID_LENGTH]


def quote(label: str, text: str, source: Pointer, limit: int = 200) -> Quote:
    return Quote(label=label, text=one_line(text, limit), citation=cite(source))


def cite(source: Pointer) -> str:
    return citation(source.session, source.id)
