"""Runs Pantheon from this checkout, after installing its dependencies if need be. Arguments go to `pantheon`."""

import sys

from environment import ensure_venv, exec_command

arguments = sys.argv[1:]
needs_local_model = arguments[:2] == ["embeddings", "on"] and "--url" not in arguments
python = ensure_venv("embeddings" if needs_local_model else "")
exec_command(python, "-P", "-m", "pantheon_desktop", *arguments)
