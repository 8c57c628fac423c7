"""Carries what is new in one session of a source into the archive, a batch at a time.

A batch is prepared without the writer's lock, from a snapshot of the index. If another process has changed what the
batch depends on by the time that the lock is held, the batch is thrown away and prepared again.
"""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec

from pantheon_desktop.capture.change_detection import exclusions_digest, stamp_of
from pantheon_desktop.capture.cursors import Links, Position, SourceCursor, SourceCursors, StoredCursor
from pantheon_desktop.capture.discovery import Source, path_as_text
from pantheon_desktop.capture.recorder import Recorder
from pantheon_desktop.capture.session_secrets import SessionSecrets
from pantheon_desktop.capture.source_reader import NEW_FORMAT_HINT, SourceError, SourceReader, stamp_after_reading
from pantheon_desktop.clients.protocol import Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Session, Space
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.detection import Project
from pantheon_desktop.projects.identity import place_of, project_of
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.precompute import Precomputed, precompute

FORGOTTEN_PROJECT_REASON = (
    "a new session of a project that was forgotten, which `pantheon spaces --allow` lets in again"
)
"""The reason for skipping a session that began while its project was forgotten."""

_MIN_UNIQUE_ID_CHARACTERS = 32  # Some subagents' ids are only a few digits, and unique only under their parent.
_MIN_BYTES_WITH_TURNS = 8 * 2**10  # A source of this size should have a turn that its adapter recognises.

_log = logging.getLogger(__name__)


def session_id_of(client: str, native_id: str, parent: str | None = None) -> str:
    """Derive a session's id from the client's id for the session. `parent` is the client's id for a subagent's parent.

    Citations depend on this derivation, so it must never change.
    """
    namespace = parent if parent and len(native_id) < _MIN_UNIQUE_ID_CHARACTERS else ""
    return derive_id("session", client, namespace, native_id)


class Destination(NamedTuple):
    """The space that something new goes to."""

    space: str
    """The space's id."""
    place: Space | None
    """The record to store first, if the space or its folder is new."""


@dataclass
class _Batch:
    """Records that are ready to be written, and what has to be stored with them."""

    dependencies: object = None
    """The state of the index that the batch was made from. It is only ever compared with a later state."""
    source_bytes: int = 0
    place: Space | None = None
    links: Links | None = None
    secrets: SessionSecrets | None = None
    recorders: dict[str, Recorder] = field(default_factory=dict)
    """A recorder for each subagent. The source's own session is under the empty name."""
    precomputed: dict[str, Precomputed] = field(default_factory=dict)
    """What the index needs for each recorder's records, under the same names."""
    skipped: Counter[str] = field(default_factory=Counter)
    missing_files: list[Path] = field(default_factory=list)
    error: SourceError | None = None


class SourceImport:
    """Imports one session of a source, with any subagents whose records are in the same source.

    Call `prepare_batch` and `write_batch` in turn while `has_more` is true, and then `close`. Nearly all of the work is
    in `prepare_batch`, which needs no lock.
    """

    def __init__(
        self, source: Source, part: Part, settings: Settings, masker: Masker, destination: Destination | None = None
    ) -> None:
        self.source = source
        self.session_id: str | None = None
        """The session's id, once the source has said which session it holds."""
        self.new_turns: Counter[str] = Counter()
        """How many new turns have been written, by session id."""
        self.skipped: Counter[str] = Counter()
        """How often something was left out, by reason."""
        self.is_excluded = False
        """Whether the whole session is left out, because it is excluded or was forgotten."""
        self.error: SourceError | None = None
        """The fault that ended the last batch."""

        self._part = part
        self._settings = settings
        self._masker = masker
        self._destination = destination
        self._source_reader: SourceReader | None = None
        self._batch: _Batch | None = None
        self._batch_bytes = 0
        self._cursor = SourceCursor()
        self._stored_cursor = StoredCursor()
        """The source's cursor as this import last saw it in the index."""
        self._is_folder_excluded: dict[str, bool] = {}

    @property
    def is_prepared(self) -> bool:
        """Whether a batch is waiting to be written."""
        return self._batch is not None

    @property
    def has_more(self) -> bool:
        """Whether another batch has to follow the batch that was prepared last."""
        return self._source_reader is not None and self._source_reader.has_more and not self.is_excluded

    def prepare_batch(self, reader: Reader, batch_bytes: int) -> int:
        """Make a batch from about `batch_bytes` of the source, unless one is waiting. Return the bytes that it took."""
        if self._batch is None:
            self._batch_bytes = batch_bytes
            self._batch = self._make_batch(reader)
        return self._batch.source_bytes

    def write_batch(self, writer: Writer, reader: Reader) -> None:
        """Archive the prepared batch, and store the cursor. `reader` must be the writer's own view."""
        batch = self._batch
        self._batch = None
        assert batch
        if batch.dependencies != self._dependencies(writer.db, batch):
            self.close()
            batch = self._make_batch(reader)

        cursors = SourceCursors(writer.db)
        row = self._stored_cursor.row
        if not row or (self._source_reader and self._source_reader.starts_from_top):
            row = cursors.restart(self.source.key)
        if batch.links:
            batch.links.save(writer.db, row)
        for path in batch.missing_files:
            cursors.await_file(self.source.key, self._masker.mask(path_as_text(path)))

        self._write_records(batch, writer, reader)
        self._note_skips(batch)
        self._save_cursor(cursors, row)

    def bytes_read(self) -> int:
        """Return how far the import has got in the source."""
        if self._source_reader is None:
            return 0
        return min(self._source_reader.position(), self.source.size)

    def close(self) -> None:
        """Release the source, and drop any batch that is waiting. A later batch starts from the stored cursor."""
        if self._source_reader:
            self._source_reader.close()
        self._source_reader = None
        self._batch = None

    # Preparing a batch

    def _make_batch(self, reader: Reader) -> _Batch:
        stored_cursor = SourceCursors(reader.db).load(self.source.key)
        if stored_cursor != self._stored_cursor:  # Another process has read on.
            self.close()
        self._stored_cursor = stored_cursor

        batch = _Batch()
        try:
            source_reader = self._open()
        except SourceError as error:
            batch.error = error
            self._cursor = SourceCursor()
        else:
            self._cursor = source_reader.cursor
            identity = source_reader.identity
            if identity and identity.native_id:
                header = self._admit_session(batch, reader, identity)
                if self.is_excluded:
                    source_reader.close()  # At once, because a document is in memory whole.
                else:
                    self._fill_batch(batch, reader, source_reader, header)

        batch.dependencies = self._dependencies(reader.db, batch)
        return batch

    def _open(self) -> SourceReader:
        """Return the pass that is under way, or else start a pass at the stored cursor."""
        if self._source_reader is None:
            self._source_reader = SourceReader(
                self.source, self._part, self._settings, self._stored_cursor.json, self._masker.fingerprint
            )
        return self._source_reader

    def _fill_batch(self, batch: _Batch, reader: Reader, source_reader: SourceReader, header: Session) -> None:
        """Read the next entries, and put their records in the batch."""
        cursor = self._cursor
        start = source_reader.position()
        source_row = 0 if source_reader.starts_from_top else self._stored_cursor.row
        links = Links(reader.db, source_row, (header.id, header.forked_from or header.id), self.source.key)
        secrets = SessionSecrets(reader.db, self.source, header, cursor, self._masker)
        batch.links = links
        batch.secrets = secrets

        def start_recorder(subagent: str) -> None:
            position = cursor.positions.setdefault(subagent, Position())
            own_header = _subagent_header(header, subagent) if subagent else header
            batch.recorders[subagent] = Recorder(reader, own_header, position, links, secrets.masker)

        for subagent, position in cursor.positions.items():
            if position.has_new_branch:  # The rewrite's last batch may have no entry of this session.
                start_recorder(subagent)

        for entry in source_reader.read_batch(self._batch_bytes):
            if entry.subagent not in batch.recorders:
                start_recorder(entry.subagent)
            if not cursor.understood:
                cursor.understood = any(turn.kind != "other" for turn in entry.turns)
            self._record_entry(entry, batch, reader)
            secrets.note_sighting(entry)

        for subagent, recorder in batch.recorders.items():
            if cursor.is_in_a_rewrite:
                recorder.end_rewrite_batch(is_last_batch=not source_reader.has_more)
            recorder.mask_known_secrets(secrets.known_values())
            batch.precomputed[subagent] = precompute(reader.db, recorder.header.id, recorder.records)

        if not source_reader.has_more:
            cursor.is_in_a_rewrite = False
        cursor.bookmark = source_reader.bookmark()
        batch.source_bytes = source_reader.position() - start
        batch.error = source_reader.error

    def _record_entry(self, entry: Entry, batch: _Batch, reader: Reader) -> None:
        recorder = batch.recorders[entry.subagent]
        if entry.cwd:  # A session can move into an excluded or a forgotten project.
            self._cursor.in_excluded_folder = self._excludes_folder(reader, recorder.header, entry.cwd)
        if self._cursor.in_excluded_folder:
            self._cursor.left_out_by = exclusions_digest(self._settings)
            entry = Entry(link=entry.link)  # Later entries may still follow this entry.

        try:
            recorder.add(entry)
        except (TypeError, ValueError, AttributeError, RecursionError):
            # Usually the adapter has passed on a field of the wrong type, but a bug in the recorder looks the same.
            # So the traceback goes to the running app's log, and the scan reports the skip.
            _log.info("Could not record the entry at byte %s of %s", entry.offset, self.source.path, exc_info=True)
            entry.skipped.append("a record with an unexpected shape")

        for reason in entry.skipped:
            batch.skipped[reason] += 1
        batch.missing_files += entry.missing_files

    def _excludes_folder(self, reader: Reader, header: Session, folder: str) -> bool:
        """Return whether what a session does in a folder must be left out."""
        if folder not in self._is_folder_excluded:
            gate = self._gate(reader)
            self._is_folder_excluded[folder] = gate.excludes_visit(self.session_id or "", header.cwd, folder)
        return self._is_folder_excluded[folder]

    def _dependencies(self, db: apsw.Connection, batch: _Batch) -> object:
        """Return the state of all that a batch depends on: cursors, sessions, tombstones and relatives' secrets."""
        session_ids = [self.session_id]
        for recorder in batch.recorders.values():
            session_ids += [recorder.header.id, recorder.header.forked_from]

        rows = db.execute(
            "SELECT row, cursor FROM sources WHERE key = :key OR session IN (SELECT value FROM json_each(:sessions)) "
            "UNION ALL SELECT row, touched FROM sessions WHERE id IN (SELECT value FROM json_each(:sessions)) "
            "UNION ALL SELECT count(*), NULL FROM withdrawn",
            {"key": self.source.key, "sessions": msgspec.json.encode(session_ids).decode()},
        ).fetchall()
        sightings = batch.secrets.family_sightings(db) if batch.secrets else None
        return rows, sightings

    # Deciding where a session goes, and whether it is archived at all

    def _admit_session(self, batch: _Batch, reader: Reader, identity: Identity) -> Session:
        """Return the session's header, and set `session_id`, `is_excluded` and the batch's place.

        An archived session keeps its header, and so stays in the space in which it began.
        """
        self.session_id = self._session_id_of(identity)
        archived_header = reader.catalog.header(self.session_id)
        if archived_header and not self._settings.capture.exclude:
            return archived_header

        project = project_of(reader, identity.cwd, identity.remote)
        if archived_header:
            header = archived_header
        else:
            space_id, batch.place = self._choose_space(reader, identity, project)
            header = self._new_header(identity, space_id)

        gate = self._gate(reader)
        if reader.loader.is_withdrawn(header.id, header.parent or ""):
            self.is_excluded = True
            if not header.parent:
                modified_ms = self.source.modified // 10**6
                gate.kept_out.note_use_of_the_forgotten(header.space, modified_ms)
        elif not archived_header and gate.is_of_a_forgotten_project(header, project, self.source.modified / 1e9):
            self.is_excluded = True
            batch.skipped[FORGOTTEN_PROJECT_REASON] = 1
        else:
            self.is_excluded = gate.excludes_session(header, identity.cwd, project)
        return header

    def _choose_space(self, reader: Reader, identity: Identity, project: Project) -> Destination:
        """Return the space for a new session: the import's destination, else its parent's space, else its project's."""
        if self._destination:
            return self._destination
        if identity.parent:  # A subagent may work in a temporary folder.
            parent = reader.catalog.header(session_id_of(self.source.client.name, identity.parent))
            if parent:
                return Destination(parent.space, None)
        return Destination(project.space_id, place_of(reader, project, self._masker.mask))

    def _new_header(self, identity: Identity, space_id: str) -> Session:
        client = self.source.client.name
        return Session(
            id=self._session_id_of(identity),
            client=client,
            native_id=identity.native_id,
            space=space_id,
            cwd=self._masker.mask(identity.cwd),
            parent=session_id_of(client, identity.parent) if identity.parent else None,
            forked_from=session_id_of(client, identity.forked_from) if identity.forked_from else None,
        )

    def _session_id_of(self, identity: Identity) -> str:
        return session_id_of(self.source.client.name, identity.native_id, identity.parent)

    def _gate(self, reader: Reader) -> ArchiveGate:
        return ArchiveGate(reader, self._settings.capture.exclude)

    # Writing a batch

    def _write_records(self, batch: _Batch, writer: Writer, reader: Reader) -> None:
        for subagent, recorder in batch.recorders.items():
            if not recorder.records or writer.loader.is_forgotten(recorder.header):
                continue
            if batch.place:
                writer.add_place(batch.place)
                self._gate(reader).hold_if_unknown(writer, batch.place)
            recorder.deduplicate(writer.db)
            writer.append(recorder.header, recorder.records, batch.precomputed[subagent])
            self.new_turns[recorder.header.id] += recorder.new_turn_count

        if batch.secrets:
            batch.secrets.mask_archived_turns(writer)

    def _note_skips(self, batch: _Batch) -> None:
        """Add what a written batch left out to `skipped`, and keep the batch's error."""
        self.skipped += batch.skipped
        self.error = batch.error
        if batch.error:
            self.skipped += batch.error.skips()
        elif self._is_inexplicably_empty():
            self.skipped[f"a file with no turns that Pantheon knows: {self.source.client.label} {NEW_FORMAT_HINT}"] += 1

    def _is_inexplicably_empty(self) -> bool:
        """Return whether a sizeable source has been read to its end, and the adapter recognised no turn in it."""
        source_reader = self._source_reader
        if source_reader is None or self.has_more or self.is_excluded or self._cursor.understood:
            return False
        adapter_says_it_is_empty = source_reader.identity is not None and not source_reader.identity.native_id
        size = source_reader.position() if self.source.part else self.source.size
        return not adapter_says_it_is_empty and size >= _MIN_BYTES_WITH_TURNS

    def _save_cursor(self, cursors: SourceCursors, row: int) -> None:
        """Store the cursor, and also the source's stamp if the source has been read to its end."""
        self._cursor.size = self.source.size
        self._cursor.modified = self.source.modified
        self._stored_cursor = StoredCursor(row, msgspec.json.encode(self._cursor))

        source_reader = self._source_reader
        identity = source_reader.identity if source_reader else None
        session_id = self._session_id_of(identity) if identity else None
        stamp = "" if self.has_more else stamp_of(self.source, self._settings)
        cursors.save(row, session_id, stamp_after_reading(stamp, self.error), self._stored_cursor.json)
        if source_reader:
            source_reader.starts_from_top = False


def _subagent_header(parent: Session, native_id: str) -> Session:
    """Return the header of a subagent whose records are in its parent's source."""
    session_id = session_id_of(parent.client, native_id, parent.native_id)
    return msgspec.structs.replace(parent, id=session_id, native_id=native_id, parent=parent.id, forked_from=None)
