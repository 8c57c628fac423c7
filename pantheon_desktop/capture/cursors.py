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
    placed: int = 0
    """The `seq` of `last`, if this source has just added or moved that turn. An archived one must come after it."""
    facts: dict[str, str] = {}
    """A digest of each fact's latest value."""
    own_calls: list[str] = []
    is_on_new_ground: bool = False
    """The latest entry with turns was not in the archive yet."""
    has_new_branch: bool = False
    """The rewrite that is being read has added a turn."""


class Sightings(msgspec.Struct, frozen=True):
    """Where a source shows secrets. It says nothing of what they are."""

    client: str
    path: str
    part: str
    offsets: tuple[int, ...]
    """Of each entry that was the first to show one."""
    count: int
    modified: int
    """Tells these from the sightings in a file that has since been rewritten."""


class SourceCursor(msgspec.Struct, omit_defaults=True):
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
    is_in_a_rewrite: bool = False
    """The source was rewritten, and has not been read to its end since."""
    masked_with: str = ""
    """The fingerprint of the rules that found the sightings. If they change, it is read again when it next grows."""
    sightings: Sightings | None = None


class SourceCursors:
    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def stamp(self, key: str) -> str:
        """What the source looked like when it was last read to its end, if it has been."""
        return self._db.execute("SELECT stamp FROM sources WHERE key = ?", (key,)).get or ""

    def stamps(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT key, stamp FROM sources"))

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

    def __init__(self, connection: apsw.Connection, source: int, sessions: tuple[str, ...], key: str = "") -> None:
        """`source` is 0 while one is read from the top, when the links that its `key` had no longer count."""
        self._key = key
        self._db = connection
        self._source = source
        self._sessions = sessions
        self._new: dict[str, tuple[int, int, str | None]] = {}

    def add(self, link: str, digest: str, turn: str | None) -> None:
        """It is stored by `save`."""
        self._new[link] = _number(link), _shortened(link, digest), turn

    def save(self, db: apsw.Connection, source: int) -> None:
        db.executemany(f"INSERT OR REPLACE INTO links VALUES ({source:d}, ?, ?, ?)", sorted(self._new.values()))

    def has(self, link: str, digest: str) -> bool:
        """Whether this source has already had this very record."""
        if link in self._new:
            return self._new[link][1] == _shortened(link, digest)
        sql = "SELECT 1 FROM links WHERE source = ? AND link = ? AND digest = ?"
        values = self._source, _number(link), _shortened(link, digest)
        return bool(self._source and self._db.execute(sql, values).get)

    def find(self, link: str) -> tuple[str | None] | None:
        """Looks in this source, then in the other sources of its session and of the one that it was forked from."""
        if link in self._new:
            return (self._new[link][2],)
        return self._db.execute(
            "SELECT turn FROM links WHERE link = ?1 "
            "AND source IN (SELECT row FROM sources WHERE row = ?2 "
            "               OR (session IN (SELECT value FROM json_each(?3)) AND key != ?4)) "
            "ORDER BY source = ?2 DESC, source DESC LIMIT 1",
            (_number(link), self._source, msgspec.json.encode(self._sessions).decode(), self._key),
        ).fetchone()


def _shortened(link: str, digest: str) -> int:
    """The link goes in too. It is not stored, so nobody can test a guess at the record's content against this."""
    return _number(f"{link}\0{digest}") >> 36 if digest else 0


def _number(link: str) -> int:
    return int.from_bytes(hashlib.sha256(link.encode()).digest()[:8], signed=True)
