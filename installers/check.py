"""Tests what `build.py` has built, on this system. Other arguments go to pytest."""

import argparse
import os
import subprocess
import sys

from project import BUILD_PYTHON, DIST, ROOT, pip_install


def main() -> None:
    """Run the tests of the packaged app, and exit with their status."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--install",
        action="store_true",
        help="also install, upgrade and remove the package; do this only as root on a throw-away machine",
    )
    options, pytest_arguments = parser.parse_known_args()
    if not BUILD_PYTHON.exists():
        sys.exit("Nothing is built. Run installers/build.py first.")

    pip_install("pytest", "pytest-qt", "hypothesis")
    variables = {
        "PANTHEON_TEST_DIST": str(DIST),
        "PANTHEON_TEST_SYSTEM": "1" if options.install else "",
    }
    command = [str(BUILD_PYTHON), "-m", "pytest", "tests/packaged", *pytest_arguments]
    sys.exit(subprocess.call(command, cwd=ROOT, env=os.environ | variables))


if __name__ == "__main__":
    main()
