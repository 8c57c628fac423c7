"""Brings clients' session files and imported conversations into the archive.

A scan that finds nothing new has to be quick, so the code that reads sessions is imported only when it is needed.
Archiving a turn again adds nothing, so every operation here can be retried.
"""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.capture.change_detection import ChangeDetector
from pantheon_desktop.capture.discovery import Source
from pantheon_desktop.capture.failures import remember_failure
from pantheon_desktop.capture.private_copies import COPIES_NOTICE, PrivateCopies
from pantheon_desktop.capture.report import ScanReport
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.archive import Archive, BusyError, Progress, no_progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, update_index
from pantheon_desktop.storage.sync.status import SyncStatus

if TYPE_CHECKING:
    from pantheon_desktop.capture.file_import import ImportResult

WAIT_SECONDS = 5
"""How long an operation that someone is waiting for waits for another writer."""

CatchUp = Callable[[str | None], str | None]
"""Archives the new turns of a session, or of all sessions for None. Returns a warning if it could not."""

_COMMIT_MESSAGE = "Archive new turns"


class ArchivingService:
    """Scans, imports and commits."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings], copies: PrivateCopies) -> None:
        self.locations = archive.locations
        self._archive = archive
        self._settings = settings
        self._copies = copies

    @retry_after_index_rebuild
    @remember_failure
    def scan(self, progress: Progress) -> ScanReport:
        """Archive, index and commit everything that is new, and bring the copies of session files up to date."""
        settings = self._settings()
        detector = ChangeDetector(self._archive, settings)
        update_index(self._archive, progress)

        sources = detector.discover()
        changed = detector.changed_sources(sources, retry=True)
        if changed:
            self._read_sources(detector, changed, settings, progress)
        report = detector.report
        self._reread_outdated_copies(report, settings)

        self._archive.seal_and_commit(f"Archive {counted(report.turns, 'turn')}" if report.turns else _COMMIT_MESSAGE)
        self.clear_caches()
        self._copies.update(sources, self._settings())  # The user may have changed the settings during a long scan.
        return report

    @retry_after_index_rebuild
    @remember_failure
    def catch_up(self, session: str | None = None, progress: Progress = no_progress) -> ScanReport:
        """Archive what is new in one session, or in all, without committing it."""
        from pantheon_desktop.capture.scanner import Scanner

        scanner = Scanner(self._archive, self._settings())
        sources = scanner.sources_of(session) if session else scanner.discover()
        scanner.read(scanner.changed_sources(sources), progress, wait=WAIT_SECONDS)
        return scanner.report

    def try_to_catch_up(self, reference: str | None) -> str | None:
        """Catch up on a cited session, or on all. Returns a warning if another writer or the disk prevented that."""
        session = Citation.parse(reference).session if reference else None
        try:
            self.catch_up(session)
        except (BusyError, OSError) as error:
            return f"The handoff may lack the latest turns, which could not be archived: {error}"
        return None

    @retry_after_index_rebuild
    def commit(self) -> None:
        """Seal the journals, and commit them."""
        self._archive.seal_and_commit(_COMMIT_MESSAGE)

    @retry_after_index_rebuild
    def import_file(self, path: str | os.PathLike[str], space: str | None, progress: Progress) -> "ImportResult":
        """Archive and commit what is new in an export or a session file."""
        from pantheon_desktop.capture.file_import import import_file

        imported = import_file(self._archive, self._settings(), Path(path).expanduser(), space, progress)
        self._commit_import(imported)
        return imported

    @retry_after_index_rebuild
    def import_text(self, text: str, space: str | None) -> "ImportResult":
        """Archive and commit what is new in a pasted conversation."""
        from pantheon_desktop.capture.file_import import import_text

        imported = import_text(self._archive, self._settings(), text, space)
        self._commit_import(imported)
        return imported

    @retry_after_index_rebuild
    def clear_caches(self) -> None:
        """Clear withdrawn text from the caches, and from the local history too unless a sync is going to."""
        if not self.locations.deletion_log.exists():
            return
        from pantheon_desktop.app.forget import clear_caches, clear_history

        clear_caches(self._archive, self.locations)
        sync_status = SyncStatus(self.locations)
        if self._settings().vaults:
            sync_status.request_sync()
        else:
            with self._archive.lock("sync"):
                clear_history(self._archive, sync_status.remote_contents, {})

    def copies_notice(self) -> str | None:
        """Return a notice if the next scan makes the first copies of session files, or cannot make any."""
        from pantheon_desktop.storage.sync.synced_folders import MOVE_FOLDER_ADVICE, find_enclosing_synced_folder

        settings = self._settings()
        synced_folder = find_enclosing_synced_folder(self.locations, settings)
        if synced_folder:
            notice = f"Pantheon's folder is synced with {synced_folder}, so it makes no copies of session files."
            return f"{notice} {MOVE_FOLDER_ADVICE}"
        if settings.copies.enabled and not self.locations.private_copies.exists():
            advice = f"To turn copies off, set `enabled = false` under [copies] in {self.locations.settings}"
            return f"{COPIES_NOTICE} {advice}"
        return None

    def _read_sources(
        self, detector: ChangeDetector, sources: list[Source], settings: Settings, progress: Progress
    ) -> None:
        """Archive changed files in parallel, while another thread copies them and stages the finished chunks."""
        from pantheon_desktop.capture.background_staging import BackgroundStaging
        from pantheon_desktop.capture.parallel_scan import read_in_shares

        staging = BackgroundStaging(self._archive, lambda: self._copies.update(sources, settings))
        with contextlib.closing(staging):
            read_in_shares(self._archive, detector, sources, settings, self.locations, staging.wrap_progress(progress))

    def _reread_outdated_copies(self, report: ScanReport, settings: Settings) -> None:
        """Archive what an upgraded adapter finds in the copies of deleted files, and add that to the report."""
        outdated = self._copies.outdated_sessions()
        if not outdated:
            return
        from pantheon_desktop.capture.copy_import import reread_copies

        reread = reread_copies(self._archive, self.locations, settings, outdated)
        report.turns += reread.turns
        report.sessions += reread.sessions

    def _commit_import(self, imported: "ImportResult") -> None:
        self._archive.seal_and_commit(f"Import {counted(imported.turns, 'turn')}")
