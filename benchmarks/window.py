"""Times the window on 10,000 sessions, one of them with 50,000 turns. It runs in a throw-away home.

A stall is the longest time for which the event loop could not run a timer that is due every 5 ms.
"""

import argparse
import random
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import throw_away_home
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QAbstractSlider, QApplication

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Fact, Session, Space, Turn
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.tray import Tray

LONGEST_STALL_MS = 100
LARGE = derive_id("session", "0")
WORDS = [
    a + b for a in "cart tax mail auth feed log pay ship user order".split() for b in ("", "s", "_id", "Job", "Queue")
]
Script = Iterator[Callable[[], object] | None]
"""Each step is taken on a turn of the event loop. It can name something to wait for."""


def prose(rng: random.Random, words: int) -> str:
    return " ".join(
        rng.choice(WORDS) if rng.random() < 0.4 else rng.choice(["the", "is", "now", "and"]) for _ in range(words)
    )


def exchange(rng: random.Random, calls: int) -> Iterator[Turn]:
    yield Turn(kind="prompt", text=f"Fix {prose(rng, 20)}.")
    for _ in range(calls):
        call, path = derive_id(str(rng.random())), f"src/{rng.choice(WORDS)}.py"
        change = f"{path}\n@@\n-{prose(rng, 9)}\n+{prose(rng, 9)}"
        yield Turn(kind="tool_call", tool="Edit", action="edit", subject=path, files=(path,), call=call, text=change)
        yield Turn(kind="tool_result", call=call, text="\n".join(prose(rng, 10) for _ in range(rng.randint(1, 20))))
    code = "\n".join(f"def {rng.choice(WORDS)}(x):\n    return x + {line}" for line in range(rng.randint(1, 12)))
    yield Turn(kind="reply", text=f"**Done.** {prose(rng, 60)}\n\n- {prose(rng, 12)}\n\n```python\n{code}\n```")


def records_of(number: int, turns: int, end: datetime) -> list[Turn | Fact]:
    rng = random.Random(number)
    said = [turn for _ in range(max(1, turns // 20)) for turn in exchange(rng, min(9, turns // 2 - 1))]
    records: list[Turn | Fact] = []
    for at, turn in enumerate(said):
        turn.id, turn.parent = derive_id(str(number), str(at)), said[at - 1].id if at else None
        turn.time = end - timedelta(seconds=len(said) - at)
        turn.seq = round(turn.time.timestamp() * 1000)
        size = Fact(id=turn.id, seq=turn.seq + 1, name="tokens", value=20_000 + at * 37 % 160_000)
        records += [turn, size] if turn.kind in ("tool_call", "reply") else [turn]
    return records


def build(locations: Locations, sessions: int, turns: int) -> None:
    """Straight into the archive, as scanning so many files is another benchmark's matter."""
    archive, now = Archive(locations), datetime.now(UTC)
    with archive.writing() as writer:
        for number in range(40):
            writer.add_place(Space(id=derive_id("space", str(number)), name=f"app-{number}", folder=f"/work/{number}"))
        for number in range(sessions):
            header = Session(
                id=derive_id("session", str(number)),
                client=("claude-code", "codex", "pi")[number % 3],
                native_id=f"native-{number}",
                space=derive_id("space", str(number % 40)),
                cwd="/work",
            )
            writer.append(header, records_of(number, 6 if number else turns, now - timedelta(hours=number * 1.7)))
    archive.seal_and_commit("The benchmark's sessions")


def timed(script: Script) -> tuple[float, float]:
    """How long it took and the longest stall, in milliseconds."""
    loop, timer = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    started = last = time.perf_counter()
    longest = 0.0
    awaited: Callable[[], object] | None = None

    def tick() -> None:
        nonlocal last, longest, awaited
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        if now - started > 300:
            sys.exit("The window never got there.")
        if not awaited or awaited():
            try:
                awaited = next(script)
            except StopIteration:
                loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    return (last - started) * 1000, longest * 1000


def pause(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


class Drive:
    def __init__(self, tray: Tray, home: Path) -> None:
        self._tray, self._home = tray, home

    def open(self) -> Script:
        self.window = self._tray.open_window()
        self.space, self.view = self.window.workspace, self.window.workspace.reader.view
        yield lambda: self.space.timeline.arrangement.rows

    def open_to_the_last_turn(self) -> Script:
        yield lambda: self.space.reader.session == LARGE and self.view.outline and self.view.sheet(self.view.here)

    def draw_the_chart(self) -> Script:
        yield lambda: self.space.reader.header.chart.chart

    def scroll_the_timeline(self) -> Script:
        yield from self._scroll(self.space.timeline.list.verticalScrollBar())

    def scroll_the_transcript(self) -> Script:
        yield from self._scroll(self.view.verticalScrollBar())

    def _scroll(self, bar: QAbstractSlider) -> Script:
        """By the wheel, by pages, and by dragging."""
        rng = random.Random(1)
        for step in range(240):
            if step % 40 == 0 or step > 200:
                bar.setSliderPosition(rng.randrange(bar.maximum()))
                bar.triggerAction(bar.SliderAction.SliderMove)
            bar.triggerAction(
                bar.SliderAction.SliderPageStepSub if step % 5 == 0 else bar.SliderAction.SliderSingleStepSub
            )
            yield pause(0.016)

    def search_as_typed(self) -> Script:
        for query in ("cartQueue", "why is the taxJob now in the mail queue?"):
            for end in range(1, len(query) + 1):
                self.window.search.setText(query[:end])
                yield pause(0.25 if end % 4 == 0 else 0.08)
            yield pause(0.3)
            yield lambda: self.space.results.rows and not self.space.results.is_busy
        self.window.search.clear()

    def find_in_the_session(self) -> Script:
        bar = self.space.reader.find_bar
        bar.open()
        bar.box.setText("return x + 11")
        yield lambda: " of " in bar.count.text()
        for _ in range(10):
            bar.step(1)
            yield pause(0.1)
        bar.dismiss()

    def preview_the_handoff(self) -> Script:
        self.space.show_handoff(True)
        yield lambda: self.space.handoff.state
        yield pause(0.2)
        self.space.show_handoff(False)

    def scroll_while_scanning(self) -> Script:
        total = self.space.timeline.arrangement.total
        (self._home / "waiting").rename(self._home / ".claude")
        while self.space.timeline.arrangement.total < total + len(list((self._home / ".claude/projects").glob("*/*"))):
            yield from self._scroll(self.view.verticalScrollBar())


def write_waiting(home: Path, megabytes: int) -> None:
    """Sessions for the tray to find while the window is in use."""
    rng = random.Random(2)
    for number in range(megabytes):
        session = ClaudeTranscript(
            home / "new", f"/work/{number}", str(time.time()), datetime.now(UTC) - timedelta(days=1)
        )
        while session.path.stat().st_size < 1_000_000:
            session.prompt(prose(rng, 20))
            session.run("make test", prose(rng, 3000))
    (home / "new" / ".claude").rename(home / "waiting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=50_000)
    parser.add_argument("--scan", type=int, default=10, metavar="MB", help="over 16 MB is read by another process")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the archive here, and use it again")
    arguments = parser.parse_args()
    with throw_away_home() as home:
        locations = Locations.find(arguments.keep or home / "pantheon")
        if not locations.vault.exists():
            build(locations, arguments.sessions, arguments.turns)
        locations.layout.write_text(f"[General]\nsession={LARGE}\n", encoding="utf-8")
        write_waiting(home, arguments.scan)
        qt, app = QApplication([]), Pantheon(locations.home)
        controller = Controller(app)
        tray = Tray(app, controller)
        controller.start()
        timed(iter([lambda: not controller.snapshot.loading, pause(2.5)]))  # The tray has been running for a while.
        if tray.window:  # It opened by itself, as there is no panel here.
            sys.exit("Run this on a desktop with a tray, such as tests/desktop-session.")
        drive = Drive(tray, home)
        print(f"{qt.platformName():<26}{'took, ms':>10}{'longest stall, ms':>20}")
        stalls = {}
        for name in (name for name in vars(Drive) if not name.startswith("_")):
            took, stall = timed(getattr(drive, name)())
            print(f"{name.replace('_', ' '):<26}{took:>10,.0f}{stall:>20,.0f}", flush=True)
            stalls[name] = stall
        drive.window.close()
        controller.stop()
    # Until the first step ends there is no window to stall.
    if slow := [name for name, stall in list(stalls.items())[1:] if stall > LONGEST_STALL_MS]:
        sys.exit(f"Stalled for over {LONGEST_STALL_MS} ms: {', '.join(slow)}")


if __name__ == "__main__":
    main()
