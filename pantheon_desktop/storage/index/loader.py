"""Keeps the index in step with the vault's files, and their tombstones. Runs inside a writer's transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable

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
from pantheon_desktop.storage.index import dependents, health, spaces
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.memories import Memories
from pantheon_desktop.storage.index.memory_loader import MemoryLoader
from pantheon_desktop.storage.index.sessions import Placed, SessionLoader
from pantheon_desktop.storage.index.summary import summarise
from pantheon_desktop.storage.index.tombstones import HOLDERS, TURN, Withdrawn, names_in
from pantheon_desktop.storage.index.turns import NO_ORIGINAL, TurnStore
from pantheon_desktop.storage.vault.store import (
    KNOWLEDGE,
    OF_A_SPACE,
    WITHDRAWABLE,
    Vault,
    is_journal,
    knowledge_stream,
    session_stream,
    stream_of,
    subject_of,
)


class Loader:
    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._turns = TurnStore(connection, vault)
        self._unsettled: set[str] = set()
        self._has_forgotten_more = False
        self.sessions = SessionLoader(connection, vault)
        self.withdrawn = Withdrawn(connection, self._turns)

    def reconcile(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """Make the index match the files in the vault, whatever happened to either."""
        indexed = dict(self._db.execute("SELECT path, size FROM files"))
        present = self._mended_files(indexed)
        changed = {stream_of(path) for path, _ in present.items() ^ indexed.items()}
        lost = {stream_of(path) for path, size in indexed.items() if present.get(path, -1) < size}
        by_stream = defaultdict(list)
        for path in present:
            by_stream[stream_of(path)].append(path)
        replaced = {stream_of(path) for path, _ in indexed.items() - present.items()}
        if tombstones := {stream for stream in changed if stream.startswith("tombstones/")}:
            affected = self._withdraw(tombstones, by_stream)
            self._unsettled |= affected
            changed = (changed - tombstones) | affected
            lost |= affected
            replaced |= affected
        for stream in [one for one in changed - replaced if one.startswith(KNOWLEDGE)]:  # It has only gained files.
            self._read(stream, [path for path in by_stream[stream] if path not in indexed])
            changed.remove(stream)
        for stream in changed:  # All of them first, so that no fork reads its text from a file that has gone.
            self._clear(stream)
        for done, stream in enumerate(sorted(changed, reverse=True), 1):  # Spaces come before sessions.
            self._read(stream, sorted(by_stream[stream], key=lambda path: (is_journal(path), path)))
            if stream in lost:  # Reading the session's sources again may bring back what is gone.
                self._db.execute(
                    "UPDATE sources SET stamp = '', cursor = NULL WHERE session = ?", (subject_of(stream),)
                )
            progress(done, len(changed))
        if changed:
            self.resolve_spaces()
        # The text of a fork's first turns can be in a session that was loaded after it.
        forks = (
            f"SELECT s.row FROM sessions s JOIN turns t ON t.session = s.row WHERE s.id = ? AND t.flags & {Flag.COPY}"
        )
        for stream in changed:
            if session := self._db.execute(f"{forks} LIMIT 1", (subject_of(stream),)).get:
                summarise(self._db, self._turns, session)
                health.update(self._db, self._turns, session, 0, {})
        for (session,) in list(self._db.execute("SELECT row FROM sessions WHERE title = ?", (NO_ORIGINAL,))):
            summarise(self._db, self._turns, session)
        if self._has_forgotten_more:
            self._flag_dependants()

    def _flag_dependants(self) -> None:
        """Flag the streams that may share or quote what has just been forgotten."""
        self._has_forgotten_more = False
        sql = f"SELECT DISTINCT s.id FROM {HOLDERS} JOIN sessions s ON s.row = t.session"
        sessions = {session for (session,) in self._db.execute(sql)}
        sessions |= dependents.quoting(self._db, self._turns, self.withdrawn)
        self._unsettled.update(map(session_stream, sessions))
        streams = self._db.execute("SELECT DISTINCT stream FROM files")
        self._unsettled.update(stream for (stream,) in streams if stream.startswith(OF_A_SPACE))

    def _mended_files(self, indexed: dict[str, int]) -> dict[str, int]:
        present = self._vault.record_files()
        unexpected = [path for path, _ in present.items() - indexed.items() if is_journal(path)]
        for journal in unexpected:
            self._vault.mend(journal)
        return self._vault.record_files() if unexpected else present

    def is_withdrawn(self, *names: str) -> bool:
        """Whether a tombstone names any of these sessions, spaces or files."""
        return any(self._db.execute("SELECT 1 FROM withdrawn WHERE name = ?", (name,)).get for name in names)

    def covers(self, path: str) -> bool:
        """Whether a tombstone names a file, or the session or space that it belongs to."""
        return path.startswith(WITHDRAWABLE) and self.is_withdrawn(path, subject_of(stream_of(path)))

    def is_forgotten(self, header: Session) -> bool:
        return self.is_withdrawn(header.id, header.space, header.parent or "")

    def unsettle(self, stream: str) -> None:
        """Have a stream looked at again, once the tombstones that were just written are loaded."""
        self._unsettled.add(stream)

    def take_unsettled(self) -> list[str]:
        """The streams, among those loaded since the last call, in which tombstones may have something to delete."""
        streams, self._unsettled = sorted(self._unsettled), set()
        return streams

    def add_file(self, path: str, size: int) -> int:
        sql = "INSERT INTO files(path, stream, size) VALUES (?, ?, ?) RETURNING row"
        return int(self._db.execute(sql, (path, stream_of(path), size)).get)

    def distrust(self, path: str) -> None:
        """Have the next `reconcile` load a file again, and the next scan read its session's sources again."""
        self._db.execute("UPDATE files SET size = -1 WHERE path = ?", (path,))
        session = subject_of(stream_of(path))
        self._db.execute("UPDATE sources SET stamp = '', cursor = NULL WHERE session = ?", (session,))

    def add_place(self, place: Space) -> bool:
        """Returns whether it is new."""
        values = [getattr(place, column) for column in spaces.COLUMNS]
        self._db.execute(f"INSERT OR IGNORE INTO places VALUES ({', '.join('?' * len(values))})", values)
        return bool(self._db.changes())

    def add_naming(self, naming: Naming) -> None:
        values = (naming.space, round(naming.time.timestamp() * 1e6), naming.name, naming.part_of)
        self._db.execute("INSERT OR IGNORE INTO namings VALUES (?, ?, ?, ?)", values)

    def add_placement(self, placed: Placement) -> None:
        values = (placed.space, round(placed.time.timestamp() * 1e6), placed.vault, placed.machine, placed.arrived)
        self._db.execute("INSERT INTO placements VALUES (?, ?, ?, ?, ?, ?)", (*values, placed.unknown))

    def add_knowledge(self, stream: str, found: list[Knowledge]) -> None:
        MemoryLoader(self._db).add(record for record in found if knowledge_stream(record) == stream)
        is_withdrawn = not self.withdrawn.is_empty() and any(map(self.withdrawn.takes, found))
        if is_withdrawn or any(map(Memories(self._db).precedes_a_deletion, found)):
            self._unsettled.add(stream)

    def note_forgotten_turns(self, found: Iterable[Record]) -> None:
        """Withdraw the turns among these that have lost their text, so that what cites them goes in turn."""
        for record in found:
            if isinstance(record, Turn) and record.forgotten:
                self._db.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", (TURN + record.id,))
                self._has_forgotten_more |= bool(self._db.changes())

    def resolve_spaces(self) -> None:
        places = spaces.places_in(self._db)
        self._db.execute("DELETE FROM spaces")
        namings = list(self._db.execute("SELECT space, name, part_of FROM namings ORDER BY time, name, part_of"))
        resolved = spaces.resolve(places, namings).items()
        self._db.executemany("INSERT INTO spaces VALUES (?, ?, ?)", [(space, *found) for space, found in resolved])

    def _withdraw(self, tombstones: set[str], paths: dict[str, list[str]]) -> set[str]:
        """Load these streams, and return the others that what is new in them bears on."""
        before = {name for (name,) in self._db.execute("SELECT name FROM withdrawn")}
        for stream in tombstones:
            self._clear(stream)
            self._read(stream, paths[stream])
        names = {name for (name,) in self._db.execute("SELECT name FROM withdrawn")} - before
        self._has_forgotten_more |= any(name.isalnum() or name.startswith(TURN) for name in names)
        named = {stream_of(name) if "/" in name else session_stream(name) for name in names} & paths.keys()
        rows = self._db.execute("SELECT id, space, parent FROM sessions")
        sessions = {row[0] for row in rows if names.intersection(row) or session_stream(row[0]) in named}
        forks = (  # Their titles and health were worked out from the text that these hold for them.
            "SELECT DISTINCT s.id FROM turns o JOIN turns t ON t.id = o.id JOIN sessions s ON s.row = t.session "
            f"WHERE o.session = (SELECT row FROM sessions WHERE id = ?) AND t.flags & {Flag.COPY}"
        )
        sessions |= {fork for session in sessions for (fork,) in self._db.execute(forks, (session,))}
        spaces = {stream for stream in paths if names and stream.startswith(OF_A_SPACE)}  # They quote sessions.
        return {*map(session_stream, sessions), *spaces, *(s for s in named if s.startswith("sessions/"))}

    def _clear(self, stream: str) -> None:
        kind, subject = stream.partition("/")[0], subject_of(stream)
        self._db.execute("DELETE FROM files WHERE stream = ?", (stream,))
        for table in {"spaces": ("places", "namings"), "placements": ("placements",)}.get(kind, ()):
            self._db.execute(f"DELETE FROM {table} WHERE space = ?", (subject,))
        if stream.startswith(KNOWLEDGE):
            MemoryLoader(self._db).clear(kind, subject)
        if kind == "sessions":
            self.sessions.clear(subject)

    def was_redacted(self, stream: str) -> bool:
        """Say whether any file of a stream has been withdrawn, as a redaction does."""
        in_the_stream = "SELECT 1 FROM withdrawn WHERE name > ?1 || '/' AND name < ?1 || '0' LIMIT 1"
        return bool(self._db.execute(in_the_stream, (stream,)).get)

    def _read(self, stream: str, paths: list[str]) -> None:
        for path in paths:
            is_withdrawn = self.covers(path)
            found = [] if is_withdrawn else list(self._vault.records(path))  # First, as it may restore the file.
            file = self.add_file(path, (self._vault.root / path).stat().st_size)
            if is_withdrawn:
                self._unsettled.add(stream)
            elif not found and self._vault.is_beyond_repair(path):
                self.distrust(path)
            else:
                self._load(stream, [Placed(record, line, file, at) for record, line, at in found])
        if stream.startswith("sessions/") and self.was_redacted(stream):
            self._unsettled.add(stream)

    def _load(self, stream: str, placed: list[Placed]) -> None:
        """A record counts only in the stream where it belongs, as that decides which vault may send it."""
        if stream.startswith(KNOWLEDGE):
            self.add_knowledge(stream, [record for record, *_ in placed if isinstance(record, Knowledge)])
            return
        for record, *_ in placed:
            if isinstance(record, Tombstone) and stream.startswith("tombstones/"):
                names = [(name,) for name in names_in(record)]
                self._db.executemany("INSERT OR IGNORE INTO withdrawn VALUES (?)", names)
            elif isinstance(record, Space) and stream == f"spaces/{record.id}":
                self.add_place(record)
            elif isinstance(record, Naming) and stream == f"spaces/{record.space}":
                self.add_naming(record)
            elif isinstance(record, Placement) and stream == f"placements/{record.space}":
                self.add_placement(record)
            elif isinstance(record, Overview) and self.withdrawn.takes(record):
                self._unsettled.add(stream)
            elif isinstance(record, Session) and stream == session_stream(record.id):
                if self.is_forgotten(record):
                    self._unsettled.add(stream)
                else:
                    self.sessions.add_header(record)
                    self.sessions.add(record.id, placed)
                    self._flag_what_is_forgotten(record.id, [one.record for one in placed])
                return

    def _flag_what_is_forgotten(self, session: str, found: list[Record]) -> None:
        self.note_forgotten_turns(found)
        if not self.withdrawn.is_empty() and self.withdrawn.left_of(session, found) != found:
            self._unsettled.add(session_stream(session))
