"""What tombstones have withdrawn, and what that leaves of each record that was derived from it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import apsw
import msgspec
from msgspec.structs import replace

from pantheon_desktop.core import handoff_marker
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.core.records import (
    Account,
    Amendment,
    Fact,
    Item,
    Memory,
    MemoryNote,
    Overview,
    Packet,
    Record,
    Skill,
    Tombstone,
    Turn,
)
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import TurnStore

# The table `withdrawn` has sessions, spaces and files by their plain names, and all else after one of these marks.
TURN, MEMORY, UNCOPIED = "#", "@", "!"
FORGOTTEN_TEXT = "[Forgotten]"
TITLE_FACTS = ("title", "name")
MAY_QUOTE = f"(t.kind = 'injected' OR (t.kind != 'tool_call' AND t.flags & {Flag.ECHO}))"
"""A condition on the turn `t`: it may be Pantheon's own output, which cites whatever it quotes."""
HOLDERS = f"withdrawn w CROSS JOIN turns t ON t.id = substr(w.name, 2) AND w.name GLOB '{TURN}*'"
"""The turns `t` that are withdrawn, in whichever sessions have them."""

_ID = re.compile(rf"\b{ID_PATTERN}\b")
_Record = TypeVar("_Record", bound=Record)


def names_in(tombstone: Tombstone) -> list[str]:
    """Return all that a tombstone withdraws, as the table spells it."""
    return [
        *filter(None, (*tombstone.sessions, *tombstone.spaces, *tombstone.files)),
        *(TURN + turn for turn in tombstone.turns),
        *(MEMORY + memory for memory in tombstone.memories),
        *(UNCOPIED + session for session in tombstone.uncopied),
    ]


class Withdrawn:
    """`also` are names to treat as withdrawn, so as to show what would go with them."""

    def __init__(self, db: apsw.Connection, turns: TurnStore, also: Iterable[str] = ()) -> None:
        self._db = db
        self._turns = turns
        self._also = set(also)

    def is_empty(self) -> bool:
        return not (self._also or self._db.execute("SELECT 1 FROM withdrawn LIMIT 1").get)

    def has(self, *names: str) -> bool:
        """Say whether any of these names is withdrawn."""
        sql = "SELECT 1 FROM json_each(?) j CROSS JOIN withdrawn ON name = j.value LIMIT 1"
        return not self._also.isdisjoint(names) or bool(self._db.execute(sql, (_as_json(names),)).get)

    def is_cited_in(self, text: str) -> bool:
        """Say whether a text names a session or a turn that is withdrawn."""
        found = set(_ID.findall(text))
        return bool(found) and self.has(*(mark + name for name in found for mark in ("", TURN)))

    def takes(self, record: Record) -> bool:
        """Say whether a record of a space has to go. The mark that a memory is deleted has no text, and stays."""
        match record:
            case Memory():
                sources = f"{record.session} {record.source}"
                return self.is_cited_in(sources) or (not record.deleted and self.has(MEMORY + record.id))
            case MemoryNote():
                return self.has(MEMORY + record.id)
            case Skill():
                return self.has(*(TURN + (Citation.parse(cited).turn or "") for cited in record.evidence))
            case Overview():
                return self.is_cited_in(record.text)
            case _:
                return False

    def left_of(self, session: str, found: Sequence[_Record]) -> list[_Record | None]:
        """Return each of a session's records without what is forgotten: the same object, another, or None."""
        named = _as_json([TURN + record.id for record in found if isinstance(record, Turn)])
        sql = "SELECT name FROM json_each(?) j CROSS JOIN withdrawn ON name = j.value"
        gone = self._also | {name for (name,) in self._db.execute(sql, (named,))}
        left = [self._left_of(record, gone) for record in found]
        if any(map(_sums_up, left)) and (any(map(_was_built_on, left)) or self._builds_on_the_forgotten(session)):
            return [_without_its_summary(record) for record in left]  # type: ignore[misc]
        return left  # type: ignore[return-value]

    def admitted(self, session: str, new: Sequence[_Record]) -> Sequence[_Record]:
        """Return what may be stored of new records. A fork or a second reading must bring nothing back."""
        if self.is_empty():
            return new
        left = [record for record in self.left_of(session, list(self._masked_as_before(session, new))) if record]
        return new if left == list(new) else left

    def _left_of(self, record: Record, gone: set[str]) -> Record | None:
        match record:
            case Turn() if not record.forgotten:
                may_quote = record.kind == "injected" or (record.echo and record.kind != "tool_call")
                if TURN + record.id in gone or (may_quote and self.is_cited_in(record.text)):
                    return _emptied(record)
            case Packet() | Account():
                kept = tuple(item for item in record.items if not self._is_quoted_by(item))
                if isinstance(record, Packet) and record.next_step and self._is_quoted_by(record.next_step):
                    return replace(record, items=kept, next_step=None)
                if kept != record.items:
                    return replace(record, items=kept)
            case Amendment() if self._is_quoted_by(record.item):
                return None
        return record

    def _is_quoted_by(self, item: Item) -> bool:
        return self.is_cited_in(" ".join([item.citation, *(quote.citation for quote in item.beside)]))

    def _builds_on_the_forgotten(self, session: str) -> bool:
        sql = (
            "SELECT 1 FROM turns t WHERE session = (SELECT row FROM sessions WHERE id = ?) "
            f"AND (kind = 'other' OR flags & {Flag.PASTED}) AND flags & {Flag.REDACTED} "
            f"AND EXISTS (SELECT 1 FROM withdrawn WHERE name = '{TURN}' || t.id) LIMIT 1"
        )
        return bool(self._db.execute(sql, (session,)).get)

    def _masked_as_before(self, session: str, new: Sequence[_Record]) -> Iterator[_Record]:
        """Yield the records, with the archive's text for each turn that was redacted in another session."""
        ids = _as_json([record.id for record in new if isinstance(record, Turn) and not record.redacted])
        where = f"t.id IN (SELECT value FROM json_each(?)) AND t.flags & {Flag.REDACTED} AND s.id != ?"
        redacted = {pointer.id: pointer for pointer in self._turns.pointers(where, ids, session)}
        for record in new:
            if isinstance(record, Turn) and record.id in redacted:
                masked = self._turns.whole(redacted[record.id])
                texts = {name: getattr(masked, name) for name in ("tool", "subject", "files", "details", "redacted")}
                yield replace(record, text="" if record.copy else masked.text, **texts)
            else:
                yield record


def _emptied(turn: Turn) -> Turn:
    """Return a turn with nothing but its place. A pasted handoff keeps its marker, which joins the lineage."""
    pasted = handoff_marker.marker_of(turn.text) if turn.pasted else None
    text = FORGOTTEN_TEXT
    if pasted and pasted.packet:
        opening = handoff_marker.opening(pasted.packet, pasted.session, enabled=pasted.enabled)
        text = f"{opening}\n{FORGOTTEN_TEXT}\n{handoff_marker.closing(pasted.packet)}"
    return Turn(
        id=turn.id,
        seq=turn.seq,
        rev=turn.rev,
        parent=turn.parent,
        time=turn.time,
        kind=turn.kind if turn.echo or turn.kind in ("injected", "summary") else "other",
        call=turn.call if turn.echo else "",
        compaction=turn.compaction,
        echo=turn.echo,
        pasted=turn.pasted,
        artifact=turn.artifact and FORGOTTEN_TEXT,
        text=text,
        redacted=turn.redacted + 1,
        forgotten=True,
    )


def _was_built_on(record: Record | None) -> bool:
    """Say whether a record stands for a forgotten turn that its session began with, as a fork's or a paste does."""
    return isinstance(record, Turn) and record.forgotten and (record.kind == "other" or record.pasted)


def _sums_up(record: Record | None) -> bool:
    """Say whether a record is a client's own title or summary, which draws on every turn before it."""
    if isinstance(record, Turn):
        return record.kind == "summary" and not record.forgotten
    return isinstance(record, Fact) and record.name in TITLE_FACTS


def _without_its_summary(record: Record | None) -> Record | None:
    if not _sums_up(record):
        return record
    return _emptied(record) if isinstance(record, Turn) else None


def _as_json(names: Sequence[str]) -> str:
    return msgspec.json.encode(names).decode()
