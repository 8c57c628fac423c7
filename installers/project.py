"""The paths, project details and helpers that the build scripts share."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INSTALLERS = ROOT / "installers"
BUILD = ROOT / "build"
DIST = ROOT / "dist"
FROZEN = DIST / "pantheon"
ICONS = BUILD / "icons"
BUILD_PYTHON = BUILD / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NAME: str = _PROJECT["name"]
VERSION: str = _PROJECT["version"]
DESCRIPTION: str = _PROJECT["description"]


def run(*command: str | Path, folder: Path = ROOT) -> None:
    """Run a command in a folder, and raise `CalledProcessError` if it fails."""
    _exit_unless_installed(command[0])
    subprocess.run(command, cwd=folder, check=True)


def output_of(*command: str | Path, folder: Path = ROOT) -> str:
    """Run a command as `run` does, and return what it printed."""
    _exit_unless_installed(command[0])
    return subprocess.check_output(command, cwd=folder, encoding="utf-8").strip()


def pip_install(*arguments: str) -> None:
    """Install packages into the build's environment, at their pinned versions."""
    run(BUILD_PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", *arguments)


def make_empty_folder(name: str) -> Path:
    """Create a folder in `build/`, in place of any earlier folder of that name, and return its path."""
    folder = BUILD / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _exit_unless_installed(program: str | Path) -> None:
    if not shutil.which(program):
        sys.exit(f"`{program}` is not installed. docs/install.md says what a build needs.")
