"""Shows that long work is moving."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from pantheon_desktop.core.child_process import ProgressMessage, send_to_parent

_BAR_WIDTH = 24
_REDRAW_SECONDS = 0.2
_LOG_LINE_SECONDS = 5


@contextlib.contextmanager
def progress_line(label: str, *, as_lines: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that reports how much of a total is done. Quick work shows nothing at all.

    A terminal gets a bar, and a log gets a line now and then, both on standard error. With `as_lines`, the progress is
    sent to the running app that started this process.
    """
    on_terminal = sys.stderr.isatty()
    interval = _REDRAW_SECONDS if on_terminal or as_lines else _LOG_LINE_SECONDS
    due = time.monotonic() + interval
    drawn_width = 0

    def report(done: int, total: int) -> None:
        nonlocal due, drawn_width
        if time.monotonic() < due:
            return
        due = time.monotonic() + interval
        share = done / total if total else 1

        if as_lines:
            send_to_parent(ProgressMessage(round(100 * share)))
        elif on_terminal:
            bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            line = f"{label} {bar} {share:4.0%}"
            drawn_width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        else:
            print(f"{label} {share:.0%}", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if drawn_width:
            sys.stderr.write("\r" + " " * drawn_width + "\r")
