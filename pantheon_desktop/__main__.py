"""Runs the `pantheon` command as `python -m pantheon_desktop`."""

from pantheon_desktop.cli import main

main()
