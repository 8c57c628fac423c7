"""Finds turns by their text, newest first."""

import contextlib
import os
import re
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import apsw
import msgspec
import re2

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.core.text import ELLIPSIS
from pantheon_desktop.storage.index.database import LONG, Flag
from pantheon_desktop.storage.index.fulltext import candidates_query
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.index.turns import IN_SPACE, POINTER_COLUMNS, POINTER_TABLES, Pointer, TurnStore

MAX_QUERY_CHARACTERS = 2000
_CONTEXT_CHARACTERS = 120
_LONGEST_MATCH = 400
_THREADS = min(4, os.cpu_count() or 1)


class Pattern:
    """Text to find exactly, in either case, or a regular expression. RE2 runs it, so it cannot hang."""

    def __init__(self, text: str, *, regex: bool = False) -> None:
        if not text.strip() or len(text) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Give some text to search for, of at most {MAX_QUERY_CHARACTERS:,} characters.")
        self.literal = None if regex else text.lower()
        options = re2.Options()
        options.log_errors, options.case_sensitive, options.never_capture = False, False, True
        try:
            self._compiled = (
                re2.compile(f"(?m){text}", options) if regex else re.compile(re.escape(text), re.IGNORECASE)
            )
        except re2.error as error:
            raise PantheonError(
                f"That regular expression is not valid: {error.args[0].decode(errors='replace')[:200]}.\n"
                "The syntax is RE2's, with no look-around or back-references."
            ) from None

    def snippet(self, text: str) -> str | None:
        """The first match with the text around it."""
        if self.literal is not None and self.literal not in text.lower():
            return None
        match = self._compiled.search(text)
        if not match:
            return None
        start = max(0, match.start() - _CONTEXT_CHARACTERS)
        end = min(match.end(), match.start() + max(_LONGEST_MATCH, len(self.literal or ""))) + _CONTEXT_CHARACTERS
        return (ELLIPSIS if start else "") + text[start:end].strip() + (ELLIPSIS if end < len(text) else "")


@dataclass(frozen=True)
class SearchScope:
    space: str | None = None
    session: str | None = None
    kinds: Sequence[Kind] = ()
    before: tuple[int, str] | None = None
    """Only turns that come before this `seq` and id."""


def candidates(index: Queries, pattern: Pattern | None, scope: SearchScope) -> Generator[Pointer, None, None]:
    """Yield the turns in scope, newest first, less those that the index can tell do not match.

    This is not a member of `Queries`, so that only a search loads RE2.
    """
    conditions = [IN_SPACE, f"NOT t.flags & {Flag.ECHO if scope.session else Flag.ECHO | Flag.COPY}"]
    values: dict[str, str | int | None] = {"space": scope.space}
    if scope.session:
        conditions.append("t.session = (SELECT row FROM sessions WHERE id = :session)")
        values["session"] = scope.session
    elif pattern and pattern.literal and (query := candidates_query(pattern.literal)):
        conditions.append("t.row IN (SELECT rowid FROM words WHERE words MATCH :query)")
        values["query"] = query
    elif pattern and pattern.literal:
        files = _files_holding(index.db, index.turns, pattern.literal, scope.space)
        values |= {"files": str([*files]), "sessions": str([*files.values()])}
        conditions.append(
            "t.row IN (SELECT row FROM turns WHERE session IN (SELECT value FROM json_each(:sessions)) "
            f"AND file IN (SELECT value FROM json_each(:files)) UNION ALL SELECT row FROM turns WHERE {LONG})"
        )
    if scope.kinds:
        conditions.append("t.kind IN (SELECT value FROM json_each(:kinds))")
        values["kinds"] = msgspec.json.encode(scope.kinds).decode()
    if scope.before:
        conditions.append("(t.seq, t.id) < (:seq, :id)")
        values["seq"], values["id"] = scope.before
    sql = f"SELECT {POINTER_COLUMNS} FROM {POINTER_TABLES} WHERE {' AND '.join(conditions)}"
    seen = set()
    for pointer in map(Pointer._make, index.db.execute(f"{sql} ORDER BY t.seq DESC, t.id DESC", values)):
        if pointer.id not in seen:  # Two machines can each have stored the text of a turn that forks share.
            seen.add(pointer.id)
            yield pointer


def _finder(wanted: str) -> Callable[[bytes], object]:
    spelt = msgspec.json.encode(wanted)[1:-1]
    if not wanted.isascii():
        return lambda content: spelt in content.decode(errors="replace").lower().encode()
    options = re2.Options()  # Twice as quick as making each file lower case.
    options.literal, options.case_sensitive, options.encoding = True, False, re2.Options.Encoding.LATIN1
    return re2.compile(spelt, options).search  # type: ignore[no-any-return]


def _files_holding(db: apsw.Connection, turns: TurnStore, wanted: str, space: str | None) -> dict[int, int]:
    """The session of each. The index knows whole words, so part of one is looked for in the files themselves."""
    files = db.execute(
        "SELECT f.row, f.path, s.row FROM sessions s "
        f"JOIN files f ON f.stream = 'sessions/' || substr(s.id, 1, 2) || '/' || s.id WHERE {IN_SPACE}",
        {"space": space},
    )
    holds, rows = _finder(wanted), files.fetchall()

    def among(start: int) -> dict[Any, Any]:
        holding = {}
        for row, path, session in rows[start::_THREADS]:
            with contextlib.suppress(FileNotFoundError):
                if holds(turns.content(str(path))):
                    holding[row] = session
        return holding

    with ThreadPoolExecutor(_THREADS) as threads:  # Neither reading nor RE2 holds the GIL.
        return {row: session for found in threads.map(among, range(_THREADS)) for row, session in found.items()}
