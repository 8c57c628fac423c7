"""Takes the measures that must run inside a tray's process, and prints their figures as a JSON object.

The speed benchmark starts this script in the home that is to be measured.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import runpy
import statistics
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from pantheon_desktop import Pantheon
from pantheon_desktop.cli import reduce_garbage_collection
from pantheon_desktop.ui.controller import Controller, Notice
from pantheon_desktop.ui.tray import Tray

Figures = dict[str, float]

TURN_ROUNDS = 9
LATER_CLICKS = 18

# The simulated hour. Its times are in simulated seconds, which pass `SPEED_UP` times as fast as real ones.
SPEED_UP = 20
AGENTS = 3
STEP_SECONDS = 4
STEPS_PER_HOUR = 3600 // STEP_SECONDS
STEPS_PER_HANDOFF = 300 // STEP_SECONDS
STEPS_PER_SAMPLE = STEPS_PER_HOUR // 3
STEPS_PER_PROMPT = 8
TOKENS_PER_STEP = 800
COMPACT_ABOVE_TOKENS = 155_000
TOKENS_AFTER_COMPACTION = 25_000

SETTLE_SECONDS = 2
POLL_SECONDS = 0.005
TIMEOUT_SECONDS = 120
TAIL_BYTES = 2**16  # This holds at least the last line of a generated session.


class Sizes(NamedTuple):
    """The size of the vault with its git history, and of the text that it holds."""

    vault_bytes: int
    text_bytes: int


class Agent:
    """Appends to a session's file as its client would.

    `session` is a session of the corpus generator's, which buffers its lines. With no `path`, it starts a new file.
    """

    def __init__(self, session: Any, path: Path | None = None) -> None:
        self.session = session
        self._path = path or Path.home() / session.begin()
        self._path.parent.mkdir(parents=True, exist_ok=True)

    def write_exchange(self, prompt: str) -> None:
        """Write a prompt, one step of work and a reply."""
        with self._writing() as session:
            session.prompt(prompt)
            session.step()
            session.reply(session.text.prose(5))

    def write_step(self, step: int) -> None:
        """Write one step of work, after a new prompt or a compaction if either is due."""
        with self._writing() as session:
            session.tokens += TOKENS_PER_STEP
            if step % STEPS_PER_PROMPT == 0:
                session.reply(session.speech("assistant", 10))
                session.prompt(session.speech("user", 3))
            if session.tokens > COMPACT_ABOVE_TOKENS:
                session.compact(session.text.prose(90))
                session.tokens = TOKENS_AFTER_COMPACTION
            session.step()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Any]:
        """Yield the session with its clock set to now, and then append the lines that it has buffered."""
        self.session.now = datetime.now(UTC)
        yield self.session
        with self._path.open("a", encoding="utf-8") as file:
            file.writelines(self.session.out)
        self.session.out.clear()


class LiveTray:
    """A tray in this process. Each public method is one measure."""

    def __init__(self, generator: str) -> None:
        self._generator = runpy.run_path(generator)
        self._text = self._generator["Text"](random.Random())
        self._app = Pantheon()
        self._controller = Controller(self._app)
        self._tray = Tray(self._app, self._controller)
        self._notices: list[Notice] = []
        self._controller.notice_posted.connect(self._notices.append)

    def turns(self) -> Figures:
        """Return the longest time that a new turn took to be shown and found."""
        with self._in_the_longest_session() as agent:
            times_ms = [self._time_new_turn(agent) for _ in range(TURN_ROUNDS)]
        return {"worst_ms": max(times_ms)}

    def clicks(self) -> Figures:
        """Return the time of the process's first handoff, and the median of later ones.

        Each click follows a new turn, and comes with no warning: the menu is not opened first.
        """
        times_ms = []
        with self._in_the_longest_session() as agent:
            for _ in range(1 + LATER_CLICKS):
                self._time_new_turn(agent)
                times_ms.append(self._time_click())
        return {"first_ms": times_ms[0], "median_ms": statistics.median(times_ms[1:])}

    def hour(self) -> Figures:
        """Simulate an hour of work, and return how the tray's memory and the vault grew over its thirds.

        Three agents take a step every four seconds, and every five minutes there is a question and a handoff.
        """
        self._speed_up_watcher()
        agents = [Agent(self._new_session()) for _ in range(AGENTS)]
        memory_samples = []
        size_samples = [Sizes(vault_bytes=0, text_bytes=0)]

        self._controller.start()
        for step in range(STEPS_PER_HOUR):
            for agent in agents:
                agent.write_step(step)
            _pause(STEP_SECONDS / SPEED_UP)

            steps_done = step + 1
            if steps_done % STEPS_PER_HANDOFF == 0:
                self._app.retrieve(self._text.prose(1))
                self._time_click()
            if steps_done % STEPS_PER_SAMPLE == 0:
                _pause(SETTLE_SECONDS)
                memory_samples.append(psutil.Process().memory_info().rss)
                size_samples.append(self._sizes())
        self._controller.stop()

        growths = [_vault_growth(before, after) for before, after in itertools.pairwise(size_samples)]
        return {
            "memory_ratio": memory_samples[-1] / memory_samples[0],
            "mean_growth": statistics.mean(growths),
            "growth_ratio": growths[-1] / growths[0],
        }

    def _new_session(self) -> Any:
        return self._generator["Claude"](self._text, "/work/live", [])

    def _speed_up_watcher(self) -> None:
        """Shorten the watcher's delays, so that it works as often in a simulated hour as in a real one."""
        watcher = self._controller._watcher
        pace = watcher.pace
        watcher.pace = replace(
            pace,
            gather=pace.gather / SPEED_UP,
            tick=pace.tick / SPEED_UP,
            rescan=pace.rescan / SPEED_UP,
            idle=pace.idle / SPEED_UP,
        )

    def _sizes(self) -> Sizes:
        vault_bytes = sum(path.stat().st_size for path in self._app.locations.vault.rglob("*") if path.is_file())
        with self._app._archive.reading() as reader:
            pointers = reader.turns.pointers("1")  # The condition that every turn meets.
            text_bytes = sum(len(reader.turns.read_full(pointer).text.encode()) for pointer in pointers)
        return Sizes(vault_bytes, text_bytes)

    @contextlib.contextmanager
    def _in_the_longest_session(self) -> Iterator[Agent]:
        """Run the tray, and yield an agent that continues the longest session. Its file is cut back afterwards."""
        path = max(Path.home().glob(".claude/projects/*/*.jsonl"), key=os.path.getsize)
        original_size = path.stat().st_size
        last_record = _last_record(path)
        session = self._new_session()
        session.id = path.stem
        session.cwd = last_record["cwd"]
        session.parent = last_record["uuid"]

        self._controller.start()
        _wait_until(lambda: not self._controller.snapshot.loading)
        try:
            yield Agent(session, path)
        finally:
            self._controller.stop()
            os.truncate(path, original_size)

    def _time_new_turn(self, agent: Agent) -> float:
        """Return the milliseconds from writing a prompt until the tray's menu has changed and a search finds it."""
        _pause(SETTLE_SECONDS)
        shown_before = self._tray.menu._snapshot.current
        prompt = f"Now look at {uuid.uuid4().hex[:12]}"

        start = time.perf_counter()
        agent.write_exchange(prompt)
        _wait_until(lambda: self._tray.menu._snapshot.current != shown_before)
        assert self._app.search(prompt).hits
        return (time.perf_counter() - start) * 1000

    def _time_click(self) -> float:
        """Return the milliseconds from a click on the menu's first entry until the handoff is copied."""
        self._notices.clear()
        start = time.perf_counter()
        self._tray.menu.defaultAction().trigger()
        _wait_until(lambda: bool(self._notices))
        assert self._notices[0].title == "Handoff copied", self._notices
        return (time.perf_counter() - start) * 1000


def _vault_growth(before: Sizes, after: Sizes) -> float:
    """Return by how many bytes the vault grew for each new byte of text."""
    return (after.vault_bytes - before.vault_bytes) / (after.text_bytes - before.text_bytes)


def _last_record(path: Path) -> Any:
    with path.open("rb") as file:
        file.seek(-TAIL_BYTES, os.SEEK_END)
        return json.loads(file.readlines()[-1])


def _pause(seconds: float) -> None:
    """Run the event loop for a while."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "Timed out waiting for the tray."
        _pause(POLL_SECONDS)


if __name__ == "__main__":
    measures = {"turns": LiveTray.turns, "clicks": LiveTray.clicks, "hour": LiveTray.hour}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("generator", help="the script that generates the corpora")
    arguments = parser.parse_args()

    reduce_garbage_collection()  # As the `pantheon` command does.
    qt = QApplication([])
    tray = LiveTray(arguments.generator)
    print(json.dumps(measures[arguments.measure](tray)))
