"""Stages chunks in git and backs up sources while a long scan is still reading, so that the scan ends sooner."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from pantheon_desktop.storage.archive import Archive, Progress

_MIN_BYTES_BETWEEN_ROUNDS = 8 * 2**20


class BackgroundStaging:
    """Runs rounds of staging and backing up in a thread.

    Errors are ignored here, because the scan's last steps do whatever is left and then meet the same errors.
    """

    def __init__(self, archive: Archive, update_copies: Callable[[], None]) -> None:
        self._tasks = (archive.stage, update_copies)
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="staging")
        self._round: list[Future[None]] = []
        self._bytes_read_at_last_round = 0

    def wrap_progress(self, progress: Progress) -> Progress:
        """Return a progress callback that calls `progress`, and also starts a round whenever one is due."""

        def report(bytes_read: int, total_bytes: int) -> None:
            progress(bytes_read, total_bytes)
            if self._is_round_due(bytes_read, total_bytes):
                self._round = [self._executor.submit(task) for task in self._tasks]
                self._bytes_read_at_last_round = bytes_read

        return report

    def close(self) -> None:
        """Wait for the running task, and drop any task that has not started."""
        self._executor.shutdown(cancel_futures=True)

    def _is_round_due(self, bytes_read: int, total_bytes: int) -> bool:
        bytes_left = total_bytes - bytes_read
        if bytes_left <= 0 or not all(task.done() for task in self._round):
            return False
        # Each round looks at the whole vault, so there are few rounds: large at first, and small towards the end.
        interval_bytes = max(_MIN_BYTES_BETWEEN_ROUNDS, bytes_left // 4)
        return bytes_read - self._bytes_read_at_last_round >= interval_bytes
