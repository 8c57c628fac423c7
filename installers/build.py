"""Builds this system's installers into `dist/`. It needs only Python, and the tools that docs/install.md names."""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

import package_linux
import package_macos
import package_windows
from project import BUILD, BUILD_PYTHON, DIST, ROOT, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="redis", help="Pantheon's extras to include, with commas (default: redis)")
    freeze(parser.parse_args().extras)
    system = {"win32": package_windows, "darwin": package_macos}.get(sys.platform, package_linux)
    for file in system.package():
        print(f"Built {file.relative_to(ROOT)}, {file.stat().st_size / 1e6:.0f} MB")


def freeze(extras: str) -> None:
    # Made anew, as PyInstaller takes in whatever it finds installed.
    venv.create(BUILD / "venv", clear=True, with_pip=True, symlinks=sys.platform != "win32")
    wanted = f".[{','.join(filter(None, ['installers', extras]))}]"
    run(BUILD_PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "-c", "constraints.txt", wanted)
    options = ["--noconfirm", "--clean", "--log-level=WARN", f"--distpath={DIST}"]
    run(BUILD_PYTHON, "-m", "PyInstaller", *options, "pyinstaller.spec")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"The build failed in {Path(failure.cmd[0]).name}, for the reason above.")
