"""Throw-away homes that hold the corpora, and each program's state."""

import os
import random
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_INHERITED = ("PATH", "LANG", "DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "QT_QPA_PLATFORM")
_QUIET = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def pantheon(self) -> Path:
        return self.folder / "pantheon"

    @property
    def agentsview(self) -> Path:
        return self.folder / ".agentsview"

    @property
    def environment(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return inherited | _QUIET | {"HOME": str(self.folder), "PANTHEON_HOME": str(self.pantheon)}

    def reset(self) -> None:
        """Neither program has seen it, and both find its files in the system's cache."""
        for state in (self.pantheon, self.agentsview):
            shutil.rmtree(state, ignore_errors=True)
        for path in self.folder.rglob("*.jsonl"):
            with path.open("rb") as file:
                while file.read(2**20):
                    pass
        os.sync()


@dataclass(frozen=True)
class Corpora:
    generator: Path
    work: Path

    def sized(self, megabytes: int) -> Home:
        folder = self.work / f"corpus-{megabytes}"
        if not (folder / "needles.json").exists():
            command = [sys.executable, str(self.generator), str(folder), "--megabytes", str(megabytes)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return Home(folder)

    def one_session(self, megabytes: int) -> Home:
        folder = self.work / f"session-{megabytes}"
        if not folder.exists():
            made = runpy.run_path(str(self.generator))
            made["write"](made["Claude"](made["Text"](random.Random(1)), "/work/long", []), folder, megabytes * 10**6)
        return Home(folder)

    def empty(self) -> Home:
        folder = self.work / "empty"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return Home(folder)
