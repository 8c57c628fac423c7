"""Prints what a server needs, for pip: Pantheon's dependencies and its back ends' libraries, without Qt."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = (line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra])
print("\n".join(line for line in (*project["dependencies"], *extras) if not line.startswith("PySide6")))
