"""The index's schema and connections."""

import enum
from pathlib import Path

import apsw

VERSION = 11
"""Raised with any change to the schema or to what is indexed. An index of another version is rebuilt."""


class Flag(enum.IntEnum):
    """`turns.flags`. Each is the field of the same name on `records.Turn`, except LONG, which means it has parts.

    DETAILED means that it has details, and PLAN that it `starts_a_plan`.

    Not an `IntFlag`, whose operators are thirty times as slow.
    """

    FAILED = 1
    CUT = 2
    COMPACTION = 4
    ECHO = 8
    PASTED = 16
    COPY = 32
    LONG = 64
    ARTIFACT = 128
    REDACTED = 256
    DETAILED = 512
    PLAN = 1024


LANDMARK = f"(kind = 'prompt' OR flags & {Flag.COMPACTION | Flag.PASTED | Flag.PLAN})"
"""The few turns that a session's summary needs. Queries repeat this exact condition to use its partial index."""
SPOKEN = "(kind = 'prompt' OR kind = 'reply')"
"""Likewise for what people and agents said to each other."""
ARTIFACT = f"flags & {Flag.ARTIFACT}"
LONG = f"flags & {Flag.LONG}"

# Every table needs an entry in `table_access.py`, which says what a paired caller may read of it.
_SCHEMA = f"""
-- From the vault.
CREATE TABLE files(row INTEGER PRIMARY KEY, path TEXT UNIQUE, stream TEXT, size INT, checksum INT);
CREATE INDEX files_by_stream ON files(stream);
CREATE TABLE withdrawn(name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE places(
    space TEXT, folder TEXT, remote TEXT, name TEXT, repository INT, missing INT,
    birth TEXT, left TEXT, worktree INT, since INT,
    PRIMARY KEY(space, folder, name, repository, missing, birth, left, worktree, since)
) WITHOUT ROWID;
CREATE INDEX places_by_folder ON places(folder);
CREATE TABLE namings(space TEXT, time INT, name TEXT, part_of TEXT, PRIMARY KEY(space, time, name, part_of));
CREATE TABLE placements(space TEXT, time INT, vault TEXT, machine TEXT, arrived INT, unknown INT);
CREATE TABLE spaces(id TEXT PRIMARY KEY, canonical TEXT, name TEXT) WITHOUT ROWID;
CREATE TABLE sessions(
    row INTEGER PRIMARY KEY, id TEXT UNIQUE, header BLOB, client TEXT, native_id TEXT, space TEXT, parent TEXT,
    head TEXT, clock INT DEFAULT 0, turns INT DEFAULT 0, started INT, updated INT, typed INT, background INT,
    partial INT, touched INT DEFAULT 0, continues TEXT, pasted_packet TEXT, detached INT, folder TEXT, named INT,
    title TEXT, branch TEXT, model TEXT, compactions INT, tokens INT, peak INT, window INT, compacted_since INT,
    typed_after INT DEFAULT 0, moves INT DEFAULT 0
);
CREATE INDEX sessions_by_change ON sessions(touched);
CREATE INDEX sessions_by_parent ON sessions(parent) WHERE parent NOT NULL;
CREATE INDEX sessions_by_pasted_packet ON sessions(pasted_packet) WHERE pasted_packet NOT NULL;
CREATE TABLE turns(
    row INTEGER PRIMARY KEY, session INT, id TEXT, seq INT, rev INT, parent TEXT, kind TEXT, time INT, flags INT,
    call TEXT, exchange INT, abandoned INT DEFAULT 0, corrects INT, file INT, offset INT, length INT, checksum INT
);
CREATE UNIQUE INDEX turns_by_id ON turns(id, session);
CREATE INDEX turns_in_order ON turns(session, seq);
CREATE INDEX landmarks ON turns(session, seq, kind, flags, abandoned) WHERE {LANDMARK};
CREATE INDEX artifacts ON turns(session, seq) WHERE {ARTIFACT};
CREATE INDEX long_turns ON turns(session) WHERE {LONG};
CREATE INDEX spoken ON turns(session, seq) WHERE {SPOKEN};
CREATE TABLE facts(session INT, name TEXT, id TEXT, seq INT, value, PRIMARY KEY(session, name, id)) WITHOUT ROWID;
CREATE TABLE edits(session INT, call TEXT, path TEXT, seq INT, PRIMARY KEY(session, call, path)) WITHOUT ROWID;
CREATE TABLE packets(
    id TEXT PRIMARY KEY, session INT, handed_off INT, time INT, file INT, offset INT, length INT, checksum INT
) WITHOUT ROWID;
CREATE TABLE notes(session INT, id TEXT, type TEXT, time INT, line BLOB, PRIMARY KEY(session, id)) WITHOUT ROWID;
CREATE TABLE health(session INT, seq INT, turn TEXT, findings BLOB, PRIMARY KEY(session, seq, turn)) WITHOUT ROWID;
CREATE TABLE tracers(session INT, seq INT, turn TEXT, turns INT, state BLOB);
CREATE INDEX tracers_by_session ON tracers(session, seq);
CREATE VIRTUAL TABLE words USING fts5(text, content='', contentless_delete=1, tokenize='unicode61 remove_diacritics 0');
INSERT INTO words(words, rank) VALUES ('hashsize', {16 * 2**20}), ('automerge', 8);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
CREATE TABLE memory_versions(space TEXT, id TEXT, time INT, version TEXT, line BLOB);
CREATE INDEX memory_versions_by_id ON memory_versions(id, space);
CREATE TABLE memory_notes(space TEXT, id TEXT, time INT, version TEXT, fate TEXT, by TEXT, text TEXT);
CREATE INDEX memory_notes_by_id ON memory_notes(space, id);
CREATE INDEX memory_notes_by_winner ON memory_notes(by) WHERE by != '';
CREATE TABLE memories(
    row INTEGER PRIMARY KEY, space TEXT, id TEXT, vector TEXT, tier TEXT, state TEXT, by TEXT, gist TEXT, used INT,
    durable INT, agent TEXT, session TEXT, time INT, line BLOB, UNIQUE(id, space)
);
CREATE INDEX memories_by_vector ON memories(vector);
CREATE INDEX memories_by_time ON memories(space, time);
CREATE TABLE memory_links(memory INT, target TEXT, PRIMARY KEY(memory, target)) WITHOUT ROWID;
CREATE INDEX memory_links_by_target ON memory_links(target);
CREATE VIRTUAL TABLE memory_words USING fts5(
    terms, tags, content='', contentless_delete=1, tokenize="ascii tokenchars '_./:-'"
);
CREATE VIRTUAL TABLE memory_vocabulary USING fts5vocab(memory_words, col);
CREATE TABLE skills(space TEXT, name TEXT, time INT, line BLOB, UNIQUE(space, name, time, line));

-- How far capture has got. Without these it reads every source again, and adds nothing.
CREATE TABLE sources(row INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, session TEXT, stamp TEXT, cursor BLOB);
CREATE INDEX sources_by_session ON sources(session);
CREATE TABLE skips(path TEXT, reason TEXT, count INT, time INT, PRIMARY KEY(path, reason)) WITHOUT ROWID;
CREATE TABLE awaited(key TEXT, path TEXT, PRIMARY KEY(key, path)) WITHOUT ROWID;
CREATE TABLE links(source INT, link INT, digest INT, turn TEXT, PRIMARY KEY(source, link)) WITHOUT ROWID;

-- The rules that the archive's text was masked with. A new index cannot know, and the empty name stands for that.
CREATE TABLE masked_with(row INTEGER PRIMARY KEY AUTOINCREMENT, rules TEXT UNIQUE);
INSERT INTO masked_with(rules) VALUES ('');
"""


def connect(path: Path) -> apsw.Connection:
    """Open the index, creating an empty file if need be. Only a writer may call this before it is built."""
    connection = apsw.Connection(str(path))
    connection.set_busy_timeout(10_000)
    connection.pragma("synchronous", "normal")
    connection.pragma("cache_size", -32_000)
    connection.pragma("journal_size_limit", 2**22)
    return connection


def for_writing(connection: apsw.Connection) -> None:
    connection.pragma("journal_mode", "wal")
    # A transaction that reads first is refused at once, with no waiting, if it then finds the write lock taken.
    connection.transaction_mode = "IMMEDIATE"


def is_built(connection: apsw.Connection) -> bool:
    return bool(connection.pragma("user_version") == VERSION)


def reset(connection: apsw.Connection) -> None:
    """Replace whatever is there with an empty schema, inside the caller's transaction."""
    tables = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')"
    for (name,) in connection.execute(f"{tables} AND name NOT LIKE 'sqlite%'").fetchall():
        connection.execute(f'DROP TABLE "{name}"')
    connection.execute(_SCHEMA)
    connection.pragma("user_version", VERSION)


def scrub(connection: apsw.Connection) -> bool:
    """Rewrite the file without what was deleted from it. False if a reader kept the old pages in use."""
    connection.execute("VACUUM")
    is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
    return not is_busy


def delete(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
