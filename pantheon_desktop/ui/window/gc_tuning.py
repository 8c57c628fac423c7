"""Keeps Python itself from stalling the window while other threads work."""

import gc
import sys

# Qt calls back into Python many times for one frame, and each call waits this long for a busy worker to give way.
_SWITCH_SECONDS = 0.0002
_NEVER = 2**30
_DUE = 10


class Pacing:
    """A full garbage collection stops every thread, for over 100 ms beside a long session. It waits for a pause."""

    def __init__(self) -> None:
        self._usual = sys.getswitchinterval(), gc.get_threshold()
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.set_threshold(*gc.get_threshold()[:2], _NEVER)

    def user_is_away(self) -> None:
        if gc.get_count()[2] >= _DUE:
            gc.collect()

    def end(self) -> None:
        sys.setswitchinterval(self._usual[0])
        gc.set_threshold(*self._usual[1])
