"""Remembers how far each source has been read.

All of this is kept in the index, so that it commits together with the turns. A cursor is stored as JSON, so the fields
of `SourceCursor`, `Position` and `Sightings` must keep their names.
"""

import hashlib
import os
from datetime import datetime
from typing import NamedTuple

import apsw
import msgspec

_RECORD_HASH_BITS = 28


class Position(msgspec.Struct, omit_defaults=True):
    """Where a source has got to in one session. `recorder.py` explains the model behind these fields."""

    last: str | None = None
    """The id of the turn that the next turn follows, unless the next turn's entry says otherwise."""
    link: str = ""
    """The link of the latest entry that has a link. Following that entry is never a rewind."""
    clock: int = 0
    """The `seq` of the latest record. The next new record gets a higher `seq`."""
    passed: int = 0
    """The highest `seq` met so far. An archived turn at or below it is a repeat, and a turn above it is read again."""
    prompt_seq: int = 0
    """The `seq` of the latest prompt. An entry that follows a turn before that prompt is a rewind."""
    placed: int = 0
    """The `seq` of `last` if this source has just added or moved that turn, else 0. The next turn must come later."""
    facts: dict[str, str] = {}
    """A digest of each fact's latest value, by the fact's name."""
    own_calls: list[str] = []
    """The client's ids for the latest tool calls to Pantheon, whose results are Pantheon's own output."""
    is_on_new_ground: bool = False
    """Whether the latest entry with turns was not in the archive yet."""
    has_new_branch: bool = False
    """Whether the rewrite that is being read has added a turn."""

    def next_seq(self, time: datetime | None) -> int:
        """Return the `seq` for a new record: its time in milliseconds, unless that is missing or has not advanced."""
        milliseconds = round(time.timestamp() * 1000) if time else 0
        return max(self.clock + 1, milliseconds)

    def tick(self, time: datetime | None) -> int:
        """Advance the clock to the `seq` for a new record, and return that `seq`."""
        self.clock = self.next_seq(time)
        return self.clock


class Sightings(msgspec.Struct, frozen=True):
    """Says where a source shows secrets, and nothing of what they are."""

    client: str
    path: str
    part: str
    offsets: tuple[int, ...]
    """The offset of each entry that was the first to show a secret."""
    count: int
    """How many different secrets the source shows."""
    modified: int
    """The source's modification time, which tells these sightings from those in a later rewrite of the file."""


class SourceCursor(msgspec.Struct, omit_defaults=True):
    """All that the next pass over a source needs in order to carry on where the last pass stopped."""

    bookmark: bytes | None = None
    """The adapter's own note of where it stopped."""
    revision: int = 0
    """The revision of the adapter that made the bookmark."""
    inode: int = 0
    size: int = 0
    modified: int = 0
    positions: dict[str, Position] = {}
    """The position in each subagent's session, by subagent. The source's own session is under the empty name."""
    left_out_by: str = ""
    """A digest of the exclusions that kept part of the source out. If they change, the source is read again."""
    in_excluded_folder: bool = False
    """Whether the session was last working in an excluded or a forgotten project."""
    understood: bool = False
    """Whether any record has been recognised as part of a conversation."""
    is_in_a_rewrite: bool = False
    """Whether the source was rewritten, and has not been read to its end since."""
    masked_with: str = ""
    """The fingerprint of the rules that found the sightings. If they change, the next pass starts at the top."""
    sightings: Sightings | None = None


class StoredCursor(NamedTuple):
    """A source's row in the index, and its cursor as JSON. The defaults stand for a source that was never read."""

    row: int = 0
    json: bytes | None = None


class SourceCursors:
    """Reads and writes the sources' stamps and cursors. An argument called `key` is a `Source.key`."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def stamp(self, key: str) -> str:
        """Return the stamp that a source had when it was last read to its end, or "" if it has not been."""
        return self._db.execute("SELECT stamp FROM sources WHERE key = ?", (key,)).get or ""

    def stamps(self) -> dict[str, str]:
        """Return every source's stamp, by key."""
        return dict(self._db.execute("SELECT key, stamp FROM sources"))

    def load(self, key: str) -> StoredCursor:
        """Return a source's row and cursor."""
        columns = self._db.execute("SELECT row, cursor FROM sources WHERE key = ?", (key,)).get
        return StoredCursor._make(columns) if columns else StoredCursor()

    def save(self, row: int, session_id: str | None, stamp: str, cursor: bytes | None) -> None:
        """Store a source's session, stamp and cursor in the source's row."""
        sql = "UPDATE sources SET session = ?, stamp = ?, cursor = ? WHERE row = ?"
        self._db.execute(sql, (session_id, stamp, cursor, row))

    def keys_of(self, session_id: str) -> set[str]:
        """Return the keys of the sources that a session was read from."""
        return {key for (key,) in self._db.execute("SELECT key FROM sources WHERE session = ?", (session_id,))}

    def restart(self, key: str) -> int:
        """Forget a source's progress, and return its new row."""
        self._db.execute("DELETE FROM awaited WHERE key = ?", (key,))
        old_row = self._db.execute("DELETE FROM sources WHERE key = ? RETURNING row", (key,)).get
        if old_row:
            self._db.execute("DELETE FROM links WHERE source = ?", (old_row,))
        return int(self._db.execute("INSERT INTO sources(key, stamp) VALUES (?, '') RETURNING row", (key,)).get)

    def await_file(self, key: str, path: str) -> None:
        """Remember that a source names a side file which is missing."""
        self._db.execute("INSERT OR IGNORE INTO awaited VALUES (?, ?)", (key, path))

    def keys_with_arrived_files(self) -> set[str]:
        """Return the keys of the sources with a side file that has appeared since they were read."""
        awaited = self._db.execute("SELECT key, path FROM awaited")
        return {key for key, path in awaited if os.path.isfile(path)}  # noqa: PTH113 - `Path.is_file` can raise.


class LinkTarget(NamedTuple):
    """The turn that a session had reached after one entry."""

    turn_id: str | None
    """None if the session had no turn yet."""


class _LinkRow(NamedTuple):
    """A row of the table `links`, without its source."""

    link_hash: int
    record_hash: int
    turn_id: str | None


class Links:
    """Maps each entry's link to the turn that the entry led to, for later entries that name it as their parent."""

    def __init__(self, connection: apsw.Connection, source_row: int, sessions: tuple[str, ...], key: str = "") -> None:
        """Open the links of one source, and of the other sources of `sessions`.

        `source_row` is 0 while the source is read from the top. The links stored under its `key` then no longer count.
        """
        self._db = connection
        self._source_row = source_row
        self._sessions = sessions
        self._key = key
        self._unsaved: dict[str, _LinkRow] = {}

    def add(self, link: str, digest: str, turn_id: str | None) -> None:
        """Remember an entry's link, the digest of its content and the turn that it led to, until `save` stores them."""
        self._unsaved[link] = _LinkRow(_hash(link), _record_hash(link, digest), turn_id)

    def save(self, db: apsw.Connection, source_row: int) -> None:
        """Store the added links, with the writer's connection."""
        sql = f"INSERT OR REPLACE INTO links VALUES ({source_row:d}, ?, ?, ?)"
        db.executemany(sql, sorted(self._unsaved.values()))

    def has(self, link: str, digest: str) -> bool:
        """Return whether this source has already had an entry with this link and this content."""
        if link in self._unsaved:
            return self._unsaved[link].record_hash == _record_hash(link, digest)
        if not self._source_row:
            return False
        sql = "SELECT 1 FROM links WHERE source = ? AND link = ? AND digest = ?"
        return bool(self._db.execute(sql, (self._source_row, _hash(link), _record_hash(link, digest))).get)

    def find(self, link: str) -> LinkTarget | None:
        """Return the turn that a link led to, or None if the link is unknown.

        This source is searched first, then the other sources of its session and of the session that it was forked from.
        """
        if link in self._unsaved:
            return LinkTarget(self._unsaved[link].turn_id)
        columns = self._db.execute(
            "SELECT turn FROM links WHERE link = ?1 "
            "AND source IN (SELECT row FROM sources WHERE row = ?2 "
            "               OR (session IN (SELECT value FROM json_each(?3)) AND key != ?4)) "
            "ORDER BY source = ?2 DESC, source DESC LIMIT 1",
            (_hash(link), self._source_row, msgspec.json.encode(self._sessions).decode(), self._key),
        ).fetchone()
        return LinkTarget._make(columns) if columns else None


def _record_hash(link: str, digest: str) -> int:
    """Return a short hash of an entry's link and content, or 0 if the entry has no turns and so no digest.

    The link is the client's own id for the record, usually a random one. It is never stored, so nobody can test a
    guess at the entry's content against this hash.
    """
    if not digest:
        return 0
    return _hash(f"{link}\0{digest}") >> (64 - _RECORD_HASH_BITS)


def _hash(text: str) -> int:
    """Return a hash of a text as a signed 64-bit integer, which SQLite stores compactly."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
