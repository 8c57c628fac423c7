"""Makes `.venv` in the checkout, with nothing but the standard library, and keeps it in step with the pins."""

import hashlib
import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def prepare(extra: str = "") -> Path:
    """Return the environment's Python, installing first if the dependencies have changed."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs on whichever Python the user has.
        sys.exit("Pantheon needs Python 3.11 or later.")
    inputs = [ROOT / "pyproject.toml", ROOT / "constraints.txt"]
    wanted = hashlib.sha256(b"".join(map(Path.read_bytes, inputs)) + os.fsencode(ROOT)).hexdigest()[:16]
    stamp = FOLDER / f"installed-{wanted}-{extra}"
    if PYTHON.exists() and (stamp.exists() or (not extra and any(FOLDER.glob(f"{stamp.name}*")))):
        return PYTHON
    print("Installing Pantheon's dependencies into .venv. This happens once.", file=sys.stderr)
    project = f".[{extra}]" if extra else "."
    install = [*_pip(), "install", "--quiet", "--disable-pip-version-check", "-c", "constraints.txt", "-e", project]
    if subprocess.run(install, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The installation failed, for the reason above. Running this again retries it.")
    stamp.touch()
    return PYTHON


def _pip() -> list[str]:
    # Debian and Ubuntu leave `ensurepip` out of their Python, but a pip outside can still install into a venv.
    own_pip = importlib.util.find_spec("ensurepip") is not None
    if not own_pip and importlib.util.find_spec("pip") is None:
        sys.exit("This Python has no pip. Add it with `sudo apt install python3-venv`, or your system's equivalent.")
    venv.create(FOLDER, with_pip=own_pip, symlinks=sys.platform != "win32")
    return [str(PYTHON), "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", str(PYTHON)]


def become(*command: "str | Path") -> None:
    """Carry on as `command`, so that signals and the exit status are its own."""
    if sys.platform == "win32":  # Where exec would return to the prompt at once.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
