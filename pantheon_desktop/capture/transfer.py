"""Carries what is new in one source into the archive, a batch at a time."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pantheon_desktop.archive import Writer
from pantheon_desktop.capture.cursors import Cursor, Cursors, Links, Position
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.capture.projects import is_excluded, project_at
from pantheon_desktop.capture.recorder import Recorder
from pantheon_desktop.clients.documents import FormatError
from pantheon_desktop.clients.protocol import Entry, Identity, Part, Reading
from pantheon_desktop.ids import derive_id
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Session, Space
from pantheon_desktop.settings import Settings

# A batch bounds memory, and how long other writers wait.
BATCH_BYTES = 4 * 2**20
WORTH_RETRYING = "/retry"
"""Ends the stamp of a source that failed for a reason outside the file, such as its permissions."""
FORGOTTEN_PROJECT = "a new session of a project that was forgotten"
NEW_FORMAT = "may have a new format"
UNREADABLE = "the rest of this file, which cannot be read: "
_SIZEABLE_BYTES = 8 * 2**10


class SourceError(Exception):
    """The source could not be read any further. Unlike a failure to write, this costs only the one file."""


def stamp_of(source: Source, settings: Settings) -> str:
    """Changes whenever the source may have something new to give."""
    state = f"0/{derive_id(source.version)}" if source.part else f"{source.size}/{source.modified}/{source.inode}"
    return f"{state}/{source.client.revision}/{derive_id(*settings.exclude)}"


def bytes_read(stamp: str, source: Source) -> int:
    """How much of the source need not be read again, if it has only grown since the stamp."""
    size = int(stamp.partition("/")[0] or 0)
    return size if size < source.size else 0


def session_id_of(client: str, native_id: str, parent: str | None = None) -> str:
    # Some subagents' ids are only a few digits, and unique only under their parent.
    scope = parent if parent and len(native_id) < 32 else ""
    return derive_id("session", client, scope, native_id)


class Destination(NamedTuple):
    """The space that imported sessions go to, with its record if it is new."""

    space: str
    place: Space | None


class Transfer:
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
        self._settings = settings
        self._masker = masker
        self._reading: Reading | None = None
        self._entries: Iterator[Entry] = iter(())
        self._cursor = Cursor()
        self._stored: tuple[int, bytes | None] = 0, None
        self._is_excluded: dict[str, bool] = {}
        self._rewritten = False
        self._failure: SourceError | None = None

    def step(self, writer: Writer) -> bool:
        """Archive one batch, and return whether there is more."""
        cursors = Cursors(writer.db)
        try:
            if not self._reading or cursors.stored(self.source.key) != self._stored:  # Or another process read on.
                self._open(cursors)
            assert self._reading
            identity = self._reading.identity
            more = identity is not None and bool(identity.native_id) and self._batch(writer, self._reading, identity)
        except SourceError as error:
            self._fail(error)
            self._save(cursors, self._stored[0] or cursors.restart(self.source.key), finished=True)
            return False
        is_known_empty = identity is not None and not identity.native_id
        explained = more or self.excluded or self._failure or self._cursor.understood or is_known_empty
        size = self._reading.position() if self.source.part else self.source.size
        if not explained and size >= _SIZEABLE_BYTES:
            self.skipped[f"a file with no turns that Pantheon knows: {self.source.client.label} {NEW_FORMAT}"] += 1
        self._save(cursors, self._stored[0], finished=not more)
        return more

    def position(self) -> int:
        return min(self._reading.position(), self.source.size) if self._reading else 0

    @property
    def failure(self) -> SourceError | None:
        return self._failure

    def close(self) -> None:
        if self._reading:
            self._reading.close()

    def _open(self, cursors: Cursors) -> None:
        self.close()
        source = self.source
        row, stored = self._stored = cursors.stored(source.key)
        cursor = msgspec.json.decode(stored, type=Cursor) if stored else Cursor()
        # A file that was touched or replaced without growing may have been edited anywhere.
        edited = cursor.inode != source.inode or (cursor.size == source.size and cursor.modified != source.modified)
        same_exclusions = cursor.left_out_by in ("", derive_id(*self._settings.exclude))
        same_reader = cursor.revision == source.client.revision and same_exclusions
        with reading_errors(source):
            self._reading = self._part.read(cursor.bookmark if same_reader and not edited else None)
        self._entries = self._reading.entries()
        if not self._reading.resumed:
            self._rewritten = bool(cursor.bookmark) and same_reader
            row, cursor = cursors.restart(source.key), Cursor(revision=source.client.revision, inode=source.inode)
        self._cursor, self._stored = cursor, (row, stored)

    def _batch(self, writer: Writer, reading: Reading, identity: Identity) -> bool:
        header, place = self._header(writer, identity)
        if self.excluded:
            return False
        links = Links(writer.db, self._stored[0], (header.id, header.forked_from or header.id))
        recorders: dict[str, Recorder] = {}
        limit = reading.position() + BATCH_BYTES
        more = False
        for entry in self._next_entries():
            if entry.subagent not in recorders:
                position = self._cursor.positions.setdefault(entry.subagent, Position())
                own = _subagent_header(header, entry.subagent) if entry.subagent else header
                recorders[entry.subagent] = Recorder(writer.db, own, position, links, self._masker)
            self._cursor.understood = self._cursor.understood or any(turn.kind != "other" for turn in entry.turns)
            self._record(entry, recorders[entry.subagent], Cursors(writer.db))
            if more := reading.position() >= limit:
                break
        for recorder in recorders.values():
            if self._rewritten and not more:
                recorder.end_rewrite()
            if recorder.records and not writer.loader.is_forgotten(recorder.header):
                if place:
                    writer.add_place(place)
                writer.append(recorder.header, recorder.records)
                self.added[recorder.header.id] += len(recorder.added)
        self._cursor.bookmark = reading.bookmark()
        return more

    def _record(self, entry: Entry, recorder: Recorder, cursors: Cursors) -> None:
        if entry.cwd and (exclude := self._settings.exclude):  # A session can move into an excluded project.
            if entry.cwd not in self._is_excluded:
                self._is_excluded[entry.cwd] = is_excluded(exclude, entry.cwd, project_at(entry.cwd))
            self._cursor.in_excluded_folder = self._is_excluded[entry.cwd]
        if self._cursor.in_excluded_folder:
            self._cursor.left_out_by = derive_id(*self._settings.exclude)
            entry = Entry(link=entry.link)
        try:
            recorder.add(entry)
        except (TypeError, ValueError, AttributeError, RecursionError):  # The adapter passed on a misshapen field.
            entry.skipped.append("a record with an unexpected shape")
        self.skipped.update(entry.skipped)
        for path in entry.awaited:
            cursors.await_file(self.source.key, self._masker.mask(str(path).encode(errors="replace").decode()))

    def _next_entries(self) -> Iterator[Entry]:
        """Ends early if the source does, so that what came before a fault is still archived."""
        try:
            with reading_errors(self.source):
                for entry in self._entries:  # noqa: UP028 - `yield from` would close them with this batch.
                    yield entry
        except SourceError as error:
            self._fail(error)

    def _fail(self, error: SourceError) -> None:
        if not isinstance(error.__cause__, BlockingIOError):
            self.skipped[f"{UNREADABLE}{error}"] += 1
        self._failure = error

    def _header(self, writer: Writer, identity: Identity) -> tuple[Session, Space | None]:
        """The session's record, and for a new session its space's. A session stays in the space where it began."""
        client, mask = self.source.client.name, self._masker.mask
        session_id = session_id_of(client, identity.native_id, identity.parent)
        self.session = session_id
        stored = writer.db.execute("SELECT header FROM sessions WHERE id = ?", (session_id,)).get
        if stored and not self._settings.exclude:
            return msgspec.json.decode(stored, type=Session), None
        project = project_at(identity.cwd, identity.remote)
        header = Session(
            id=session_id,
            client=client,
            native_id=identity.native_id,
            space=self._destination.space if self._destination else project.space_id,
            cwd=mask(identity.cwd),
            parent=identity.parent and session_id_of(client, identity.parent),
            forked_from=identity.forked_from and session_id_of(client, identity.forked_from),
        )
        # By its folder too, as a project's id changes when it gains a remote.
        is_of_a_forgotten_project = writer.loader.is_withdrawn(project.space_id, derive_id("space", project.folder))
        is_forgotten = writer.loader.is_forgotten(header) or (is_of_a_forgotten_project and not stored)
        if is_forgotten and not writer.loader.is_withdrawn(header.id, header.parent or ""):
            self.skipped[FORGOTTEN_PROJECT] = 1
        self.excluded = is_forgotten or is_excluded(self._settings.exclude, identity.cwd, project)
        if stored:
            return msgspec.json.decode(stored, type=Session), None
        return header, self._destination.place if self._destination else project.place(mask)

    def _save(self, cursors: Cursors, row: int, *, finished: bool) -> None:
        self._cursor.size, self._cursor.modified = self.source.size, self.source.modified
        identity = self._reading and self._reading.identity
        session_id = session_id_of(self.source.client.name, identity.native_id, identity.parent) if identity else None
        self._stored = row, msgspec.json.encode(self._cursor)
        stamp = stamp_of(self.source, self._settings) if finished else ""
        cursors.save(row, session_id, after_a_failure(stamp, self._failure), self._stored[1])


def after_a_failure(stamp: str, failure: SourceError | None) -> str:
    """A database that was busy is simply read again, and is not worth a word."""
    cause = failure and failure.__cause__
    return "" if isinstance(cause, BlockingIOError) else stamp + WORTH_RETRYING * isinstance(cause, OSError)


def _subagent_header(parent: Session, native_id: str) -> Session:
    session_id = session_id_of(parent.client, native_id, parent.native_id)
    return msgspec.structs.replace(parent, id=session_id, native_id=native_id, parent=parent.id, forked_from=None)


@contextlib.contextmanager
def reading_errors(source: Source) -> Iterator[None]:
    """Whatever goes wrong in an adapter, a bug included, must not cost the scan."""
    try:
        yield
    except (FormatError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(f"{source.client.label} {NEW_FORMAT} ({type(error).__name__}: {error})") from error
    except Exception as error:
        raise SourceError(getattr(error, "strerror", None) or f"{type(error).__name__}: {error}") from error
