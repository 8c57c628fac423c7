"""Measures that need to be inside a running tray. It prints a JSON list of figures.

usage: live.py turns|clicks|hour MAKE_CORPUS.py, in the home to be measured
"""

import contextlib
import itertools
import json
import os
import random
import runpy
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from pantheon_desktop import Pantheon
from pantheon_desktop.cli import collect_garbage_seldom
from pantheon_desktop.ui.controller import Controller, Notice
from pantheon_desktop.ui.tray import Tray

ROUNDS = 9
SPEED, STEP_SECONDS, AGENTS = 20, 4, 3


class Agent:
    """Appends to a session as its client would."""

    def __init__(self, made: dict[str, Any], text: Any, path: Path | None = None) -> None:
        self.session = made["Claude"](text, "/work/live", [])
        self.path = path or Path.home() / self.session.begin()
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def write(self, do: Callable[[Any], object]) -> None:
        self.session.now = datetime.now(UTC)
        do(self.session)
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(self.session.out)
        self.session.out.clear()

    def carry_on(self, step: int) -> None:
        session = self.session
        session.tokens += 800
        if step % 8 == 0:
            session.reply(session.speech("assistant", 10))
            session.prompt(session.speech("user", 3))
        if session.tokens > 155_000:
            session.compact(session.text.prose(90))
            session.tokens = 25_000
        session.step()


class Live:
    def __init__(self, generator: str) -> None:
        self.made = runpy.run_path(generator)
        self.text = self.made["Text"](random.Random())
        self.app = Pantheon()
        self.controller = Controller(self.app)
        self.tray = Tray(self.app, self.controller)
        self.notices: list[Notice] = []
        self.controller.noticed.connect(self.notices.append)

    def turns(self) -> list[float]:
        with self._in_the_longest_session() as agent:
            return [max(self._type(agent) for _ in range(ROUNDS))]

    def clicks(self) -> list[float]:
        """Time clicks with no warning, each after a new turn: the process's first, and the median of the rest."""
        times = []
        with self._in_the_longest_session() as agent:
            for _ in range(1 + 2 * ROUNDS):
                self._type(agent)
                times.append(self._click())
        return [times[0], statistics.median(times[1:])]

    def hour(self) -> list[float]:
        """Three agents take a step every four seconds. Each five minutes has a question and a handoff."""
        watcher = self.controller._watcher
        watcher.pace = replace(
            watcher.pace, **{name: getattr(watcher.pace, name) / SPEED for name in ("gather", "tick", "rescan", "idle")}
        )
        agents = [Agent(self.made, self.text) for _ in range(AGENTS)]
        self.controller.start()
        memory, sizes, steps = [], [(0, 0)], 3600 // STEP_SECONDS
        for step in range(1, steps + 1):
            for agent in agents:
                agent.write(lambda _, agent=agent, step=step: agent.carry_on(step - 1))  # type: ignore[misc]
            _pause(STEP_SECONDS / SPEED)
            if step % (300 // STEP_SECONDS) == 0:
                self.app.retrieve(self.text.prose(1))
                self._click()
            if step % (steps // 3) == 0:
                _pause(2)
                memory.append(psutil.Process().memory_info().rss)
                sizes.append(self._sizes())
        self.controller.stop()
        growth = [(vault - was) / (text - had) for (was, had), (vault, text) in itertools.pairwise(sizes)]
        return [memory[0], memory[-1], *growth]

    def _sizes(self) -> tuple[int, int]:
        """Of the vault, and of the text that it holds."""
        vault = sum(path.stat().st_size for path in self.app.locations.vault.rglob("*") if path.is_file())
        with self.app._archive.reading() as reader:
            pointers = reader.turns.pointers("1")
            return vault, sum(len(reader.turns.whole(pointer).text.encode()) for pointer in pointers)

    @contextlib.contextmanager
    def _in_the_longest_session(self) -> Iterator[Agent]:
        """What is added to its file is taken off afterwards."""
        path = max(Path.home().glob(".claude/projects/*/*.jsonl"), key=os.path.getsize)
        size, agent = path.stat().st_size, Agent(self.made, self.text, path)
        with path.open("rb") as file:
            file.seek(-(2**16), os.SEEK_END)
            last = json.loads(file.readlines()[-1])
        agent.session.id, agent.session.cwd, agent.session.parent = path.stem, last["cwd"], last["uuid"]
        self.controller.start()
        _until(lambda: not self.controller.snapshot.loading)
        try:
            yield agent
        finally:
            self.controller.stop()
            os.truncate(path, size)

    def _type(self, agent: Agent) -> float:
        _pause(2)
        before = self.tray.menu._snapshot.current
        words, start = f"Now look at {uuid.uuid4().hex[:12]}", time.perf_counter()
        agent.write(lambda session: (session.prompt(words), session.step(), session.reply(self.text.prose(5))))
        _until(lambda: self.tray.menu._snapshot.current != before)
        assert self.app.search(words).hits
        return (time.perf_counter() - start) * 1000

    def _click(self) -> float:
        self.notices.clear()
        start = time.perf_counter()
        self.tray.menu.defaultAction().trigger()
        _until(lambda: bool(self.notices))
        assert self.notices[0].title == "Handoff copied", self.notices
        return (time.perf_counter() - start) * 1000


def _pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def _until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        _pause(0.005)


if __name__ == "__main__":
    collect_garbage_seldom()
    application = QApplication([])
    print(json.dumps(getattr(Live(sys.argv[2]), sys.argv[1])()))
