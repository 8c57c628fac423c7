"""Looks up sessions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import apsw
import msgspec

from pantheon_desktop.analysis.health.signals import Finding
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Note, Session, decode
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.lineage import ORIGIN_COLUMNS, Lineages, Origins
from pantheon_desktop.storage.index.turns import IN_SPACE, TurnStore, as_json
from pantheon_desktop.storage.vault.store import session_stream

_FIRST_FOLDER = "CAST(s.header AS TEXT) ->> 'cwd'"
_LAST_FOLDER = f"coalesce(s.folder, {_FIRST_FOLDER})"
_LATEST_FINDINGS = "(SELECT findings FROM health WHERE session = s.row ORDER BY seq DESC LIMIT 1)"
_COLUMNS = (
    "s.header, coalesce(p.name, 'unknown'), coalesce(s.head, ''), s.title, s.branch, s.model, s.turns, "
    "s.compactions, s.tokens, s.peak, s.window, s.compacted_since, s.background, s.partial, "
    f"{_LAST_FOLDER}, nullif(s.continues, ''), s.detached, {_LATEST_FINDINGS}, "
    "s.started, s.updated, s.typed, max(s.typed, s.typed_after)"
)
_BRIEF_COLUMNS = (
    "s.id, s.client, s.space, s.title, s.branch, s.updated, s.turns, s.background, "
    f"iif(s.compacted_since, NULL, s.tokens), s.model, s.peak, s.window, {_LATEST_FINDINGS}, {ORIGIN_COLUMNS}"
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


class SessionBrief(NamedTuple):
    """The part of a session's row that is cheap to read for a whole archive."""

    id: str
    client: str
    space_id: str
    title: str | None
    """The session's own title, not its lineage's."""
    branch: str | None
    updated_ms: int | None
    turns: int
    background: bool
    tokens: int | None
    """The size of the context. None before the first model call, and between a compaction and the next call."""
    model: str | None
    peak: int | None
    window: int | None
    findings: list[Finding]
    origins: Origins


class SessionEnd(NamedTuple):
    """Where a session has got to."""

    head: str | None
    """The id of its last turn."""
    clock: int
    """The highest `seq` of its turns and facts."""


class Revision(NamedTuple):
    """The state of all sessions together."""

    sessions: int
    """How many there are."""
    touched: int
    """A stamp that rises with every change to a session."""


class Catalog:
    """The queries about sessions. An argument called `space` is a canonical id, or None for all spaces."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns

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

    def open_exchanges(self, since: float) -> set[tuple[str, int]]:
        """The session and the number of each recent exchange that an agent is still working on."""
        last = "SELECT s.id, t.exchange FROM sessions s CROSS JOIN turns t ON t.id = s.head AND t.session = s.row"
        return set(self._db.execute(f"{last} WHERE s.updated > ? AND t.kind != 'reply'", (since * 1000,)))

    def space_names_by_session(self) -> dict[str, str]:
        """By session."""
        return dict(self._db.execute("SELECT s.id, p.name FROM sessions s JOIN spaces p ON p.id = s.space"))

    def has(self, session_id: str) -> bool:
        """Return whether a session with exactly this id is archived."""
        return self.space_of(session_id) is not None

    def header(self, session_id: str) -> Session | None:
        """Return the header of the session with exactly this id."""
        line = self._db.execute("SELECT header FROM sessions WHERE id = ?", (session_id,)).get
        return msgspec.json.decode(line, type=Session) if line else None

    def end_of(self, session_id: str) -> SessionEnd:
        """Return what a new record of a session has to follow. The session need not be archived yet."""
        row = self._db.execute("SELECT head, clock FROM sessions WHERE id = ?", (session_id,)).get
        return SessionEnd._make(row) if row else SessionEnd(None, 0)

    def space_of(self, session_id: str) -> str | None:
        """Return the recorded id of a session's space."""
        space_id: str | None = self._db.execute("SELECT space FROM sessions WHERE id = ?", (session_id,)).get
        return space_id

    def spaces_by_session(self) -> dict[str, str]:
        """Return the recorded id of every session's space, subagents included."""
        return dict(self._db.execute("SELECT id, space FROM sessions"))

    def counts_by_space(self) -> Counter[str]:
        """Return how many main sessions each space has, by canonical id."""
        sql = "SELECT p.canonical, count(*) FROM sessions s JOIN spaces p ON p.id = s.space WHERE s.parent IS NULL"
        return Counter(dict(self._db.execute(f"{sql} GROUP BY p.canonical")))

    def unmoved_headers(self, space_id: str) -> list[Session]:
        """Return the headers of a recorded id's main sessions that have never been moved."""
        sql = "SELECT header FROM sessions WHERE parent IS NULL AND moves = 0 AND space = ?"
        return [msgspec.json.decode(line, type=Session) for (line,) in self._db.execute(sql, (space_id,))]

    def relatives(self, session_id: str) -> list[str]:
        """Return a session's subagents, its parent, and the sessions that share a turn with it, if they are archived.

        A session that has copies of turns is among its own relatives.
        """
        subagents = "SELECT id FROM sessions WHERE parent = ?1"
        parent = "SELECT p.id FROM sessions s JOIN sessions p ON p.id = s.parent WHERE s.id = ?1"
        sharers = (
            "SELECT s.id FROM turns own JOIN turns t ON t.id = own.id JOIN sessions s ON s.row = t.session "
            f"WHERE own.session = (SELECT row FROM sessions WHERE id = ?1) AND (own.flags | t.flags) & {Flag.COPY}"
        )
        rows = self._db.execute(f"{subagents} UNION {parent} UNION {sharers}", (session_id,))
        return [relative for (relative,) in rows]

    def revision(self) -> Revision:
        """Return two figures, of which one changes whenever a session is added, changed or forgotten."""
        return Revision._make(self._db.execute("SELECT count(*), coalesce(max(touched), 0) FROM sessions").get)

    def changed_since(self, touched: int) -> Iterator[SessionBrief]:
        """Yield the sessions that have changed since an earlier `Revision.touched`, or with 0 all of them."""
        rows = self._db.execute(f"SELECT {_BRIEF_COLUMNS} FROM sessions s WHERE s.touched > ?", (touched,))
        for *columns, findings, continues, forked_from, parent in rows:
            yield SessionBrief._make([*columns, health.decode(findings), Origins(continues, forked_from, parent)])

    def _select(self, clauses: str, *values: str | int | None) -> list[SessionRow]:
        sql = f"SELECT {_COLUMNS} FROM sessions s LEFT JOIN spaces p ON p.id = s.space WHERE {clauses}"
        rows = [_session_row(*row) for row in self._db.execute(sql, values)]
        lineages = Lineages(self._db, self._turns)
        return [_with_lineages_title(row, lineages) if row.continues else row for row in rows]


def _with_lineages_title(row: SessionRow, lineages: Lineages) -> SessionRow:
    title = lineages.title(row.header.id)
    return row if title.session == row.header.id else replace(row, title=title.text, titled_after=title.session)


def _session_row(header: bytes, *columns: Any) -> SessionRow:
    *plain, findings, started, updated, typed, in_order = columns
    fields: list[Any] = [*plain, health.decode(findings), *map(_time, (started, updated, typed, in_order))]
    return SessionRow(msgspec.json.decode(header, type=Session), *fields)


def _time(milliseconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
