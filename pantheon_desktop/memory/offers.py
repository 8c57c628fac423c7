"""The decisions and rules that have outlasted a handoff, which are likely to be worth remembering."""

from collections.abc import Callable
from dataclasses import dataclass

from pantheon_desktop.archive import Reader
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.turns import IN_SPACE
from pantheon_desktop.state.extraction import working_state

_LINEAGES = 5


@dataclass(frozen=True)
class Offer:
    id: str
    """The id that its memory gets, so that it is offered once on all machines."""
    text: str
    kind: str
    source: str
    space: str


def offers(reader: Reader, space: str | None, mask: Callable[[str], str]) -> list[Offer]:
    is_last = "s.continues NOT NULL AND s.id NOT IN (SELECT continues FROM sessions WHERE continues NOT NULL)"
    sql = f"SELECT s.id FROM sessions s WHERE {IN_SPACE} AND {is_last} ORDER BY s.updated DESC LIMIT {_LINEAGES}"
    found: dict[str, Offer] = {}
    for (session,) in list(reader.db.execute(sql, {"space": space})):
        row = reader.catalog.session(session)
        for item in working_state(reader, row, mask, row.head).items:
            has_lasted = item.citation and not item.citation.startswith(session)
            stands_alone = not (item.unconfirmed or item.needs or item.beside)
            if item.role in ("rule", "decision") and has_lasted and stands_alone:
                name = derive_id("offer", item.citation, item.text)
                if not reader.db.execute("SELECT 1 FROM memories WHERE id = ?", (name,)).get:
                    found[name] = Offer(name, item.text, item.role, item.citation, row.space)
    return list(found.values())
