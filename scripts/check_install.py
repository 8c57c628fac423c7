"""Installs Pantheon outside the checkout, from a wheel and from a git URL, and does the main job with each.

The git URL gives the last commit. The main job is the desktop test: a live turn, a click on the tray, the clipboard.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from environment import ROOT

MAIN_JOB = "live_turn_goes_from_the_tray or the_demo_keeps"


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="pantheon-install-") as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True, symlinks=True)
        python = folder / "venv" / "bin" / "python"
        shutil.copytree(ROOT / "tests", folder / "tests")
        (folder / "pytest.ini").write_text(
            "[pytest]\npythonpath = tests\naddopts = -p no:pytest-qt\n", encoding="utf-8"
        )

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, check=True)

        def pip(*arguments: str | Path) -> None:
            run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)

        pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        for source in (str(next(folder.glob("*.whl"))), f"git+{ROOT.as_uri()}"):
            print(f"Installing from {source}", flush=True)
            pip("install", "--no-compile", "-c", ROOT / "constraints.txt", source, "pytest", "pytest-qt", "hypothesis")
            run(python.with_name("pantheon"), "--version")
            run(python, "-m", "pytest", "--quiet", "-k", MAIN_JOB, "tests")
            pip("uninstall", "--yes", "pantheon-desktop")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))
