"""Says what a paired caller may read of each table in `database.py`, and limits a connection to that.

A limited connection has a temporary view in the place of each table, and SQLite looks for a name there first. So a
query needs to know nothing of the limit. A table that is not listed here is empty.

Three things are ruled out in a query that may run for a paired caller:

- The prefix `main.`, which goes around the views. A test forbids it outside this module.
- `INDEXED BY`, which SQLite refuses on a view.
- The form `table(query)` of a full-text search, likewise. Write `WHERE table MATCH query`.

An SQLite authorizer would not do instead. It cannot leave out rows, and it cannot tell FTS5's own reads of its
internal tables from a caller's.
"""

from collections.abc import Collection
from typing import NamedTuple

import apsw

from pantheon_desktop.core.ids import ID_LENGTH
from pantheon_desktop.storage.index.tombstones import MEMORY_PREFIX, TURN_PREFIX, UNCOPIED_PREFIX
from pantheon_desktop.storage.index.turns import fts_phrase


class Scoped(NamedTuple):
    """A table of which the caller reads the rows of its own spaces.

    In the SQL, `this` is the table, `{spaces}` is a list of the caller's spaces, and `{space_tags}` is a full-text
    query for their memories.
    """

    condition: str
    columns: str = "*"


class Hidden(NamedTuple):
    """A table that is empty for the caller."""

    reason: str


class Shared(NamedTuple):
    """A table that the caller reads whole. The reason says why that gives away no content of another space."""

    reason: str


# The conditions must not change a query's plan. A unary plus keeps SQLite from choosing an index for one. And each
# looks up only the row in hand, where a list of all the caller's sessions would be built anew for every statement.


def _is_own_space(space_id: str) -> str:
    """Return the condition that an SQL expression is the id of one of the caller's spaces."""
    return f"+{space_id} IN ({{spaces}})"


def _is_own_session(value: str, key: str = "row") -> str:
    """Return the condition that the session whose column `key` equals an SQL expression is the caller's."""
    return _is_own_space(f"(SELECT space FROM main.sessions WHERE {key} = {value})")


def _is_own_memory(row: str) -> str:
    """Return the condition that an SQL expression is the row of one of the caller's memories."""
    return _is_own_space(f"(SELECT space FROM main.memories WHERE row = {row})")


def _is_own_turn(row: str) -> str:
    """Return the condition that an SQL expression is the row of one of the caller's turns."""
    return _is_own_session(f"(SELECT session FROM main.turns WHERE row = {row})")


def _is_own_path(path: str) -> str:
    """Return the condition that an SQL expression is a path of the caller's in the vault.

    A path starts as `sessions/ab/SESSION` or as `FOLDER/SPACE`.
    """
    session_id = f"substr({path}, {len('sessions/ab/') + 1}, {ID_LENGTH})"
    space_id = f"substr({path}, instr({path}, '/') + 1, {ID_LENGTH})"
    return f"iif({path} GLOB 'sessions/*', {_is_own_session(session_id, 'id')}, {_is_own_space(space_id)})"


_BY_SPACE = Scoped(_is_own_space("this.space"))
_BY_SESSION = Scoped(_is_own_session("this.session"))

_IS_OWN_WITHDRAWAL = f"""
CASE substr(this.name, 1, 1)
    WHEN '{TURN_PREFIX}'
        THEN (SELECT 1 FROM main.turns t WHERE t.id = substr(this.name, 2) AND {_is_own_session("t.session")})
    WHEN '{MEMORY_PREFIX}'
        THEN (SELECT 1 FROM main.memories WHERE id = substr(this.name, 2) AND {_is_own_space("space")})
    WHEN '{UNCOPIED_PREFIX}' THEN {_is_own_session("substr(this.name, 2)", "id")}
    ELSE {_is_own_path("this.name")}
END"""
"""A forgotten session or space is no longer in any of the caller's spaces, so its name is never among these."""

_TERM_AS_QUERY = """'"' || this.term || '"'"""
_IS_OWN_WORD = f"""(
    SELECT 1
    FROM main.words w
    WHERE w.words MATCH {_TERM_AS_QUERY} AND {_is_own_turn("w.rowid")}
)"""
_OWN_MEMORIES_WITH_TERM = f"""
    FROM main.memory_words w
    WHERE w.memory_words MATCH this.col || ': ' || {_TERM_AS_QUERY} || {{space_tags}}
"""

_CAPTURE_ONLY = Hidden("It is about the clients' files on this machine, which a paired caller never scans.")
_FULL_TEXT_INTERNALS = Hidden("It has the words of all spaces. FTS5 reads it as `main.`, so search still works.")

TABLES: dict[str, Scoped | Hidden | Shared] = {
    "files": Scoped(_is_own_path("this.stream")),
    "withdrawn": Scoped(_IS_OWN_WITHDRAWAL),
    "places": _BY_SPACE,
    "namings": _BY_SPACE,
    "placements": _BY_SPACE,
    "spaces": Scoped(_is_own_space("this.id")),
    "sessions": _BY_SPACE,
    "turns": _BY_SESSION,
    "facts": _BY_SESSION,
    "edits": _BY_SESSION,
    "packets": _BY_SESSION,
    "notes": _BY_SESSION,
    "health": _BY_SESSION,
    "tracers": Hidden("Only a writer carries on from these checkpoints."),
    "words": Scoped(_is_own_turn("this.rowid"), columns="rowid AS rowid, words"),
    # The table's own counts are of all spaces, so every word is said to occur once. Each word that a query looks at
    # costs a full-text search, which SQLite does after the query's other conditions.
    "vocabulary": Scoped(_IS_OWN_WORD, columns="term, 1 AS doc, 1 AS cnt"),
    "memory_versions": Scoped(_BY_SPACE.condition, columns="rowid AS rowid, *"),
    "memory_notes": _BY_SPACE,
    "memories": _BY_SPACE,
    "memory_links": Scoped(_is_own_memory("this.memory")),
    # `rank` weighs a word by its rarity in all spaces. It may order candidates, but must not be shown.
    "memory_words": Scoped(_is_own_memory("this.rowid"), columns="rowid AS rowid, rank, memory_words"),
    "memory_vocabulary": Scoped(
        f"(SELECT 1 {_OWN_MEMORIES_WITH_TERM})",
        columns=f"term, col, (SELECT count(*) {_OWN_MEMORIES_WITH_TERM}) AS doc",
    ),
    "skills": _BY_SPACE,
    "sources": Scoped(_is_own_session("this.session", "id")),
    "skips": _CAPTURE_ONLY,
    "awaited": _CAPTURE_ONLY,
    "links": _CAPTURE_ONLY,
    "masked_with": Hidden("Its fingerprints are made from the owner's own masking patterns."),
    "sqlite_sequence": Shared("It has only the last row number of two tables, and SQLite lets no view take its name."),
    "words_config": _FULL_TEXT_INTERNALS,
    "words_data": _FULL_TEXT_INTERNALS,
    "words_docsize": _FULL_TEXT_INTERNALS,
    "words_idx": _FULL_TEXT_INTERNALS,
    "memory_words_config": _FULL_TEXT_INTERNALS,
    "memory_words_data": _FULL_TEXT_INTERNALS,
    "memory_words_docsize": _FULL_TEXT_INTERNALS,
    "memory_words_idx": _FULL_TEXT_INTERNALS,
}


def limit_to(connection: apsw.Connection, space_ids: Collection[str]) -> None:
    """Limit all that is read over a connection to these recorded space ids, until the connection is closed."""
    # A view takes no parameters, so the ids become part of its SQL.
    any_tag = " OR ".join(map(fts_phrase, space_ids or [""]))
    literals = {
        "spaces": ", ".join(map(apsw.format_sql_value, space_ids)),
        "space_tags": apsw.format_sql_value(f" AND tags: ({any_tag})"),
    }

    views = []
    for (table,) in connection.execute("SELECT name FROM main.sqlite_schema WHERE type = 'table'"):
        match TABLES.get(table):
            case Shared():
                continue
            case Scoped(condition, columns):
                query = f"SELECT {columns} FROM main.{table} AS this WHERE {condition}".format_map(literals)
            case _:
                query = f"SELECT * FROM main.{table} WHERE 0"
        views.append(f"CREATE TEMP VIEW {table} AS {query};")
    connection.execute("".join(views))
