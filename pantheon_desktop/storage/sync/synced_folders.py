"""Detects when Pantheon's own folder is inside a folder that a file-sync service uploads.

Pantheon's folder holds what must stay on this machine: unmasked copies, the index, and the spaces that are kept local.
"""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.sync.address import RemoteAddress, parse_address

MOVE_FOLDER_ADVICE = "Move Pantheon's folder to a place that is not synced, and set PANTHEON_HOME to the new place."

_SERVICE_FOLDER_NAME = re.compile(
    r"""
      (?:.+[ ])?Dropbox(?:[ ]\(.+\))?  # Acme Dropbox, Dropbox (Personal)
    | OneDrive(?:[ ]?-[ ]?.+)?         # OneDrive - Acme
    | Google[ ]?Drive(?:-.+@.+)?       # GoogleDrive-you@example.com
    | google-drive:.+
    | My[ ]Drive(?:[ ]\(.+\))?
    | Shared[ ]drives
    | iCloud[ ]?Drive
    | Mobile[ ]Documents
    | CloudStorage
    | Nextcloud
    | ownCloud
    | pCloud[ ]?Drive
    | Proton[ ]?Drive
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Dropbox, Syncthing, Google Drive and Nextcloud put these at the top of a synced folder, whatever its name.
_SERVICE_MARKERS = (".dropbox.cache", ".stfolder", ".tmp.driveupload", ".tmp.drivedownload", ".nextcloudsync.log")
_ONEDRIVE_VARIABLES = ("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
_ICLOUD_DRIVE = "Library/Mobile Documents/com~apple~CloudDocs"


def find_enclosing_synced_folder(locations: Locations, settings: Settings) -> Path | None:
    """Return a synced folder that contains Pantheon's own, or None.

    A folder counts as synced if it shows the signs of a known service, or is the remote of a connected vault.
    """
    for folder in _own_folders_and_parents(locations):
        if _is_synced_by_service(folder):
            return folder

    for connection in settings.vaults.values():
        with contextlib.suppress(PantheonError):  # A wrong address is reported by the next sync.
            address = parse_address(connection.remote)
            if address.kind == "folder" and _contains_own_folder(Path(address.path), locations):
                return Path(address.path)
    return None


def refuse_overlap(address: RemoteAddress, locations: Locations) -> None:
    """Raise PantheonError if a remote is a folder that contains Pantheon's own, or lies inside it."""
    if address.kind != "folder":
        return

    folder = Path(address.path)
    if _contains_own_folder(folder, locations):
        raise PantheonError(
            f"Pantheon's own folder, {locations.data}, is inside {folder}, "
            f"so unmasked copies and local spaces would be synced too.\n{MOVE_FOLDER_ADVICE}"
        )
    if _have_folder_in_common(_own_folders(locations), _with_parents(folder)):
        raise PantheonError(
            f"{folder} is inside this machine's own vault or folder.\nGive a folder that your other machines see."
        )


def _own_folders(locations: Locations) -> list[Path]:
    return [locations.data, locations.vault, locations.private_copies]  # Each may be a link to somewhere else.


def _own_folders_and_parents(locations: Locations) -> list[Path]:
    folders = []
    for own_folder in _own_folders(locations):
        folders += _with_parents(own_folder)
    return list(dict.fromkeys(folders))


def _with_parents(path: Path) -> list[Path]:
    """Return a path and the folders above it, both as written and with links resolved. Some services follow links."""
    written = Path(os.path.normpath(path))
    resolved = Path(os.path.realpath(path))
    return [written, *written.parents, resolved, *resolved.parents]


def _contains_own_folder(folder: Path, locations: Locations) -> bool:
    """Return whether Pantheon's folder is inside a folder, or inside the target of a link at the top of it."""
    roots = [folder]
    with contextlib.suppress(OSError):
        roots += [entry for entry in folder.iterdir() if entry.is_symlink()]
    return _have_folder_in_common(roots, _own_folders_and_parents(locations))


def _have_folder_in_common(folders: Sequence[Path], others: Sequence[Path]) -> bool:
    return any(_is_same_folder(folder, other) for folder in folders for other in others)


def _is_same_folder(folder: Path, other: Path) -> bool:
    """Return whether two paths lead to the same folder, whatever their case, links or mounts."""
    try:
        return folder.samefile(other)
    except OSError:
        return folder == other


def _is_synced_by_service(folder: Path) -> bool:
    home = Path.home()
    # The name of the home folder or a folder above it proves nothing, as a user may have any name.
    if _SERVICE_FOLDER_NAME.fullmatch(folder.name) and not home.is_relative_to(folder):
        return True
    if any(os.path.lexists(folder / marker) for marker in _SERVICE_MARKERS):
        return True
    if folder in (home / "Desktop", home / "Documents") and os.path.lexists(home / _ICLOUD_DRIVE / folder.name):
        return True

    onedrive_roots = (os.environ.get(variable) for variable in _ONEDRIVE_VARIABLES)
    return any(_is_same_folder(folder, Path(root)) for root in onedrive_roots if root)
