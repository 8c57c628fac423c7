"""Measures Pantheon beside agentsview, and prints the table in docs/benchmarks.md. It takes about 25 minutes.

It runs only on Linux, on a desktop with a tray: tests/desktop-session python benchmarks/speed ...
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from homes import MB, Corpora, Home
from mcp_client import McpClient
from processes import Run, measure_idle, run, serving
from table import HEADER, Row

PANTHEON = str(Path(sys.executable).with_name("pantheon"))
LIVE_SCRIPT = str(Path(__file__).with_name("live.py"))

SMALL_CORPUS_MB = 200
LARGE_CORPUS_MB = 2000
LONG_SESSION_MB = 25
GIANT_SESSION_MB = 1000

FIRST_SCAN_RUNS = {SMALL_CORPUS_MB: 5, LARGE_CORPUS_MB: 1}
RESCAN_RUNS = 11
RELAY_RUNS = 11

# Without these, agentsview's search leaves some kinds of session out.
AGENTSVIEW_ALL_SESSIONS = {"include_active": True, "include_one_shot": True, "include_automated": True}


class Scans(NamedTuple):
    """One scan of the same home by each program."""

    ours: Run
    theirs: Run


class RelayRun(NamedTuple):
    """What one `pantheon mcp` costs while it relays to the tray."""

    first_reply_ms: float
    memory_bytes: int


class Benchmark:
    """Takes the measurements. Each public method yields the rows of one measure."""

    def __init__(self, corpora: Corpora, agentsview: str) -> None:
        self._corpora = corpora
        self._agentsview = agentsview
        self._agentsview_server = [agentsview, "serve", "--no-browser", "--no-update-check"]

    def scans(self) -> Iterator[Row]:
        """Measure a first scan, the index's size, and a scan that finds no change, at both sizes."""
        seconds_by_size = {}
        for size, run_count in FIRST_SCAN_RUNS.items():
            home = self._corpora.many_sessions(size)
            first_scans = [self._scan_from_scratch(home) for _ in range(run_count)]
            seconds_by_size[size] = statistics.median(scans.ours.seconds for scans in first_scans)
            yield from _first_scan_rows(first_scans, size)
            yield _index_size_row(home, size)
            yield self._rescan_row(home, size)

        growth = seconds_by_size[LARGE_CORPUS_MB] / seconds_by_size[SMALL_CORPUS_MB]
        yield Row(f"Time from {SMALL_CORPUS_MB} to {LARGE_CORPUS_MB} MB", growth, "times", aim=12)

    def giant(self) -> Iterator[Row]:
        """Measure the memory that scanning one giant session takes."""
        home = self._corpora.one_session(GIANT_SESSION_MB)
        home.reset()
        scan = run([PANTHEON, "scan"], home)
        yield Row("Peak memory, one 1 GB session", scan.peak_bytes / MB, "MB", aim=400)

    def queries(self) -> Iterator[Row]:
        """Measure how fast each program's MCP tools find the planted sentences, at both sizes."""
        for size in (SMALL_CORPUS_MB, LARGE_CORPUS_MB):
            home = self._scanned_home(size)
            needles = json.loads((home.folder / "needles.json").read_bytes())

            with (
                serving(self._agentsview_server, home, "listening"),
                McpClient([self._agentsview, "mcp"], home) as client,
            ):
                theirs = client.search_for_needles(needles, "search_content", "pattern", AGENTSVIEW_ALL_SESSIONS)
            yield Row(f"Needles that agentsview missed, {size} MB", theirs.missed)

            with serving([PANTHEON, "serve"], home, "Up to date"), McpClient([PANTHEON, "mcp"], home) as client:
                for tool in ("recall", "pantheon_retrieve"):
                    ours = client.search_for_needles(needles, tool, "query", {"space": "all"})
                    yield Row(f"`{tool}`, p95, {size} MB", ours.p95_ms, "ms", theirs=theirs.p95_ms, aim=0.5)
                    yield Row(f"Needles that `{tool}` missed of {len(needles)}, {size} MB", ours.missed, aim=0)

    def rest(self) -> Iterator[Row]:
        """Measure what the idle tray uses, and what each agent's `pantheon mcp` adds."""
        home = self._scanned_home(SMALL_CORPUS_MB)
        with serving(self._agentsview_server, home, "listening") as server:
            theirs = measure_idle(server)

        (home.pantheon / "window.ini").touch()  # Otherwise the tray would open its window, as on a first run.
        with serving([PANTHEON], home) as tray:
            if not any("libqxcb" in region.path for region in tray.memory_maps()):
                raise SystemExit("Pantheon started with no tray. Run this inside tests/desktop-session.")
            relays = [_run_relay(home) for _ in range(RELAY_RUNS)]
            ours = measure_idle(tray)

        first_reply_ms = statistics.median(relay.first_reply_ms for relay in relays)
        relay_bytes = max(relay.memory_bytes for relay in relays)
        yield Row("Idle tray with MCP, share of one core", ours.share_of_a_core * 100, "%", aim=0.5)
        yield Row("Idle tray with MCP, memory", ours.memory_bytes / MB, "MB", theirs=theirs.memory_bytes / MB, aim=1)
        yield Row("`pantheon mcp`, first reply", first_reply_ms, "ms", aim=300)
        yield Row("`pantheon mcp`, memory", relay_bytes / MB, "MB", aim=40)

    def live(self) -> Iterator[Row]:
        """Measure how long a new turn takes to appear in the tray and in a search."""
        giant_home = self._corpora.one_session(GIANT_SESSION_MB)
        homes = {"25 MB": self._scanned_home(SMALL_CORPUS_MB), "1 GB": giant_home}  # By their longest session.
        for size, home in homes.items():
            run([PANTHEON, "scan"], home)
            figures = self._measure_in_tray("turns", home)
            yield Row(f"A new turn until shown and found, {size} session, worst", figures["worst_ms"], "ms", aim=1000)

    def handoff(self) -> Iterator[Row]:
        """Measure the time from a click on the tray's menu until the handoff is on the clipboard."""
        home = self._corpora.one_session(LONG_SESSION_MB)
        run([PANTHEON, "scan"], home)
        figures = self._measure_in_tray("clicks", home)
        yield Row(f"Click to clipboard, {LONG_SESSION_MB} MB session, median", figures["median_ms"], "ms", aim=300)
        yield Row("The tray's very first click", figures["first_ms"], "ms", aim=300)

    def hour(self) -> Iterator[Row]:
        """Measure how the tray's memory and the vault grow during an hour of live sessions."""
        figures = self._measure_in_tray("hour", self._corpora.empty())
        yield Row("Memory after 60 minutes of live sessions, against 20", figures["memory_ratio"], "times", aim=1.05)
        yield Row("Growth of the vault with its history, against its text", figures["mean_growth"], "times")
        yield Row("That growth in the last 20 minutes, against the first", figures["growth_ratio"], "times", aim=1.1)

    def _scan_from_scratch(self, home: Home) -> Scans:
        home.reset()
        return self._scan(home, sample_memory=True)

    def _scan(self, home: Home, *, sample_memory: bool = False) -> Scans:
        """Have each program scan a home. The disk is flushed first, so that neither pays for the other's writes."""
        os.sync()
        ours = run([PANTHEON, "scan"], home, sample_memory=sample_memory)
        os.sync()
        theirs = run(["env", "AGENTSVIEW_NO_DAEMON=1", self._agentsview, "sync"], home, sample_memory=sample_memory)
        return Scans(ours, theirs)

    def _rescan_row(self, home: Home, size: int) -> Row:
        rescans = [self._scan(home) for _ in range(RESCAN_RUNS)]
        our_ms = statistics.median(scans.ours.seconds for scans in rescans) * 1000
        their_ms = statistics.median(scans.theirs.seconds for scans in rescans) * 1000
        return Row(f"Scan with no change, {size} MB", our_ms, "ms", theirs=their_ms, aim=1)

    def _scanned_home(self, size: int) -> Home:
        """Return a home of that many megabytes, which both programs are up to date with."""
        home = self._corpora.many_sessions(size)
        self._scan(home)
        return home

    def _measure_in_tray(self, measure: str, home: Home) -> dict[str, float]:
        """Run one of the measures in `live.py`, and return its figures by name."""
        command = [sys.executable, LIVE_SCRIPT, measure, str(self._corpora.generator)]
        return dict(json.loads(run(command, home, sample_memory=False).output))


MEASURES: dict[str, Callable[[Benchmark], Iterator[Row]]] = {
    "scans": Benchmark.scans,
    "giant": Benchmark.giant,
    "queries": Benchmark.queries,
    "rest": Benchmark.rest,
    "live": Benchmark.live,
    "handoff": Benchmark.handoff,
    "hour": Benchmark.hour,
}


def _first_scan_rows(first_scans: list[Scans], size: int) -> Iterator[Row]:
    our_seconds = statistics.median(scans.ours.seconds for scans in first_scans)
    their_seconds = statistics.median(scans.theirs.seconds for scans in first_scans)
    yield Row(f"First scan, {size} MB", our_seconds, "s", theirs=their_seconds, aim=0.6)

    our_cpu = statistics.median(scans.ours.cpu_seconds for scans in first_scans)
    their_cpu = statistics.median(scans.theirs.cpu_seconds for scans in first_scans)
    yield Row(f"First scan's CPU time, {size} MB", our_cpu, "s", theirs=their_cpu)

    peak_bytes = max(scans.ours.peak_bytes for scans in first_scans)
    yield Row(f"First scan's peak memory, {size} MB", peak_bytes / MB, "MB", aim=400)


def _index_size_row(home: Home, size: int) -> Row:
    ours = _megabytes_in(home.pantheon, "index.sqlite*")
    theirs = _megabytes_in(home.agentsview, "sessions.db*")
    return Row(f"Index size, {size} MB", ours, "MB", theirs=theirs, aim=0.5)


def _megabytes_in(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / MB


def _run_relay(home: Home) -> RelayRun:
    """Start `pantheon mcp`, and measure it after one question."""
    with McpClient([PANTHEON, "mcp"], home) as relay:
        relay.call("pantheon_retrieve", {"query": "How is a value returned?"})
        return RelayRun(relay.first_reply_ms, relay.process.memory_info().rss)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("generator", type=Path, help="the script that generates the corpora")
    parser.add_argument(
        "agentsview",
        type=Path,
        nargs="?",
        default="agentsview",
        help="agentsview's Go program, not the script that starts it; `handoff` and `hour` do not need it",
    )
    parser.add_argument("--work", type=Path, help="a folder that keeps the corpora between runs, with 8 GB free")
    parser.add_argument("--only", action="append", choices=MEASURES, help="take only this measure; may be repeated")
    return parser.parse_args()


def main() -> int:
    """Print the table, and return 1 if an aim was missed."""
    arguments = _parse_arguments()
    has_missed = False
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        corpora = Corpora(arguments.generator.resolve(), work.resolve())
        benchmark = Benchmark(corpora, str(arguments.agentsview.resolve()))

        print(HEADER)
        for name in arguments.only or MEASURES:
            for row in MEASURES[name](benchmark):
                print(row, flush=True)
                if row.misses_aim:
                    has_missed = True
    return 1 if has_missed else 0


if __name__ == "__main__":
    sys.exit(main())
