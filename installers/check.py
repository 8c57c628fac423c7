"""Tests what `build.py` has built, on this system."""

import argparse
import os
import subprocess
import sys

from project import BUILD_PYTHON, DIST, ROOT, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--install", action="store_true", help="also install, upgrade and remove it: for a throw-away machine, as root"
    )
    options, for_pytest = parser.parse_known_args()
    if not BUILD_PYTHON.exists():
        sys.exit("Nothing is built. Run installers/build.py first.")
    run(BUILD_PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "pytest", "pytest-qt", "hypothesis")
    variables = {"PANTHEON_TEST_DIST": str(DIST), "PANTHEON_TEST_SYSTEM": "1" * options.install}
    command = [str(BUILD_PYTHON), "-m", "pytest", "tests/packaged", *for_pytest]
    sys.exit(subprocess.call(command, cwd=ROOT, env=os.environ | variables))


if __name__ == "__main__":
    main()
