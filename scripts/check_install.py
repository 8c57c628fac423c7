"""Installs Pantheon outside the checkout, from a wheel and from a git URL, and tests each installation.

The git URL gives the last commit, not the working tree. The tests cover the demo and the main job on a desktop: a live
turn, a click on the tray, and a handoff on the clipboard.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from environment import ROOT

TESTS = (
    "tests/ui/test_tray.py::test_a_live_turn_goes_from_the_tray_to_the_clipboard",
    "tests/cli/test_cli.py::test_the_demo_keeps_to_its_own_home",
)
TEST_PACKAGES = ("pytest", "pytest-qt", "hypothesis")
PYTEST_SETTINGS = "[pytest]\npythonpath = tests\naddopts = -p no:pytest-qt\n"


class Sandbox:
    """A folder outside the checkout, with a virtual environment and a copy of the tests."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._python = folder / "venv" / "bin" / "python"
        venv.create(folder / "venv", with_pip=True, symlinks=True)
        shutil.copytree(ROOT / "tests", folder / "tests")
        (folder / "pytest.ini").write_text(PYTEST_SETTINGS, encoding="utf-8")

    def build_wheel(self) -> Path:
        """Build Pantheon's wheel from the checkout, and return its path."""
        self._pip("wheel", "--no-deps", "--wheel-dir", self._folder, ROOT)
        return next(self._folder.glob("*.whl"))

    def check(self, source: str) -> None:
        """Install Pantheon from a wheel or a URL, test it, and uninstall it."""
        print(f"Installing from {source}", flush=True)
        self._pip("install", "--no-compile", "-c", ROOT / "constraints.txt", source, *TEST_PACKAGES)
        self._run(self._python.with_name("pantheon"), "--version")
        self._run(self._python, "-m", "pytest", "--quiet", *TESTS)
        self._pip("uninstall", "--yes", "pantheon-desktop")

    def _pip(self, *arguments: str | Path) -> None:
        self._run(self._python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)

    def _run(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self._folder, check=True)


def main() -> None:
    """Check both ways of installing."""
    with tempfile.TemporaryDirectory(prefix="pantheon-install-") as folder:
        sandbox = Sandbox(Path(folder))
        sandbox.check(str(sandbox.build_wheel()))
        sandbox.check(f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))
