"""Builds this system's installers into `dist/`. It needs only Python, and the tools that docs/install.md names."""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

import package_linux
import package_macos
import package_windows
from project import BUILD, BUILD_PYTHON, DIST, ROOT, pip_install, run

_BYTES_PER_MB = 1e6


def main() -> None:
    """Freeze Pantheon, package it, and list the packages."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="redis", help="the extras to include, separated by commas (default: redis)")
    arguments = parser.parse_args()

    freeze(arguments.extras)
    for file in package_for_this_system():
        print(f"Built {file.relative_to(ROOT)}, {file.stat().st_size / _BYTES_PER_MB:.0f} MB")


def freeze(extras: str) -> None:
    """Install Pantheon and its extras into a new environment, and run PyInstaller there."""
    # The environment is always cleared, because PyInstaller bundles whatever it finds installed.
    venv.create(BUILD / "venv", clear=True, with_pip=True, symlinks=sys.platform != "win32")
    requirement = f".[installers,{extras}]" if extras else ".[installers]"
    pip_install("--no-compile", requirement)

    options = ["--noconfirm", "--clean", "--log-level=WARN", f"--distpath={DIST}"]
    run(BUILD_PYTHON, "-m", "PyInstaller", *options, "pyinstaller.spec")


def package_for_this_system() -> list[Path]:
    """Package the frozen app, and return the files that were made."""
    if sys.platform == "win32":
        return package_windows.package()
    if sys.platform == "darwin":
        return package_macos.package()
    return package_linux.package()


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"The build failed in {Path(failure.cmd[0]).name}, for the reason above.")
