"""Implements `pantheon demo`, which runs the real app on sample sessions in a temporary home folder."""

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
    """Run `pantheon` with the arguments on the sample sessions, and return its exit status."""
    with tempfile.TemporaryDirectory(prefix="pantheon-demo-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        write_samples(home)
        environment = _demo_environment(home)
        command = executable.command()

        if not arguments:
            print("Showing sample sessions. Your own are not read, and nothing is kept.", file=sys.stderr)
        elif arguments[0] != "scan":  # The tray scans by itself, but any other command needs a filled archive.
            subprocess.run([*command, "scan"], env=environment, cwd=home, stdout=subprocess.DEVNULL, check=False)

        with subprocess.Popen([*command, *arguments], env=environment, cwd=home) as child:
            # A signal ends only the child, so that this process lives to delete the folder.
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(signal_number, lambda *_: child.terminate())
            return child.wait()


def _demo_environment(home: Path) -> dict[str, str]:
    """Return this process's environment, changed so that Pantheon finds no folder of the user's."""
    environment = dict(os.environ)
    for client in CLIENTS.values():
        for variable in client.folder_variables:
            environment.pop(variable, None)

    environment.setdefault("XAUTHORITY", str(Path.home() / ".Xauthority"))  # The display is still the user's.
    environment["HOME"] = str(home)
    environment["USERPROFILE"] = str(home)
    environment["PANTHEON_HOME"] = str(home / "pantheon")
    return environment
