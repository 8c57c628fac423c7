"""Looks up what tombstones have withdrawn, and works out what is left of each record that was derived from that."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import apsw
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
from pantheon_desktop.storage.index.turns import SESSION_ROW, TurnStore, as_json

# The table `withdrawn` names a session or a space by its id, and a file by its path. Other ids follow a prefix.
TURN_PREFIX = "#"
"""The prefix of a turn whose text is forgotten."""
MEMORY_PREFIX = "@"
"""The prefix of a memory that is withdrawn."""
UNCOPIED_PREFIX = "!"
"""The prefix of a session in which the user had something masked, so that no unmasked copy of it may be kept."""

MAY_QUOTE = f"(t.kind = 'injected' OR (t.kind != 'tool_call' AND t.flags & {Flag.ECHO}))"
"""A condition on the turn `t`: it may be Pantheon's own output, which cites whatever it quotes."""
WITHDRAWN_TURNS = f"withdrawn w CROSS JOIN turns t ON t.id = substr(w.name, 2) AND w.name GLOB '{TURN_PREFIX}*'"
"""A join that gives the turns `t` that are withdrawn, in whichever sessions have them."""

ID_IN_TEXT = re.compile(rf"\b{ID_PATTERN}\b")
"""Matches each word that could be the id of a session or a turn."""

_FORGOTTEN_TEXT = "[Forgotten]"
_TITLE_FACTS = ("title", "name")
_Record = TypeVar("_Record", bound=Record)


def withdrawn_names(tombstone: Tombstone) -> list[str]:
    """Return all that a tombstone withdraws, as the table `withdrawn` spells it."""
    names = [name for name in (*tombstone.sessions, *tombstone.spaces, *tombstone.files) if name]
    names += [TURN_PREFIX + turn_id for turn_id in tombstone.turns]
    names += [MEMORY_PREFIX + memory_id for memory_id in tombstone.memories]
    names += [UNCOPIED_PREFIX + session_id for session_id in tombstone.uncopied]
    return names


class Withdrawn:
    """The set of all that is withdrawn, and its effect on other records."""

    def __init__(self, db: apsw.Connection, turns: TurnStore, also: Iterable[str] = ()) -> None:
        """`also` has more names to treat as withdrawn, so as to preview what would go with them."""
        self._db = db
        self._turns = turns
        self._also = set(also)

    def is_empty(self) -> bool:
        """Return whether nothing at all is withdrawn."""
        return not self._also and not self._db.execute("SELECT 1 FROM withdrawn LIMIT 1").get

    def has(self, *names: str) -> bool:
        """Return whether any of these names is withdrawn."""
        if not self._also.isdisjoint(names):
            return True
        sql = "SELECT 1 FROM json_each(?) j CROSS JOIN withdrawn ON name = j.value LIMIT 1"
        return bool(self._db.execute(sql, (as_json(names),)).get)

    def is_cited_in(self, text: str) -> bool:
        """Return whether a text names a session or a turn that is withdrawn."""
        ids = set(ID_IN_TEXT.findall(text))
        if not ids:
            return False
        turn_names = [TURN_PREFIX + turn_id for turn_id in ids]
        return self.has(*ids, *turn_names)

    def applies_to(self, record: Record) -> bool:
        """Return whether a memory, a memory note, a skill or an overview has to be deleted.

        The record that marks a memory as deleted has no text, so it stays when the memory is withdrawn.
        """
        match record:
            case Memory():
                if self.is_cited_in(f"{record.session} {record.source}"):
                    return True
                return not record.deleted and self.has(MEMORY_PREFIX + record.id)
            case MemoryNote():
                return self.has(MEMORY_PREFIX + record.id)
            case Skill():
                turn_ids = [Citation.parse(citation).turn or "" for citation in record.evidence]
                return self.has(*(TURN_PREFIX + turn_id for turn_id in turn_ids))
            case Overview():
                return self.is_cited_in(record.text)
            case _:
                return False

    def remainders_of(self, session_id: str, records: Sequence[_Record]) -> list[_Record | None]:
        """Return what is left of each of a session's records once the withdrawn text is taken out.

        That is the same object if the record is unaffected, a new record if part of it goes, or None if all of it does.
        """
        turn_names = [TURN_PREFIX + record.id for record in records if isinstance(record, Turn)]
        sql = "SELECT name FROM json_each(?) j CROSS JOIN withdrawn ON name = j.value"
        withdrawn = self._also | {name for (name,) in self._db.execute(sql, (as_json(turn_names),))}
        remainders = [self._remainder(record, withdrawn) for record in records]

        # A client's summary draws on every turn before it, so it cannot stay once an inherited turn is forgotten.
        has_summaries = any(map(_is_client_summary, remainders))
        if has_summaries and self._inherits_forgotten_turns(session_id, remainders):
            remainders = [_without_client_summary(record) for record in remainders]
        return remainders  # type: ignore[return-value]

    def filter_new_records(self, session_id: str, new_records: Sequence[_Record]) -> Sequence[_Record]:
        """Return what may be stored of a session's new records. If all may, return the same sequence.

        Neither a fork nor a second reading of a source may bring back text that was forgotten or redacted.
        """
        if self.is_empty():
            return new_records

        masked = list(self._with_earlier_redactions(session_id, new_records))
        remainders = [record for record in self.remainders_of(session_id, masked) if record is not None]
        return new_records if remainders == list(new_records) else remainders

    def _remainder(self, record: Record, withdrawn: set[str]) -> Record | None:
        """Return what is left of one record. `withdrawn` has the record's name if the record is a withdrawn turn."""
        match record:
            case Turn() if not record.forgotten:
                may_quote = record.kind == "injected" or (record.echo and record.kind != "tool_call")
                if TURN_PREFIX + record.id in withdrawn or (may_quote and self.is_cited_in(record.text)):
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
        """Return whether an item, or a quotation beside it, cites something that is withdrawn."""
        citations = [item.citation, *(quote.citation for quote in item.beside)]
        return self.is_cited_in(" ".join(citations))

    def _inherits_forgotten_turns(self, session_id: str, records: Sequence[Record | None]) -> bool:
        """Return whether a session has a forgotten turn that it inherited, among these records or in the index."""
        if any(map(_is_inherited_and_forgotten, records)):
            return True
        sql = f"""
            SELECT 1
            FROM turns t
            WHERE session = {SESSION_ROW}
                AND (kind = 'other' OR flags & {Flag.PASTED})
                AND flags & {Flag.REDACTED}
                AND EXISTS (SELECT 1 FROM withdrawn WHERE name = '{TURN_PREFIX}' || t.id)
            LIMIT 1
        """
        return bool(self._db.execute(sql, (session_id,)).get)

    def _with_earlier_redactions(self, session_id: str, records: Sequence[_Record]) -> Iterator[_Record]:
        """Yield the records, with the archive's text for each turn that was redacted in another session."""
        turn_ids = [record.id for record in records if isinstance(record, Turn) and not record.redacted]
        where = f"t.id IN (SELECT value FROM json_each(?)) AND t.flags & {Flag.REDACTED} AND s.id != ?"
        redacted = {pointer.id: pointer for pointer in self._turns.pointers(where, as_json(turn_ids), session_id)}

        for record in records:
            if isinstance(record, Turn) and record.id in redacted:
                masked = self._turns.read_full(redacted[record.id])
                yield replace(
                    record,
                    text="" if record.copy else masked.text,
                    tool=masked.tool,
                    subject=masked.subject,
                    files=masked.files,
                    details=masked.details,
                    redacted=masked.redacted,
                )
            else:
                yield record


def _emptied(turn: Turn) -> Turn:
    """Return a forgotten turn, which keeps nothing but its place in the session."""
    keeps_kind = turn.echo or turn.kind in ("injected", "summary")
    return Turn(
        id=turn.id,
        seq=turn.seq,
        rev=turn.rev,
        parent=turn.parent,
        time=turn.time,
        kind=turn.kind if keeps_kind else "other",
        call=turn.call if turn.echo else "",
        compaction=turn.compaction,
        echo=turn.echo,
        pasted=turn.pasted,
        artifact=_FORGOTTEN_TEXT if turn.artifact else "",
        text=_forgotten_text(turn),
        redacted=turn.redacted + 1,
        forgotten=True,
    )


def _forgotten_text(turn: Turn) -> str:
    """Return the text that replaces a turn's own. A pasted handoff keeps its marker, which joins the lineage."""
    marker = handoff_marker.parse_marker(turn.text) if turn.pasted else None
    if not marker or not marker.packet:
        return _FORGOTTEN_TEXT
    opening = handoff_marker.opening_lines(marker.packet, marker.session, enabled=marker.enabled)
    return f"{opening}\n{_FORGOTTEN_TEXT}\n{handoff_marker.closing_line(marker.packet)}"


def _is_inherited_and_forgotten(record: Record | None) -> bool:
    """Return whether a record is a forgotten turn that its session began with, as a fork's first turn or a paste is."""
    return isinstance(record, Turn) and record.forgotten and (record.kind == "other" or record.pasted)


def _is_client_summary(record: Record | None) -> bool:
    """Return whether a record is a client's own title or summary."""
    if isinstance(record, Turn):
        return record.kind == "summary" and not record.forgotten
    return isinstance(record, Fact) and record.name in _TITLE_FACTS


def _without_client_summary(record: Record | None) -> Record | None:
    """Return a forgotten turn for a client's summary, None for a client's title, and any other record as it is."""
    if not _is_client_summary(record):
        return record
    return _emptied(record) if isinstance(record, Turn) else None
