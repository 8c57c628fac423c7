"""Tests of what `installers/build.py` has built. `installers/check.py` runs them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DIST = os.environ.get("PANTHEON_TEST_DIST")
collect_ignore_glob = [] if DIST else ["test_*.py"]


@pytest.fixture(scope="session")
def dist():
    return Path(DIST)


@pytest.fixture(scope="session")
def program(dist):
    folder = dist / ("Pantheon.app/Contents/MacOS" if sys.platform == "darwin" else "pantheon")
    return folder / ("pantheon.exe" if sys.platform == "win32" else "pantheon")


@pytest.fixture
def frozen(program):
    def run(*arguments, stdin="", program=program, **options):
        result = subprocess.run([program, *arguments], input=stdin, capture_output=True, encoding="utf-8", **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
