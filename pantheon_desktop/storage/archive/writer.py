"""Adds records to the archive.

Every record is durable in the vault before the index that points at it is committed. A crash can thus leave a file that
is not indexed yet, which the next writer finds, but never a row without its text.
"""

import itertools
import time
import zlib
from collections.abc import Callable, Sequence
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
from pantheon_desktop.storage.index.precompute import NOTHING_PRECOMPUTED, Precomputed
from pantheon_desktop.storage.index.queries import Queries
from pantheon_desktop.storage.index.sessions import LocatedRecord
from pantheon_desktop.storage.vault import salts
from pantheon_desktop.storage.vault.store import (
    CHUNK_BYTES,
    INLINE_CHARACTERS,
    PART_CHARACTERS,
    DamagedFileError,
    Vault,
    content_hash,
    is_journal,
    knowledge_stream,
    part_path,
    session_stream,
    split_into_chunks,
    subject_of,
)

_SessionRecord = Turn | Fact | Packet | Note

_SEALING_THREADS = 8
"""Sealing spends most of its time waiting for the disk, so threads help."""


@dataclass(frozen=True)
class Transaction:
    """The state that lasts for one hold of the write lock."""

    connection: apsw.Connection
    vault: Vault
    loader: Loader
    deletion_log: Path
    """The file that `Writer.note_deletion` adds to."""
    unflushed_journals: set[str] = field(default_factory=set)
    """The journals that have grown, and must reach the disk before the index is committed."""
    sealed_journals: list[str] = field(default_factory=list)
    """The journals that have become chunks, and are deleted once the index is committed."""


@dataclass(slots=True)
class _OpenJournal:
    """A journal that is being added to."""

    path: str
    row: int
    """The journal's row in the table `files`."""
    size: int
    """The journal's size in bytes, with the pending lines."""
    pending_lines: list[bytes] = field(default_factory=list)


def _allow_any_space(*space_ids: str) -> None:
    pass


class Writer(Queries):
    """Adds records to the vault and the index. Its queries see what it has written so far."""

    def __init__(self, transaction: Transaction, check_spaces: Callable[..., None] = _allow_any_space) -> None:
        """Write within a transaction.

        `check_spaces` is called with the ids of the spaces that are about to be added to, and raises to refuse.
        """
        super().__init__(transaction.connection, transaction.vault)
        self.transaction = transaction
        self.vault = transaction.vault
        self.loader = transaction.loader
        self._check_spaces = check_spaces

    # A space's records, which are sealed at once

    def add_place(self, place: Space) -> None:
        """Store a record of where a space was seen, unless the record is already stored or is withdrawn."""
        self._check_spaces(place.id)
        stream = f"spaces/{place.id}"
        if self.loader.is_file_withdrawn(f"{stream}/{content_hash(records.encode(place))}.jsonl"):
            return
        is_new = self.loader.add_place(place)
        if is_new:
            self._add_record(stream, place)
            self.loader.resolve_spaces()

    def add_naming(self, naming: Naming) -> None:
        """Store a naming that has just been made, so that it overrides the earlier namings."""
        naming = ordering.dated_naming(self.db, naming)
        self._add_record(f"spaces/{naming.space}", naming)
        self.loader.add_naming(naming)
        self.loader.resolve_spaces()

    def add_overview(self, overview: Overview) -> None:
        """Store a space's overview. Its text is not indexed."""
        self._add_record(f"spaces/{overview.space}", overview)

    def add_placement(self, placement: Placement) -> None:
        """Store which vault a space belongs to."""
        self._add_record(f"placements/{placement.space}", placement)
        self.loader.add_placement(placement)

    def add_knowledge(self, new_records: Sequence[Knowledge]) -> None:
        """Store records of memories and skills, which may be of several spaces."""
        self._check_spaces(*(record.space for record in new_records))
        by_stream: dict[str, list[Knowledge]] = {}
        for record in new_records:
            by_stream.setdefault(knowledge_stream(record), []).append(record)

        for stream, stream_records in by_stream.items():
            lines = [records.encode(record) for record in stream_records]
            for content in split_into_chunks(stream, lines):
                self._add_chunk(stream, content)
            self.loader.add_knowledge(stream, stream_records)

    def _add_record(self, stream: str, record: Space | Naming | Overview | Placement) -> None:
        """Write one record of a space as a chunk of its own."""
        self._check_spaces(subject_of(stream))
        self._add_chunk(stream, records.encode(record))

    def _add_chunk(self, stream: str, content: bytes) -> None:
        """Write a chunk, and list the file in the index. The caller indexes the chunk's records."""
        path = self.vault.write_chunk(stream, content)
        if not self.files.has(path):
            self.loader.add_file(path, len(content))

    # A session's records, which go to its journal

    def append(
        self, header: Session, new_records: Sequence[_SessionRecord], precomputed: Precomputed = NOTHING_PRECOMPUTED
    ) -> None:
        """Add records, already masked, to a session's journal and to the index.

        Nothing that was forgotten or redacted is stored again.
        """
        self._check_spaces(header.space)
        admitted = self.loader.withdrawn.filter_new_records(header.id, new_records)
        if admitted is not new_records:
            precomputed = NOTHING_PRECOMPUTED  # It was computed from the text that has just been taken out.
            self.loader.withdraw_forgotten_turns(admitted)
        if not admitted or self.loader.is_forgotten(header):
            return

        # New lines must not follow a half-written line, or the offsets in the index would be wrong.
        self._mend_torn_journals(session_stream(header.id))
        if fact := ordering.typed_after_fact(self.db, header, admitted):
            admitted = [*admitted, fact]
        self.loader.sessions.add_header(header)
        placed = self._write_to_journals(header, admitted)
        self.loader.sessions.add(header.id, placed, precomputed)

    def add_note(self, header: Session, note: Note) -> None:
        """Store a note that has just been made, so that it overrides the earlier notes."""
        self.append(header, [ordering.dated_note(self.db, header, note)])

    def add_packet(self, header: Session, packet: Packet) -> bool:
        """Store a packet, and return whether it is new. A packet stored as a preview is new again when handed off."""
        was_handed_off = self.db.execute("SELECT handed_off FROM packets WHERE id = ?", (packet.id,)).get
        is_stored = was_handed_off is not None
        if is_stored and (was_handed_off or packet.preview):
            return False
        self.append(header, [ordering.dated_packet(self.db, header, packet)])
        return True

    def split_text(self, session_id: str, text: str) -> tuple[str, tuple[str, ...]]:
        """Write as parts the text that a turn's line cannot hold. Return the line's text and the parts' names."""
        # A part that a redaction withdrew can never be used again. Cutting elsewhere gives the parts other names.
        for shift in itertools.count():
            inline_length = INLINE_CHARACTERS - shift
            part_length = PART_CHARACTERS - shift
            starts = range(inline_length, len(text), part_length)
            parts = [text[start : start + part_length].encode() for start in starts]
            names = tuple(content_hash(part) for part in parts)
            paths = [part_path(session_id, name) for name in names]
            if not self.loader.is_withdrawn(*paths):
                break

        for path, part in zip(paths, parts, strict=True):
            self.vault.write(path, part)
        return text[:inline_length], names

    def _write_to_journals(self, header: Session, new_records: Sequence[_SessionRecord]) -> list[LocatedRecord]:
        """Append records to the session's journal, starting another whenever it is full. Return where each went."""
        journal = self._latest_journal(header.id)
        placed = []
        for record in new_records:
            # Parts are written before the line that names them, so that no line lacks its text.
            if isinstance(record, Turn) and len(record.text) > INLINE_CHARACTERS:
                record.text, record.parts = self.split_text(header.id, record.text)
            line = records.encode(record)

            if journal is None:
                journal = self._start_journal(header)
            elif journal.size + len(line) > CHUNK_BYTES:
                self._write_pending_lines(journal)
                self._seal_journals([journal.path])
                journal = self._start_journal(header)

            placed.append(LocatedRecord(record, line, journal.row, journal.size))
            journal.pending_lines.append(line)
            journal.size += len(line)

        if journal is not None:
            self._write_pending_lines(journal)
        return placed

    def _latest_journal(self, session_id: str) -> _OpenJournal | None:
        sql = f"SELECT path, row, size FROM files WHERE stream = ? AND {IS_JOURNAL} ORDER BY row DESC LIMIT 1"
        columns = self.db.execute(sql, (session_stream(session_id),)).get
        return _OpenJournal(*columns) if columns else None

    def _start_journal(self, header: Session) -> _OpenJournal:
        """List a new journal in the index, and return it with its header pending."""
        path = self.vault.new_journal_path(header.id)
        header_line = salts.with_random_salt(records.encode(header))
        row = self.loader.add_file(path, 0)
        self.db.execute("UPDATE files SET checksum = 0 WHERE row = ?", (row,))
        return _OpenJournal(path, row, size=len(header_line), pending_lines=[header_line])

    def _write_pending_lines(self, journal: _OpenJournal) -> None:
        """Append a journal's pending lines to its file, and record its new size and checksum."""
        content = b"".join(journal.pending_lines)
        self.vault.append(journal.path, content)
        journal.pending_lines.clear()

        checksum = self._journal_checksum(journal.path)
        if checksum is not None:
            checksum = zlib.crc32(content, checksum)
        sql = "UPDATE files SET size = ?, checksum = ? WHERE path = ?"
        self.db.execute(sql, (journal.size, checksum, journal.path))
        self.transaction.unflushed_journals.add(journal.path)

    def _journal_checksum(self, journal: str) -> int | None:
        """Return the CRC-32 of all that was appended to a journal, or None if it was indexed from its file."""
        checksum: int | None = self.db.execute("SELECT checksum FROM files WHERE path = ?", (journal,)).get
        return checksum

    # Sealing

    def seal(self, idle_seconds: float = 0) -> int:
        """Turn into chunks the journals that have not grown for `idle_seconds`. Return how many stay open."""
        self._mend_torn_journals()
        journals = [path for (path,) in self.db.execute(f"SELECT path FROM files WHERE {IS_JOURNAL}")]
        idle = journals
        if idle_seconds:
            idle = [path for path in journals if self._seconds_since_change(path) >= idle_seconds]
        self._seal_journals(idle)
        return len(journals) - len(idle)

    def _seconds_since_change(self, path: str) -> float:
        # After the clock is put back, a file can seem to have changed in the future.
        return abs(time.time() - (self.vault.root / path).stat().st_mtime)

    def _seal_journals(self, journals: list[str]) -> None:
        """Copy journals into chunks, and point the index at the chunks. `after_commit` deletes the journals."""
        # Checking comes first: a chunk's name vouches for its content, so damage must not get into a chunk.
        for journal in journals:
            checksum = self._journal_checksum(journal)
            actual_checksum = zlib.crc32(self.vault.read(journal))
            if checksum is not None and checksum != actual_checksum:
                raise DamagedFileError(journal)

        if len(journals) > 1:
            with ThreadPoolExecutor(_SEALING_THREADS) as threads:
                chunks = list(threads.map(self.vault.seal, journals))
        else:
            chunks = [self.vault.seal(journal) for journal in journals]

        for journal, chunk in zip(journals, chunks, strict=True):
            self._point_index_at_chunk(journal, chunk)

    def _point_index_at_chunk(self, journal: str, chunk: str) -> None:
        """Give a journal's row the path of its chunk, which has the same lines at the same offsets."""
        # After a crash the chunk can be indexed already, beside its journal. The journal's row takes over from it.
        duplicate_row = self.db.execute("DELETE FROM files WHERE path = ? RETURNING row", (chunk,)).get
        if duplicate_row:
            for table in ("turns", "packets"):
                sql = f"UPDATE {table} SET file = (SELECT row FROM files WHERE path = ?) WHERE file = ?"
                self.db.execute(sql, (journal, duplicate_row))

        self.db.execute("UPDATE files SET path = ? WHERE path = ?", (chunk, journal))
        self.transaction.unflushed_journals.discard(journal)
        self.transaction.sealed_journals.append(journal)

    # Damage and deletions

    def discard_damage(self, path: str) -> None:
        """Have the next `reconcile` leave out what has changed in a file, so that a scan archives it again."""
        if is_journal(path) and self.vault.size(path) is not None:
            self._drop_changed_lines(path)
        self.loader.mark_for_reload(path)

    def _drop_changed_lines(self, journal: str) -> None:
        """Rewrite a journal without the turns and packets that no longer match their checksums in the index."""
        in_the_journal = "file = (SELECT row FROM files WHERE path = :path)"
        sql = (
            f"SELECT offset, checksum FROM turns WHERE {in_the_journal} "
            f"UNION SELECT offset, checksum FROM packets WHERE {in_the_journal}"
        )
        checksums = dict(self.db.execute(sql, {"path": journal}))

        good_lines = []
        for offset, line in self.vault.lines(journal):
            checksum = checksums.get(offset)
            if checksum is None or checksum == zlib.crc32(line):
                good_lines.append(line)
        self.vault.write(journal, b"".join(good_lines))

    def _mend_torn_journals(self, stream: str | None = None) -> None:
        """Reconcile the index if a journal, of one stream or of any, is not the size that the index expects.

        A power cut can keep half of a write, and also lose the marker that says a writer was interrupted.
        """
        sql = f"SELECT path, size FROM files WHERE {IS_JOURNAL}"
        rows = self.db.execute(f"{sql} AND stream = ?", (stream,)) if stream else self.db.execute(sql)
        indexed_sizes: dict[str, int] = dict(rows)
        if any(self.vault.size(path) != size for path, size in indexed_sizes.items()):
            self.loader.reconcile()

    def note_deletion(self, top_folder: str) -> None:
        """Log that text is deleted from a top folder of the vault, such as `sessions`, so that caches are cleared."""
        with self.transaction.deletion_log.open("a", encoding="utf-8") as log:
            log.write(f"{top_folder}\n")

    # Ending the transaction

    def flush_search_index(self) -> None:
        """Write the buffered words to the full-text index, so that queries see them."""
        self.loader.sessions.words.flush()

    def before_commit(self) -> None:
        """Flush the search index, and make the journals durable. The index must not be committed before this."""
        self.flush_search_index()
        for journal in self.transaction.unflushed_journals:
            if self.vault.size(journal) is not None:  # A tombstone may have had it deleted since.
                self.vault.flush_to_disk(journal)

    def after_commit(self) -> None:
        """Delete the journals that were sealed. Until the commit, a rollback would have needed them."""
        for journal in self.transaction.sealed_journals:
            if not self.files.has(journal):  # A `reconcile` since the sealing may have indexed it again.
                self.vault.delete_if_possible(journal)
