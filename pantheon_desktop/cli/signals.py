"""Lets a long-running command stop cleanly on Ctrl+C or on a request to terminate."""

import signal
import threading


def stop_on_signal() -> threading.Event:
    """Return an event that is set when the process gets SIGINT or SIGTERM, which then no longer end it."""
    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    return stop
