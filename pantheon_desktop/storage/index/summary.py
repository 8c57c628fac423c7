"""Keeps each session's row up to date, without reading the whole session."""

import time

import apsw

from pantheon_desktop.core.records import LONGEST_TITLE, Renaming
from pantheon_desktop.core.text import one_line
from pantheon_desktop.storage.index.database import LANDMARK, Flag
from pantheon_desktop.storage.index.pastes import is_detached, paste_that_began
from pantheon_desktop.storage.index.titles import own_title, subagents_title
from pantheon_desktop.storage.index.turns import TurnStore

_NAME_BYTES = 4 * LONGEST_TITLE


def summarise(db: apsw.Connection, turns: TurnStore, session: int) -> None:
    """Work out the session's row again from its facts, its notes and its landmarks."""
    # SQLite takes the bare column from the row that has the maximum.
    latest = db.execute("SELECT name, value, max(seq) FROM facts WHERE session = ? GROUP BY name", (session,))
    facts = {name: (value, seq) for name, value, seq in latest}
    values = {name: value for name, (value, _) in facts.items()}
    compactions, compacted_at, typed_at, was_pasted = db.execute(
        f"SELECT count(*) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),"
        f"       max(seq) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),"
        f"       max(seq) FILTER (WHERE NOT flags & {Flag.COMPACTION}), max(flags & {Flag.PASTED}) "
        f"FROM turns INDEXED BY landmarks WHERE session = ? AND {LANDMARK}",
        (session,),
    ).get
    session_id, parent = db.execute("SELECT id, parent FROM sessions WHERE row = ?", (session,)).get
    paste = paste_that_began(turns, session_id) if was_pasted else None
    # Clients record this word where there is no branch.
    branch = None if values.get("branch") == "HEAD" else values.get("branch")

    renaming = turns.latest_note(session_id, Renaming)
    users_name = one_line((renaming and renaming.text) or values.get("name", ""), _NAME_BYTES)
    clients_title = values.get("title", "")
    if users_name:
        title: str | None = users_name
    elif parent and not clients_title:
        title = subagents_title(turns, session)
    else:
        title = own_title(turns, session, clients_title, branch)

    timed = "SELECT time FROM turns WHERE session = :row AND time NOT NULL ORDER BY seq"
    db.execute(
        f"UPDATE sessions SET started = ({timed} LIMIT 1), updated = ({timed} DESC LIMIT 1), "
        "  typed = (SELECT coalesce(time, 0) FROM turns WHERE session = :row AND seq = :typed_at),"
        "  background = :background, partial = :partial, continues = :continues, pasted_packet = :pasted_packet,"
        "  typed_after = :typed_after,"
        "  detached = :detached, touched = max((SELECT max(touched) FROM sessions) + 1, :now),"
        "  title = :title, named = :named, folder = :cwd, branch = :branch, model = :model,"
        "  compactions = :compactions, tokens = :tokens, window = :window, compacted_since = :compacted_since,"
        "  peak = (SELECT max(value) FROM facts WHERE session = :row AND name = 'tokens')"
        "WHERE row = :row",
        {
            "row": session,
            "typed_at": typed_at,
            "typed_after": values.get("typed_after", 0),
            "now": time.time_ns() // 1000,  # So that it also rises across a rebuild of the index.
            "continues": paste.session if paste else None,
            "pasted_packet": paste.packet if paste else None,
            "detached": is_detached(turns, session_id),
            "background": values.get("mode") == "background",
            "partial": values.get("capture") == "partial",
            "title": title,
            "named": bool(users_name),
            "branch": branch,
            "compactions": compactions,
            "compacted_since": "tokens" in facts and (compacted_at or 0) > facts["tokens"][1],
            **{name: values.get(name) for name in ("cwd", "model", "tokens", "window")},
        },
    )
