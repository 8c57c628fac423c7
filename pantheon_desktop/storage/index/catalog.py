"""Looks up sessions and spaces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import apsw
import msgspec

from pantheon_desktop.analysis.health.signals import Finding
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Note, Session, decode
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.titles import LineageTitles
from pantheon_desktop.storage.index.turns import IN_SPACE, as_json
from pantheon_desktop.storage.vault.store import session_stream

NO_SPACE = "this\u00a0project"
"""The name and the id of a space that is always empty, for a project of which nothing is archived."""
_FIRST_FOLDER = "CAST(s.header AS TEXT) ->> 'cwd'"
_LAST_FOLDER = f"coalesce(s.folder, {_FIRST_FOLDER})"
_COLUMNS = (
    "s.header, coalesce(p.name, 'unknown'), coalesce(s.head, ''), s.title, s.branch, s.model, s.turns, "
    "s.compactions, s.tokens, s.peak, s.window, s.compacted_since, s.background, s.partial, "
    f"{_LAST_FOLDER}, nullif(s.continues, ''), s.detached, "
    "(SELECT findings FROM health WHERE session = s.row ORDER BY seq DESC LIMIT 1), "
    "s.started, s.updated, s.typed, max(s.typed, s.typed_after)"
)
# A prompt dated well into the future comes from a wrong clock, and would otherwise stay on top until that day.
_TYPED_LAST = (
    "s.background, s.typed > (unixepoch() + 86400) * 1000, "
    "max(s.typed, s.typed_after) DESC, s.typed DESC, s.clock DESC, s.id"
)
_NEWEST = "max(s.updated, s.typed_after) DESC, s.updated DESC, s.id"


@dataclass(frozen=True)
class SessionRow:
    header: Session
    space: str
    head: str
    title: str | None
    branch: str | None
    model: str | None
    turns: int
    compactions: int
    tokens: int | None
    peak: int | None
    window: int | None
    compacted_since: bool
    background: bool
    partial: bool
    folder: str
    """Where it last worked. `header.cwd` is where it began."""
    continues: str | None
    """The session whose handoff it began with, unless it is detached."""
    detached: bool
    findings: list[Finding]
    started: datetime | None
    updated: datetime | None
    typed: datetime | None
    typed_in_order: datetime | None
    """As `typed`, but after whatever came before it by a clock that has since been put back."""
    titled_after: str | None = None
    """The earlier session of its lineage whose title it has."""


class Catalog:
    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def sessions(self, space: str | None, *, subagents: bool) -> list[SessionRow]:
        """Newest first."""
        where = "(?1 IS NULL OR p.canonical = ?1) AND (?2 OR s.parent IS NULL)"
        return self._select(f"{where} ORDER BY {_NEWEST}", space, subagents)

    def typed_in(self, space: str | None, limit: int, among: Sequence[str] | None = None) -> list[SessionRow]:
        """Main sessions, starting with the one that a person last typed in. Background runs come after the rest."""
        where = "(?1 IS NULL OR p.canonical = ?1) AND s.parent IS NULL AND s.typed NOT NULL"
        where += " AND (?3 IS NULL OR s.id IN (SELECT value FROM json_each(?3)))"
        return self._select(f"{where} ORDER BY {_TYPED_LAST} LIMIT ?2", space, limit, as_json(among))

    def folders(self, space: str | None) -> list[tuple[str, str, str]]:
        """Return each main session's id, the folder that it began in, and the one that it last worked in."""
        sql = f"SELECT s.id, {_FIRST_FOLDER}, {_LAST_FOLDER} FROM sessions s WHERE {IN_SPACE} AND s.parent IS NULL"
        return list(self._db.execute(sql, {"space": space}))

    def of_client(self, client: str, space: str | None) -> list[SessionRow]:
        """Newest first."""
        return self._select("s.client = ?1 AND (?2 IS NULL OR p.canonical = ?2) ORDER BY s.updated DESC", client, space)

    def members(self, space_id: str) -> list[str]:
        """The recorded ids of the space that this one is part of."""
        rows = self._db.execute("SELECT id FROM spaces WHERE canonical = ?", (self.canonical(space_id),))
        return [member for (member,) in rows] or [space_id]

    def children(self, session_id: str) -> list[str]:
        return [child for (child,) in self._db.execute("SELECT id FROM sessions WHERE parent = ?", (session_id,))]

    def find(self, name: str) -> list[SessionRow]:
        """Some of the sessions whose id, or whose client's id, is `name`, or failing that starts with it."""
        name = name.strip().lower()
        exact = self._select("s.id = ?", name) or self._select("lower(s.native_id) = ? LIMIT 4", name)
        return exact or self._select("?1 != '' AND 1 IN (instr(s.id, ?1), instr(lower(s.native_id), ?1)) LIMIT 4", name)

    def session(self, name: str) -> SessionRow:
        found = self.find(name)
        if not found:
            raise PantheonError(f"No session is called {name!r}. `pantheon sessions --all` lists them.")
        if len(found) > 1:
            examples = ", ".join(row.header.id for row in found)
            raise PantheonError(f"{name!r} fits more than one session ({examples}). Give more of the id.")
        return found[0]

    def files_edited(self, session_id: str) -> list[str]:
        """In the order of their first edit. An edit that failed does not count."""
        sql = "SELECT path FROM edits WHERE session = (SELECT row FROM sessions WHERE id = ?) GROUP BY path"
        return [path for (path,) in self._db.execute(f"{sql} ORDER BY min(seq), path", (session_id,))]

    def notes(self, session_id: str) -> list[Note]:
        """Oldest first."""
        sql = "SELECT line FROM notes WHERE session = (SELECT row FROM sessions WHERE id = ?) ORDER BY time, id"
        return [note for (line,) in self._db.execute(sql, (session_id,)) if isinstance(note := decode(line), Note)]

    def size(self, session_id: str) -> int:
        """The bytes of its files in the vault, apart from the rest of long turns."""
        return int(
            self._db.execute("SELECT total(size) FROM files WHERE stream = ?", (session_stream(session_id),)).get
        )

    def spaces_named(self, name: str) -> list[str]:
        """By the space's own name or id, or else by the name of any of its folders."""
        wanted = name.strip().lower()
        own = self._db.execute("SELECT DISTINCT canonical, name FROM spaces")
        found = [space for space, called in own if wanted in (space, called.lower())]
        folders = self._db.execute("SELECT DISTINCT canonical, p.name FROM places p JOIN spaces ON id = space")
        return found or sorted({space for space, called in folders if called.lower() == wanted})

    def space_named(self, name: str) -> str:
        if name == NO_SPACE:
            return NO_SPACE
        known = dict(self._db.execute("SELECT DISTINCT canonical, name FROM spaces ORDER BY name"))
        found = self.spaces_named(name)
        if len(found) > 1:
            raise PantheonError(f"{name!r} fits more than one space: {', '.join(known[space] for space in found)}.")
        if not found:
            others = f"The spaces are: {', '.join(list(known.values())[:20])}." if known else "Run `pantheon scan`."
            raise PantheonError(f"No space is called {name!r}.\n{others}")
        return str(found[0])

    def open_exchanges(self, since: float) -> set[tuple[str, int]]:
        """The session and the number of each recent exchange that an agent is still working on."""
        last = "SELECT s.id, t.exchange FROM sessions s CROSS JOIN turns t ON t.id = s.head AND t.session = s.row"
        return set(self._db.execute(f"{last} WHERE s.updated > ? AND t.kind != 'reply'", (since * 1000,)))

    def space_names(self) -> dict[str, str]:
        """By session."""
        return dict(self._db.execute("SELECT s.id, p.name FROM sessions s JOIN spaces p ON p.id = s.space"))

    def canonical(self, space_id: str) -> str:
        return self._db.execute("SELECT canonical FROM spaces WHERE id = ?", (space_id,)).get or space_id

    def name_of(self, space_id: str) -> str | None:
        """Return the name of the space that a recorded id is part of."""
        name: str | None = self._db.execute("SELECT name FROM spaces WHERE id = ?", (space_id,)).get
        return name

    def _select(self, clauses: str, *values: str | int | None) -> list[SessionRow]:
        sql = f"SELECT {_COLUMNS} FROM sessions s LEFT JOIN spaces p ON p.id = s.space WHERE {clauses}"
        rows = [_session_row(*row) for row in self._db.execute(sql, values)]
        titles = LineageTitles(self._db)
        return [_with_lineages_title(row, titles) if row.continues else row for row in rows]


def _with_lineages_title(row: SessionRow, titles: LineageTitles) -> SessionRow:
    title = titles.of(row.header.id)
    return row if title.session == row.header.id else replace(row, title=title.text, titled_after=title.session)


def _session_row(header: bytes, *columns: Any) -> SessionRow:
    *plain, findings, started, updated, typed, in_order = columns
    fields: list[Any] = [*plain, health.decode(findings), *map(_time, (started, updated, typed, in_order))]
    return SessionRow(msgspec.json.decode(header, type=Session), *fields)


def _time(milliseconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
