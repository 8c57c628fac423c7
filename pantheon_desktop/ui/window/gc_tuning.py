"""Keeps Python's thread switching and garbage collection from stalling the window."""

import gc
import sys

# Qt calls back into Python many times for one frame, and each call waits this long for a busy worker to give way.
_SWITCH_INTERVAL_SECONDS = 0.0002
_UNREACHABLE_THRESHOLD = 2**30
# Python's own rule: a full collection is due after this many collections of the middle generation.
_FULL_COLLECTION_THRESHOLD = 10


class GcTuning:
    """Makes threads switch sooner, and puts off full garbage collections, until `restore` is called.

    A full collection stops every thread, for over 100 ms while a long session is open.
    """

    def __init__(self) -> None:
        self._original_switch_interval = sys.getswitchinterval()
        self._original_thresholds = gc.get_threshold()

        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        young, middle, _ = self._original_thresholds
        gc.set_threshold(young, middle, _UNREACHABLE_THRESHOLD)

    def collect_if_due(self) -> None:
        """Run the full collection that was put off, if there is one. Call this only while the user is away."""
        _, _, middle_collections = gc.get_count()
        if middle_collections >= _FULL_COLLECTION_THRESHOLD:
            gc.collect()

    def restore(self) -> None:
        """Put back the interpreter's original settings."""
        sys.setswitchinterval(self._original_switch_interval)
        gc.set_threshold(*self._original_thresholds)
