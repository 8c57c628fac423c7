"""Tells when Pantheon's own folder is one that a file-sync service uploads.

That folder holds what must stay on this machine: unmasked copies, the index, and the spaces that are kept local.
"""

import contextlib
import os
import re
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.address import RemoteAddress, parse

_SERVICE_NAME = re.compile(
    r"(?:.+ )?Dropbox(?: \(.+\))?|OneDrive(?: ?- ?.+)?|Google ?Drive(?:-.+@.+)?|google-drive:.+|My Drive(?: \(.+\))?"
    r"|Shared drives|iCloud ?Drive|Mobile Documents|CloudStorage|Nextcloud|ownCloud|pCloud ?Drive|Proton ?Drive",
    re.IGNORECASE,
)
# What Dropbox, Syncthing, Google Drive and Nextcloud put at the top of a folder, whatever it is called.
_MARKERS = (".dropbox.cache", ".stfolder", ".tmp.driveupload", ".tmp.drivedownload", ".nextcloudsync.log")
_VARIABLES = ("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
_ICLOUD = "Library/Mobile Documents/com~apple~CloudDocs"
MOVE_IT = "Move Pantheon's folder to a place that is not synced, and set PANTHEON_HOME to that."


def synced_folder_around(locations: Locations, settings: Settings) -> Path | None:
    """Return the synced folder that holds Pantheon's own, if a service is known to keep it or a vault is in it."""
    for folder in _around_own_folders(locations):
        if _is_kept_by_a_service(folder):
            return folder
    for connection in settings.vaults.values():
        with contextlib.suppress(PantheonError):  # A sync reports an address that is wrong.
            address = parse(connection.remote)
            if address.kind == "folder" and _holds_own_folder(Path(address.path), locations):
                return Path(address.path)
    return None


def refuse_overlap(address: RemoteAddress, locations: Locations) -> None:
    """Raise PantheonError if a vault's folder holds Pantheon's own, or lies inside it."""
    if address.kind != "folder":
        return
    folder = Path(address.path)
    if _holds_own_folder(folder, locations):
        raise PantheonError(
            f"Pantheon's own folder, {locations.data}, is inside {folder}, "
            f"so unmasked copies and local spaces would be synced too.\n{MOVE_IT}"
        )
    if any(_is_same(own, outer) for own in _own_folders(locations) for outer in _with_parents(folder)):
        raise PantheonError(
            f"{folder} is inside this machine's own vault or folder.\nGive a folder that your other machines see."
        )


def _own_folders(locations: Locations) -> list[Path]:
    return [locations.data, locations.vault, locations.originals]  # Each may be a link to somewhere else.


def _around_own_folders(locations: Locations) -> list[Path]:
    return list(dict.fromkeys(folder for own in _own_folders(locations) for folder in _with_parents(own)))


def _with_parents(path: Path) -> list[Path]:
    """Return a path and the folders above it, both as written and past any link, as some services follow links."""
    spellings = Path(os.path.normpath(path)), Path(os.path.realpath(path))
    return [folder for spelling in spellings for folder in (spelling, *spelling.parents)]


def _holds_own_folder(folder: Path, locations: Locations) -> bool:
    entrances = [folder]
    with contextlib.suppress(OSError):
        entrances += [entry for entry in folder.iterdir() if entry.is_symlink()]
    around = _around_own_folders(locations)
    return any(_is_same(entrance, outer) for entrance in entrances for outer in around)


def _is_same(one: Path, other: Path) -> bool:
    """Whether two paths are one folder, whatever their case, links or mounts."""
    try:
        return one.samefile(other)
    except OSError:
        return one == other


def _is_kept_by_a_service(folder: Path) -> bool:
    home = Path.home()
    if _SERVICE_NAME.fullmatch(folder.name) and not home.is_relative_to(folder):  # A user may have any name.
        return True
    if any(os.path.lexists(folder / marker) for marker in _MARKERS):
        return True
    if folder in (home / "Desktop", home / "Documents") and os.path.lexists(home / _ICLOUD / folder.name):
        return True
    return any(_is_same(folder, Path(named)) for variable in _VARIABLES if (named := os.environ.get(variable)))
