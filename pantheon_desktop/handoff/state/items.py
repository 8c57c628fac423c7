"""Defines the items of a working state, with their sections and roles."""

from typing import Any, Literal

from msgspec.structs import asdict

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item, Quote
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.storage.index.turns import Pointer

OBJECTIVE = "objective"
STATE = "state"
DECISIONS = "decisions"
CONSTRAINTS = "constraints"
REJECTED = "rejected"
ARTIFACTS = "artifacts"
OPEN = "open"
NEXT = "next"
HISTORY = "history"

HEADINGS = {
    OBJECTIVE: "Objective",
    STATE: "Current State",
    DECISIONS: "Decisions in Force",
    CONSTRAINTS: "Constraints / Preferences",
    REJECTED: "Rejected / Superseded",
    ARTIFACTS: "Active Artifacts",
    OPEN: "Open Questions",
    NEXT: "Immediate Next Step",
    HISTORY: "Important Historical Context",
}
"""The heading of each section. The wording and the order are Context Zen's."""

BINDING_SECTIONS = (DECISIONS, CONSTRAINTS, REJECTED)
"""The sections whose headings say that something still holds. Only what is certain may go in them."""

ROLES = (
    "objective",
    "request",
    "outcome",
    "branch",
    "command",
    "failure",
    "decision",
    "result",
    "rule",
    "rejected",
    "file",
    "source",
    "open",
    "next",
    "finding",
    "earlier",
    "account",
    "prompt",
    "memory",
)
"""The kinds of item, by the names that profiles use. `docs/handoffs.md` describes each role."""

CODE_ROLES = ("branch", "file", "source", "command", "failure")
"""The roles whose text is a name or a command, and not speech."""

QUESTION_LABEL = "Asked"
"""The label of the question that is quoted beside an answer."""

MAX_TYPED_BYTES = 16_000
"""The size limit of an edit, an added item and a next step."""

_ID_CHARACTERS = 7

Cut = Literal["start", "ends", "end", "outline"]
"""What is kept of a text that does not fit: its start, both ends, mostly its end, or its headings and list items."""

CodeHandling = Literal["kept", "folded", "dropped"]
"""What happens to code and logs in a text: kept if the whole text fits, folded to their first line, or left out."""


class RankedItem(Item, kw_only=True):
    """An item with the fields that choose and shape it for a handoff. These extra fields are never stored."""

    claims: Claims
    cut: Cut = "ends"
    code: CodeHandling = "folded"
    position: int = 0
    """The position of the item's turn in the lineage. The history is sorted by this."""
    needs: str = ""
    """The id of an item that must be shown too, or this item makes no sense."""
    explains: str = ""
    """The id of the item that this item is context for. Striking that item removes both."""

    @property
    def is_code(self) -> bool:
        """Whether the text is a name or a command, which is shown whole and in backticks."""
        return self.role in CODE_ROLES and not self.speaker


def make_item(
    section: str, role: str, label: str, text: str, source: Pointer | None, claims: Claims, **fields: Any
) -> RankedItem:
    """Make an item that cites the turn `source`, with any further `fields` of a `RankedItem`.

    The id stays the same for as long as the item quotes the same words of the same turn, in whichever section.
    """
    return RankedItem(
        id=item_id(source.id if source else role, text or label),
        section=section,
        role=role,
        label=label,
        text=text,
        citation=_cite(source) if source else "",
        claims=claims,
        **fields,
    )


def make_quote(label: str, text: str, source: Pointer) -> Quote:
    """Make a quotation to show beside an item."""
    return Quote(label=label, text=text, citation=_cite(source))


def item_id(turn_id: str, text: str) -> str:
    """Derive the short id by which the user names an item."""
    return derive_id("item", turn_id, text, "")[:_ID_CHARACTERS]


def to_ranked(item: Item, claims: Claims, **changes: Any) -> RankedItem:
    """Return a stored item as a ranked item, with these claims and changed fields."""
    fields = asdict(to_stored(item)) | changes
    return RankedItem(**fields, claims=claims)


def to_stored(item: Item) -> Item:
    """Return an item with only the fields that are stored."""
    return Item(**{name: getattr(item, name) for name in Item.__struct_fields__})


def _cite(source: Pointer) -> str:
    return str(Citation(source.session, source.id))
