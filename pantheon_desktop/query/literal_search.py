"""Does the exact look-ups: searching for text, listing the latest turns, and resolving a citation."""

import contextlib
import re
import time
from dataclasses import replace

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.skill_drafts import hide_skill_text
from pantheon_desktop.core.text import clip
from pantheon_desktop.query.views import Hit, Hits, hit_view
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.search import Pattern, SearchScope, candidates
from pantheon_desktop.storage.index.turns import Pointer

_LISTED_TURN_BYTES = 600
_MAX_QUOTED_ID_CHARACTERS = 40
# The last turn that a search examined, such as `1772442000000.abcde23456`. Eighteen digits fit an SQLite integer.
_CURSOR = re.compile(r"(?P<seq>[0-9]{1,18})\.(?P<turn>[a-z2-7]+)")


def search(reader: Reader, pattern: Pattern | None, scope: SearchScope, limit: int, seconds: float | None) -> Hits:
    """Return the turns in a scope that match a pattern, newest first. Without a pattern, every turn is a hit.

    The search stops at `limit` hits or after `seconds`, and then returns a cursor for `apply_cursor`. The text of a
    skill's draft is not searched.
    """
    deadline = None if seconds is None else time.monotonic() + seconds
    hits: list[Hit] = []
    last_examined = None
    with contextlib.closing(candidates(reader, pattern, scope)) as pointers:
        for pointer in pointers:
            turn = hide_skill_text(reader.turns.read_full(pointer))
            snippet = pattern.snippet(turn.text) if pattern else clip(turn.text, _LISTED_TURN_BYTES)

            is_out_of_time = deadline is not None and time.monotonic() > deadline
            is_over_limit = snippet is not None and len(hits) == limit
            # The first turn is always examined, so that a search with a cursor always gets further.
            if last_examined and (is_out_of_time or is_over_limit):
                return Hits(hits=hits, more=True, cursor=f"{last_examined.seq}.{last_examined.id}")

            if snippet is not None:
                cited = pointer if scope.session else reader.turns.in_oldest_session(pointer)
                hits.append(hit_view(cited, turn, snippet))
            last_examined = pointer
    return Hits(hits=hits, more=False, cursor=None)


def apply_cursor(scope: SearchScope, cursor: str | None) -> SearchScope:
    """Narrow a scope to the turns that an earlier search had not reached when it returned this cursor."""
    if not cursor:
        return scope
    match = _CURSOR.fullmatch(cursor)
    if not match:
        raise PantheonError("That is not a cursor from this search. Send it back unchanged, or leave it out.")
    return replace(scope, before=(int(match["seq"]), match["turn"]))


def resolve_reference(reader: Reader, reference: str, *, artifacts: bool = False) -> tuple[SessionRow, str | None]:
    """Resolve `SESSION#TURN` to a session and a turn's full id, or `SESSION` to a session and None.

    Either id may be a prefix. The turn may be a kept copy of a project's file only if `artifacts` is true.
    """
    citation = Citation.parse(reference)
    session = reader.catalog.session(citation.session)
    if citation.turn is None:
        return session, None

    pointers = reader.turns.starting_with(session.header.id, citation.turn.lower())
    if not artifacts:
        pointers = [pointer for pointer in pointers if not pointer.flags & Flag.ARTIFACT]
    index = index_of_turn(citation.turn, pointers, session.header.id)
    return session, pointers[index].id


def index_of_turn(id_prefix: str, pointers: list[Pointer], session_id: str) -> int:
    """Return the index of the only turn whose id starts with a prefix, or raise PantheonError."""
    prefix = id_prefix.lower()
    indexes = [index for index, pointer in enumerate(pointers) if prefix and pointer.id.startswith(prefix)]
    if len(indexes) == 1:
        return indexes[0]

    problem = "more than one turn that starts with" if indexes else "no turn"
    quoted = id_prefix[:_MAX_QUOTED_ID_CHARACTERS]
    raise PantheonError(f"Session {session_id} has {problem} {quoted!r}. Copy the whole citation.")


def resolve_citation(reader: Reader, reference: str) -> str:
    """Return the full citation of the turn that a reference names. A session alone stands for its latest turn."""
    session, turn_id = resolve_reference(reader, reference)
    return str(Citation(session.header.id, turn_id or session.head))


def sessions_needed_to_resume(reader: Reader, session: SessionRow) -> list[str]:
    """Return the ids of the sessions whose files a client needs in order to resume a session.

    These are the session and its subagents. In a client whose forks hold none of their history, they include the
    sessions that it was forked from.
    """
    header = session.header
    session_ids = [header.id, *reader.catalog.children(header.id)]
    client = CLIENTS.get(header.client)
    if not client or not client.forks_need_their_source:
        return session_ids

    source_id = header.forked_from
    while source_id and source_id not in session_ids:
        sources = reader.catalog.find(source_id)
        if not sources:
            break
        session_ids.append(source_id)
        source_id = sources[0].header.forked_from
    return session_ids
