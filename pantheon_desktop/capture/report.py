"""Describes what a scan did and could not do, and what a watcher is doing."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pantheon_desktop.storage.sync.status import SyncReport


@dataclass
class Skip:
    """Something in a source that was not archived."""

    path: str
    reason: str
    """What was left out, as a noun phrase such as "damaged text"."""
    count: int = 1


@dataclass
class ScanReport:
    """The result of a scan."""

    sources: int = 0
    """How many session files there are."""
    read: int = 0
    """How many session files had changed, and so were read."""
    excluded: int = 0
    """How many of the sessions in those files were left out, because they are excluded or were forgotten."""
    sessions: int = 0
    """How many sessions gained turns."""
    turns: int = 0
    """How many turns were new."""
    skipped: list[Skip] = field(default_factory=list)


@dataclass(frozen=True)
class WatcherStatus:
    """What a watcher is doing."""

    paused: bool = False
    percent: int | None = None
    """How far a long scan has got, or None if no long scan is running."""
    problem: str | None = None
    """Why nothing is being archived."""
    skipped_files: int = 0
    """How many files have had something skipped since the watcher started. The log says what was skipped."""
    syncs: Mapping[str, SyncReport | None] = field(default_factory=dict)
    """The report of the last sync of each connected vault, by the vault's name."""
    syncing: bool = False

    @property
    def sync_problems(self) -> dict[str, str]:
        """The sync problems that need the user, by the vault's name. Being offline does not need the user."""
        problems = {}
        for vault, report in self.syncs.items():
            if report and report.problem and not report.offline:
                problems[vault] = report.problem
        return problems
