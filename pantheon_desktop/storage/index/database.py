"""Defines the index's schema, and opens connections to the index."""

import enum
from pathlib import Path

import apsw

VERSION = 11
"""Raise this with any change to the schema or to what is indexed. An index of another version is rebuilt."""

_BUSY_TIMEOUT_MS = 10_000
_PAGE_CACHE_KIB = 32_000
_MAX_IDLE_WAL_BYTES = 4 * 2**20
_FULL_TEXT_BUFFER_BYTES = 16 * 2**20
_FULL_TEXT_SEGMENTS_PER_MERGE = 8


class Flag(enum.IntEnum):
    """The bits of the column `turns.flags`. Most stand for the field of the same name on `records.Turn`.

    This is not an `IntFlag`, whose operators are thirty times as slow.
    """

    FAILED = 1
    CUT = 2
    """The client had already cut the turn's text."""
    COMPACTION = 4
    ECHO = 8
    """The turn is a call to Pantheon, or Pantheon's own output coming back."""
    PASTED = 16
    """The turn is a handoff that was pasted, or delivered by a hook."""
    COPY = 32
    """Another session stores the turn's text, as the source of a fork does."""
    LONG = 64
    """The turn has `parts`."""
    ARTIFACT = 128
    REDACTED = 256
    DETAILED = 512
    """The turn has `details`."""
    PLAN = 1024
    """The turn `starts_a_plan`."""


# Conditions on the table `turns`. Each has a partial index, which a query uses only if it repeats the exact condition.
LANDMARK = f"(kind = 'prompt' OR flags & {Flag.COMPACTION | Flag.PASTED | Flag.PLAN})"
"""The turn is one of the few that a session's summary needs."""
SPOKEN = "(kind = 'prompt' OR kind = 'reply')"
"""The turn is something that a person and an agent said to each other."""
ARTIFACT = f"flags & {Flag.ARTIFACT}"
"""The turn is a copy of a file that is kept with the session."""
LONG = f"flags & {Flag.LONG}"
"""The turn's text is too long for one line, so the rest is in part files."""

# Every table needs an entry in `table_access.py`, which says what a paired caller may read of it.
#
# An INT column called `session`, `file`, `memory` or `source` holds the `row` of that table, and a TEXT column holds an
# id. A column called `line` holds a whole record as the vault has it. The columns `file`, `offset`, `length` and
# `checksum` together say where a record's line is in the vault, and what its CRC-32 is.

_FILE_TABLES = """
-- A chunk or a journal of the vault, with its size when it was indexed. A size of -1 has the file loaded again.
-- `checksum` is the CRC-32 of all that was appended to a journal, or NULL if the journal was indexed from the file.
CREATE TABLE files(row INTEGER PRIMARY KEY, path TEXT UNIQUE, stream TEXT, size INT, checksum INT);
CREATE INDEX files_by_stream ON files(stream);

-- Something that a tombstone withdraws, or a turn whose text is forgotten. `tombstones.py` says how names are spelled.
CREATE TABLE withdrawn(name TEXT PRIMARY KEY) WITHOUT ROWID;
"""

_SPACE_TABLES = """
-- A `Space` record: one folder in which a project was seen.
CREATE TABLE places(
    space TEXT, folder TEXT, remote TEXT, name TEXT, repository INT, missing INT,
    birth TEXT, left TEXT, worktree INT, since INT,
    PRIMARY KEY(space, folder, name, repository, missing, birth, left, worktree, since)
) WITHOUT ROWID;
CREATE INDEX places_by_folder ON places(folder);

-- A `Naming` record: the user named a space, or merged it into another. `time` is in microseconds.
CREATE TABLE namings(space TEXT, time INT, name TEXT, part_of TEXT, PRIMARY KEY(space, time, name, part_of));

-- A `Placement` record: a machine put a space in a vault. `time` is in microseconds.
CREATE TABLE placements(space TEXT, time INT, vault TEXT, machine TEXT, arrived INT, unknown INT);

-- A recorded space id, with the id and the name of the space that it is part of. Derived from `places` and `namings`.
CREATE TABLE spaces(id TEXT PRIMARY KEY, canonical TEXT, name TEXT) WITHOUT ROWID;
"""

_SESSION_TABLES = f"""
-- A session: its header, its last turn, and the summary that `summary.py` keeps up to date.
-- `started`, `updated`, `typed` and `typed_after` are times in milliseconds.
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

-- The version of a turn that is shown in one session, without its text. Forks have a row each for a turn they share.
-- `time` is in milliseconds. `abandoned` marks a rewound turn, and `corrects` a turn that corrects the agent.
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

-- A `Fact` record: the value that a property of a session, such as its model, has from `seq` on.
CREATE TABLE facts(session INT, name TEXT, id TEXT, seq INT, value, PRIMARY KEY(session, name, id)) WITHOUT ROWID;

-- A file that a tool call edited. The row is deleted if the call fails.
CREATE TABLE edits(session INT, call TEXT, path TEXT, seq INT, PRIMARY KEY(session, call, path)) WITHOUT ROWID;

-- A `Packet` record, without its items. `handed_off` is 0 if it was only printed. `time` is in milliseconds.
CREATE TABLE packets(
    id TEXT PRIMARY KEY, session INT, handed_off INT, time INT, file INT, offset INT, length INT, checksum INT
) WITHOUT ROWID;

-- A note on a session, such as a renaming. `type` is the name of the record's class. `time` is in milliseconds.
CREATE TABLE notes(session INT, id TEXT, type TEXT, time INT, line BLOB, PRIMARY KEY(session, id)) WITHOUT ROWID;

-- A turn at which a session's health findings changed, with the new findings as MessagePack.
CREATE TABLE health(session INT, seq INT, turn TEXT, findings BLOB, PRIMARY KEY(session, seq, turn)) WITHOUT ROWID;

-- A checkpoint of a session's health tracer: its saved state after `turn`, when it had read `turns` turns.
CREATE TABLE tracers(session INT, seq INT, turn TEXT, turns INT, state BLOB);
CREATE INDEX tracers_by_session ON tracers(session, seq);

-- The words of a turn, for full-text search. The rowid is the turn's row. Echoes and copies are left out.
CREATE VIRTUAL TABLE words USING fts5(text, content='', contentless_delete=1, tokenize='unicode61 remove_diacritics 0');
INSERT INTO words(words, rank) VALUES
    ('hashsize', {_FULL_TEXT_BUFFER_BYTES}),
    ('automerge', {_FULL_TEXT_SEGMENTS_PER_MERGE});

-- A word in `words`, with how many turns have it and how often it occurs.
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
"""

# The times in these tables are in microseconds.
_KNOWLEDGE_TABLES = """
-- A `Memory` record: one version of a memory.
CREATE TABLE memory_versions(space TEXT, id TEXT, time INT, version TEXT, line BLOB);
CREATE INDEX memory_versions_by_id ON memory_versions(id, space);

-- A `MemoryNote` record: what consolidation made of one version of a memory. `by` is the memory that took its place.
CREATE TABLE memory_notes(space TEXT, id TEXT, time INT, version TEXT, fate TEXT, by TEXT, text TEXT);
CREATE INDEX memory_notes_by_id ON memory_notes(space, id);
CREATE INDEX memory_notes_by_winner ON memory_notes(by) WHERE by != '';

-- A memory as it stands now. Derived from its latest version and the notes on that version.
CREATE TABLE memories(
    row INTEGER PRIMARY KEY, space TEXT, id TEXT, vector TEXT, tier TEXT, state TEXT, by TEXT, gist TEXT, used INT,
    durable INT, agent TEXT, session TEXT, time INT, line BLOB, UNIQUE(id, space)
);
CREATE INDEX memories_by_vector ON memories(vector);
CREATE INDEX memories_by_time ON memories(space, time);

-- A link from a memory to another memory, a session or a file.
CREATE TABLE memory_links(memory INT, target TEXT, PRIMARY KEY(memory, target)) WITHOUT ROWID;
CREATE INDEX memory_links_by_target ON memory_links(target);

-- The search terms of a live memory, with its tier and its space as tags. The rowid is the memory's row.
CREATE VIRTUAL TABLE memory_words USING fts5(
    terms, tags, content='', contentless_delete=1, tokenize="ascii tokenchars '_./:-'"
);

-- A term in one column of `memory_words`, with how many memories have it.
CREATE VIRTUAL TABLE memory_vocabulary USING fts5vocab(memory_words, col);

-- A `Skill` record: one version of a skill.
CREATE TABLE skills(space TEXT, name TEXT, time INT, line BLOB, UNIQUE(space, name, time, line));
"""

# These tables do not come from the vault. Without their rows, capture reads every source again and adds nothing, and
# the archive is masked again.
_PROGRESS_TABLES = """
-- A client's session file, or another source, with its stamp when capture last read it and the cursor to go on from.
CREATE TABLE sources(row INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, session TEXT, stamp TEXT, cursor BLOB);
CREATE INDEX sources_by_session ON sources(session);

-- How often capture left out something in one of a client's files, for one reason. `time` is in seconds.
CREATE TABLE skips(path TEXT, reason TEXT, count INT, time INT, PRIMARY KEY(path, reason)) WITHOUT ROWID;

-- A side file that the source `key` names, and that did not exist yet when the source was read.
CREATE TABLE awaited(key TEXT, path TEXT, PRIMARY KEY(key, path)) WITHOUT ROWID;

-- A record that capture has read from a source: hashes of the client's id for it and of its content, and its turn.
CREATE TABLE links(source INT, link INT, digest INT, turn TEXT, PRIMARY KEY(source, link)) WITHOUT ROWID;

-- The fingerprint of a set of rules that some of the archive's text was masked with.
-- A new index cannot know the rules, and the empty fingerprint stands for that.
CREATE TABLE masked_with(row INTEGER PRIMARY KEY AUTOINCREMENT, rules TEXT UNIQUE);
INSERT INTO masked_with(rules) VALUES ('');
"""

_SCHEMA = _FILE_TABLES + _SPACE_TABLES + _SESSION_TABLES + _KNOWLEDGE_TABLES + _PROGRESS_TABLES


def connect(path: Path) -> apsw.Connection:
    """Open the index, creating an empty file if need be. Only a writer may call this before the index is built."""
    connection = apsw.Connection(str(path))
    connection.set_busy_timeout(_BUSY_TIMEOUT_MS)
    connection.pragma("synchronous", "normal")
    connection.pragma("cache_size", -_PAGE_CACHE_KIB)  # A positive number would count pages.
    connection.pragma("journal_size_limit", _MAX_IDLE_WAL_BYTES)
    return connection


def prepare_for_writing(connection: apsw.Connection) -> None:
    """Set a connection up so that its writes block no reader, and its transactions begin by taking the write lock."""
    connection.pragma("journal_mode", "wal")
    # A transaction that reads first is refused at once, with no waiting, if it then finds the write lock taken.
    connection.transaction_mode = "IMMEDIATE"


def is_built(connection: apsw.Connection) -> bool:
    """Return whether the index has the schema of this release."""
    return bool(connection.pragma("user_version") == VERSION)


def reset(connection: apsw.Connection) -> None:
    """Replace all tables with an empty schema, inside the caller's transaction."""
    sql = """
        SELECT name
        FROM pragma_table_list
        WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'
    """
    for (table,) in connection.execute(sql).fetchall():
        connection.execute(f'DROP TABLE "{table}"')

    connection.execute(_SCHEMA)
    connection.pragma("user_version", VERSION)


def scrub(connection: apsw.Connection) -> bool:
    """Rewrite the database file without its deleted content. Return False if a reader kept the old pages in use."""
    connection.execute("VACUUM")
    is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
    return not is_busy


def delete(path: Path) -> None:
    """Delete a database file, with its write-ahead log and its shared-memory file."""
    for suffix in ("", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
