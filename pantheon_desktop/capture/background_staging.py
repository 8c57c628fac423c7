"""The work that follows a long scan's reading, done beside it: git's compression, and the copies of the originals."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from pantheon_desktop.storage.archive import Archive, Progress

_LEAST_BYTES = 8 * 2**20


class BackgroundStaging:
    """The scan's last steps do whatever this has not, and meet any fault that it met."""

    def __init__(self, archive: Archive, keep_copies: Callable[[], None]) -> None:
        self._chores = archive.stage, keep_copies
        self._thread = ThreadPoolExecutor(1, "head start")
        self._round: list[Future[None]] = []
        self._begun_at = 0

    def following(self, progress: Progress) -> Progress:
        """Each round looks at the whole vault, so there are few: large at first, and small towards the end."""

        def advanced(done: int, total: int) -> None:
            progress(done, total)
            is_due = done - self._begun_at >= max(_LEAST_BYTES, (total - done) // 4) and done < total
            if is_due and all(map(Future.done, self._round)):
                self._round, self._begun_at = [*map(self._thread.submit, self._chores)], done

        return advanced

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
