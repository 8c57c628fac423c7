"""What the build scripts share."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INSTALLERS, BUILD, DIST = ROOT / "installers", ROOT / "build", ROOT / "dist"
FROZEN = DIST / "pantheon"
ICONS = BUILD / "icons"
BUILD_PYTHON = BUILD / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NAME: str = _PROJECT["name"]
VERSION: str = _PROJECT["version"]
DESCRIPTION: str = _PROJECT["description"]


def run(*command: str | Path, folder: Path = ROOT) -> None:
    subprocess.run(_installed(command), cwd=folder, check=True)


def output_of(*command: str | Path, folder: Path = ROOT) -> str:
    return subprocess.check_output(_installed(command), cwd=folder, encoding="utf-8").strip()


def _installed(command: tuple[str | Path, ...]) -> tuple[str | Path, ...]:
    if not shutil.which(command[0]):
        sys.exit(f"`{command[0]}` is not installed. docs/install.md says what a build needs.")
    return command


def empty_folder(name: str) -> Path:
    shutil.rmtree(folder := BUILD / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
