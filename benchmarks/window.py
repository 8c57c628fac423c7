"""Times the window on 10,000 sessions, one of which has 50,000 turns. It runs in a throw-away home.

A stall is the longest time for which the event loop could not run a timer that is due every 5 ms.
Run it on a desktop with a tray: tests/desktop-session python benchmarks/window.py
"""

import argparse
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness import make_parser, throw_away_home
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QAbstractSlider, QApplication
from window_data import LONG_SESSION_ID, build_archive, write_hidden_sessions

from pantheon_desktop import Pantheon
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.tray import Tray

STALL_LIMIT_MS = 100
TICK_MS = 5
STEP_TIMEOUT_SECONDS = 300
TRAY_WARM_UP_SECONDS = 2.5

SCROLL_FRAMES = 240
FRAME_SECONDS = 0.016
FRAMES_PER_JUMP = 40
FRAMES_PER_PAGE = 5
FRAMES_BEFORE_DRAGGING = 200

KEY_SECONDS = 0.08
HESITATION_SECONDS = 0.25
KEYS_PER_HESITATION = 4
AFTER_TYPING_SECONDS = 0.3
MATCHES_VISITED = 10
MATCH_SECONDS = 0.1
PREVIEW_SECONDS = 0.2

Condition = Callable[[], object]
Script = Iterator[Condition]
"""A generator that acts on the window, and yields each condition that it must wait for."""


class Timing(NamedTuple):
    """How long a script took, and the event loop's longest stall meanwhile."""

    total_ms: float
    stall_ms: float


def time_script(script: Script) -> Timing:
    """Run the event loop until the script ends. The script advances on a tick at which its condition holds."""
    loop = QEventLoop()
    start = time.perf_counter()
    last_tick = start
    longest_gap = 0.0
    condition: Condition | None = None

    def tick() -> None:
        nonlocal last_tick, longest_gap, condition
        now = time.perf_counter()
        longest_gap = max(longest_gap, now - last_tick)
        last_tick = now
        if now - start > STEP_TIMEOUT_SECONDS:
            sys.exit("Timed out waiting for the window.")

        if condition is None or condition():
            try:
                condition = next(script)
            except StopIteration:
                loop.quit()

    timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    return Timing(total_ms=(last_tick - start) * 1000, stall_ms=longest_gap * 1000)


def pause(seconds: float) -> Condition:
    """Return a condition that holds once so many seconds have passed."""
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def scroll(bar: QAbstractSlider) -> Script:
    """Scroll upwards by lines and by pages with a jump now and then, and finally drag the slider about."""
    rng = random.Random(1)
    for frame in range(SCROLL_FRAMES):
        if frame % FRAMES_PER_JUMP == 0 or frame > FRAMES_BEFORE_DRAGGING:
            bar.setSliderPosition(rng.randrange(bar.maximum()))
            bar.triggerAction(bar.SliderAction.SliderMove)

        if frame % FRAMES_PER_PAGE == 0:
            bar.triggerAction(bar.SliderAction.SliderPageStepSub)
        else:
            bar.triggerAction(bar.SliderAction.SliderSingleStepSub)
        yield pause(FRAME_SECONDS)


class WindowDriver:
    """Uses the window as a person would. Each step is a script, whose name labels its row in the output."""

    def __init__(self, tray: Tray, home: Path, hidden_sessions: Path) -> None:
        self._tray = tray
        self._home = home
        self._hidden_sessions = hidden_sessions

    def steps(self) -> list[Callable[[], Script]]:
        """Return the steps in the order in which they must run."""
        return [
            self.open,
            self.open_to_the_last_turn,
            self.draw_the_chart,
            self.scroll_the_timeline,
            self.scroll_the_transcript,
            self.search_as_typed,
            self.find_in_the_session,
            self.preview_the_handoff,
            self.scroll_while_scanning,
        ]

    def open(self) -> Script:
        """Open the window, and wait until the timeline has rows."""
        self.window = self._tray.open_window()
        self._workspace = self.window.workspace
        self._reader = self._workspace.session_pane
        yield lambda: self._workspace.timeline_pane.arrangement.rows

    def open_to_the_last_turn(self) -> Script:
        """Wait until the long session's last turn is laid out."""
        view = self._reader.transcript
        yield lambda: self._reader.session_id == LONG_SESSION_ID and view.outline and view.card_layout(view.reading_row)

    def draw_the_chart(self) -> Script:
        """Wait until the context chart has its data."""
        yield lambda: self._reader.header.chart_view.chart

    def scroll_the_timeline(self) -> Script:
        """Scroll through the list of sessions."""
        yield from scroll(self._workspace.timeline_pane.list.verticalScrollBar())

    def scroll_the_transcript(self) -> Script:
        """Scroll through the long session."""
        yield from scroll(self._reader.transcript.verticalScrollBar())

    def search_as_typed(self) -> Script:
        """Type a name and then a question into the search box, and wait for the results of each."""
        results = self._workspace.search_pane
        for query in ("cartQueue", "why is the taxJob now in the mail queue?"):
            for length in range(1, len(query) + 1):
                self.window.search_box.setText(query[:length])
                hesitates = length % KEYS_PER_HESITATION == 0
                yield pause(HESITATION_SECONDS if hesitates else KEY_SECONDS)
            yield pause(AFTER_TYPING_SECONDS)
            yield lambda: results.rows and not results.is_busy
        self.window.search_box.clear()

    def find_in_the_session(self) -> Script:
        """Find a line of code in the long session, and step through the first matches."""
        find_bar = self._reader.find_bar
        find_bar.open()
        find_bar.query_box.setText("return x + 11")
        yield lambda: " of " in find_bar.count_label.text()
        for _ in range(MATCHES_VISITED):
            find_bar.step(1)
            yield pause(MATCH_SECONDS)
        find_bar.dismiss()

    def preview_the_handoff(self) -> Script:
        """Open the long session's handoff, and close it again."""
        self._workspace.show_handoff(True)
        yield lambda: self._workspace.handoff_pane.state
        yield pause(PREVIEW_SECONDS)
        self._workspace.show_handoff(False)

    def scroll_while_scanning(self) -> Script:
        """Give the tray new session files, and scroll the transcript until all of them are in the timeline."""
        timeline = self._workspace.timeline_pane
        new_files = list(self._hidden_sessions.glob("projects/*/*"))
        expected_total = timeline.arrangement.total + len(new_files)
        self._hidden_sessions.rename(self._home / ".claude")
        while timeline.arrangement.total < expected_total:
            yield from self.scroll_the_transcript()


def parse_arguments() -> argparse.Namespace:
    """Return the command line's options."""
    parser = make_parser(__doc__)
    parser.add_argument("--sessions", type=int, default=10_000, help="how many sessions to generate")
    parser.add_argument("--turns", type=int, default=50_000, help="how many turns the long session has")
    parser.add_argument(
        "--scan",
        type=int,
        default=10,
        metavar="MB",
        help="how much to scan while scrolling; the tray starts another process for more than 16 MB",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the archive here, and reuse it next time")
    return parser.parse_args()


def run_steps(driver: WindowDriver) -> list[str]:
    """Run every step and print its row, and return the names of the steps that stalled for too long."""
    print(f"{QApplication.platformName():<26}{'took, ms':>10}{'longest stall, ms':>20}")
    stalled = []
    for step in driver.steps():
        name = step.__name__.replace("_", " ")
        timing = time_script(step())
        print(f"{name:<26}{timing.total_ms:>10,.0f}{timing.stall_ms:>20,.0f}", flush=True)
        # Until the window has opened, there is nothing for the user to see stall.
        if timing.stall_ms > STALL_LIMIT_MS and step != driver.open:
            stalled.append(name)
    return stalled


def main() -> None:
    """Run the benchmark, and exit with an error if the window stalled for longer than the limit."""
    arguments = parse_arguments()
    with throw_away_home() as home:
        locations = Locations.find(arguments.keep or home / "pantheon")
        if not locations.vault.exists():
            build_archive(locations, arguments.sessions, arguments.turns)
        locations.window_layout.write_text(f"[General]\nsession={LONG_SESSION_ID}\n", encoding="utf-8")
        hidden_sessions = write_hidden_sessions(home, arguments.scan)

        _qt = QApplication([])
        app = Pantheon(locations.home)
        controller = Controller(app)
        tray = Tray(app, controller)
        controller.start()
        time_script(iter([lambda: not controller.snapshot.loading, pause(TRAY_WARM_UP_SECONDS)]))
        if tray.window:  # The window opens by itself where there is no panel for the icon.
            sys.exit("Run this on a desktop with a tray, such as tests/desktop-session.")

        driver = WindowDriver(tray, home, hidden_sessions)
        stalled = run_steps(driver)
        driver.window.close()
        controller.stop()

    if stalled:
        sys.exit(f"Stalled for over {STALL_LIMIT_MS} ms: {', '.join(stalled)}")


if __name__ == "__main__":
    main()
