"""`pyproject.toml` declares every library that the source imports, and an extra's libraries are optional."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def normalised(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_libraries():
    names = set()
    for path in (ROOT / "pantheon_desktop").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"pantheon_desktop"}


def test_every_imported_library_is_declared():
    extras = [requirements for name, requirements in PROJECT["optional-dependencies"].items() if name != "dev"]
    declared = {normalised(requirement) for group in (PROJECT["dependencies"], *extras) for requirement in group}
    distributions = importlib.metadata.packages_distributions()
    undeclared = [name for name in imported_libraries() if declared.isdisjoint(map(normalised, distributions[name]))]
    assert undeclared == []


def test_without_the_models_extra_a_command_names_it():
    script = "import sys; sys.modules['openai'] = None; from pantheon_desktop.cli import main; main()"
    arguments = ["providers", "add", "ollama", "--model", "llama3"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    assert 'pip install ".[models]"' in result.stderr
