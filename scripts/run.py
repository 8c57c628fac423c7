"""Runs Pantheon from this checkout, after installing its dependencies if need be. Arguments go to `pantheon`.

A command that needs an extra installs it. `--with EXTRA`, alone, installs an extra and runs nothing.
"""

import sys

from environment import ensure_venv, exec_command


def extra_needed_by(arguments: list[str]) -> str:
    """Return the extra that a command needs, or an empty string."""
    if arguments[:2] == ["embeddings", "on"] and "--url" not in arguments:
        return "embeddings"
    if arguments[:2] == ["providers", "add"] or arguments[:1] == ["consult"] or "--refine" in arguments:
        return "models"
    return ""


match sys.argv[1:]:
    case ["--with", extra]:
        ensure_venv(extra)
    case arguments:
        python = ensure_venv(extra_needed_by(arguments))
        exec_command(python, "-P", "-m", "pantheon_desktop", *arguments)
