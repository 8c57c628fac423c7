"""Remembers how far each source has been read. Kept in the index, so that it commits together with the turns."""

import hashlib
import os

import apsw
import msgspec


class Position(msgspec.Struct, omit_defaults=True):
    """Where a source has got to in one session."""

    last: str | None = None
    """The turn that the next one follows, unless it says otherwise."""
    link: str = ""
    """The latest entry that others can follow. Following it is never a rewind."""
    clock: int = 0
    passed: int = 0
    """The highest `seq` met so far. An archived turn at or below it is a repeat; one above it is being read again."""
    prompt_seq: int = 0
    facts: dict[str, str] = {}
    """A digest of each fact's latest value."""
    own_calls: list[str] = []


class Cursor(msgspec.Struct, omit_defaults=True):
    bookmark: bytes | None = None
    revision: int = 0
    inode: int = 0
    size: int = 0
    modified: int = 0
    positions: dict[str, Position] = {}
    """By subagent, with the source's own session under the empty name."""
    left_out_by: str = ""
    """A digest of the exclusions that kept part of the source out. If they change, it is read again."""
    in_excluded_folder: bool = False
    understood: bool = False
    """Some record has been recognised as part of a conversation."""


class Cursors:
    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def stamp(self, key: str) -> str:
        """What the source looked like when it was last read to its end, if it has been."""
        return self._db.execute("SELECT stamp FROM sources WHERE key = ?", (key,)).get or ""

    def stored(self, key: str) -> tuple[int, bytes | None]:
        """The source's row, or 0, and its cursor as stored."""
        return self._db.execute("SELECT row, cursor FROM sources WHERE key = ?", (key,)).get or (0, None)

    def keys_of(self, session_id: str) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM sources WHERE session = ?", (session_id,))}

    def restart(self, key: str) -> int:
        """Forget a source's progress, and return its new row."""
        self._db.execute("DELETE FROM awaited WHERE key = ?", (key,))
        if row := self._db.execute("DELETE FROM sources WHERE key = ? RETURNING row", (key,)).get:
            self._db.execute("DELETE FROM links WHERE source = ?", (row,))
        return int(self._db.execute("INSERT INTO sources(key, stamp) VALUES (?, '') RETURNING row", (key,)).get)

    def await_file(self, key: str, path: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO awaited VALUES (?, ?)", (key, path))

    def completed(self) -> set[str]:
        """The sources with a side file that has appeared since they were read."""
        return {key for key, path in self._db.execute("SELECT key, path FROM awaited") if os.path.isfile(path)}  # noqa: PTH113

    def save(self, row: int, session_id: str | None, stamp: str, cursor: bytes | None) -> None:
        sql = "UPDATE sources SET session = ?, stamp = ?, cursor = ? WHERE row = ?"
        self._db.execute(sql, (session_id, stamp, cursor, row))


class Links:
    """The turn that each record of a source led to, for later records that name it as their parent."""

    def __init__(self, connection: apsw.Connection, source: int, sessions: tuple[str, ...]) -> None:
        self._db = connection
        self._source = source
        self._sessions = sessions

    def add(self, link: str, digest: str, turn: str | None) -> None:
        values = (self._source, _number(link), digest and _number(digest) >> 32, turn)
        self._db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)", values)

    def has(self, link: str, digest: str) -> bool:
        """Whether this source has already had this very record."""
        sql = "SELECT 1 FROM links WHERE source = ? AND link = ? AND digest = ?"
        return bool(self._db.execute(sql, (self._source, _number(link), _number(digest) >> 32)).get)

    def find(self, link: str) -> tuple[str | None] | None:
        """Looks in this source, then in the other sources of its session and of the one that it was forked from."""
        return self._db.execute(
            "SELECT turn FROM links WHERE link = ?1 "
            "AND source IN (SELECT row FROM sources WHERE row = ?2 OR session IN (SELECT value FROM json_each(?3))) "
            "ORDER BY source = ?2 DESC, source DESC LIMIT 1",
            (_number(link), self._source, msgspec.json.encode(self._sessions).decode()),
        ).fetchone()


def _number(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
