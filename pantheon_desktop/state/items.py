"""The sections of a working state, the roles of its items, and their claims to room."""

from typing import Any

from pantheon_desktop.ids import citation, derive_id
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.records import Item, Quote
from pantheon_desktop.text import one_line

OBJECTIVE = "Objective"
STATE = "Current State"
DECISIONS = "Decisions in Force"
CONSTRAINTS = "Constraints / Preferences"
REJECTED = "Rejected / Superseded"
ARTIFACTS = "Active Artifacts"
OPEN = "Open Questions"
NEXT = "Immediate Next Step"
HISTORY = "Important Historical Context"
SECTIONS = {
    "objective": OBJECTIVE,
    "state": STATE,
    "decisions": DECISIONS,
    "constraints": CONSTRAINTS,
    "rejected": REJECTED,
    "artifacts": ARTIFACTS,
    "open": OPEN,
    "next": NEXT,
    "history": HISTORY,
}
"""Context Zen's headings in their order, by the short names that templates and agents use."""

ROLES = (
    *("objective", "request", "outcome", "branch", "command", "failure", "decision", "result", "rule", "rejected"),
    *("file", "source", "open", "next", "finding", "earlier", "account", "prompt"),
)

# An ordinary item weighs up to about 15. A profile's emphasis reorders those, and never these.
PREFERENCE = 30
ESSENTIAL = 60
"""The task, where it stopped and what comes next, in one line each."""
RULE = 100
PINNED = 1000

_ID_LENGTH = 7


def item(section: str, role: str, label: str, text: str, source: Pointer | None, weight: float, **more: Any) -> Item:
    return Item(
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
