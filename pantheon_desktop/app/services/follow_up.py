"""Decides when archiving, embedding, consolidating and committing happen.

In the running app a watcher does all of that. A process without a watcher, such as `pantheon scan` or an MCP server on
its own, has to do it at the right moments itself.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.archive import Progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild

if TYPE_CHECKING:
    from pantheon_desktop.app.agent_api import AgentAction
    from pantheon_desktop.app.daemon.watcher import Watcher
    from pantheon_desktop.app.services.container import Services
    from pantheon_desktop.capture.report import ScanReport, WatcherStatus

StageProgress = Callable[[str], contextlib.AbstractContextManager[Progress]]
"""Is given a stage's label, such as "Archiving", and provides the `Progress` for that stage."""

_CATCH_UP_WAIT_SECONDS = 10
"""How long an agent's call waits for archiving. A first scan can take longer than a client waits for a tool."""
_CHEAP_CHECK_SECONDS = 0.1
"""A check for new turns that is quicker than this is made before every call."""
_REST_PER_CHECK_SECOND = 5
"""After a slower check that found nothing, the next is put off by this many times its duration."""
_CONSOLIDATION_DELAY_SECONDS = 1
"""How long a run of writes is left to gather before it is consolidated and committed."""


class FullScan(NamedTuple):
    """The result of a scan and of the stages that follow it."""

    report: ScanReport
    warning: str | None
    """Why embedding or consolidating failed. The turns are archived all the same."""


class FollowUpService:
    """Keeps the archive up to date, through a watcher or on demand."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.watcher: Watcher | None = None
        self.is_watched = False
        """Whether this process has a watcher, or is about to start one."""
        self._lock = threading.Lock()
        self._catch_up_thread: threading.Thread | None = None
        self._next_catch_up_at = 0.0
        self._is_consolidation_scheduled = False

    def expect_watcher(self) -> None:
        """Leave the upkeep to a watcher from now on, even for calls that arrive before the watcher has started."""
        self.is_watched = True
        self._services.preload()

    def watch(self, on_change: Callable[[WatcherStatus], None]) -> Watcher:
        """Create this process's watcher. The caller starts and stops it."""
        from pantheon_desktop.app.daemon.watcher import Watcher

        services = self._services
        self.expect_watcher()
        self.watcher = Watcher(services.archive, services.settings_file, services.locations, on_change)
        return self.watcher

    def full_scan(self, stage: StageProgress) -> FullScan:
        """Scan, embed the new turns, and consolidate memory if there is any."""
        services = self._services
        with stage("Archiving") as progress:
            report = services.archiving.scan(progress)

        try:
            with stage("Embedding") as progress:
                services.embeddings.embed_new(progress)
        except PantheonError as error:
            return FullScan(report, f"Nothing was embedded: {error}")

        try:
            if self._has_memories():
                with stage("Consolidating") as progress:
                    services.memory.consolidate(progress)
                services.archiving.commit()
        except PantheonError as error:
            return FullScan(report, f"Memory was not consolidated: {error}")
        return FullScan(report, None)

    def catch_up_briefly(self) -> bool:
        """Archive what is new, unless a watcher does. Returns False if archiving goes on in the background."""
        if self.is_watched:
            return True
        with self._lock:
            thread = self._catch_up_thread
            if thread is None or (not thread.is_alive() and time.monotonic() >= self._next_catch_up_at):
                thread = threading.Thread(target=self._catch_up, name="catch-up", daemon=True)
                thread.start()
                self._catch_up_thread = thread
        thread.join(_CATCH_UP_WAIT_SECONDS)
        return not thread.is_alive()

    def follow_up(self, action: AgentAction) -> None:
        """Clear the caches after a deletion, and schedule consolidation and a commit if the call left work for them."""
        if action == "delete":
            self._services.archiving.clear_caches()
        if action == "read" and not self._has_queued_memories():
            return
        if self.watcher:
            self.watcher.commit_later()
        elif not self.is_watched:
            self._schedule_consolidation()

    def _catch_up(self) -> None:
        started = time.monotonic()
        with contextlib.suppress(PantheonError, OSError):  # What is already archived can still be read.
            report = self._services.archiving.catch_up()
            seconds = time.monotonic() - started
            # With very many files even a check takes a while, and must not come to dominate a run of calls.
            if not report.read and seconds > _CHEAP_CHECK_SECONDS:
                self._next_catch_up_at = time.monotonic() + _REST_PER_CHECK_SECOND * seconds

    def _schedule_consolidation(self) -> None:
        """Consolidate and commit shortly. If the process ends first, the queue keeps the work for the next process."""
        with self._lock:
            if self._is_consolidation_scheduled:
                return
            self._is_consolidation_scheduled = True
            timer = threading.Timer(_CONSOLIDATION_DELAY_SECONDS, self._consolidate_and_commit)
            timer.daemon = True
            timer.start()

    def _consolidate_and_commit(self) -> None:
        self._is_consolidation_scheduled = False
        with contextlib.suppress(PantheonError, OSError):
            if self._has_queued_memories():
                self._services.memory.consolidate()
            self._services.archiving.commit()

    @retry_after_index_rebuild
    def _has_memories(self) -> bool:
        """Return whether any memory is stored or queued, without importing the memory service and so numpy."""
        if self._has_queued_memories():
            return True
        with self._services.archive.reading() as reader:
            return not reader.memories.is_empty()

    def _has_queued_memories(self) -> bool:
        return self._services.locations.consolidation_flag.exists()
