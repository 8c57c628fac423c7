"""Shows that long work is moving, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_BAR_WIDTH = 24


@contextlib.contextmanager
def progress_line(label: str, *, as_lines: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, a line now and then in a log, and nothing at all for quick work."""
    on_terminal = sys.stderr.isatty() and not as_lines
    interval = 0.2 if on_terminal or as_lines else 5
    due = time.monotonic() + interval
    drawn = False

    def report(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() < due:
            return
        due, drawn = time.monotonic() + interval, True
        share = done / total if total else 1
        bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
        sys.stderr.write(f"\r{label} {bar} {share:4.0%}" if on_terminal else f"{label} {share:.0%}\n")
        sys.stderr.flush()

    try:
        yield report
    finally:
        if drawn and on_terminal:
            sys.stderr.write("\r" + " " * (len(label) + _BAR_WIDTH + 6) + "\r")
