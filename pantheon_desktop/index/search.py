"""Literal search: every turn that contains the text, in upper or lower case, newest first."""

import contextlib
import re
from collections.abc import Generator

import apsw
import msgspec

from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import POINTER_COLUMNS, POINTER_TABLES, Pointer, TurnStore
from pantheon_desktop.index.words import candidates_query
from pantheon_desktop.records import Turn
from pantheon_desktop.text import ELLIPSIS

_CONTEXT_CHARACTERS = 120
_IN_SPACE = "(:space IS NULL OR s.space IN (SELECT id FROM spaces WHERE canonical = :space))"


def matches(
    db: apsw.Connection, turns: TurnStore, literal: str, space: str | None
) -> Generator[tuple[Pointer, Turn], None, None]:
    wanted = literal.lower()
    if query := candidates_query(literal):
        where, values = "t.row IN (SELECT rowid FROM words(:query))", {"query": query}
    else:
        where = f"(t.file IN (SELECT value FROM json_each(:files)) OR t.flags & {Flag.LONG})"
        values = {"files": msgspec.json.encode(_files_holding(db, turns, wanted, space)).decode()}
    rows = db.execute(
        f"SELECT {POINTER_COLUMNS} FROM {POINTER_TABLES} "
        f"WHERE {where} AND {_IN_SPACE} AND NOT t.flags & {Flag.ECHO | Flag.COPY} ORDER BY t.seq DESC, t.id",
        {"space": space, **values},
    )
    seen = set()
    for pointer in map(Pointer._make, rows):
        if pointer.id not in seen and wanted in (turn := turns.whole(pointer)).text.lower():
            seen.add(pointer.id)
            yield first_holder(turns, pointer), turn


def snippet(text: str, literal: str) -> str:
    match = re.search(re.escape(literal), text, re.IGNORECASE)
    first, last = match.span() if match else (0, 0)
    start, end = max(0, first - _CONTEXT_CHARACTERS), last + _CONTEXT_CHARACTERS
    return (ELLIPSIS if start else "") + text[start:end].strip() + (ELLIPSIS if end < len(text) else "")


def first_holder(turns: TurnStore, pointer: Pointer) -> Pointer:
    """A turn that forks share is cited in the oldest of them, whichever one stores its text."""
    copies = f"t.id = ? AND (s.id = ? OR t.flags & {Flag.COPY}) ORDER BY s.started, s.id LIMIT 1"
    return turns.pointers(copies, pointer.id, pointer.session)[0]


def _files_holding(db: apsw.Connection, turns: TurnStore, wanted: str, space: str | None) -> list[int]:
    """The index knows whole words, so part of one is looked for in the files themselves."""
    as_stored = msgspec.json.encode(wanted)[1:-1]
    files = db.execute(
        "SELECT f.row, f.path FROM sessions s "
        f"JOIN files f ON f.stream = 'sessions/' || substr(s.id, 1, 2) || '/' || s.id WHERE {_IN_SPACE}",
        {"space": space},
    )
    holding = []
    for row, path in files:
        with contextlib.suppress(FileNotFoundError):
            content = turns.content(path)
            if as_stored in (
                content.lower() if wanted.isascii() else content.decode(errors="replace").lower().encode()
            ):
                holding.append(row)
    return holding
