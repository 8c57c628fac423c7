"""Consolidates memory for the running app, in a process of its own."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from pantheon_desktop.app.daemon.deadline import Deadline
from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import EmbeddingSettings, Settings
from pantheon_desktop.storage.archive import Archive

_log = logging.getLogger(__name__)

_PRUNE_INTERVAL_SECONDS = 24 * 60 * 60
_FIRST_RETRY_SECONDS = 3
_MAX_RETRY_SECONDS = 300


class _Inputs(NamedTuple):
    """The things whose change calls for a new consolidation."""

    memories_revision: int
    """A number that rises with each new version of a memory, and is 0 while there are no memories."""
    embeddings: EmbeddingSettings


class ConsolidationTask:
    """Runs `pantheon memory consolidate` when it is needed. `wake` is called when a run ends.

    A run is needed when work is queued, when memories have arrived, when the embedding settings have changed, and once
    a day for pruning. A failed run is tried again, after a delay that doubles each time.
    """

    def __init__(self, archive: Archive, locations: Locations, wake: Callable[[], None]) -> None:
        self._archive = archive
        self._locations = locations
        self._wake = wake
        self._job: SubprocessJob | None = None
        self._last_inputs: _Inputs | None = None
        self._may_have_new_memories = True
        self._next_pruning = Deadline()
        self._next_attempt = Deadline()
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def check_for_new_memories(self) -> None:
        """Have the next step look in the archive for memories that have arrived, as by a sync."""
        self._may_have_new_memories = True

    def step(self, settings: Settings) -> bool:
        """Collect a run that has ended, or start a run that is needed. Return whether a run has just ended."""
        if self._job and self._job.finished:
            self._collect(self._job)
            return True
        if not self._job and self._next_attempt.is_due and self._is_needed(settings):
            self._job = SubprocessJob(["memory", "consolidate"], self._locations, self._wake)
        return False

    def cancel(self) -> None:
        """End the present run, if there is one."""
        if self._job:
            self._job.cancel()
        self._job = None

    def _collect(self, job: SubprocessJob) -> None:
        self._job = None
        try:
            job.result()
        except PantheonError as error:
            _log.warning("Memory was not consolidated: %s", error)
            self._next_pruning.set_now()  # So that the next attempt finds a run needed, though no input has changed.
            self._next_attempt.set_after(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, _MAX_RETRY_SECONDS)
        else:
            self._retry_seconds = _FIRST_RETRY_SECONDS

    def _is_needed(self, settings: Settings) -> bool:
        vault_needs_run = self._check_vault(settings)
        has_queued_work = self._locations.consolidation_flag.exists()
        return vault_needs_run or has_queued_work

    def _check_vault(self, settings: Settings) -> bool:
        """Return whether the vault's memories need a run, and remember the inputs that were seen.

        This is called at every step, so it opens the index only when there is a reason to.
        """
        last_inputs = self._last_inputs
        is_pruning_due = self._next_pruning.is_due
        embeddings_changed = last_inputs is None or last_inputs.embeddings != settings.embeddings
        if not (is_pruning_due or embeddings_changed or self._may_have_new_memories):
            return False

        with self._archive.reading() as reader:
            inputs = _Inputs(reader.memories.revision(), settings.embeddings)
        self._last_inputs = inputs
        self._may_have_new_memories = False
        if is_pruning_due:
            self._next_pruning.set_after(_PRUNE_INTERVAL_SECONDS)

        has_memories = inputs.memories_revision > 0
        return has_memories and (is_pruning_due or inputs != last_inputs)
