"""Keeps each session's row up to date, without reading the whole session."""

import time
from typing import Any, NamedTuple

import apsw

from pantheon_desktop.core.records import MAX_TITLE_CHARACTERS, Renaming
from pantheon_desktop.core.text import one_line
from pantheon_desktop.storage.index.database import LANDMARK, Flag
from pantheon_desktop.storage.index.pastes import is_detached, paste_that_began
from pantheon_desktop.storage.index.titles import main_session_title, subagent_title
from pantheon_desktop.storage.index.turns import TurnStore

_MAX_NAME_BYTES = 4 * MAX_TITLE_CHARACTERS  # A character takes up to four bytes of UTF-8.
_NO_BRANCH = "HEAD"
"""What clients record as the git branch where there is none."""

_SUM_UP_LANDMARKS = f"""
    SELECT
        count(*) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),
        max(seq) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),
        max(seq) FILTER (WHERE NOT flags & {Flag.COMPACTION}),
        max(flags & {Flag.PASTED})
    FROM turns INDEXED BY landmarks
    WHERE session = ? AND {LANDMARK}
"""

# `touched` is at least the time, so that it also rises across a rebuild of the index.
_UPDATE_SESSION = """
    UPDATE sessions
    SET started = (SELECT time FROM turns WHERE session = :row AND time NOT NULL ORDER BY seq LIMIT 1),
        updated = (SELECT time FROM turns WHERE session = :row AND time NOT NULL ORDER BY seq DESC LIMIT 1),
        typed = (SELECT coalesce(time, 0) FROM turns WHERE session = :row AND seq = :last_typed_seq),
        typed_after = :typed_after,
        touched = max((SELECT max(touched) FROM sessions) + 1, :now_microseconds),
        background = :background,
        partial = :partial,
        continues = :continues,
        pasted_packet = :pasted_packet,
        detached = :detached,
        title = :title,
        named = :named,
        folder = :folder,
        branch = :branch,
        model = :model,
        compactions = :compactions,
        compacted_since = :compacted_since,
        tokens = :tokens,
        window = :window,
        peak = (SELECT max(value) FROM facts WHERE session = :row AND name = 'tokens')
    WHERE row = :row
"""


class _Landmarks(NamedTuple):
    """The result of `_SUM_UP_LANDMARKS`."""

    compactions: int
    last_compaction_seq: int | None
    last_typed_seq: int | None
    has_paste: int | None


def update_summary(db: apsw.Connection, turns: TurnStore, session_row: int) -> None:
    """Work out a session's row again from its facts, its notes and its landmarks."""
    session_id, parent = db.execute("SELECT id, parent FROM sessions WHERE row = ?", (session_row,)).get
    facts, fact_seqs = _latest_facts(db, session_row)
    landmarks = _Landmarks._make(db.execute(_SUM_UP_LANDMARKS, (session_row,)).get)
    paste = paste_that_began(turns, session_id) if landmarks.has_paste else None
    is_compacted_since = "tokens" in facts and (landmarks.last_compaction_seq or 0) > fact_seqs["tokens"]

    branch = facts.get("branch")
    if branch == _NO_BRANCH:
        branch = None

    user_name = _name_from_user(turns, session_id, facts.get("name", ""))
    client_title = facts.get("title", "")
    title: str | None
    if user_name:
        title = user_name
    elif parent and not client_title:
        title = subagent_title(turns, session_row)
    else:
        title = main_session_title(turns, session_row, client_title, branch)

    values = {
        "row": session_row,
        "last_typed_seq": landmarks.last_typed_seq,
        "typed_after": facts.get("typed_after", 0),
        "now_microseconds": time.time_ns() // 1000,
        "background": facts.get("mode") == "background",
        "partial": facts.get("capture") == "partial",
        "continues": paste.session if paste else None,
        "pasted_packet": paste.packet if paste else None,
        "detached": is_detached(turns, session_id),
        "title": title,
        "named": bool(user_name),
        "folder": facts.get("cwd"),
        "branch": branch,
        "model": facts.get("model"),
        "compactions": landmarks.compactions,
        "compacted_since": is_compacted_since,
        "tokens": facts.get("tokens"),
        "window": facts.get("window"),
    }
    db.execute(_UPDATE_SESSION, values)


def _latest_facts(db: apsw.Connection, session_row: int) -> tuple[dict[str, Any], dict[str, int]]:
    """Return the latest value of each of a session's facts, and the `seq` of that value, both by the fact's name."""
    # SQLite takes the bare column from the row that has the maximum.
    sql = "SELECT name, value, max(seq) FROM facts WHERE session = ? GROUP BY name"
    values = {}
    seqs = {}
    for name, value, seq in db.execute(sql, (session_row,)):
        values[name] = value
        seqs[name] = seq
    return values, seqs


def _name_from_user(turns: TurnStore, session_id: str, name_in_client: str) -> str:
    """Return the name that the user gave a session in Pantheon, or else in the client, or else ""."""
    renaming = turns.latest_note(session_id, Renaming)
    name = renaming.text if renaming and renaming.text else name_in_client
    return one_line(name, _MAX_NAME_BYTES)
