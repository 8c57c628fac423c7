"""Ties this copy of Pantheon to the system: the login entry, the PATH, and the records that uninstalling needs."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.app.install import autostart, install_records
from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.storage.vault.git import require_git


class CommandFolder(NamedTuple):
    """The folder that holds the `pantheon` command."""

    path: Path
    is_on_path: bool
    """Whether new terminals find the command there."""


class InstallationService:
    """Changes what the system knows about this copy of Pantheon."""

    def __init__(self, locations: Locations) -> None:
        self._locations = locations

    def starts_at_login(self) -> bool:
        """Return whether there is a login entry for the tray."""
        return autostart.is_enabled()

    def set_start_at_login(self, enabled: bool) -> None:
        """Add or remove the login entry for the tray."""
        autostart.set_enabled(enabled, self._locations)

    def add_to_path(self) -> CommandFolder:
        """Make the packaged app's `pantheon` a command in terminals."""
        from pantheon_desktop.app.install import add_to_path

        if not executable.is_frozen():
            raise PantheonError(
                "This command is for the packaged app.\nIn a clone, run `pipx install .` or `uv tool install .`."
            )
        executable.require_permanent_location()
        install_records.record_environment(self._locations)
        folder = add_to_path.add_command(self._locations)
        # On Windows the folder itself was added to the user's PATH.
        is_on_path = sys.platform == "win32" or folder in map(Path, os.get_exec_path())
        return CommandFolder(folder, is_on_path)

    def prepare_to_run(self) -> None:
        """Check that git is installed, and record where uninstalling can find the running app."""
        require_git()
        install_records.record_environment(self._locations)
