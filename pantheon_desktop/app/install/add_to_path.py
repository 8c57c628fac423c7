"""Puts a frozen app's `pantheon` command on this user's PATH. Agents need the command to open a handoff's citations."""

import sys
from pathlib import Path
from typing import Protocol

from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations


def add_command(locations: Locations) -> Path:
    """Put this installation's command on the PATH, and return the folder in which shells will find it."""
    return _path_entry(locations).add()


def remove_command(locations: Locations) -> bool:
    """Take this installation's command off the PATH, and return whether it was there."""
    return _path_entry(locations).remove()


class PathEntry(Protocol):
    """One system's way of making `pantheon` a command."""

    def add(self) -> Path:
        """Create the entry, and return the folder that has the command."""

    def remove(self) -> bool:
        """Remove the entry if it leads to this installation, and return whether it did."""


class LocalBinLink:
    """A symbolic link in `~/.local/bin`, for Linux and macOS. It implements `PathEntry`."""

    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._link = Path.home() / ".local" / "bin" / executable.CONSOLE_PROGRAM

    def add(self) -> Path:
        if self._link.exists() and not self._leads_here():
            raise PantheonError(
                f"{self._link} is another program, or another copy of Pantheon.\nRemove that file, then try again."
            )

        program = executable.permanent_command(self._locations)[0]
        self._link.parent.mkdir(parents=True, exist_ok=True)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(program)
        return self._link.parent

    def remove(self) -> bool:
        if not self._leads_here():
            return False
        self._link.unlink()
        return True

    def _leads_here(self) -> bool:
        """Return whether the link points at a program of this installation."""
        return self._link.is_symlink() and str(self._link.readlink()) in executable.own_programs(self._locations)


def _path_entry(locations: Locations) -> PathEntry:
    if sys.platform == "win32":
        from pantheon_desktop.app.install.windows import PathVariableEntry

        return PathVariableEntry()
    return LocalBinLink(locations)
