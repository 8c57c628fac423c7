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
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.health import decode_findings
from pantheon_desktop.storage.index.lineage import ORIGIN_COLUMNS, Lineages, Origins
from pantheon_desktop.storage.index.turns import IN_SPACE, SESSION_ROW, TurnStore, as_json
from pantheon_desktop.storage.vault.store import session_stream

_MAX_NAME_MATCHES = 4
_MAX_CLOCK_ERROR_SECONDS = 24 * 60 * 60

# These are about the session `s` and its space `p`.
FIRST_FOLDER = "CAST(s.header AS TEXT) ->> 'cwd'"
"""The folder in which the session `s` began."""
_LAST_FOLDER = f"coalesce(s.folder, {FIRST_FOLDER})"
_LATEST_FINDINGS = "(SELECT findings FROM health WHERE session = s.row ORDER BY seq DESC LIMIT 1)"

_ROW_FIELDS = {
    "header": "s.header",
    "space": "coalesce(p.name, 'unknown')",
    "head": "coalesce(s.head, '')",
    "title": "s.title",
    "branch": "s.branch",
    "model": "s.model",
    "turns": "s.turns",
    "compactions": "s.compactions",
    "tokens": "s.tokens",
    "peak": "s.peak",
    "window": "s.window",
    "compacted_since": "s.compacted_since",
    "background": "s.background",
    "partial": "s.partial",
    "folder": _LAST_FOLDER,
    "continues": "nullif(s.continues, '')",
    "detached": "s.detached",
    "findings": _LATEST_FINDINGS,
    "started": "s.started",
    "updated": "s.updated",
    "typed": "s.typed",
    "typed_in_order": "max(s.typed, s.typed_after)",
}
"""The SQL for each field of a `SessionRow`."""
_ROW_COLUMNS = ", ".join(_ROW_FIELDS.values())

_BRIEF_COLUMNS = f"""
    s.id, s.client, s.space, s.title, s.branch, s.updated, s.turns, s.background,
    iif(s.compacted_since, NULL, s.tokens), s.model, s.peak, s.window, {_LATEST_FINDINGS}, {ORIGIN_COLUMNS}
"""

# A prompt dated well into the future comes from a wrong clock, and would otherwise stay on top until that day.
_IS_TYPED_IN_THE_FUTURE = f"s.typed > (unixepoch() + {_MAX_CLOCK_ERROR_SECONDS}) * 1000"


@dataclass(frozen=True)
class SessionRow:
    """A session's header, with all that the index has summed up about the session."""

    header: Session
    space: str
    """The name of the session's space."""
    head: str
    """The id of the last turn, or "" if there is none."""
    title: str | None
    branch: str | None
    model: str | None
    turns: int
    compactions: int
    tokens: int | None
    """The size of the context at the last model call."""
    peak: int | None
    """The largest size that the context has had, in tokens."""
    window: int | None
    """The size of the model's context window in tokens, if the client recorded it."""
    compacted_since: bool
    """Whether the context was compacted after the last model call, which makes `tokens` out of date."""
    background: bool
    partial: bool
    folder: str
    """The folder in which the session last worked. `header.cwd` is where it began."""
    continues: str | None
    """The session whose handoff this session began with. None if this session is detached."""
    detached: bool
    findings: list[Finding]
    started: datetime | None
    updated: datetime | None
    typed: datetime | None
    """When a person last typed in the session."""
    typed_in_order: datetime | None
    """`typed` for sorting: if the clock was put back, this is still later than what was typed before."""
    titled_after: str | None = None
    """The earlier session of the lineage that the title comes from, if the title is not the session's own."""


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


class SessionFolders(NamedTuple):
    """The folder in which a session began, and the folder in which it last worked."""

    session: str
    first: str
    last: str


class SessionEnd(NamedTuple):
    """The point that a session has reached."""

    head: str | None
    """The id of the last turn."""
    clock: int
    """The highest `seq` of the session's turns and facts."""


class Revision(NamedTuple):
    """The state of all sessions together."""

    sessions: int
    """The number of sessions."""
    touched: int
    """A stamp that rises with every change to a session."""


class Catalog:
    """The queries about sessions. An argument called `space` is a canonical id, or None for all spaces."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns

    def sessions(self, space: str | None, *, subagents: bool) -> list[SessionRow]:
        """Return a space's main sessions, or with `subagents` all of its sessions, newest first."""
        clauses = """
            (?1 IS NULL OR p.canonical = ?1)
            AND (?2 OR s.parent IS NULL)
            ORDER BY max(s.updated, s.typed_after) DESC, s.updated DESC, s.id
        """
        return self._select(clauses, space, subagents)

    def last_typed_in(self, space: str | None, limit: int, among: Sequence[str] | None = None) -> list[SessionRow]:
        """Return main sessions, starting with the session that a person last typed in.

        Background runs come after the rest. `among` limits the result to the sessions with these ids.
        """
        clauses = f"""
            (?1 IS NULL OR p.canonical = ?1)
            AND s.parent IS NULL
            AND s.typed NOT NULL
            AND (?3 IS NULL OR s.id IN (SELECT value FROM json_each(?3)))
            ORDER BY
                s.background, {_IS_TYPED_IN_THE_FUTURE},
                max(s.typed, s.typed_after) DESC, s.typed DESC, s.clock DESC, s.id
            LIMIT ?2
        """
        return self._select(clauses, space, limit, as_json(among))

    def folders(self, space: str | None) -> list[SessionFolders]:
        """Return the first and the last folder of each of a space's main sessions."""
        sql = f"SELECT s.id, {FIRST_FOLDER}, {_LAST_FOLDER} FROM sessions s WHERE {IN_SPACE} AND s.parent IS NULL"
        return list(map(SessionFolders._make, self._db.execute(sql, {"space": space})))

    def of_client(self, client: str, space: str | None) -> list[SessionRow]:
        """Return one client's sessions in a space, newest first."""
        return self._select("s.client = ?1 AND (?2 IS NULL OR p.canonical = ?2) ORDER BY s.updated DESC", client, space)

    def children(self, session_id: str) -> list[str]:
        """Return the ids of a session's subagents."""
        return [child for (child,) in self._db.execute("SELECT id FROM sessions WHERE parent = ?", (session_id,))]

    def find(self, name: str) -> list[SessionRow]:
        """Return the first few sessions that a name fits.

        The name is tried as a session's id, then as the client's own id for a session, then as a prefix of either.
        """
        name = name.strip().lower()
        conditions = (
            "s.id = ?1",
            "lower(s.native_id) = ?1",
            "?1 != '' AND (instr(s.id, ?1) = 1 OR instr(lower(s.native_id), ?1) = 1)",
        )
        for condition in conditions:
            if matches := self._select(f"{condition} LIMIT {_MAX_NAME_MATCHES}", name):
                return matches
        return []

    def session(self, name: str) -> SessionRow:
        """Return the session that a name stands for, as in `find`. Raise PantheonError unless exactly one fits."""
        matches = self.find(name)
        if not matches:
            raise PantheonError(f"No session is called {name!r}. `pantheon sessions --all` lists them.")
        if len(matches) > 1:
            examples = ", ".join(row.header.id for row in matches)
            raise PantheonError(f"{name!r} fits more than one session ({examples}). Give more of the id.")
        return matches[0]

    def files_edited(self, session_id: str) -> list[str]:
        """Return the files that a session edited, in the order of their first edit. A failed edit does not count."""
        sql = f"SELECT path FROM edits WHERE session = {SESSION_ROW} GROUP BY path ORDER BY min(seq), path"
        return [path for (path,) in self._db.execute(sql, (session_id,))]

    def notes(self, session_id: str) -> list[Note]:
        """Return a session's notes, oldest first."""
        sql = f"SELECT line FROM notes WHERE session = {SESSION_ROW} ORDER BY time, id"
        records = [decode(line) for (line,) in self._db.execute(sql, (session_id,))]
        return [record for record in records if isinstance(record, Note)]

    def size_in_bytes(self, session_id: str) -> int:
        """Return the size in bytes of a session's chunks and journals. The part files of long turns do not count."""
        sql = "SELECT total(size) FROM files WHERE stream = ?"
        return int(self._db.execute(sql, (session_stream(session_id),)).get)

    def open_exchanges(self, since: float) -> set[tuple[str, int]]:
        """Return the session's id and the exchange's number for each exchange that an agent is still working on.

        Only sessions that were updated after the Unix time `since` count.
        """
        sql = """
            SELECT s.id, t.exchange
            FROM sessions s
            CROSS JOIN turns t ON t.id = s.head AND t.session = s.row
            WHERE s.updated > ? AND t.kind != 'reply'
        """
        return set(self._db.execute(sql, (since * 1000,)))

    def space_names_by_session(self) -> dict[str, str]:
        """Return the name of every session's space, by session id."""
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
        sql = """
            SELECT p.canonical, count(*)
            FROM sessions s
            JOIN spaces p ON p.id = s.space
            WHERE s.parent IS NULL
            GROUP BY p.canonical
        """
        return Counter(dict(self._db.execute(sql)))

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
        sharers = f"""
            SELECT s.id
            FROM turns own
            JOIN turns t ON t.id = own.id
            JOIN sessions s ON s.row = t.session
            WHERE own.session = (SELECT row FROM sessions WHERE id = ?1) AND (own.flags | t.flags) & {Flag.COPY}
        """
        rows = self._db.execute(f"{subagents} UNION {parent} UNION {sharers}", (session_id,))
        return [relative for (relative,) in rows]

    def revision(self) -> Revision:
        """Return a value that changes whenever a session is added, changed or forgotten."""
        return Revision._make(self._db.execute("SELECT count(*), coalesce(max(touched), 0) FROM sessions").get)

    def changed_since(self, touched: int) -> Iterator[SessionBrief]:
        """Yield the sessions that have changed since an earlier `Revision.touched`, or with 0 all sessions."""
        rows = self._db.execute(f"SELECT {_BRIEF_COLUMNS} FROM sessions s WHERE s.touched > ?", (touched,))
        for *columns, findings, continues, forked_from, parent in rows:
            origins = Origins(continues, forked_from, parent)
            yield SessionBrief._make([*columns, decode_findings(findings), origins])

    def _select(self, clauses: str, *values: str | int | None) -> list[SessionRow]:
        """Return the sessions that meet an SQL condition on the session `s` and its space `p`."""
        sql = f"SELECT {_ROW_COLUMNS} FROM sessions s LEFT JOIN spaces p ON p.id = s.space WHERE {clauses}"
        rows = [_session_row(columns) for columns in self._db.execute(sql, values)]
        lineages = Lineages(self._db, self._turns)
        return [_with_lineage_title(row, lineages) if row.continues else row for row in rows]


def _session_row(columns: Sequence[Any]) -> SessionRow:
    """Return the row for the values of `_ROW_COLUMNS`."""
    fields = dict(zip(_ROW_FIELDS, columns, strict=True))
    fields["header"] = msgspec.json.decode(fields["header"], type=Session)
    fields["findings"] = decode_findings(fields["findings"])
    for name in ("started", "updated", "typed", "typed_in_order"):
        fields[name] = _from_milliseconds(fields[name])
    return SessionRow(**fields)


def _with_lineage_title(row: SessionRow, lineages: Lineages) -> SessionRow:
    title = lineages.title(row.header.id)
    if title.session == row.header.id:
        return row
    return replace(row, title=title.text, titled_after=title.session)


def _from_milliseconds(milliseconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
