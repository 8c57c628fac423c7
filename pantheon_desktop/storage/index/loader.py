"""Keeps the index in step with the vault's files and their tombstones.

A stream is a folder of the vault whose files belong together, such as all chunks of one session. The loader only
reads the vault. Where a tombstone may apply to a stream's records, it queues the stream for cleanup, and the archive
deletes the records afterwards.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import apsw

from pantheon_desktop.core.records import (
    Knowledge,
    Naming,
    Overview,
    Placement,
    Record,
    Session,
    Space,
    Tombstone,
    Turn,
)
from pantheon_desktop.storage.index import health, spaces
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.dependents import Dependents
from pantheon_desktop.storage.index.memories import Memories, to_microseconds
from pantheon_desktop.storage.index.memory_loader import MemoryLoader
from pantheon_desktop.storage.index.sessions import LocatedRecord, SessionLoader
from pantheon_desktop.storage.index.summary import update_summary
from pantheon_desktop.storage.index.tombstones import TURN_PREFIX, WITHDRAWN_TURNS, Withdrawn, withdrawn_names
from pantheon_desktop.storage.index.turns import NO_ORIGINAL, SESSION_ROW, TurnStore
from pantheon_desktop.storage.vault.store import (
    KNOWLEDGE_PREFIXES,
    SPACE_PREFIXES,
    WITHDRAWABLE_PREFIXES,
    Vault,
    is_journal,
    knowledge_stream,
    session_stream,
    stream_of,
    subject_of,
)

_PathsByStream = Mapping[str, list[str]]
"""The chunks and journals that each stream has in the vault. A stream with no files gives an empty list."""


class Loader:
    """Loads the vault's records into the index. Whatever changes the index must run inside a writer's transaction."""

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._turns = TurnStore(connection, vault)
        self._memories = MemoryLoader(connection)
        self.sessions = SessionLoader(connection, vault)
        self.withdrawn = Withdrawn(connection, self._turns)

        self._cleanup_queue: set[str] = set()
        self._has_new_withdrawals = False
        """Whether a session, a space or a turn was withdrawn since their dependents were last queued for cleanup."""

    # Matching the index to the vault.

    def reconcile(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """Make the index match the files in the vault, whatever happened to either.

        `progress` is called with the number of streams that are reloaded so far, and the number in all.
        """
        indexed = dict(self._db.execute("SELECT path, size FROM files"))
        present = self._mend_and_list_files(indexed)
        paths_by_stream = defaultdict(list)
        for path in present:
            paths_by_stream[stream_of(path)].append(path)

        # Each of these sets of streams is part of the set before.
        changed = {stream_of(path) for path, _ in present.items() ^ indexed.items()}
        rewritten = {stream_of(path) for path, size in indexed.items() if present.get(path) != size}
        shrunk = {stream_of(path) for path, size in indexed.items() if present.get(path, -1) < size}

        tombstone_streams = {stream for stream in changed if stream.startswith("tombstones/")}
        if tombstone_streams:
            affected = self._load_tombstones(tombstone_streams, paths_by_stream)
            self._cleanup_queue |= affected
            changed = (changed - tombstone_streams) | affected
            rewritten |= affected
            shrunk |= affected

        # Memories and skills that have only gained files need no reloading.
        extended = {stream for stream in changed - rewritten if stream.startswith(KNOWLEDGE_PREFIXES)}
        for stream in extended:
            self._load_files(stream, [path for path in paths_by_stream[stream] if path not in indexed])
        changed -= extended

        self._reload_streams(changed, shrunk, paths_by_stream, progress)
        self._update_forks(changed)
        if self._has_new_withdrawals:
            self._queue_dependents()

    def _mend_and_list_files(self, indexed: dict[str, int]) -> dict[str, int]:
        """Mend each journal that the index does not expect, and return the size of every chunk and journal by path."""
        present = self._vault.record_files()
        unexpected = [path for path, _ in present.items() - indexed.items() if is_journal(path)]
        for journal in unexpected:
            self._vault.mend_journal(journal)
        return self._vault.record_files() if unexpected else present

    def _reload_streams(
        self, streams: set[str], shrunk: set[str], paths_by_stream: _PathsByStream, progress: Callable[[int, int], None]
    ) -> None:
        """Load streams anew. `shrunk` has the streams that may have lost records."""
        # All are cleared first, so that no fork reads its text from a file that has gone.
        for stream in streams:
            self._clear_stream(stream)

        spaces_before_sessions = sorted(streams, reverse=True)
        for done, stream in enumerate(spaces_before_sessions, 1):
            chunks_before_journals = sorted(paths_by_stream[stream], key=lambda path: (is_journal(path), path))
            self._load_files(stream, chunks_before_journals)
            if stream in shrunk:  # Reading the session's sources again may bring back what is gone.
                self._reset_sources(subject_of(stream))
            progress(done, len(streams))

        if streams:
            self.resolve_spaces()

    def _update_forks(self, reloaded: set[str]) -> None:
        """Work out the summary and the health of forks again, as their sources may have been loaded after them."""
        row_if_fork = f"""
            SELECT s.row
            FROM sessions s
            JOIN turns t ON t.session = s.row
            WHERE s.id = ? AND t.flags & {Flag.COPY}
            LIMIT 1
        """
        for stream in reloaded:
            if session_row := self._db.execute(row_if_fork, (subject_of(stream),)).get:
                update_summary(self._db, self._turns, session_row)
                health.update(self._db, self._turns, session_row, since_seq=0, new_turns={})

        for (session_row,) in list(self._db.execute("SELECT row FROM sessions WHERE title = ?", (NO_ORIGINAL,))):
            update_summary(self._db, self._turns, session_row)

    def mark_for_reload(self, path: str) -> None:
        """Have the next `reconcile` load a file again, and the next scan read its session's sources again."""
        self._db.execute("UPDATE files SET size = -1 WHERE path = ?", (path,))
        self._reset_sources(subject_of(stream_of(path)))

    def _reset_sources(self, session_id: str) -> None:
        """Have the next scan read a session's sources from their start."""
        self._db.execute("UPDATE sources SET stamp = '', cursor = NULL WHERE session = ?", (session_id,))

    def _clear_stream(self, stream: str) -> None:
        """Remove a stream's files and records from the index. What a tombstone has withdrawn stays withdrawn."""
        self._db.execute("DELETE FROM files WHERE stream = ?", (stream,))

        folder = stream.partition("/")[0]
        subject = subject_of(stream)
        match folder:
            case "sessions":
                self.sessions.clear(subject)
            case "spaces":
                self._db.execute("DELETE FROM places WHERE space = ?", (subject,))
                self._db.execute("DELETE FROM namings WHERE space = ?", (subject,))
            case "placements":
                self._db.execute("DELETE FROM placements WHERE space = ?", (subject,))
            case "memories":
                self._memories.clear_memories(subject)
            case "skills":
                self._memories.clear_skills(subject)

    def _load_files(self, stream: str, paths: list[str]) -> None:
        for path in paths:
            self._load_file(stream, path)
        if stream.startswith("sessions/") and self.was_redacted(stream):
            self._cleanup_queue.add(stream)

    def _load_file(self, stream: str, path: str) -> None:
        is_withdrawn = self.is_file_withdrawn(path)
        # The file is read before it is measured, as reading may restore it from git.
        lines = [] if is_withdrawn else list(self._vault.records(path))
        file_row = self.add_file(path, (self._vault.root / path).stat().st_size)

        if is_withdrawn:
            self._cleanup_queue.add(stream)
        elif not lines and self._vault.is_beyond_repair(path):
            self.mark_for_reload(path)
        elif stream.startswith(KNOWLEDGE_PREFIXES):
            self.add_knowledge(stream, [record for record, _, _ in lines if isinstance(record, Knowledge)])
        else:
            self._load_records(
                stream, [LocatedRecord(record, line, file_row, offset) for record, line, offset in lines]
            )

    def _load_records(self, stream: str, contents: list[LocatedRecord]) -> None:
        """Index the records of one file.

        A record counts only in the stream where it belongs, as the stream decides which vault may send it.
        """
        for record, *_ in contents:
            match record:
                case Session() if stream == session_stream(record.id):
                    self._load_session(record, contents)
                    return
                case Tombstone() if stream.startswith("tombstones/"):
                    names = [(name,) for name in withdrawn_names(record)]
                    self._db.executemany("INSERT OR IGNORE INTO withdrawn VALUES (?)", names)
                case Space() if stream == f"spaces/{record.id}":
                    self.add_place(record)
                case Naming() if stream == f"spaces/{record.space}":
                    self.add_naming(record)
                case Placement() if stream == f"placements/{record.space}":
                    self.add_placement(record)
                case Overview() if self.withdrawn.applies_to(record):
                    self._cleanup_queue.add(stream)

    def _load_session(self, header: Session, contents: list[LocatedRecord]) -> None:
        """Index the records of one of a session's files, unless the session is forgotten."""
        stream = session_stream(header.id)
        if self.is_forgotten(header):
            self._cleanup_queue.add(stream)
            return

        self.sessions.add_header(header)
        self.sessions.add(header.id, contents)

        records = [entry.record for entry in contents]
        self.withdraw_forgotten_turns(records)
        if not self.withdrawn.is_empty() and self.withdrawn.remainders_of(header.id, records) != records:
            self._cleanup_queue.add(stream)

    # Adding single records. A writer calls these too, for the records that it stores.

    def add_file(self, path: str, size: int) -> int:
        """Index a chunk or a journal, without its records, and return its row."""
        sql = "INSERT INTO files(path, stream, size) VALUES (?, ?, ?) RETURNING row"
        return int(self._db.execute(sql, (path, stream_of(path), size)).get)

    def add_place(self, place: Space) -> bool:
        """Index a place, and return whether it is new. Call `resolve_spaces` afterwards."""
        values = [getattr(place, name) for name in spaces.PLACE_FIELDS]
        placeholders = ", ".join("?" for _ in values)
        self._db.execute(f"INSERT OR IGNORE INTO places VALUES ({placeholders})", values)
        return bool(self._db.changes())

    def add_naming(self, naming: Naming) -> None:
        """Index a naming. Call `resolve_spaces` afterwards."""
        values = (naming.space, to_microseconds(naming.time), naming.name, naming.part_of)
        self._db.execute("INSERT OR IGNORE INTO namings VALUES (?, ?, ?, ?)", values)

    def add_placement(self, placement: Placement) -> None:
        """Index a record that puts a space in a vault."""
        values = (
            placement.space,
            to_microseconds(placement.time),
            placement.vault,
            placement.machine,
            placement.arrived,
            placement.unknown,
        )
        self._db.execute("INSERT INTO placements VALUES (?, ?, ?, ?, ?, ?)", values)

    def add_knowledge(self, stream: str, records: list[Knowledge]) -> None:
        """Index the memories, notes and skills that belong in a stream. Queue the stream if any record has to go."""
        self._memories.add(record for record in records if knowledge_stream(record) == stream)

        is_any_withdrawn = not self.withdrawn.is_empty() and any(map(self.withdrawn.applies_to, records))
        if is_any_withdrawn or any(map(Memories(self._db).precedes_a_deletion, records)):
            self._cleanup_queue.add(stream)

    def resolve_spaces(self) -> None:
        """Fill the table `spaces` anew from all places and namings."""
        sql = "SELECT space, name, part_of FROM namings ORDER BY time, name, part_of"
        namings = list(map(spaces.NamingRow._make, self._db.execute(sql)))
        resolved = spaces.resolve(spaces.places_in(self._db), namings)

        self._db.execute("DELETE FROM spaces")
        self._db.executemany("INSERT INTO spaces VALUES (?, ?, ?)", resolved)

    # Tombstones.

    def is_withdrawn(self, *names: str) -> bool:
        """Return whether any of these names, as the table `withdrawn` spells them, is withdrawn."""
        return any(self._db.execute("SELECT 1 FROM withdrawn WHERE name = ?", (name,)).get for name in names)

    def is_file_withdrawn(self, path: str) -> bool:
        """Return whether a tombstone names a file, or the session or space that the file belongs to."""
        return path.startswith(WITHDRAWABLE_PREFIXES) and self.is_withdrawn(path, subject_of(stream_of(path)))

    def is_forgotten(self, header: Session) -> bool:
        """Return whether a tombstone names a session, its space or its parent."""
        return self.is_withdrawn(header.id, header.space, header.parent or "")

    def was_redacted(self, stream: str) -> bool:
        """Return whether any file of a stream has been withdrawn, as a redaction does."""
        # '0' is the character after '/', so the range has just the paths inside the stream.
        sql = "SELECT 1 FROM withdrawn WHERE name > ?1 || '/' AND name < ?1 || '0' LIMIT 1"
        return bool(self._db.execute(sql, (stream,)).get)

    def withdraw_forgotten_turns(self, records: Iterable[Record]) -> None:
        """Withdraw each of these turns that has lost its text, so that whatever cites the turn goes too."""
        for record in records:
            if isinstance(record, Turn) and record.forgotten:
                self._db.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", (TURN_PREFIX + record.id,))
                if self._db.changes():
                    self._has_new_withdrawals = True

    def queue_for_cleanup(self, stream: str) -> None:
        """Queue a stream for another cleanup, for when the tombstones that were just written are loaded."""
        self._cleanup_queue.add(stream)

    def take_cleanup_queue(self) -> list[str]:
        """Empty the cleanup queue, and return its sorted streams. Tombstones may have something to delete in each."""
        streams = sorted(self._cleanup_queue)
        self._cleanup_queue = set()
        return streams

    def _load_tombstones(self, tombstone_streams: set[str], paths_by_stream: _PathsByStream) -> set[str]:
        """Load streams of tombstones, and return the other streams that the new tombstones affect."""
        names_before = self._all_withdrawn_names()
        for stream in tombstone_streams:
            self._clear_stream(stream)
            self._load_files(stream, paths_by_stream[stream])
        new_names = self._all_withdrawn_names() - names_before

        # Only the name of a session or a space is a bare id.
        if any(name.isalnum() or name.startswith(TURN_PREFIX) for name in new_names):
            self._has_new_withdrawals = True
        return self._streams_affected_by(new_names, set(paths_by_stream))

    def _all_withdrawn_names(self) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM withdrawn")}

    def _streams_affected_by(self, names: set[str], present_streams: set[str]) -> set[str]:
        """Return the streams that have to be loaded again now that these names are withdrawn."""
        if not names:
            return set()

        named_streams = {stream_of(name) if "/" in name else session_stream(name) for name in names} & present_streams
        session_ids = set()
        for session_id, space_id, parent in self._db.execute("SELECT id, space, parent FROM sessions"):
            if not names.isdisjoint((session_id, space_id, parent)) or session_stream(session_id) in named_streams:
                session_ids.add(session_id)
        # A fork's title and health were worked out from the text that these sessions store for it.
        session_ids |= self._forks_of(session_ids)

        affected = set(map(session_stream, session_ids))
        affected.update(stream for stream in named_streams if stream.startswith("sessions/"))
        # A space's own records can quote any session.
        affected.update(stream for stream in present_streams if stream.startswith(SPACE_PREFIXES))
        return affected

    def _forks_of(self, session_ids: set[str]) -> set[str]:
        """Return the sessions that have a copy of a turn of any of these sessions."""
        sql = f"""
            SELECT DISTINCT s.id
            FROM turns own
            JOIN turns t ON t.id = own.id
            JOIN sessions s ON s.row = t.session
            WHERE own.session = {SESSION_ROW} AND t.flags & {Flag.COPY}
        """
        forks: set[str] = set()
        for session_id in session_ids:
            forks.update(fork for (fork,) in self._db.execute(sql, (session_id,)))
        return forks

    def _queue_dependents(self) -> None:
        """Queue for cleanup the streams that may share or quote what has just been forgotten."""
        self._has_new_withdrawals = False

        sharing = f"SELECT DISTINCT s.id FROM {WITHDRAWN_TURNS} JOIN sessions s ON s.row = t.session"
        session_ids = {session_id for (session_id,) in self._db.execute(sharing)}
        session_ids |= Dependents(self._db, self._turns).quoting(self.withdrawn)
        self._cleanup_queue.update(map(session_stream, session_ids))

        streams = self._db.execute("SELECT DISTINCT stream FROM files")
        self._cleanup_queue.update(stream for (stream,) in streams if stream.startswith(SPACE_PREFIXES))
