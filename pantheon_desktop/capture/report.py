"""What a scan did, and what it could not do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pantheon_desktop.storage.sync.status import SyncReport


@dataclass
class Skip:
    """Something in a source that was not archived."""

    path: str
    reason: str
    count: int = 1


@dataclass
class ScanReport:
    sources: int = 0
    """How many session files there are."""
    read: int = 0
    """How many of them had changed."""
    excluded: int = 0
    sessions: int = 0
    """How many sessions gained turns."""
    turns: int = 0
    skipped: list[Skip] = field(default_factory=list)


@dataclass(frozen=True)
class Status:
    """What a watcher is doing."""

    paused: bool = False
    percent: int | None = None
    """How far a long scan has got."""
    problem: str | None = None
    """Why nothing is being archived."""
    skipped_files: int = 0
    """How many files have had something skipped since it started. The log says what."""
    syncs: Mapping[str, SyncReport | None] = field(default_factory=dict)
    """The last with each connected vault."""
    syncing: bool = False

    @property
    def sync_troubles(self) -> dict[str, str]:
        """By vault, the problems that need the user. Being offline does not."""
        return {name: last.problem for name, last in self.syncs.items() if last and last.problem and not last.offline}
