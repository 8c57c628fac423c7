"""The benchmarks are too slow to run here, so this only checks that their imports still work."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import HAS_QT, needs

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = [
    "health.py",
    "hooks.py",
    "masking.py",
    "memory.py",
    "retrieval.py",
    "team.py",
    "window.py",
    "speed",
    "speed/live.py",
]


@pytest.mark.skipif(sys.platform != "linux", reason="the speed benchmark runs only on Linux")
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_starts(name):
    needs(HAS_QT, "Qt's system libraries")
    result = subprocess.run([sys.executable, BENCHMARKS / name, "--help"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("usage:")
