"""Runs Pantheon from this checkout, after setting it up if need be. Arguments go to `pantheon`."""

import sys

from environment import become, prepare

extra = "embeddings" if sys.argv[1:3] == ["embeddings", "on"] and "--url" not in sys.argv else ""
become(prepare(extra), "-P", "-m", "pantheon_desktop", *sys.argv[1:])
