"""Creates `.venv` in the checkout, and keeps it in step with the pinned dependencies.

This module uses only the standard library, and must load on a Python that is too old for Pantheon.
"""

import hashlib
import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

_FINGERPRINT_CHARACTERS = 16


def ensure_venv(extra: str = "") -> Path:
    """Return the environment's Python, after installing Pantheon with the given extra if that is needed."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs on whichever Python the user has.
        sys.exit("Pantheon needs Python 3.11 or later.")

    # An empty file records each finished installation.
    stamp_prefix = f"installed-{_fingerprint()}-"
    stamp = VENV / f"{stamp_prefix}{extra}"
    # An installation with any extra also serves a caller that needs none.
    is_installed = stamp.exists() if extra else any(VENV.glob(f"{stamp_prefix}*"))

    if not (is_installed and PYTHON.exists()):
        _install(extra)
        stamp.touch()
    return PYTHON


def exec_command(*command: "str | Path") -> None:
    """Replace this process with the command, so that the command gets the signals and sets the exit status."""
    if sys.platform == "win32":  # There, exec would return to the prompt at once.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _fingerprint() -> str:
    """Return a hash that changes when the dependencies change or the checkout moves."""
    digest = hashlib.sha256()
    digest.update((ROOT / "pyproject.toml").read_bytes())
    digest.update((ROOT / "constraints.txt").read_bytes())
    digest.update(os.fsencode(ROOT))
    return digest.hexdigest()[:_FINGERPRINT_CHARACTERS]


def _install(extra: str) -> None:
    print("Installing Pantheon's dependencies into .venv. This happens once.", file=sys.stderr)
    pip = _create_venv()
    project = f".[{extra}]" if extra else "."
    command = [*pip, "install", "--quiet", "--disable-pip-version-check", "-c", "constraints.txt", "-e", project]
    if extra == "dev":
        command.append("--no-compile")  # The tests never import most of what is installed for them.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode != 0:
        sys.exit("The installation failed, for the reason above. Run this command again to retry.")


def _create_venv() -> "list[str]":
    """Create the environment, and return the pip command that installs into it."""
    # Debian and Ubuntu leave `ensurepip` out of their Python, but a pip outside can still install into a venv.
    has_ensurepip = importlib.util.find_spec("ensurepip") is not None
    if not has_ensurepip and importlib.util.find_spec("pip") is None:
        sys.exit("This Python has no pip. Add it with `sudo apt install python3-venv`, or your system's equivalent.")

    venv.create(VENV, with_pip=has_ensurepip, symlinks=sys.platform != "win32")
    if has_ensurepip:
        return [str(PYTHON), "-m", "pip"]
    return [sys.executable, "-m", "pip", "--python", str(PYTHON)]
