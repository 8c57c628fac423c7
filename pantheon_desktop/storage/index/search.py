"""Finds turns by their text, newest first."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import re2

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.core.text import ELLIPSIS
from pantheon_desktop.storage.index.database import LONG, Flag
from pantheon_desktop.storage.index.fulltext import candidates_query
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.index.turns import IN_SPACE, POINTER_COLUMNS, POINTER_TABLES, Pointer, as_json

MAX_QUERY_CHARACTERS = 2000
_CONTEXT_CHARACTERS = 120
"""How much text a snippet has on each side of its match."""
_MAX_MATCH_CHARACTERS = 400
"""How much of a regular expression's match a snippet has."""
_MAX_ERROR_CHARACTERS = 200
_THREADS = min(4, os.cpu_count() or 1)

_Parameters = dict[str, str | int | None]


class Pattern:
    """Text to find exactly, in either case, or a regular expression. RE2 runs the expression, so it cannot hang."""

    def __init__(self, text: str, *, regex: bool = False) -> None:
        if not text.strip() or len(text) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Give some text to search for, of at most {MAX_QUERY_CHARACTERS:,} characters.")

        self.literal = None if regex else text.lower()
        """The text in lower case, or None for a regular expression."""
        self._compiled = _compile_regex(text) if regex else re.compile(re.escape(text), re.IGNORECASE)

    def snippet(self, text: str) -> str | None:
        """Return the first match in a text, with some of the text around it, or None if there is no match."""
        if self.literal is not None and self.literal not in text.lower():
            return None
        match = self._compiled.search(text)
        if not match:
            return None

        longest_match = max(_MAX_MATCH_CHARACTERS, len(self.literal or ""))
        start = max(0, match.start() - _CONTEXT_CHARACTERS)
        end = min(match.end(), match.start() + longest_match) + _CONTEXT_CHARACTERS
        prefix = ELLIPSIS if start else ""
        suffix = ELLIPSIS if end < len(text) else ""
        return prefix + text[start:end].strip() + suffix


def _compile_regex(text: str) -> Any:
    """Compile a user's regular expression with RE2, to match in either case and line by line."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = False
    options.never_capture = True
    try:
        return re2.compile(f"(?m){text}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")[:_MAX_ERROR_CHARACTERS]
        raise PantheonError(
            f"That regular expression is not valid: {reason}.\n"
            "The syntax is RE2's, with no look-around or back-references."
        ) from None


@dataclass(frozen=True)
class SearchScope:
    """The turns that a search looks at. A field that is left out sets no limit."""

    space: str | None = None
    """A canonical id."""
    session: str | None = None
    kinds: Sequence[Kind] = ()
    before: tuple[int, str] | None = None
    """A turn's `seq` and id. Only the turns that come before that turn are searched."""


class _SessionFile(NamedTuple):
    """A chunk or a journal of a session."""

    row: int
    path: str
    session_row: int


def candidates(index: Queries, pattern: Pattern | None, scope: SearchScope) -> Generator[Pointer, None, None]:
    """Yield the turns in scope, newest first, except the turns that the index can tell do not match.

    This is not a member of `Queries`, so that only a search loads RE2.
    """
    # Across sessions, a turn that forks share is found in the session that stores its text.
    excluded_flags = Flag.ECHO if scope.session else Flag.ECHO | Flag.COPY
    conditions = [IN_SPACE, f"NOT t.flags & {excluded_flags}"]
    values: _Parameters = {"space": scope.space}

    if scope.session:
        conditions.append("t.session = (SELECT row FROM sessions WHERE id = :session)")
        values["session"] = scope.session
    elif pattern and pattern.literal:
        condition, parameters = _literal_condition(index, pattern.literal, scope.space)
        conditions.append(condition)
        values |= parameters
    if scope.kinds:
        conditions.append("t.kind IN (SELECT value FROM json_each(:kinds))")
        values["kinds"] = as_json(scope.kinds)
    if scope.before:
        conditions.append("(t.seq, t.id) < (:seq, :id)")
        values["seq"], values["id"] = scope.before

    sql = f"""
        SELECT {POINTER_COLUMNS}
        FROM {POINTER_TABLES}
        WHERE {" AND ".join(conditions)}
        ORDER BY t.seq DESC, t.id DESC
    """
    seen = set()
    for pointer in map(Pointer._make, index.db.execute(sql, values)):
        if pointer.id not in seen:  # Two machines can each have stored the text of a turn that forks share.
            seen.add(pointer.id)
            yield pointer


def _literal_condition(index: Queries, literal: str, space: str | None) -> tuple[str, _Parameters]:
    """Return an SQL condition that every turn `t` with a literal string meets, and the condition's parameters."""
    if query := candidates_query(literal):
        return "t.row IN (SELECT rowid FROM words WHERE words MATCH :query)", {"query": query}

    # The index knows only whole words, so part of a word is looked for in the files themselves. That leaves out the
    # part files, so every long turn is a candidate too.
    files = _files_containing(index, literal, space)
    rows = f"""
        SELECT row
        FROM turns
        WHERE session IN (SELECT value FROM json_each(:sessions)) AND file IN (SELECT value FROM json_each(:files))
        UNION ALL
        SELECT row FROM turns WHERE {LONG}
    """
    parameters: _Parameters = {
        "sessions": as_json([file.session_row for file in files]),
        "files": as_json([file.row for file in files]),
    }
    return f"t.row IN ({rows})", parameters


def _files_containing(index: Queries, literal: str, space: str | None) -> list[_SessionFile]:
    """Read the files of a space's sessions, and return the files that contain a lower-case string in either case."""
    sql = f"""
        SELECT f.row, f.path, s.row
        FROM sessions s
        JOIN files f ON f.stream = 'sessions/' || substr(s.id, 1, 2) || '/' || s.id
        WHERE {IN_SPACE}
    """
    files = list(map(_SessionFile._make, index.db.execute(sql, {"space": space})))
    contains_literal = _content_matcher(literal)

    def search_share(share: list[_SessionFile]) -> list[_SessionFile]:
        matches = []
        for file in share:
            with contextlib.suppress(FileNotFoundError):
                if contains_literal(index.turns.read_file_unchecked(file.path)):
                    matches.append(file)
        return matches

    shares = [files[start::_THREADS] for start in range(_THREADS)]
    with ThreadPoolExecutor(_THREADS) as threads:  # Neither reading nor RE2 holds the GIL.
        return list(itertools.chain.from_iterable(threads.map(search_share, shares)))


def _content_matcher(literal: str) -> Callable[[bytes], object]:
    """Return a function whose result is true if a file of JSON contains a lower-case string, in either case."""
    escaped = msgspec.json.encode(literal)[1:-1]  # Without the quotation marks.
    if not literal.isascii():
        return lambda content: escaped in content.decode(errors="replace").lower().encode()

    # RE2 is twice as quick as making each file lower case.
    options = re2.Options()
    options.literal = True
    options.case_sensitive = False
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(escaped, options).search  # type: ignore[no-any-return]
