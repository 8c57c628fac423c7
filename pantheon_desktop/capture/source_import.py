"""Carries what is new in one source into the archive, a batch at a time."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec

from pantheon_desktop.capture.change_detection import WORTH_RETRYING, stamp_of
from pantheon_desktop.capture.cursors import Links, Position, SourceCursor, SourceCursors
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.capture.recorder import Recorder
from pantheon_desktop.capture.session_secrets import SessionSecrets
from pantheon_desktop.capture.source_reader import NEW_FORMAT, SourceError, SourceReader
from pantheon_desktop.clients.protocol import Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Session, Space
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.identity import place_of, project_of
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.precompute import Precomputed, precompute

FORGOTTEN_PROJECT = "a new session of a project that was forgotten, which `pantheon spaces --allow` lets in again"
UNREADABLE = "the rest of this file, which cannot be read: "
_SIZEABLE_BYTES = 8 * 2**10


def session_id_of(client: str, native_id: str, parent: str | None = None) -> str:
    # Some subagents' ids are only a few digits, and unique only under their parent.
    scope = parent if parent and len(native_id) < 32 else ""
    return derive_id("session", client, scope, native_id)


class Destination(NamedTuple):
    """The space that imported sessions go to, with its record if it is new."""

    space: str
    place: Space | None


@dataclass
class _Batch:
    """Records that are ready to be written."""

    basis: object = None
    """What it took from the index. If that is no longer so under the lock, the batch is made again."""
    size: int = 0
    place: Space | None = None
    links: Links | None = None
    secrets: SessionSecrets | None = None
    recorders: dict[str, Recorder] = field(default_factory=dict)
    """By subagent, with the source's own session under the empty name. Likewise the groundwork."""
    groundwork: dict[str, Precomputed] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    awaited: list[Path] = field(default_factory=list)
    failure: SourceError | None = None


class SourceImport:
    """Nearly all of the work is in `prepare`, which needs no lock."""

    def __init__(
        self, source: Source, part: Part, settings: Settings, masker: Masker, destination: Destination | None = None
    ) -> None:
        self.source = source
        self.session: str | None = None
        self._part = part
        self._destination = destination
        self.added: Counter[str] = Counter()
        """New turns, by session."""
        self.skipped: Counter[str] = Counter()
        self.excluded = False
        self.failure: SourceError | None = None
        self._settings = settings
        self._masker = masker
        self._pass: SourceReader | None = None
        self._batch: _Batch | None = None
        self._room = 0
        self._cursor = SourceCursor()
        self._stored: tuple[int, bytes | None] = 0, None
        self._is_excluded: dict[str, bool] = {}

    @property
    def is_prepared(self) -> bool:
        return self._batch is not None

    @property
    def has_more(self) -> bool:
        return bool(self._pass and self._pass.has_more and not self.excluded)

    def prepare(self, reader: Reader, room: int) -> int:
        """Make the next batch, of about `room` bytes of the source, and return its size."""
        if self._batch:
            return self._batch.size
        stored = SourceCursors(reader.db).stored(self.source.key)
        if stored != self._stored:  # Another process has read on.
            self.close()
        batch, self._room, self._stored = _Batch(), room, stored
        try:
            self._pass = self._pass or SourceReader(
                self.source, self._part, self._settings, stored[1], self._masker.fingerprint
            )
        except SourceError as error:
            batch.failure, self._cursor = error, SourceCursor()
        else:
            self._cursor, identity = self._pass.cursor, self._pass.identity
            if identity and identity.native_id:
                self._fill(batch, reader, self._pass, identity)
        batch.basis = self._basis(reader.db, batch)
        self._batch = batch
        return batch.size

    def step(self, writer: Writer, reader: Reader) -> bool:
        """Archive the batch, and return whether there is more. `reader` is the writer's own view."""
        if self._batch and self._batch.basis != self._basis(writer.db, self._batch):
            self.close()
        self.prepare(reader, self._room)
        assert self._batch
        batch, self._batch, cursors, row = self._batch, None, SourceCursors(writer.db), self._stored[0]
        if not row or (self._pass and self._pass.starts_anew):
            row = cursors.restart(self.source.key)
        self._write(batch, writer, reader, row)
        self.failure = batch.failure
        if self.failure and not isinstance(self.failure.__cause__, BlockingIOError):
            self.skipped[f"{UNREADABLE}{self.failure}"] += 1
        elif not self.failure and self._is_inexplicably_empty():
            self.skipped[f"a file with no turns that Pantheon knows: {self.source.client.label} {NEW_FORMAT}"] += 1
        self._save(cursors, row)
        return self.has_more

    def position(self) -> int:
        return min(self._pass.position(), self.source.size) if self._pass else 0

    def close(self) -> None:
        if self._pass:
            self._pass.close()
        self._pass = self._batch = None

    def _fill(self, batch: _Batch, reader: Reader, reading: SourceReader, identity: Identity) -> None:
        header, batch.place = self._header(batch, reader, identity)
        if self.excluded:
            reading.close()  # A document is in memory whole.
            return
        sessions, start = (header.id, header.forked_from or header.id), reading.position()
        links = batch.links = Links(reader.db, 0 if reading.starts_anew else self._stored[0], sessions, self.source.key)
        secrets = batch.secrets = SessionSecrets(reader.db, self.source, header, self._cursor, self._masker)

        def start_recorder(subagent: str) -> None:
            if subagent not in batch.recorders:
                position = self._cursor.positions.setdefault(subagent, Position())
                own = _subagent_header(header, subagent) if subagent else header
                batch.recorders[subagent] = Recorder(reader, own, position, links, secrets.masker)

        for subagent, position in self._cursor.positions.items():
            if position.has_new_branch:  # The rewrite's last batch may have nothing of this session.
                start_recorder(subagent)
        for entry in reading.entries(self._room):
            start_recorder(entry.subagent)
            self._cursor.understood = self._cursor.understood or any(turn.kind != "other" for turn in entry.turns)
            self._record(entry, batch, reader)
            secrets.note(entry)
        for name, recorder in batch.recorders.items():
            if self._cursor.is_in_a_rewrite:
                recorder.follow_rewrite(is_at_its_end=not reading.has_more)
            recorder.mask_known(secrets.known())
            batch.groundwork[name] = precompute(reader.db, recorder.header.id, recorder.records)
        self._cursor.is_in_a_rewrite &= reading.has_more
        self._cursor.bookmark = reading.bookmark()
        batch.size, batch.failure = reading.position() - start, reading.failure

    def _record(self, entry: Entry, batch: _Batch, reader: Reader) -> None:
        recorder = batch.recorders[entry.subagent]
        if entry.cwd:  # A session can move into an excluded or a forgotten project.
            if entry.cwd not in self._is_excluded:
                gate = ArchiveGate(reader, self._settings.capture.exclude)
                self._is_excluded[entry.cwd] = gate.excludes_visit(self.session or "", recorder.header.cwd, entry.cwd)
            self._cursor.in_excluded_folder = self._is_excluded[entry.cwd]
        if self._cursor.in_excluded_folder:
            self._cursor.left_out_by = derive_id(*self._settings.capture.exclude)
            entry = Entry(link=entry.link)
        try:
            recorder.add(entry)
        except (TypeError, ValueError, AttributeError, RecursionError):  # The adapter passed on a misshapen field.
            entry.skipped.append("a record with an unexpected shape")
        for reason in entry.skipped:
            batch.skipped[reason] += 1
        batch.awaited += entry.missing_files

    def _basis(self, db: apsw.Connection, batch: _Batch) -> object:
        headers = [recorder.header for recorder in batch.recorders.values()]
        sessions = [self.session, *(name for header in headers for name in (header.id, header.forked_from))]
        named = "IN (SELECT value FROM json_each(:sessions))"
        sightings = batch.secrets and batch.secrets.basis(db)
        return sightings, db.execute(
            f"SELECT row, cursor FROM sources WHERE key = :key OR session {named} UNION ALL "
            f"SELECT row, touched FROM sessions WHERE id {named} UNION ALL SELECT count(*), NULL FROM withdrawn",
            {"key": self.source.key, "sessions": msgspec.json.encode(sessions).decode()},
        ).fetchall()

    def _write(self, batch: _Batch, writer: Writer, reader: Reader, row: int) -> None:
        if batch.links:
            batch.links.save(writer.db, row)
        for path in batch.awaited:
            name = self._masker.mask(str(path).encode(errors="replace").decode())
            SourceCursors(writer.db).await_file(self.source.key, name)
        for name, recorder in batch.recorders.items():
            if recorder.records and not writer.loader.is_forgotten(recorder.header):
                if batch.place:
                    writer.add_place(batch.place)
                    ArchiveGate(reader, self._settings.capture.exclude).hold_if_unknown(writer, batch.place)
                recorder.leave_out_copies(writer.db)
                writer.append(recorder.header, recorder.records, batch.groundwork[name])
                self.added[recorder.header.id] += len(recorder.added)
        if batch.secrets:
            batch.secrets.mask_what_is_archived(writer)
        self.skipped += batch.skipped

    def _is_inexplicably_empty(self) -> bool:
        if not self._pass or self.has_more or self.excluded or self._cursor.understood:
            return False
        is_known_empty = self._pass.identity is not None and not self._pass.identity.native_id
        size = self._pass.position() if self.source.part else self.source.size
        return not is_known_empty and size >= _SIZEABLE_BYTES

    def _header(self, batch: _Batch, reader: Reader, identity: Identity) -> tuple[Session, Space | None]:
        """Return the session's record, and for a new session its space's. A session stays in the space it began in."""
        client = self.source.client.name
        self.session = session_id_of(client, identity.native_id, identity.parent)
        stored = _stored_header(reader, self.session)
        if stored and not self._settings.capture.exclude:
            return stored, None
        project = project_of(reader, identity.cwd, identity.remote)
        parent = identity.parent and session_id_of(client, identity.parent)
        if stored:
            space, place = stored.space, None
        elif self._destination:
            space, place = self._destination
        elif parents := _stored_header(reader, parent):  # A subagent may work in a temporary folder.
            space, place = parents.space, None
        else:
            space, place = project.space_id, place_of(reader, project, self._masker.mask)
        header = stored or Session(
            id=self.session,
            client=client,
            native_id=identity.native_id,
            space=space,
            cwd=self._masker.mask(identity.cwd),
            parent=parent,
            forked_from=identity.forked_from and session_id_of(client, identity.forked_from),
        )
        gate = ArchiveGate(reader, self._settings.capture.exclude)
        if reader.loader.is_withdrawn(header.id, header.parent or ""):
            self.excluded = True
            if not header.parent:
                gate.kept_out.note_use_of_the_forgotten(header.space, self.source.modified // 10**6)
        elif not stored and gate.is_of_a_forgotten_project(header, project, self.source.modified / 1e9):
            self.excluded = True
            batch.skipped[FORGOTTEN_PROJECT] = 1
        else:
            self.excluded = gate.excludes_session(header, identity.cwd, project)
        return header, place

    def _save(self, cursors: SourceCursors, row: int) -> None:
        self._cursor.size, self._cursor.modified = self.source.size, self.source.modified
        identity = self._pass and self._pass.identity
        session_id = session_id_of(self.source.client.name, identity.native_id, identity.parent) if identity else None
        self._stored = row, msgspec.json.encode(self._cursor)
        stamp = "" if self.has_more else stamp_of(self.source, self._settings)
        cursors.save(row, session_id, after_a_failure(stamp, self.failure), self._stored[1])
        if self._pass:
            self._pass.starts_anew = False


def after_a_failure(stamp: str, failure: SourceError | None) -> str:
    """A database that was busy is simply read again, and is not worth a word."""
    cause = failure and failure.__cause__
    return "" if isinstance(cause, BlockingIOError) else stamp + WORTH_RETRYING * isinstance(cause, OSError)


def _stored_header(reader: Reader, session_id: str | None) -> Session | None:
    stored = reader.db.execute("SELECT header FROM sessions WHERE id = ?", (session_id,)).get
    return msgspec.json.decode(stored, type=Session) if stored else None


def _subagent_header(parent: Session, native_id: str) -> Session:
    session_id = session_id_of(parent.client, native_id, parent.native_id)
    return msgspec.structs.replace(parent, id=session_id, native_id=native_id, parent=parent.id, forked_from=None)
