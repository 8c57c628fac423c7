"""Prints a server's requirements for pip: Pantheon's dependencies without Qt, and those of the extras named.

usage: python deploy/requirements.py [EXTRA]...
"""

import sys
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"

project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
requirements = list(project["dependencies"])
for extra in sys.argv[1:]:
    requirements += project["optional-dependencies"][extra]

for requirement in requirements:
    if not requirement.startswith("PySide6"):
        print(requirement)
