"""Runs Pantheon from this checkout, after setting it up if need be. Arguments go to `pantheon`."""

import sys

from environment import become, prepare

become(prepare(), "-P", "-m", "pantheon_desktop", *sys.argv[1:])
