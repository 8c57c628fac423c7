"""The sections of a working state, and the roles of its items."""

from typing import Any, Literal

from msgspec.structs import asdict

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item, Quote
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.storage.index.turns import Pointer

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
"""Context Zen's headings, in its order, by section."""
OBJECTIVE, STATE, DECISIONS, CONSTRAINTS, REJECTED, ARTIFACTS, OPEN, NEXT, HISTORY = HEADINGS
VOUCHING_SECTIONS = (DECISIONS, CONSTRAINTS, REJECTED)
"""These headings say that something holds, so only what is certain may stand under them."""

ROLES = (
    *("objective", "request", "outcome", "branch", "command", "failure", "decision", "result", "rule", "rejected"),
    *("file", "source", "open", "next", "finding", "earlier", "account", "prompt", "memory"),
)
"""The kinds of item, by the names that profiles use. `docs/handoffs.md` says what each is."""
CODE_ROLES = ("branch", "file", "source", "command", "failure")
"""The text of these is a name or a command, and not speech."""

ASKED = "Asked"
"""The label of the question that stands beside an answer."""

MOST_TYPED_BYTES = 16_000
"""The limit on an edit, an added item and a next step."""

_ID_LENGTH = 7

Cut = Literal["start", "ends", "end", "outline"]
"""What is kept of a text that does not fit: its start, both ends, mostly its end, or its headings and list items."""
Code = Literal["kept", "folded", "dropped"]
"""What becomes of code and logs in a text: kept if all of it fits, folded to their first line, or left out."""


class Ranked(Item, kw_only=True):
    """An item with what it takes to lay it out. None of that is stored."""

    claims: Claims
    cut: Cut = "ends"
    code: Code = "folded"
    place: int = 0
    """The position of its turn in the lineage, which orders the history."""
    needs: str = ""
    """The id of an item without which it makes no sense."""
    explains: str = ""
    """The id of an item that it is only shown for, and goes with if that is struck."""


def ranked(stored: Item, wanted: Claims, **changes: Any) -> Ranked:
    """Give a stored item its claims."""
    return Ranked(**asdict(for_storing(stored)) | changes, claims=wanted)


def for_storing(shown: Item) -> Item:
    """Return an item without what only its layout needs."""
    return Item(**{name: getattr(shown, name) for name in Item.__struct_fields__})


def item(section: str, role: str, label: str, text: str, source: Pointer | None, wanted: Claims, **more: Any) -> Ranked:
    """Make an item. Its id lasts for as long as it quotes the same words of the same turn, in whichever section."""
    return Ranked(
        id=item_id(source.id if source else role, text or label),
        section=section,
        role=role,
        label=label,
        text=text,
        citation=cite(source) if source else "",
        claims=wanted,
        **more,
    )


def item_id(turn: str, words: str) -> str:
    """Derive the short id by which the user names an item."""
    return derive_id("item", turn, words, "")[:_ID_LENGTH]


def quote(label: str, text: str, source: Pointer) -> Quote:
    """Make a quotation that stands beside an item."""
    return Quote(label=label, text=text, citation=cite(source))


def cite(source: Pointer) -> str:
    return str(Citation(source.session, source.id))
