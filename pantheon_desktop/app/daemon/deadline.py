"""Keeps the time at which a piece of background work is next due."""

import time


class Deadline:
    """The time at which some work is next due, if the work is scheduled at all. A new deadline is due at once."""

    def __init__(self) -> None:
        self._due_at: float | None = time.monotonic()

    @property
    def is_due(self) -> bool:
        """Whether the work is scheduled, and its time has come."""
        due_at = self._due_at  # Read once, because other threads set deadlines too.
        return due_at is not None and time.monotonic() >= due_at

    def set_now(self) -> None:
        """Make the work due at once."""
        self.set_after(0)

    def set_after(self, seconds: float) -> None:
        """Make the work due after a delay, even if it was due sooner."""
        self._due_at = time.monotonic() + seconds

    def set_within(self, seconds: float) -> None:
        """Make the work due after a delay, unless it is already due sooner."""
        latest = time.monotonic() + seconds
        due_at = self._due_at
        if due_at is None or due_at > latest:
            self._due_at = latest

    def clear(self) -> None:
        """Leave the work unscheduled until the deadline is set again."""
        self._due_at = None
