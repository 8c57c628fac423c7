"""`pantheon demo`: the real app on sample sessions, in a home that is deleted afterwards."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core import executable


def run_demo(arguments: Sequence[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="pantheon-demo-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        write_samples(home)
        moved = {variable for client in CLIENTS.values() for variable in client.folder_variables}
        environment = {name: value for name, value in os.environ.items() if name not in moved}
        environment.setdefault("XAUTHORITY", str(Path.home() / ".Xauthority"))  # The display is still the user's.
        environment |= {"HOME": folder, "USERPROFILE": folder, "PANTHEON_HOME": str(home / "pantheon")}
        command = executable.command()
        if not arguments:
            print("Showing sample sessions. Your own are not read, and nothing is kept.", file=sys.stderr)
        elif arguments[0] != "scan":
            subprocess.run([*command, "scan"], env=environment, cwd=home, stdout=subprocess.DEVNULL, check=False)
        with subprocess.Popen([*command, *arguments], env=environment, cwd=home) as child:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: child.terminate())
            return child.wait()
