"""Adds records to the archive. Files are made durable first and indexed second, so that no pointer dangles."""

import itertools
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import apsw

from pantheon_desktop.core import records
from pantheon_desktop.core.records import (
    Fact,
    Knowledge,
    Naming,
    Note,
    Overview,
    Packet,
    Placement,
    Session,
    Space,
    Turn,
)
from pantheon_desktop.storage.archive import ordering
from pantheon_desktop.storage.index.files import IS_JOURNAL
from pantheon_desktop.storage.index.loader import Loader
from pantheon_desktop.storage.index.precompute import NO_GROUNDWORK, Precomputed
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.index.sessions import Placed
from pantheon_desktop.storage.vault import salts
from pantheon_desktop.storage.vault.store import (
    CHUNK_BYTES,
    INLINE_CHARACTERS,
    PART_CHARACTERS,
    DamagedFileError,
    Vault,
    chunks,
    content_hash,
    is_journal,
    knowledge_stream,
    part_path,
    session_stream,
)

_FILES_AT_ONCE = 8


@dataclass(frozen=True)
class Transaction:
    """What lasts for one hold of the write lock."""

    connection: apsw.Connection
    vault: Vault
    loader: Loader
    residue: Path
    """The file that `Writer.note_deletion` adds to."""
    unsynced: set[str] = field(default_factory=set)
    """The journals that have grown, and must reach the disk before the index is committed."""
    sealed: list[str] = field(default_factory=list)
    """The journals that have become chunks, and are removed once the index is committed."""


def _allow_any(*space_ids: str) -> None:
    pass


class Writer(Queries):
    """Adds records to the vault and the index. Its queries see what it has written so far."""

    def __init__(self, transaction: Transaction, check_spaces: Callable[..., None] = _allow_any) -> None:
        """`check_spaces` is called with the ids of the spaces that are about to be added to, and raises to refuse."""
        super().__init__(transaction.connection, transaction.vault)
        self.transaction = transaction
        self.vault = transaction.vault
        self.loader = transaction.loader
        self._check_spaces = check_spaces

    def add_place(self, place: Space) -> None:
        self._check_spaces(place.id)
        path = f"spaces/{place.id}/{content_hash(records.encode(place))}.jsonl"
        if not self.loader.covers(path) and self.loader.add_place(place):
            self._add_chunk(f"spaces/{place.id}", place)
            self.loader.resolve_spaces()

    def add_naming(self, naming: Naming) -> None:
        naming = ordering.dated_naming(self.db, naming)
        self._add_chunk(f"spaces/{naming.space}", naming)
        self.loader.add_naming(naming)
        self.loader.resolve_spaces()

    def add_overview(self, overview: Overview) -> None:
        self._add_chunk(f"spaces/{overview.space}", overview)

    def add_placement(self, placement: Placement) -> None:
        self._add_chunk(f"placements/{placement.space}", placement)
        self.loader.add_placement(placement)

    def add_knowledge(self, new: Sequence[Knowledge]) -> None:
        self._check_spaces(*(record.space for record in new))
        for stream in dict.fromkeys(map(knowledge_stream, new)):
            own = [record for record in new if knowledge_stream(record) == stream]
            for content in chunks(stream, list(map(records.encode, own))):
                path = self.vault.write_chunk(stream, content)
                if not self.files.has(path):
                    self.loader.add_file(path, len(content))
            self.loader.add_knowledge(stream, own)

    def _add_chunk(self, stream: str, record: Space | Naming | Overview | Placement) -> None:
        self._check_spaces(stream.partition("/")[2])
        line = records.encode(record)
        path = self.vault.write_chunk(stream, line)
        if not self.files.has(path):
            self.loader.add_file(path, len(line))

    def append(
        self, header: Session, new: Sequence[Turn | Fact | Packet | Note], groundwork: Precomputed = NO_GROUNDWORK
    ) -> None:
        """Add records, already masked, to the session's journal."""
        self._check_spaces(header.space)
        if (admitted := self.loader.withdrawn.admitted(header.id, new)) is not new:
            new, groundwork = admitted, NO_GROUNDWORK
            self.loader.note_forgotten_turns(new)
        if new and not self.loader.is_forgotten(header):
            self._mend_torn_journals(session_stream(header.id))
            if fact := ordering.typed_after(self.db, header, new):
                new = [*new, fact]
            self.loader.sessions.add_header(header)
            self.loader.sessions.add(header.id, list(self._write(header, new)), groundwork)

    def add_note(self, header: Session, note: Note) -> None:
        """Store a note that has just been made, so that it overrides the earlier ones."""
        self.append(header, [ordering.dated_note(self.db, header, note)])

    def add_packet(self, header: Session, packet: Packet) -> bool:
        """Store a packet, and return whether it is new. One that was only printed is stored again when handed off."""
        was_handed_off = self.db.execute("SELECT handed_off FROM packets WHERE id = ?", (packet.id,)).get
        is_new = was_handed_off is None or not (was_handed_off or packet.preview)
        if is_new:
            self.append(header, [ordering.dated_packet(self.db, header, packet)])
        return is_new

    def split_text(self, session_id: str, text: str) -> tuple[str, tuple[str, ...]]:
        """Write all of a text that one line cannot hold as parts. Returns the rest, and their names."""
        for shift in itertools.count():  # A part that a redaction withdrew can never be used again, so cut elsewhere.
            inline, step = INLINE_CHARACTERS - shift, PART_CHARACTERS - shift
            parts = [text[start : start + step].encode() for start in range(inline, len(text), step)]
            names = tuple(map(content_hash, parts))
            if not self.loader.is_withdrawn(*(part_path(session_id, name) for name in names)):
                break
        for name, content in zip(names, parts, strict=True):
            self.vault.write(part_path(session_id, name), content)
        return text[:inline], names

    def note_deletion(self, kind: str) -> None:
        """Leave word that the caches may still hold text which a folder of the vault, such as `sessions`, has lost."""
        with self.transaction.residue.open("a", encoding="utf-8") as file:
            file.write(f"{kind}\n")

    def seal(self, idle_seconds: float = 0) -> int:
        """Turn into chunks the journals that have not grown for so long. Returns how many are left."""
        self._mend_torn_journals()
        journals = [path for (path,) in self.db.execute(f"SELECT path FROM files WHERE {IS_JOURNAL}")]
        idle = [
            path
            for path in journals
            if not idle_seconds or abs(time.time() - (self.vault.root / path).stat().st_mtime) >= idle_seconds
        ]
        self._seal(idle)
        return len(journals) - len(idle)

    def give_up(self, path: str) -> None:
        """Have the next `reconcile` leave out what has changed in a file, so that it is archived again."""
        if is_journal(path) and self.vault.size(path) is not None:
            sql = "SELECT offset, checksum FROM {} WHERE file = (SELECT row FROM files WHERE path = :path)"
            written = dict(self.db.execute(f"{sql.format('turns')} UNION {sql.format('packets')}", {"path": path}))
            lines = self.vault.lines(path)
            kept = (line for offset, line in lines if written.get(offset) in (None, zlib.crc32(line)))
            self.vault.write(path, b"".join(kept))
        self.loader.distrust(path)

    def before_commit(self) -> None:
        self.loader.sessions.words.flush()
        for journal in self.transaction.unsynced:
            if self.vault.size(journal) is not None:  # Unless a tombstone has taken it since.
                self.vault.sync(journal)

    def after_commit(self) -> None:
        for journal in self.transaction.sealed:
            if not self.files.has(journal):  # Or it was taken up again.
                self.vault.remove(journal)

    def _mend_torn_journals(self, stream: str | None = None) -> None:
        """A power cut can keep half of a write, and lose the marker that says a writer was interrupted."""
        where = f"{IS_JOURNAL}{' AND stream = ?' if stream else ''}"
        journals = list(self.db.execute(f"SELECT path, size FROM files WHERE {where}", [stream] if stream else []))
        if any(self.vault.size(path) != size for path, size in journals):
            self.loader.reconcile()

    def _write(self, header: Session, new: Sequence[Turn | Fact | Packet | Note]) -> Iterator[Placed]:
        sql = f"SELECT path, row, size FROM files WHERE stream = ? AND {IS_JOURNAL} ORDER BY row DESC LIMIT 1"
        journal, file, size = self.db.execute(sql, (session_stream(header.id),)).get or ("", 0, 0)
        waiting: list[bytes] = []
        for record in new:
            if isinstance(record, Turn) and len(record.text) > INLINE_CHARACTERS:
                record.text, record.parts = self.split_text(header.id, record.text)
            line = records.encode(record)
            if journal and size + len(line) > CHUNK_BYTES:
                self._append(journal, waiting, size)
                self._seal([journal])
                journal = ""
            if not journal:
                journal, waiting = self.vault.new_journal(header.id), [salts.fresh(records.encode(header))]
                file, size = self.loader.add_file(journal, 0), len(waiting[0])
                self.db.execute("UPDATE files SET checksum = 0 WHERE row = ?", (file,))
            yield Placed(record, line, file, size)
            waiting.append(line)
            size += len(line)
        self._append(journal, waiting, size)

    def _append(self, journal: str, lines: list[bytes], size: int) -> None:
        content = b"".join(lines)
        self.vault.append(journal, content)
        before = self._checksum(journal)
        checksum = None if before is None else zlib.crc32(content, before)
        self.db.execute("UPDATE files SET size = ?, checksum = ? WHERE path = ?", (size, checksum, journal))
        self.transaction.unsynced.add(journal)

    def _checksum(self, journal: str) -> int | None:
        """Return the CRC-32 of all that was appended to a journal, or None if it was indexed from the file."""
        checksum: int | None = self.db.execute("SELECT checksum FROM files WHERE path = ?", (journal,)).get
        return checksum

    def _seal(self, journals: list[str]) -> None:
        for journal in journals:  # A chunk's name vouches for its content, so a change must not get into one.
            if self._checksum(journal) not in (None, zlib.crc32(self.vault.read(journal))):
                raise DamagedFileError(journal)
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:  # Most of the time is spent waiting for the disk.
            sealed = list((threads.map if journals[1:] else map)(self.vault.seal, journals))
        for journal, chunk in zip(journals, sealed, strict=True):
            self._point_at(chunk, journal)

    def _point_at(self, chunk: str, journal: str) -> None:
        # After a crash the same chunk can be there already. Its lines are the journal's, at the same offsets.
        if twin := self.db.execute("DELETE FROM files WHERE path = ? RETURNING row", (chunk,)).get:
            for table in ("turns", "packets"):
                sql = f"UPDATE {table} SET file = (SELECT row FROM files WHERE path = ?) WHERE file = ?"
                self.db.execute(sql, (journal, twin))
        self.db.execute("UPDATE files SET path = ? WHERE path = ?", (chunk, journal))
        self.transaction.unsynced.discard(journal)
        self.transaction.sealed.append(journal)
