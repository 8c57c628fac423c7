"""How long a client waits for each hook, with the tray running and without it.

usage: tests/desktop-session python benchmarks/hooks.py
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.server.address import running

RUNS, PROMPTS, LIMIT_MS = 30, 60, 200
SUMMARY_SECONDS = 0.5  # A real model takes far longer.


def measure(home: Path, app: Pantheon, session: ClaudeTranscript) -> dict[str, list[float]]:
    """Each runs as the client runs it: the installed command, through a shell, with more to archive."""
    hooks = json.loads((home / ".claude" / "settings.json").read_bytes())["hooks"]
    own: dict[str, object] = {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path)}

    def run(event: str, payload: dict[str, object]) -> bytes:
        command = hooks[event][0]["hooks"][0]["command"]
        return subprocess.run(command, shell=True, input=json.dumps(payload).encode(), capture_output=True).stdout

    def compact() -> None:
        run("PreCompact", own)
        time.sleep(SUMMARY_SECONDS)
        session.compact("We are making the reports faster.")

    cases: dict[str, tuple[str, dict[str, object], Callable[[], object]]] = {
        "A prompt": ("UserPromptSubmit", own, lambda: session.reply("Done.")),
        "The end of a turn": (
            "Stop",
            own | {"context_window": {"context_window_size": 10**6}},
            lambda: session.reply("Done."),
        ),
        "Before a compaction": ("PreCompact", own, lambda: session.run("make", "ok")),
        "After a compaction": ("SessionStart", own | {"source": "compact"}, compact),
        "A handoff's delivery": (
            "SessionStart",
            own | {"session_id": "new"},
            lambda: app.handoff(session.id, commit=False),
        ),
    }
    times: dict[str, list[float]] = {}
    for name, (event, payload, prepare) in cases.items():
        for _ in range(RUNS):
            prepare()
            start = time.perf_counter()
            said = run(event, payload)
            times.setdefault(name, []).append((time.perf_counter() - start) * 1000)
            assert bool(said) == (event == "SessionStart"), name
    return times


def main() -> int:
    with throw_away_home() as home:
        os.environ["PANTHEON_HOME"] = str(home / "pantheon")
        app, session = Pantheon(), ClaudeTranscript(home)
        for number in range(PROMPTS):
            session.prompt(f"Make the report for region {number} load faster. Never drop the column total_{number}.")
            for step in range(5):
                session.run(f"pytest tests/region_{number}.py -k step{step}", "A line of the test's output\n" * 60)
            session.reply(f"The report for region {number} now uses an index, and its tests pass.")
        app.scan()
        app.clients.connect("claude-code")
        app.paths()["layout"][0].touch()
        alone = measure(home, app, session)
        with subprocess.Popen([sys.executable, "-m", "pantheon_desktop"]) as tray:
            while not running(app.locations.run):
                time.sleep(0.1)
            time.sleep(3)  # It loads the server after it has published the address.
            relayed = measure(home, app, session)
            tray.terminate()
    print("| Hook | With the tray: median | p95 | Without: median |\n|---|---|---|---|")
    for name, times in relayed.items():
        figures = statistics.median(times), statistics.quantiles(times, n=20)[-1], statistics.median(alone[name])
        print(f"| {name} | " + " | ".join(f"{figure:.0f} ms" for figure in figures) + " |")
    return max(map(statistics.median, relayed.values())) > LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
