"""Records how the last sync with each vault went, and works out when the next is due."""

import contextlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.remote_contents import RemoteContentsStore

_FIRST_RETRY_SECONDS = 30
_MAX_RETRY_SECONDS = 1800
_MAX_DOUBLINGS = 10  # This is enough to reach the longest delay.


class SyncReport(msgspec.Struct, kw_only=True):
    """The outcome of one attempt to sync a vault. `received`, `sent` and `removed` count files."""

    vault: str
    remote: str
    time: datetime
    """When the attempt began."""
    synced: datetime | None = None
    """When a sync last succeeded."""
    received: int = 0
    sent: int = 0
    removed: int = 0
    waiting: int = 0
    """How many files have not arrived completely, or need another file that has not."""
    notices: list[str] = []
    """Messages about what the sync left out or could not clean, although it went on."""
    problem: str | None = None
    """Why the attempt failed, if it did."""
    offline: bool = False
    """Whether the problem should pass by itself."""
    failures: int = 0
    """How many attempts in a row have failed."""


class SyncStatus:
    """The state that is kept between syncs. It is stored in files, so that every process sees it."""

    def __init__(self, locations: Locations) -> None:
        self._folder = locations.sync_status
        self._request_file = locations.sync_status / "wanted"
        self.remote_contents = RemoteContentsStore(locations.sync_status / "held")

    def last_reports(self, settings: Settings) -> dict[str, SyncReport | None]:
        """Return the last report of each connected vault, or None for a vault that has none."""
        return {vault: self.last_report(vault, connection.remote) for vault, connection in settings.vaults.items()}

    def last_report(self, vault: str, remote: str) -> SyncReport | None:
        """Return a vault's last report, or None if it is missing, damaged or about another remote."""
        try:
            report = msgspec.json.decode(self._report_file(vault).read_bytes(), type=SyncReport)
        except (OSError, ValueError):
            return None
        return report if report.remote == remote else None

    def save_report(self, report: SyncReport) -> None:
        """Save a report as the last of its vault."""
        write_atomic(self._report_file(report.vault), msgspec.json.encode(report))

    def skipped_sessions(self, vault: str) -> dict[str, str]:
        """Return the space of each session that the last sync skipped, because that space is not in the vault."""
        try:
            return msgspec.json.decode(self._skipped_file(vault).read_bytes(), type=dict[str, str])
        except (OSError, ValueError):
            return {}

    def save_skipped_sessions(self, vault: str, sessions: dict[str, str]) -> None:
        """Replace what `skipped_sessions` returns for a vault."""
        if sessions != self.skipped_sessions(vault):
            write_atomic(self._skipped_file(vault), msgspec.json.encode(sessions))

    def clear(self, vault: str) -> None:
        """Delete a vault's report and its skipped sessions. The record of what its remote has held is kept."""
        for file in self._folder.glob(f"{vault}.*"):
            file.unlink()

    def request_sync(self) -> None:
        """Ask the running app to sync soon. Any process may call this."""
        with contextlib.suppress(OSError):  # The next scheduled sync does the work instead.
            write_atomic(self._request_file, datetime.now(UTC).isoformat().encode())

    def due_vaults(self, settings: Settings, started: datetime, now: datetime) -> list[str]:
        """Return the vaults that should be synced now, by an app that has been running since `started`."""
        if not settings.vaults or not settings.sync.minutes:
            return []

        requested = self._last_request_time(started)
        interval = timedelta(minutes=settings.sync.minutes)
        return [
            vault for vault, report in self.last_reports(settings).items() if _is_due(report, interval, requested, now)
        ]

    def _last_request_time(self, started: datetime) -> datetime:
        """Return when a sync was last requested. The app's start counts as a request."""
        try:
            return max(started, datetime.fromisoformat(self._request_file.read_text(encoding="utf-8")))
        except (OSError, ValueError):
            return started

    def _report_file(self, vault: str) -> Path:
        return self._folder / f"{vault}.json"

    def _skipped_file(self, vault: str) -> Path:
        return self._folder / f"{vault}.skipped"


def _is_due(last: SyncReport | None, interval: timedelta, requested: datetime, now: datetime) -> bool:
    if last is None:
        return True
    if last.time < requested <= now:
        return True
    if now < last.time:  # The clock was put back.
        return True
    delay = _retry_delay(last.failures) if last.failures else interval
    return now >= last.time + delay


def _retry_delay(failures: int) -> timedelta:
    """Return how long to wait after this many failures in a row. The delay doubles with each, up to a limit."""
    doublings = min(failures - 1, _MAX_DOUBLINGS)
    return timedelta(seconds=min(_MAX_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2**doublings))
