"""Keeps each session's row up to date, without reading the whole session."""

import time

import apsw

from pantheon_desktop.index.database import LANDMARK, Flag
from pantheon_desktop.index.pastes import is_small_talk, paste_that_began
from pantheon_desktop.index.turns import TurnStore
from pantheon_desktop.text import one_line

_TITLE_BYTES = 100


def summarise(db: apsw.Connection, turns: TurnStore, session: int) -> None:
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
    given = values.get("name") or values.get("title")
    session_id = db.execute("SELECT id FROM sessions WHERE row = ?", (session,)).get
    paste = paste_that_began(turns, session_id) if was_pasted else None
    timed = "SELECT time FROM turns WHERE session = :row AND time NOT NULL ORDER BY seq"
    db.execute(
        f"UPDATE sessions SET started = ({timed} LIMIT 1), updated = ({timed} DESC LIMIT 1), "
        "  typed = (SELECT coalesce(time, 0) FROM turns WHERE session = :row AND seq = :typed_at),"
        "  background = :background, partial = :partial, continues = :continues, latest = :latest,"
        "  touched = max((SELECT max(touched) FROM sessions) + 1, :now),"
        "  title = :title, branch = :branch, model = :model, compactions = :compactions,"
        "  tokens = :tokens, window = :window, compacted_since = :compacted_since,"
        "  peak = (SELECT max(value) FROM facts WHERE session = :row AND name = 'tokens')"
        "WHERE row = :row",
        {
            "row": session,
            "typed_at": typed_at,
            "now": time.time_ns() // 1000,  # So that it also rises across a rebuild of the index.
            "continues": paste.session if paste else None,
            "latest": _prompt(turns, session, "DESC"),
            "background": values.get("mode") == "background",
            "partial": values.get("capture") == "partial",
            "title": one_line(str(given), _TITLE_BYTES) if given else _title(db, turns, session),
            "compactions": compactions,
            "compacted_since": "tokens" in facts and (compacted_at or 0) > facts["tokens"][1],
            **{name: values.get(name) for name in ("branch", "model", "tokens", "window")},
        },
    )


def _title(db: apsw.Connection, turns: TurnStore, session: int) -> str | None:
    """The first prompt. A subagent has none, and is called by its orders: the first text that is not boilerplate."""
    if not db.execute("SELECT parent FROM sessions WHERE row = ?", (session,)).get:
        return _prompt(turns, session, "ASC")
    said = "t.session = ? AND t.kind IN ('injected', 'reply') AND NOT t.abandoned ORDER BY t.seq LIMIT 30"
    texts = (turns.beginning(pointer).text for pointer in turns.pointers(said, session))
    return next((one_line(text, _TITLE_BYTES) for text in texts if not text.startswith(("<", "# ", "["))), None)


def _prompt(turns: TurnStore, session: int, order: str) -> str | None:
    """The first or the last one, passing over "hi" and "carry on" if there is anything else."""
    rows = f"SELECT row FROM turns INDEXED BY landmarks WHERE session = ? AND {LANDMARK} AND kind = 'prompt'"
    where = f"t.row IN ({rows} AND NOT abandoned ORDER BY seq {order} LIMIT 4) ORDER BY t.seq {order}"
    first = None
    for pointer in turns.pointers(where, session):
        text = turns.beginning(pointer).text
        first = first or text
        if not is_small_talk(text):
            return one_line(text, _TITLE_BYTES)
    return first and one_line(first, _TITLE_BYTES)
