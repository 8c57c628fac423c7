"""Times programs, and watches their memory, from outside."""

import contextlib
import itertools
import json
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil
from homes import Home

MB = 10**6
_SETTLING_SECONDS, _IDLE_SECONDS = 20, 60


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak: int
    output: bytes


def run(command: list[str], home: Home, *, watch: bool = True) -> Run:
    """With `watch`, the peak is that of all its processes' resident memory together, shared pages counted in each."""
    peak, ended = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while watch and not ended.wait(0.1):
            peak = max(peak, memory_of(process))

    cpu, start = _cpu_of_children(), time.perf_counter()
    with _started(command, home, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        threading.Thread(target=sample).start()
        output, errors = process.communicate()
        ended.set()
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode()}")
    return Run(time.perf_counter() - start, _cpu_of_children() - cpu, peak, output)


def memory_of(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for one in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += one.memory_info().rss
    return total


def idle(process: psutil.Process) -> tuple[float, int]:
    """Its share of one core over a minute, and its memory then."""
    time.sleep(_SETTLING_SECONDS)
    before = sum(process.cpu_times()[:4])
    time.sleep(_IDLE_SECONDS)
    return (sum(process.cpu_times()[:4]) - before) / _IDLE_SECONDS, memory_of(process)


def megabytes_in(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / MB


@contextlib.contextmanager
def serving(command: list[str], home: Home, when_ready: str = "") -> Iterator[psutil.Process]:
    with tempfile.NamedTemporaryFile() as log, _started(command, home, stdout=log, stderr=log) as process:
        try:
            while when_ready not in (said := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise SystemExit(f"{' '.join(command)} failed:\n{said}")
                time.sleep(0.1)
            time.sleep(5)
            yield process
        finally:
            process.terminate()


class Mcp:
    """A client on standard input and output."""

    def __init__(self, command: list[str], home: Home) -> None:
        start, self._ids = time.perf_counter(), itertools.count()
        self.process = _started(command, home, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.first_reply = time.perf_counter() - start
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def call(self, tool: str, arguments: dict[str, object]) -> str:
        return json.dumps(self._ask("tools/call", {"name": tool, "arguments": arguments}))

    def p95(self, needles: list[Any], tool: str, argument: str, others: Mapping[str, object]) -> tuple[float, int]:
        """In milliseconds, with how many needles were missed. Each is asked for once, after five other questions."""
        for word in ("return", "value error", "class", "open a file", "string"):
            self.call(tool, {argument: word, **others})
        times, missed = [], 0
        for needle in needles:
            start = time.perf_counter()
            reply = self.call(tool, {argument: needle["query"], **others})
            times.append((time.perf_counter() - start) * 1000)
            missed += f"{needle['query']} was set to" not in reply
        return statistics.quantiles(times, n=20)[-1], missed

    def _ask(self, method: str, params: dict[str, object]) -> Any:
        self._send({"id": next(self._ids), "method": method, "params": params})
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply or reply["result"].get("isError"):
            raise SystemExit(f"{method} failed: {reply}")
        return reply["result"]

    def _send(self, message: dict[str, object]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


def _started(command: list[str], home: Home, **streams: Any) -> Any:
    return psutil.Popen(command, env=home.environment, cwd=home.folder, **streams)


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
