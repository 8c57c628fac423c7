"""Pantheon beside agentsview, in one run. It prints the table in docs/speed.md, and takes about 25 minutes.

usage: tests/desktop-session python benchmarks/speed MAKE_CORPUS.py [AGENTSVIEW] [--work FOLDER] [--only MEASURE]...

Linux only. AGENTSVIEW is its Go program, not the script that starts it.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import homes
from gauges import MB, Mcp, Run, idle, megabytes_in, run, serving
from homes import Corpora, Home

Row = tuple[str, float, float | None, float, str]
"""What was measured; Pantheon's figure; agentsview's; the most that the figure, or else the ratio, may be; the unit."""

SMALL, LARGE = 200, 2000
PANTHEON = [str(Path(sys.executable).with_name("pantheon"))]


class Bench:
    def __init__(self, corpora: Corpora, agentsview: str) -> None:
        self._corpora, self._peer = corpora, agentsview

    def scans(self) -> Iterator[Row]:
        seconds = {}
        for size, runs in ((SMALL, 5), (LARGE, 1)):
            home = self._corpora.sized(size)
            ours, theirs = zip(*(self._first_scans(home) for _ in range(runs)), strict=True)
            seconds[size] = _median(ours)
            yield f"First scan, {size} MB", seconds[size], _median(theirs), 0.6, "s"
            yield f"Its CPU time, {size} MB", _median(ours, "cpu"), _median(theirs, "cpu"), 0, "s"
            yield f"Its peak memory, {size} MB", max(one.peak for one in ours) / MB, None, 400, "MB"
            indexes = megabytes_in(home.pantheon, "index.sqlite*"), megabytes_in(home.agentsview, "sessions.db*")
            yield f"Index size, {size} MB", *indexes, 0.5, "MB"
            ours, theirs = zip(*(self._scans(home, watch=False) for _ in range(11)), strict=True)
            yield f"Scan with no change, {size} MB", _median(ours) * 1000, _median(theirs) * 1000, 1, "ms"
        yield f"Time from {SMALL} to {LARGE} MB", seconds[LARGE] / seconds[SMALL], None, 12, "times"

    def giant(self) -> Iterator[Row]:
        home = self._corpora.one_session(1000)
        home.reset()
        yield "Peak memory, one 1 GB session", run([*PANTHEON, "scan"], home).peak / MB, None, 400, "MB"

    def queries(self) -> Iterator[Row]:
        for size in (SMALL, LARGE):
            home = self._scanned(size)
            needles = json.loads((home.folder / "needles.json").read_bytes())
            with serving(self._daemon(), home, "listening"), Mcp([self._peer, "mcp"], home) as peer:
                everything = dict.fromkeys(("include_active", "include_one_shot", "include_automated"), True)
                theirs, unfound = peer.p95(needles, "search_content", "pattern", everything)
            yield f"Needles that agentsview missed, {size} MB", unfound, None, 0, ""
            with serving([*PANTHEON, "serve"], home, "Up to date"), Mcp([*PANTHEON, "mcp"], home) as ours:
                for tool in ("recall", "pantheon_retrieve"):
                    p95, missed = ours.p95(needles, tool, "query", {"space": "all"})
                    yield f"`{tool}`, p95, {size} MB", p95, theirs, 0.5, "ms"
                    yield f"Needles that it missed of {len(needles)}, {size} MB", missed, None, 0.5, ""

    def rest(self) -> Iterator[Row]:
        home = self._scanned(SMALL)
        with serving(self._daemon(), home, "listening") as daemon:
            _, theirs = idle(daemon)
        (home.pantheon / "window.ini").touch()  # Or it opens its window, as on a first run.
        with serving(PANTHEON, home) as tray:
            if not any("libqxcb" in region.path for region in tray.memory_maps()):
                raise SystemExit("Pantheon started with no tray. Run this inside tests/desktop-session.")
            relays = [self._relay(home) for _ in range(11)]
            share, memory = idle(tray)
        yield "Idle tray with MCP, of one core", share * 100, None, 0.5, "%"
        yield "Its memory", memory / MB, theirs / MB, 1, "MB"
        yield "`pantheon mcp`, first reply", statistics.median(one[0] for one in relays) * 1000, None, 300, "ms"
        yield "Its memory", max(one[1] for one in relays) / MB, None, 40, "MB"

    def live(self) -> Iterator[Row]:
        longest = self._corpora.one_session(1000)
        for home, name in ((self._scanned(SMALL), "25 MB"), (longest, "1 GB")):
            run([*PANTHEON, "scan"], home)
            [worst] = self._in_a_tray("turns", home)
            yield f"A new turn until shown and found, {name} session, worst", worst, None, 1000, "ms"

    def handoff(self) -> Iterator[Row]:
        home = self._corpora.one_session(25)
        run([*PANTHEON, "scan"], home)
        first, later = self._in_a_tray("clicks", home)
        yield "Click to clipboard, 25 MB session, median", later, None, 300, "ms"
        yield "The tray's very first click", first, None, 300, "ms"

    def hour(self) -> Iterator[Row]:
        early, late, *growth = self._in_a_tray("hour", self._corpora.empty())
        yield "Memory after an hour of live sessions, to that after a third", late / early, None, 1.05, "times"
        yield "The vault's growth with its history, to the text's", statistics.mean(growth), None, 0, "times"
        yield "That in the last third, to that in the first", growth[-1] / growth[0], None, 1.1, "times"

    def _first_scans(self, home: Home) -> tuple[Run, Run]:
        home.reset()
        return self._scans(home, watch=True)

    def _scans(self, home: Home, *, watch: bool) -> tuple[Run, Run]:
        os.sync()  # Neither pays for the other's writes.
        ours = run([*PANTHEON, "scan"], home, watch=watch)
        os.sync()
        return ours, run(["env", "AGENTSVIEW_NO_DAEMON=1", self._peer, "sync"], home, watch=watch)

    def _scanned(self, size: int) -> Home:
        self._scans(home := self._corpora.sized(size), watch=False)
        return home

    def _daemon(self) -> list[str]:
        return [self._peer, "serve", "--no-browser", "--no-update-check"]

    def _relay(self, home: Home) -> tuple[float, int]:
        with Mcp([*PANTHEON, "mcp"], home) as relay:
            relay.call("pantheon_retrieve", {"query": "How is a value returned?"})
            return relay.first_reply, relay.process.memory_info().rss

    def _in_a_tray(self, measure: str, home: Home) -> list[float]:
        command = [sys.executable, str(Path(__file__).with_name("live.py")), measure, str(self._corpora.generator)]
        return list(json.loads(run(command, home, watch=False).output))


def _median(runs: tuple[Run, ...], figure: str = "seconds") -> float:
    return float(statistics.median(getattr(one, figure) for one in runs))


def _line(name: str, ours: float, theirs: float | None, most: float, unit: str) -> str:
    def shown(figure: float) -> str:
        return f"{figure:,.0f} {unit}" if figure >= 20 or not unit else f"{figure:.3g} {unit}"

    judged = ours / theirs if theirs else ours
    aim = "" if not most else f"{most:g}×" if theirs else f"{most:g} {unit}" if unit else "0"
    beside = [shown(theirs), f"{judged:.2f}×"] if theirs else ["", ""]
    return f"| {' | '.join([name, shown(ours), *beside, aim + ', **missed**' * (judged > most > 0)])} |"


def main() -> bool:
    """Returns whether an aim was missed."""
    measures: dict[str, Callable[[Bench], Iterator[Row]]] = {
        measure.__name__: measure
        for measure in (Bench.scans, Bench.giant, Bench.queries, Bench.rest, Bench.live, Bench.handoff, Bench.hour)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path)
    parser.add_argument("agentsview", type=Path, nargs="?", default="agentsview", help="not needed for handoff or hour")
    parser.add_argument("--work", type=Path, help="keeps the corpora between runs; it needs 8 GB")
    parser.add_argument("--only", action="append", choices=measures)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpora = homes.Corpora(options.generator.resolve(), (options.work or Path(scratch)).resolve())
        bench = Bench(corpora, str(options.agentsview.resolve()))
        print("| Measure | Pantheon | agentsview | Ratio | Aim: at most |\n|---|---|---|---|---|")
        missed = False
        for row in (row for name in options.only or measures for row in measures[name](bench)):
            print(line := _line(*row), flush=True)
            missed |= "**missed**" in line
    return missed


if __name__ == "__main__":
    sys.exit(main())
