"""Keeps each session's row up to date, without reading the whole session."""

import apsw

from pantheon_desktop.index.database import LANDMARK, Flag
from pantheon_desktop.index.turns import TurnStore
from pantheon_desktop.text import one_line

_TITLE_BYTES = 100


def summarise(db: apsw.Connection, turns: TurnStore, session: int) -> None:
    # SQLite takes the bare column from the row that has the maximum.
    latest = db.execute("SELECT name, value, max(seq) FROM facts WHERE session = ? GROUP BY name", (session,))
    facts = {name: (value, seq) for name, value, seq in latest}
    values = {name: value for name, (value, _) in facts.items()}
    compactions, compacted_at, typed_at = db.execute(
        f"SELECT count(*) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),"
        f"       max(seq) FILTER (WHERE flags & {Flag.COMPACTION} AND NOT abandoned),"
        f"       max(seq) FILTER (WHERE NOT flags & {Flag.COMPACTION})"
        f"FROM turns INDEXED BY landmarks WHERE session = ? AND {LANDMARK}",
        (session,),
    ).get
    given = values.get("name") or values.get("title")
    timed = "SELECT time FROM turns WHERE session = :row AND time NOT NULL ORDER BY seq"
    db.execute(
        f"UPDATE sessions SET started = ({timed} LIMIT 1), updated = ({timed} DESC LIMIT 1), "
        "  typed = (SELECT coalesce(time, 0) FROM turns WHERE session = :row AND seq = :typed_at),"
        "  background = :background, partial = :partial,"
        "  title = :title, branch = :branch, model = :model, compactions = :compactions,"
        "  tokens = :tokens, window = :window, compacted_since = :compacted_since,"
        "  peak = (SELECT max(value) FROM facts WHERE session = :row AND name = 'tokens')"
        "WHERE row = :row",
        {
            "row": session,
            "typed_at": typed_at,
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
    if db.execute("SELECT parent FROM sessions WHERE row = ?", (session,)).get:
        candidates = "t.session = ? AND t.kind = 'injected'"
    else:
        candidates = f"t.row IN (SELECT row FROM turns WHERE session = ? AND {LANDMARK}) AND t.kind = 'prompt'"
    for pointer in turns.pointers(f"{candidates} AND NOT t.abandoned ORDER BY t.seq LIMIT 10", session):
        text = turns.whole(pointer).text
        if pointer.kind == "prompt" or not text.startswith(("<", "# ", "[")):
            return one_line(text, _TITLE_BYTES)
    return None
