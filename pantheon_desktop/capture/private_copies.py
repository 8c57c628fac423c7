"""Keeps private, compressed copies of the clients' own files, so that a session which a client deletes can come back.

A copy is not masked, since a client needs its file as it wrote it. So copies stay outside the vault, and never sync.
The settings and the messages call them copies. This module decides what is kept, and `copy_folder` stores it.
"""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.capture.copy_folder import CopyFolder, PrivateCopy
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import UNCOPIED_PREFIX, WITHDRAWN_TURNS
from pantheon_desktop.storage.sync.synced_folders import find_enclosing_synced_folder

COPIES_NOTICE = (
    "Pantheon also keeps a private copy of each session file, so that it can restore a session that an agent deletes. "
    "Those copies are not masked, and never leave this machine."
)
_BEST_COMPRESSION_RATIO = 16  # A file that would not fit even at this ratio is not worth compressing.

_Copies = dict[str, PrivateCopy]
"""Copies by their originals' paths."""


class _ArchivedSource(NamedTuple):
    """What the index says of a source that has been read to its end."""

    session_id: str
    is_partly_excluded: bool
    """Whether the session spent part of its time in an excluded or a forgotten project."""


class PrivateCopies:
    """Makes, searches, restores and deletes the copies of sessions' files."""

    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive = archive
        self._locations = locations
        self._folder = CopyFolder(locations.private_copies)

    def update(self, sources: Sequence[Source], settings: Settings) -> None:
        """Bring the copies up to date with these sources, which must be archived, and with the settings."""
        limit_bytes = settings.copies.megabytes * 10**6 if settings.copies.enabled else 0
        # Copies are not masked, so none is written where it would be uploaded.
        if not limit_bytes or find_enclosing_synced_folder(self._locations, settings):
            sources = ()

        with self._editing() as copies:
            with self._archive.reading() as reader:
                barred = _sessions_with_withdrawn_text(reader) | OutgoingGate(reader, settings.capture.exclude).excluded
                archived_sources = _archived_sources(reader)

            # A session that is merely absent keeps its copy: the vault may be away, or still arriving.
            allowed = {path: copy for path, copy in copies.items() if copy.session not in barred}
            stale: list[PrivateCopy] = []
            for source in sources:
                archived = archived_sources.get(source.key)
                if archived is None:
                    continue
                if archived.is_partly_excluded:
                    allowed.pop(str(source.path), None)
                elif archived.session_id not in barred and source.size and str(source.path).isprintable():
                    stale += _stale_copies(source, archived.session_id, allowed)

            copies.clear()
            copies.update(self._update_newest(allowed, stale, limit_bytes))

    def delete_withdrawn(self) -> None:
        """Delete the copies of the sessions whose files hold text that was forgotten or redacted."""
        with self._editing() as copies, self._archive.reading() as reader:
            barred = _sessions_with_withdrawn_text(reader)
            for path, copy in list(copies.items()):
                if copy.session in barred:
                    del copies[path]

    def sessions(self) -> set[str]:
        """Return the ids of the sessions that have a copy."""
        return {copy.session for copy in self._folder.read_list().values()}

    def sessions_containing(self, text: str) -> set[str]:
        """Return the ids of the sessions whose copies hold a text: as it is, as JSON, or as JSON within JSON."""
        as_json = _json_spellings({text})
        spellings = {text} | as_json | _json_spellings(as_json)
        needles = [spelling.encode() for spelling in spellings]
        with self._editing() as copies:
            return {copy.session for copy in copies.values() if self._folder.contains_any(copy, needles)}

    def deleted_sessions(self) -> set[str]:
        """Return the ids of the sessions that have a copy, and of which the client has no transcript left."""
        transcripts = self._transcripts()
        backed_up = {copy.session for copy in transcripts}
        still_there = {copy.session for copy in transcripts if Path(copy.path).exists()}
        return backed_up - still_there

    def restore(self, sessions: Sequence[str]) -> list[Path]:
        """Put back the missing files of some sessions, and return their paths. The first session must have a copy."""
        with self._editing() as copies:
            wanted = [copy for copy in copies.values() if copy.session in sessions]
            if not any(copy.session == sessions[0] and copy.is_transcript for copy in wanted):
                raise PantheonError(
                    f"There is no copy of session {sessions[0]} on this machine.\n"
                    "The app and `pantheon scan` copy session files, not databases, within `copies.megabytes`. "
                    "Hand the session off instead."
                )

            restored = []
            # Side files come first, so that the client never finds half a session.
            for copy in sorted(wanted, key=lambda copy: copy.is_transcript):
                path = Path(copy.path)
                if not os.path.lexists(path) and self._folder.extract(copy, path):
                    restored.append(path)
            return restored

    def outdated_sessions(self) -> list[Session]:
        """Return the sessions whose file is gone, and whose copy the present adapter has not read yet."""
        newest_revision = max(client.revision for client in CLIENTS.values())
        old_copies = [copy for copy in self._transcripts() if copy.revision < newest_revision]
        orphans = [copy for copy in old_copies if not Path(copy.path).exists()]

        headers: dict[str, Session] = {}
        with self._archive.reading() as reader:
            for copy in orphans:
                header = reader.catalog.header(copy.session)
                if header and header.client in CLIENTS and copy.revision < CLIENTS[header.client].revision:
                    headers[header.id] = header
        return list(headers.values())

    def unpack(self, session_id: str, folder: Path) -> list[Path]:
        """Unpack a session's files below a folder, laid out as they were, and return its transcripts in order."""
        transcripts = []
        with self._editing() as copies:
            for copy in copies.values():
                if copy.session != session_id:
                    continue
                target = folder.joinpath(*Path(copy.path).parts[1:])
                try:
                    self._folder.extract(copy, target)
                except PantheonError:
                    continue  # A damaged copy has nothing to add.
                os.utime(target, ns=(copy.modified, copy.modified))  # Some clients' turns have only this time.
                if copy.is_transcript:
                    transcripts.append(target)
        return sorted(transcripts)

    def mark_as_read(self, session_id: str, revision: int) -> None:
        """Remember that this revision of a session's adapter has read the session's copies."""
        with self._editing() as copies:
            for copy in copies.values():
                if copy.session == session_id:
                    copy.revision = revision

    def _transcripts(self) -> list[PrivateCopy]:
        return [copy for copy in self._folder.read_list().values() if copy.is_transcript]

    def _update_newest(self, existing: _Copies, stale: list[PrivateCopy], limit_bytes: int) -> _Copies:
        """Update the stale copies, newest session first, and return all the copies that fit in the limit.

        A session is kept whole or not at all, as half a session would not resume.
        """
        by_session: dict[str, _Copies] = defaultdict(dict)
        for copy in (*existing.values(), *stale):
            by_session[copy.session][copy.path] = copy

        statuses: dict[str, os.stat_result] = {}
        for copy in stale:
            with contextlib.suppress(OSError):
                statuses[copy.path] = Path(copy.path).stat()

        def last_change(copies: _Copies) -> int:
            return max(statuses[path].st_mtime_ns if path in statuses else copies[path].modified for path in copies)

        kept: _Copies = {}
        bytes_left = limit_bytes
        for copies in sorted(by_session.values(), key=last_change, reverse=True):
            changes = {path: statuses[path] for path in copies if path in statuses}
            growth_bytes = sum(max(0, status.st_size - copies[path].size) for path, status in changes.items())
            if _stored_bytes(copies) + growth_bytes // _BEST_COMPRESSION_RATIO >= bytes_left:
                continue

            for path, status in changes.items():
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    self._folder.update(copies[path], status)
            if _stored_bytes(copies) <= bytes_left:
                kept |= {path: copy for path, copy in copies.items() if copy.file}
                bytes_left -= _stored_bytes(copies)
        return kept

    @contextlib.contextmanager
    def _editing(self) -> Iterator[_Copies]:
        """Lock the copies, and yield their list. Changes to the list are saved, and a removed copy is deleted."""
        with self._archive.lock("originals"):
            self._folder.create()
            copies = self._folder.read_list()
            yield copies
            self._folder.write_list(copies)


def _stale_copies(source: Source, session_id: str, existing: _Copies) -> list[PrivateCopy]:
    """Return the copies of a source and of its side files if the source has changed, and otherwise none.

    If the source has moved, its copy under the old path is removed from `existing`.
    """
    path = str(source.path)
    transcript = existing.get(path)
    if transcript is None:
        transcript = PrivateCopy(path, session_id, is_transcript=True, revision=source.client.revision)
    if (transcript.modified, transcript.size) == (source.modified, source.size):
        return []

    for copy in list(existing.values()):
        if copy.session == session_id and copy is not transcript and _has_moved(Path(copy.path), source.path):
            del existing[copy.path]

    stale = [transcript]
    for side_file in source.client.companion_files(source.path):
        path = str(side_file)
        if side_file.is_file() and not side_file.is_symlink() and path.isprintable():
            stale.append(existing.get(path) or PrivateCopy(path, session_id, is_transcript=False))
    return stale


def _has_moved(old_path: Path, new_path: Path) -> bool:
    """Return whether a session's file was moved or compressed, which does not make it a deleted file."""
    has_same_name = old_path.name.removesuffix(".zst") == new_path.name.removesuffix(".zst")
    return has_same_name and not old_path.exists()


def _stored_bytes(copies: _Copies) -> int:
    return sum(copy.stored for copy in copies.values())


def _json_spellings(texts: set[str]) -> set[str]:
    """Return each text as it is spelt between the quotes of a JSON string, with and without escapes for non-ASCII."""
    spellings = set()
    for text in texts:
        spellings.add(json.dumps(text, ensure_ascii=True)[1:-1])
        spellings.add(json.dumps(text, ensure_ascii=False)[1:-1])
    return spellings


def _sessions_with_withdrawn_text(reader: Reader) -> set[str]:
    """Return the ids of the sessions whose own files hold text that was forgotten or redacted, forks included."""
    forgotten = "SELECT name FROM withdrawn WHERE name GLOB '[a-z2-7]*'"
    with_a_forgotten_turn = f"SELECT DISTINCT s.id FROM {WITHDRAWN_TURNS} JOIN sessions s ON s.row = t.session"
    redacted = f"SELECT substr(name, 2) FROM withdrawn WHERE name GLOB '{UNCOPIED_PREFIX}*'"
    sharing_a_redacted_turn = (
        "SELECT DISTINCT s.id FROM sessions r CROSS JOIN turns o ON o.session = r.row "
        "CROSS JOIN turns t ON t.id = o.id JOIN sessions s ON s.row = t.session "
        f"WHERE r.id IN ({redacted}) AND o.flags & {Flag.REDACTED}"
    )

    session_ids: set[str] = set()
    for sql in (forgotten, with_a_forgotten_turn, redacted, sharing_a_redacted_turn):
        session_ids.update(session_id for (session_id,) in reader.db.execute(sql))
    return session_ids


def _archived_sources(reader: Reader) -> dict[str, _ArchivedSource]:
    """Return the sources that have been read to their end and hold one archived session, by key."""
    rows = reader.db.execute(
        "SELECT key, session, cursor FROM sources "
        "WHERE stamp != '' AND cursor NOT NULL AND session IN (SELECT id FROM sessions)"
    )
    # A cursor's JSON omits the fields that have their default, so it need not be parsed.
    return {key: _ArchivedSource(session_id, b'"left_out_by"' in cursor) for key, session_id, cursor in rows}
