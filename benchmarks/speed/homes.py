"""Creates the throw-away home folders that hold the corpora and each program's state."""

import os
import random
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MB = 10**6

_INHERITED_VARIABLES = ("PATH", "LANG", "DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "QT_QPA_PLATFORM")
_NO_TELEMETRY = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}
_READ_BYTES = 2**20


@dataclass(frozen=True)
class Home:
    """A home folder with session files, which Pantheon and agentsview both run in."""

    folder: Path

    @property
    def pantheon(self) -> Path:
        """Return the folder of Pantheon's state."""
        return self.folder / "pantheon"

    @property
    def agentsview(self) -> Path:
        """Return the folder of agentsview's state."""
        return self.folder / ".agentsview"

    @property
    def environment(self) -> dict[str, str]:
        """Return the environment for a program in this home, which inherits little but the display."""
        inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        return inherited | _NO_TELEMETRY | {"HOME": str(self.folder), "PANTHEON_HOME": str(self.pantheon)}

    def reset(self) -> None:
        """Delete both programs' state, and read the session files so that both find them in the system's cache."""
        for state in (self.pantheon, self.agentsview):
            shutil.rmtree(state, ignore_errors=True)
        for path in self.folder.rglob("*.jsonl"):
            with path.open("rb") as file:
                while file.read(_READ_BYTES):
                    pass
        os.sync()


@dataclass(frozen=True)
class Corpora:
    """Generates homes in the folder `work` with the script `generator`, and reuses a corpus that is already there."""

    generator: Path
    work: Path

    def many_sessions(self, megabytes: int) -> Home:
        """Return a home with that much in sessions, and a `needles.json` that lists the sentences planted in them."""
        folder = self.work / f"corpus-{megabytes}"
        if not (folder / "needles.json").exists():
            command = [sys.executable, str(self.generator), str(folder), "--megabytes", str(megabytes)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return Home(folder)

    def one_session(self, megabytes: int) -> Home:
        """Return a home with a single session of that size."""
        folder = self.work / f"session-{megabytes}"
        if not folder.exists():
            generator = runpy.run_path(str(self.generator))
            text = generator["Text"](random.Random(1))
            session = generator["Claude"](text, "/work/long", [])
            generator["write"](session, folder, megabytes * MB)
        return Home(folder)

    def empty(self) -> Home:
        """Return a new home with no sessions."""
        folder = self.work / "empty"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return Home(folder)
