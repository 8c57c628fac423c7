"""Private, compressed copies of the clients' own files, so that a session which a client deletes can be put back.

They are not masked, since a client needs its file as it wrote it. So they stay outside the vault, and never sync.
"""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import zstandard

from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.atomic_write import sync_file, write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import HOLDERS, UNCOPIED
from pantheon_desktop.storage.sync.synced_folders import synced_folder_around

COPIES_NOTICE = (
    "Pantheon also keeps a private copy of each session file, so that it can restore one that an agent deletes. "
    "Those copies are not masked, and never leave this machine."
)
_FINGERPRINT_BYTES = 2**16
_LABEL_HEAD, _SKIPPABLE_FRAME = struct.Struct("<II"), 0x184D2A50
_BLOCKS = {"read_size": 2**21, "write_size": 2**20}
_BEST_SHRINKAGE = 16  # What would not fit even so is not compressed, only to be thrown away.


class SourceBackup(msgspec.Struct):
    path: str
    session: str
    is_transcript: bool
    """Otherwise it is one of a transcript's side files."""
    modified: int = 0
    size: int = 0
    fingerprint: str = ""
    file: str = ""
    stored: int = 0
    """The bytes of `file` that count. A crash can leave more."""
    revision: int = 1
    """An adapter's revision that is known to have read the file, or this copy of it."""


class SourceBackups:
    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive = archive
        self._locations = locations
        self._folder = locations.originals

    def keep(self, sources: Sequence[Source], settings: Settings) -> None:
        """Bring the copies up to date with these sources, which are archived, and with the settings."""
        limit = settings.copies.megabytes * 10**6 * settings.copies.enabled
        if synced_folder_around(self._locations, settings):
            sources = ()  # Copies are not masked, so none is written where it would be uploaded.
        with self._listed() as copies:
            with self._archive.reading() as reader:
                barred = _forgotten(reader) | _excluded(reader, settings)
                owners, partly_excluded = _owners(reader, sources)
            # A session that is merely absent keeps its copy: the vault may be away, or still arriving.
            wanted = {path: copy for path, copy in copies.items() if copy.session not in barred}
            live: dict[str, list[SourceBackup]] = defaultdict(list)
            for source in sources if limit else ():
                session, path = owners.get(source.key), str(source.path)
                if source.key in partly_excluded:
                    wanted.pop(path, None)
                elif session and session not in barred and source.size and path.isprintable():
                    live[session] += self._with_side_files(source, session, wanted)
            copies.clear()
            copies |= self._newest_within(limit, wanted, live)

    def drop_the_forgotten(self) -> None:
        with self._listed() as copies, self._archive.reading() as reader:
            forgotten = _forgotten(reader)
            for path in [path for path, copy in copies.items() if copy.session in forgotten]:
                del copies[path]

    def sessions(self) -> set[str]:
        """Return the sessions that have a copy."""
        return {copy.session for copy in self._read().values()}

    def holding(self, text: str) -> set[str]:
        """Return the sessions with a copy that has a text: as it is, as JSON spells it, or as JSON within JSON does."""
        spellings = {text}
        for _ in range(2):
            spellings |= {json.dumps(one, ensure_ascii=plain)[1:-1] for one in spellings for plain in (True, False)}
        wanted = [spelling.encode() for spelling in spellings]
        with self._listed() as copies:
            return {copy.session for copy in copies.values() if self._has_any(copy, wanted)}

    def _has_any(self, copy: SourceBackup, wanted: list[bytes]) -> bool:
        overlap, window = max(map(len, wanted)), b""
        with contextlib.suppress(zstandard.ZstdError, FileNotFoundError), self._unpacked(copy) as stream:
            # A client may have compressed its own file.
            unpacker = zstandard.ZstdDecompressor()
            plain = unpacker.stream_reader(stream, read_across_frames=True) if copy.path.endswith(".zst") else stream
            while block := plain.read(2**20):
                window = window[-overlap:] + block
                if any(one in window for one in wanted):
                    return True
        return False

    def deleted(self) -> set[str]:
        """The sessions that have a copy, and no transcript left."""
        transcripts = [copy for copy in self._read().values() if copy.is_transcript]
        return {copy.session for copy in transcripts} - {
            copy.session for copy in transcripts if Path(copy.path).exists()
        }

    def restore(self, sessions: Sequence[str]) -> list[Path]:
        """Those of their files that are missing. Side files come first, so that the client finds a session whole."""
        with self._listed() as copies:
            wanted = sorted(
                (copy for copy in copies.values() if copy.session in sessions), key=lambda c: c.is_transcript
            )
            if not any(copy.session == sessions[0] and copy.is_transcript for copy in wanted):
                raise PantheonError(
                    f"There is no copy of session {sessions[0]} on this machine.\n"
                    "The app and `pantheon scan` copy session files, not databases, within `copies.megabytes`. "
                    "Hand it off instead."
                )
            missing = [copy for copy in wanted if not os.path.lexists(copy.path)]
            return [Path(copy.path) for copy in missing if self._write_out(copy, Path(copy.path))]

    def outdated(self) -> list[Session]:
        """Return the sessions whose file is gone, and whose copy a better adapter has not read yet."""
        transcripts = [copy for copy in self._read().values() if copy.is_transcript]
        newest = max(client.revision for client in CLIENTS.values())
        gone = [copy for copy in transcripts if copy.revision < newest and not Path(copy.path).exists()]
        sessions: dict[str, Session] = {}
        with self._archive.reading() as reader:
            for copy in gone:
                for row in reader.catalog.find(copy.session):
                    client = CLIENTS.get(row.header.client)
                    if client and copy.revision < client.revision:
                        sessions[copy.session] = row.header
        return list(sessions.values())

    def unpack(self, session: str, folder: Path) -> list[Path]:
        """Unpack a session's files below a folder, laid out as they were, and return its transcripts in order."""
        transcripts = []
        with self._listed() as copies:
            for copy in [copy for copy in copies.values() if copy.session == session]:
                target = folder.joinpath(*Path(copy.path).parts[1:])
                with contextlib.suppress(PantheonError):  # A damaged copy has nothing to add.
                    self._write_out(copy, target)
                    os.utime(target, ns=(copy.modified, copy.modified))  # Some clients' turns have only this time.
                    if copy.is_transcript:
                        transcripts.append(target)
        return sorted(transcripts)

    def note_reread(self, session: str, revision: int) -> None:
        """Remember that this revision of its adapter has read a session's copies."""
        with self._listed() as copies:
            for copy in copies.values():
                if copy.session == session:
                    copy.revision = revision

    def _with_side_files(self, source: Source, session: str, known: dict[str, SourceBackup]) -> Iterator[SourceBackup]:
        """Those that have changed."""
        copy = known.get(str(source.path)) or SourceBackup(
            str(source.path), session, True, revision=source.client.revision
        )
        if (copy.modified, copy.size) == (source.modified, source.size):
            return
        name = source.path.name.removesuffix(".zst")  # A file that was moved or compressed is not a deleted one.
        for other in [one for one in known.values() if one.session == session and one is not copy]:
            if Path(other.path).name.removesuffix(".zst") == name and not Path(other.path).exists():
                del known[other.path]
        yield copy
        for path in source.client.companion_files(source.path):
            if path.is_file() and not path.is_symlink() and str(path).isprintable():
                yield known.get(str(path)) or SourceBackup(str(path), session, is_transcript=False)

    def _newest_within(
        self, limit: int, kept: dict[str, SourceBackup], live: dict[str, list[SourceBackup]]
    ) -> dict[str, SourceBackup]:
        """Whole sessions, as half of one would not resume."""
        by_session: dict[str, dict[str, SourceBackup]] = defaultdict(dict)
        for copy in (*kept.values(), *(copy for changed in live.values() for copy in changed)):
            by_session[copy.session][copy.path] = copy
        changed = {copy.path: _status(copy.path) for copies in live.values() for copy in copies}

        def latest(copies: dict[str, SourceBackup]) -> int:
            return max(
                status.st_mtime_ns if (status := changed.get(path)) else one.modified for path, one in copies.items()
            )

        chosen: dict[str, SourceBackup] = {}
        for copies in sorted(by_session.values(), key=latest, reverse=True):
            statuses = {path: status for path in copies if (status := changed.get(path))}
            growth = sum(max(0, status.st_size - copies[path].size) for path, status in statuses.items())
            if sum(copy.stored for copy in copies.values()) + growth // _BEST_SHRINKAGE >= limit:
                continue
            for path, status in statuses.items():
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    self._update(copies[path], status)
            if (used := sum(copy.stored for copy in copies.values())) <= limit:
                chosen |= {path: copy for path, copy in copies.items() if copy.file}
                limit -= used
        return chosen

    def _update(self, copy: SourceBackup, status: os.stat_result) -> None:
        """What was appended becomes one more frame of the copy."""
        if (copy.modified, copy.size) == (status.st_mtime_ns, status.st_size):
            return
        if status.st_size < copy.size and self._was_only_cut_short(copy):
            return
        with Path(copy.path).open("rb") as original:
            has_grown = 0 < copy.size < status.st_size and copy.fingerprint == _fingerprint(original, copy.size)
            is_append = has_grown and copy.path.endswith(".jsonl") and (self._folder / copy.file).is_file()
            name, stored = (copy.file, copy.stored) if is_append else (f"{secrets.token_hex(8)}.zst", 0)
            original.seek(copy.size if is_append else 0)
            with open(self._folder / name, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.truncate(stored)
                stored += 0 if is_append else file.write(_label(copy))
                _, written = zstandard.ZstdCompressor(write_checksum=True).copy_stream(original, file, **_BLOCKS)
            size = original.tell()
            copy.fingerprint = _fingerprint(original, size)
        copy.file, copy.stored, copy.size, copy.modified = name, stored + written, size, status.st_mtime_ns

    def _was_only_cut_short(self, copy: SourceBackup) -> bool:
        with contextlib.suppress(zstandard.ZstdError), Path(copy.path).open("rb") as file, self._unpacked(copy) as old:
            return all(old.read(len(block)) == block for block in iter(lambda: file.read(2**20), b""))
        return False

    def _unpacked(self, copy: SourceBackup) -> zstandard.ZstdDecompressionReader:
        packed = (self._folder / copy.file).read_bytes()[: copy.stored]
        return zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)

    def _write_out(self, copy: SourceBackup, target: Path) -> bool:
        """Write a copy's file with today's date, or the client would sweep it away again. False if it is there."""
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = target.with_name(f".{secrets.token_hex(4)}.tmp")
        try:
            unfinished.touch(0o600)
            with self._unpacked(copy) as stream, unfinished.open("wb") as file:
                shutil.copyfileobj(stream, file)
            if unfinished.stat().st_size != copy.size:
                raise zstandard.ZstdError
            sync_file(unfinished)
            target.hardlink_to(unfinished)  # Unlike a rename, it fails if the file has come back meanwhile.
        except FileExistsError:
            return False
        except (zstandard.ZstdError, FileNotFoundError):
            raise PantheonError(f"The copy of {target} is damaged. Hand the session off instead.") from None
        finally:
            unfinished.unlink(missing_ok=True)
        return True

    @contextlib.contextmanager
    def _listed(self) -> Iterator[dict[str, SourceBackup]]:
        """By path. Changes to it are saved, and the files that it no longer names are deleted."""
        with self._archive.lock("originals"):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            copies = self._read()
            yield copies
            listing, after = self._folder / "list.json", msgspec.json.encode(copies)
            if not listing.exists() or listing.read_bytes() != after:
                write_atomic(listing, after)
            for stray in {file.name for file in self._folder.glob("*.zst")} - {copy.file for copy in copies.values()}:
                (self._folder / stray).unlink()

    def _read(self) -> dict[str, SourceBackup]:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return msgspec.json.decode((self._folder / "list.json").read_bytes(), type=dict[str, SourceBackup])
        return {copy.path: copy for copy in self._from_their_labels()}

    def _from_their_labels(self) -> Iterator[SourceBackup]:
        """For when the list is lost. Oldest first."""
        for file in sorted(self._folder.glob("*.zst"), key=os.path.getmtime):
            with contextlib.suppress(struct.error, ValueError, zstandard.ZstdError), file.open("rb") as packed:
                _, length = _LABEL_HEAD.unpack(packed.read(_LABEL_HEAD.size))
                copy, status = msgspec.json.decode(packed.read(length), type=SourceBackup), file.stat()
                copy.file, copy.stored, copy.modified = file.name, status.st_size, status.st_mtime_ns
                with self._unpacked(copy) as stream:
                    copy.size = sum(map(len, iter(lambda: stream.read(2**20), b"")))
                yield copy


def _label(copy: SourceBackup) -> bytes:
    """Starts a copy and says whose it is, in a frame that any zstd reader skips."""
    label = msgspec.json.encode(SourceBackup(copy.path, copy.session, copy.is_transcript))
    return _LABEL_HEAD.pack(_SKIPPABLE_FRAME, len(label)) + label


def _forgotten(reader: Reader) -> set[str]:
    """Return the sessions whose own files have text that was forgotten or redacted, their forks included."""
    redacted = f"SELECT substr(name, 2) FROM withdrawn WHERE name GLOB '{UNCOPIED}*'"
    queries = (
        "SELECT name FROM withdrawn WHERE name GLOB '[a-z2-7]*'",
        f"SELECT DISTINCT s.id FROM {HOLDERS} JOIN sessions s ON s.row = t.session",
        redacted,
        "SELECT DISTINCT s.id FROM sessions r CROSS JOIN turns o ON o.session = r.row "
        "CROSS JOIN turns t ON t.id = o.id JOIN sessions s ON s.row = t.session "
        f"WHERE r.id IN ({redacted}) AND o.flags & {Flag.REDACTED}",
    )
    return {name for sql in queries for (name,) in reader.db.execute(sql)}


def _excluded(reader: Reader, settings: Settings) -> set[str]:
    return OutgoingGate(reader, settings.capture.exclude).excluded


def _owners(reader: Reader, sources: Sequence[Source]) -> tuple[dict[str, str], set[str]]:
    """By source, its one archived session; and the sources of which part is in an excluded project."""
    keys = {source.key for source in sources}
    read_whole = "stamp != '' AND cursor NOT NULL"
    sql = f"SELECT key, session, cursor FROM sources WHERE {read_whole} AND session IN (SELECT id FROM sessions)"
    rows = [row for row in reader.db.execute(sql) if row[0] in keys]
    return {key: session for key, session, _ in rows}, {key for key, _, cursor in rows if b'"left_out_by"' in cursor}


def _status(path: str) -> os.stat_result | None:
    with contextlib.suppress(OSError):
        return Path(path).stat()
    return None


def _fingerprint(file: BinaryIO, size: int) -> str:
    digest, length = hashlib.sha256(), min(size, _FINGERPRINT_BYTES)
    for start in (0, size - length):
        file.seek(start)
        digest.update(file.read(length))
    return digest.hexdigest()[:32]
