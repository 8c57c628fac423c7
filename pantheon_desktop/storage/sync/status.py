"""How the last exchange with each vault went, and so when the next is due."""

import contextlib
from datetime import UTC, datetime, timedelta

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.remote_contents import Holdings

_FIRST_RETRY, _LONGEST_RETRY = 30, 1800


class SyncReport(msgspec.Struct, kw_only=True):
    vault: str
    remote: str
    time: datetime
    """When the attempt began."""
    synced: datetime | None = None
    """When one last worked."""
    received: int = 0
    sent: int = 0
    removed: int = 0
    waiting: int = 0
    """Files that have not arrived whole, or that need one which has not."""
    notices: list[str] = []
    problem: str | None = None
    offline: bool = False
    """The problem should pass by itself."""
    failures: int = 0
    """In a row."""


class SyncStatus:
    def __init__(self, locations: Locations) -> None:
        self._folder = locations.sync
        self.holdings = Holdings(locations.sync / "held")

    def last(self, settings: Settings) -> dict[str, SyncReport | None]:
        """For each connected vault."""
        return {vault: self.report(vault, connection.remote) for vault, connection in settings.vaults.items()}

    def report(self, vault: str, remote: str) -> SyncReport | None:
        with contextlib.suppress(OSError, ValueError):
            report = msgspec.json.decode((self._folder / f"{vault}.json").read_bytes(), type=SyncReport)
            return report if report.remote == remote else None
        return None

    def record(self, report: SyncReport) -> None:
        write_atomic(self._folder / f"{report.vault}.json", msgspec.json.encode(report))

    def passed_over(self, vault: str) -> dict[str, str]:
        with contextlib.suppress(OSError, ValueError):
            return msgspec.json.decode((self._folder / f"{vault}.skipped").read_bytes(), type=dict[str, str])
        return {}

    def pass_over(self, vault: str, sessions: dict[str, str]) -> None:
        if sessions != self.passed_over(vault):
            write_atomic(self._folder / f"{vault}.skipped", msgspec.json.encode(sessions))

    def clear(self, vault: str) -> None:
        for file in self._folder.glob(f"{vault}.*"):
            file.unlink()

    def ask_for_a_sync(self) -> None:
        """Any process can. The running app does it."""
        with contextlib.suppress(OSError):  # The timer gets to it.
            write_atomic(self._folder / "wanted", datetime.now(UTC).isoformat().encode())

    def due(self, settings: Settings, started: datetime, now: datetime) -> list[str]:
        """The vaults that an app which has run since `started` should sync now."""
        if not (settings.vaults and settings.sync.minutes):
            return []
        wanted = started
        with contextlib.suppress(OSError, ValueError):
            wanted = max(started, datetime.fromisoformat((self._folder / "wanted").read_text(encoding="utf-8")))

        def is_due(last: SyncReport) -> bool:
            back_off = min(_LONGEST_RETRY, _FIRST_RETRY * 2 ** min(last.failures - 1, 10))
            pause = timedelta(seconds=back_off if last.failures else 60 * settings.sync.minutes)
            return last.time < wanted <= now or not last.time <= now < last.time + pause  # Or the clock was put back.

        return [vault for vault, last in self.last(settings).items() if not last or is_due(last)]
