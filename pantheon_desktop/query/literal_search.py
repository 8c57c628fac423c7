"""Exact look-ups: search for text, list the latest turns, and open a citation."""

import contextlib
import re
import time
from dataclasses import replace

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.skill_drafts import without_a_draft
from pantheon_desktop.core.text import clip
from pantheon_desktop.query.views import Hit, Hits, hit_view
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.search import Pattern, SearchScope, candidates
from pantheon_desktop.storage.index.turns import Pointer

_TAIL_BYTES = 600


def search(reader: Reader, pattern: Pattern | None, scope: SearchScope, limit: int, seconds: float | None) -> Hits:
    """Without a pattern, every turn is a hit. After `seconds` it stops early, with a cursor. No draft is searched."""
    deadline = time.monotonic() + seconds if seconds is not None else None
    hits: list[Hit] = []
    last = None
    with contextlib.closing(candidates(reader, pattern, scope)) as found:
        for pointer in found:
            turn = without_a_draft(reader.turns.whole(pointer))
            text = pattern.snippet(turn.text) if pattern else clip(turn.text, _TAIL_BYTES)
            out_of_time = deadline is not None and time.monotonic() > deadline
            if last and (out_of_time or (text is not None and len(hits) == limit)):
                return Hits(hits=hits, more=True, cursor=f"{last.seq}.{last.id}")
            if text is not None:
                hits.append(hit_view(pointer if scope.session else reader.turns.first_holder(pointer), turn, text))
            last = pointer
    return Hits(hits=hits, more=False, cursor=None)


def carrying_on(scope: SearchScope, cursor: str | None) -> SearchScope:
    if not cursor:
        return scope
    if not (match := re.fullmatch(r"([0-9]{1,18})\.([a-z2-7]+)", cursor)):
        raise PantheonError("That is not a cursor from this search. Send it back unchanged, or leave it out.")
    return replace(scope, before=(int(match[1]), match[2]))


def session_and_turn(reader: Reader, reference: str, *, artifacts: bool = False) -> tuple[SessionRow, str | None]:
    """For `SESSION` or `SESSION#TURN`."""
    name, turn_id = Citation.parse(reference)
    session = reader.catalog.session(name)
    if turn_id is None:
        return session, None
    pointers = reader.turns.starting_with(session.header.id, turn_id.lower())
    pointers = [turn for turn in pointers if artifacts or not turn.flags & Flag.ARTIFACT]
    return session, pointers[position_of(turn_id, pointers, session.header.id)].id


def position_of(turn_id: str, pointers: list[Pointer], session_id: str) -> int:
    found = [at for at, pointer in enumerate(pointers) if turn_id and pointer.id.startswith(turn_id.lower())]
    if len(found) != 1:
        problem = "more than one turn that starts with" if found else "no turn"
        raise PantheonError(f"Session {session_id} has {problem} {turn_id[:40]!r}. Copy the citation whole.")
    return found[0]


def needed_to_resume(reader: Reader, session: SessionRow) -> list[str]:
    """Itself, its subagents, and in a client whose forks hold none of their history, what it was forked from."""
    needed, client = (
        [session.header.id, *reader.catalog.children(session.header.id)],
        CLIENTS.get(session.header.client),
    )
    source = session.header.forked_from if client and client.forks_need_their_source else None
    while source and source not in needed and (rows := reader.catalog.find(source)):
        needed.append(source)
        source = rows[0].header.forked_from
    return needed


def checked_citation(reader: Reader, given: str) -> str:
    """In full. A session alone stands for its latest turn."""
    row, turn = session_and_turn(reader, given)
    return str(Citation(row.header.id, turn or row.head))
