"""Measures how long a client waits for each hook, with the tray running and without it.

Run it on a desktop with a tray: tests/desktop-session python benchmarks/hooks.py
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import make_parser, milliseconds_since, p95, throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.server.address import running_address

RUNS = 30
MEDIAN_LIMIT_MS = 200
PROMPTS = 60
COMMANDS_PER_PROMPT = 5
LINES_PER_OUTPUT = 60
SUMMARY_SECONDS = 0.5  # A real model takes far longer to write a compaction's summary.
SERVER_LOAD_SECONDS = 3  # The tray loads its server only after it has published the address.
POLL_SECONDS = 0.1

Payload = dict[str, object]
Timings = dict[str, list[float]]
"""The milliseconds that each run took, by the name of its case."""


class Case(NamedTuple):
    """One call of a hook, and what happens in the session before it."""

    name: str
    event: str
    payload: Payload
    prepare: Callable[[], object]


class HookTimer:
    """Runs hooks as Claude Code does: the installed command, through a shell, with new turns to archive."""

    def __init__(self, home: Path, app: Pantheon, session: ClaudeTranscript) -> None:
        self._app = app
        self._session = session
        self._hooks = json.loads((home / ".claude" / "settings.json").read_bytes())["hooks"]
        self._payload: Payload = {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path)}

    def measure(self) -> Timings:
        """Time every case `RUNS` times."""
        return {case.name: [self._time_once(case) for _ in range(RUNS)] for case in self._cases()}

    def _cases(self) -> list[Case]:
        payload = self._payload
        reply = partial(self._session.reply, "Done.")
        run_command = partial(self._session.run, "make", "ok")
        hand_off = partial(self._app.handoff, self._session.id, commit=False)
        return [
            Case("A prompt", "UserPromptSubmit", payload, reply),
            Case("The end of a turn", "Stop", payload | {"context_window": {"context_window_size": 10**6}}, reply),
            Case("Before a compaction", "PreCompact", payload, run_command),
            Case("After a compaction", "SessionStart", payload | {"source": "compact"}, self._compact),
            Case("A handoff's delivery", "SessionStart", payload | {"session_id": "new"}, hand_off),
        ]

    def _time_once(self, case: Case) -> float:
        case.prepare()
        start = time.perf_counter()
        output = self._run_hook(case.event, case.payload)
        elapsed_ms = milliseconds_since(start)

        expects_output = case.event == "SessionStart"
        assert bool(output) == expects_output, case.name
        return elapsed_ms

    def _compact(self) -> None:
        self._run_hook("PreCompact", self._payload)
        time.sleep(SUMMARY_SECONDS)
        self._session.compact("We are making the reports faster.")

    def _run_hook(self, event: str, payload: Payload) -> bytes:
        """Run the command that is installed for an event, and return what it printed."""
        command = self._hooks[event][0]["hooks"][0]["command"]
        return subprocess.run(command, shell=True, input=json.dumps(payload).encode(), capture_output=True).stdout


def write_session(home: Path) -> ClaudeTranscript:
    """Write a long session in which every prompt has a rule."""
    session = ClaudeTranscript(home)
    output = "A line of the test's output\n" * LINES_PER_OUTPUT
    for number in range(PROMPTS):
        session.prompt(f"Make the report for region {number} load faster. Never drop the column total_{number}.")
        for step in range(COMMANDS_PER_PROMPT):
            session.run(f"pytest tests/region_{number}.py -k step{step}", output)
        session.reply(f"The report for region {number} now uses an index, and its tests pass.")
    return session


def measure_with_tray(app: Pantheon, timer: HookTimer) -> Timings:
    """Start the tray, time the hooks that it now answers, and stop the tray."""
    with subprocess.Popen([sys.executable, "-m", "pantheon_desktop"]) as tray:
        while not running_address(app.locations.run):
            time.sleep(POLL_SECONDS)
        time.sleep(SERVER_LOAD_SECONDS)
        timings = timer.measure()
        tray.terminate()
    return timings


def print_table(with_tray: Timings, without_tray: Timings) -> None:
    """Print the timings as a Markdown table."""
    print("| Hook | With the tray: median | p95 | Without: median |")
    print("|---|---|---|---|")
    for name, times in with_tray.items():
        median_without = statistics.median(without_tray[name])
        print(f"| {name} | {statistics.median(times):.0f} ms | {p95(times):.0f} ms | {median_without:.0f} ms |")


def main() -> int:
    """Run the benchmark, and return 1 if any hook's median with the tray is over the limit."""
    make_parser(__doc__).parse_args()
    with throw_away_home() as home:
        os.environ["PANTHEON_HOME"] = str(home / "pantheon")
        app = Pantheon()
        session = write_session(home)
        app.scan()
        app.clients.connect("claude-code")
        app.paths()["layout"][0].touch()  # Otherwise the tray would open its window, as on a first run.

        timer = HookTimer(home, app, session)
        without_tray = timer.measure()
        with_tray = measure_with_tray(app, timer)

    print_table(with_tray, without_tray)
    slowest_ms = max(statistics.median(times) for times in with_tray.values())
    return 1 if slowest_ms > MEDIAN_LIMIT_MS else 0


if __name__ == "__main__":
    sys.exit(main())
