"""The helpers that the benchmarks share."""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pantheon_desktop.clients.registry import CLIENTS


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return an argument parser whose help keeps the description's line breaks."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def milliseconds_since(start: float) -> float:
    """Return the time that has passed since a reading of `time.perf_counter`."""
    return (time.perf_counter() - start) * 1000


def p95(values: Sequence[float]) -> float:
    """Return the 95th percentile."""
    return statistics.quantiles(values, n=20)[-1]


def use_home(folder: Path) -> None:
    """Make this process look for the clients' sessions in the given folder, and nowhere else."""
    for client in CLIENTS.values():
        for variable in client.folder_variables:
            os.environ.pop(variable, None)
    os.environ["HOME"] = str(folder)
    os.environ["USERPROFILE"] = str(folder)


@contextlib.contextmanager
def throw_away_home() -> Iterator[Path]:
    """Use a temporary folder as the home folder. The real home is not restored afterwards, so it is never read."""
    with tempfile.TemporaryDirectory() as folder:
        use_home(Path(folder))
        yield Path(folder)
