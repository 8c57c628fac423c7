"""Runs programs in a throw-away home, and measures their time and memory from outside."""

import contextlib
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from homes import Home

_POLL_SECONDS = 0.1
_WARM_UP_SECONDS = 5
_SETTLE_SECONDS = 20
_IDLE_SECONDS = 60


class Run(NamedTuple):
    """What one run of a program cost, and what it printed."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The most resident memory that its processes held together. A shared page counts once for each process."""
    output: bytes


class IdleUse(NamedTuple):
    """What a program uses while it has nothing to do."""

    share_of_a_core: float
    memory_bytes: int


def start(command: list[str], home: Home, **streams: Any) -> Any:
    """Start a program in a home, and return its `psutil.Popen`."""
    return psutil.Popen(command, env=home.environment, cwd=home.folder, **streams)


def run(command: list[str], home: Home, *, sample_memory: bool = True) -> Run:
    """Run a program to its end, and exit if it fails. Without `sample_memory`, the peak is given as 0."""
    peak_bytes = 0
    has_ended = threading.Event()

    def sample() -> None:
        nonlocal peak_bytes
        while not has_ended.wait(_POLL_SECONDS):
            peak_bytes = max(peak_bytes, _resident_bytes(process))

    cpu_before = _cpu_seconds_of_children()
    start_time = time.perf_counter()
    with start(command, home, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        if sample_memory:
            threading.Thread(target=sample).start()
        output, errors = process.communicate()
        has_ended.set()
    seconds = time.perf_counter() - start_time

    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode()}")
    return Run(seconds, _cpu_seconds_of_children() - cpu_before, peak_bytes, output)


@contextlib.contextmanager
def serving(command: list[str], home: Home, ready_text: str = "") -> Iterator[psutil.Process]:
    """Keep a server running. Yield its process a few seconds after it has printed `ready_text`."""
    with tempfile.NamedTemporaryFile() as log, start(command, home, stdout=log, stderr=log) as process:
        try:
            while ready_text not in (output := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise SystemExit(f"{' '.join(command)} failed:\n{output}")
                time.sleep(_POLL_SECONDS)
            time.sleep(_WARM_UP_SECONDS)
            yield process
        finally:
            process.terminate()


def measure_idle(process: psutil.Process) -> IdleUse:
    """Let a process settle, and return its use of the CPU over a minute and its memory after that."""
    time.sleep(_SETTLE_SECONDS)
    cpu_before = _cpu_seconds(process)
    time.sleep(_IDLE_SECONDS)
    share = (_cpu_seconds(process) - cpu_before) / _IDLE_SECONDS
    return IdleUse(share, _resident_bytes(process))


def _resident_bytes(process: psutil.Process) -> int:
    """Return the resident memory of a process and its descendants, any of which may end meanwhile."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += member.memory_info().rss
    return total


def _cpu_seconds(process: psutil.Process) -> float:
    """Return the CPU time of a process and of its children that have ended."""
    times = process.cpu_times()
    return float(times.user + times.system + times.children_user + times.children_system)


def _cpu_seconds_of_children() -> float:
    """Return the CPU time of this process's children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
