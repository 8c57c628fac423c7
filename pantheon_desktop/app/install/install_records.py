"""Records each environment in which this installation has been used, so that uninstalling finds all that it wrote.

Variables such as `CLAUDE_CONFIG_DIR` move the files that Pantheon edits, and an uninstaller does not run in the user's
shell, where they are set. A record is a JSON file:

    ["/opt/pantheon/pantheon", {"HOME": "/home/ada", "CLAUDE_CONFIG_DIR": "/home/ada/claude"}]
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations

SHARED_FOLDER_NAME = "footprints"
"""The name of a folder of records beside a frozen app's programs, which an uninstaller finds without `PANTHEON_HOME`.

In a system package it is a link to a folder for all users. From that folder the package learns whom to clean up after,
without looking into anyone's home.
"""
_OWN_VARIABLES = ("HOME", "USERPROFILE", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "PANTHEON_HOME")

Environment = Mapping[str, str]
"""The values of the environment variables that move Pantheon's or a client's folders."""


def record_environment(locations: Locations) -> None:
    """Record the present environment, and point a portable copy's link at this copy.

    Call this before anything outside Pantheon's own folders comes to depend on this installation.
    """
    executable.link_portable_copy(locations)

    record = json.dumps([_installation_id(), _current_environment(locations)], sort_keys=True)
    with contextlib.suppress(OSError):  # Without the record, `pantheon uninstall` still works from the same shell.
        path = _records_folder(locations) / f"{derive_id(record)}.json"
        if not path.exists():
            write_atomic(path, record.encode())
        _delete_stale_records(locations)


def known_environments(locations: Locations) -> list[Environment]:
    """Return the present environment, followed by the others in which this user has used this installation."""
    current = _current_environment(locations)
    others = [environment for _, environment in _read_records(locations) if environment != current]
    return [current, *others]


def delete_records(locations: Locations) -> None:
    """Delete this user's records for this installation."""
    for path, _ in _read_records(locations):
        path.unlink()


@contextlib.contextmanager
def use_environment(environment: Environment) -> Iterator[Locations]:
    """Switch to a recorded environment for the length of a `with` block, and yield Pantheon's locations in it.

    This changes the variables of the whole process, so no other thread may be running.
    """
    original = dict(os.environ)
    _set_folder_variables(environment)
    try:
        yield Locations.find()
    finally:
        _set_folder_variables(original)


def _folder_variables() -> set[str]:
    names = set(_OWN_VARIABLES)
    for client in CLIENTS.values():
        names.update(client.folder_variables)
    return names


def _set_folder_variables(environment: Environment) -> None:
    """Give each folder variable its value in `environment`, and unset those that have none there."""
    for name in _folder_variables():
        if name in environment:
            os.environ[name] = environment[name]
        else:
            os.environ.pop(name, None)


def _current_environment(locations: Locations) -> Environment:
    variables = {**os.environ, "PANTHEON_HOME": str(locations.home or "")}
    return {name: variables[name] for name in _folder_variables() if variables.get(name)}


def _installation_id() -> str:
    """Return what marks a record as this installation's: the program's path, unless a portable copy may be moved."""
    return executable.PORTABLE_MARKER_FILE if executable.is_portable() else str(executable.program())


def _records_folder(locations: Locations) -> Path:
    shared_folder = executable.program().with_name(SHARED_FOLDER_NAME)
    return shared_folder if executable.is_frozen() and shared_folder.is_dir() else locations.install_records


def _read_records(locations: Locations) -> Iterator[tuple[Path, Environment]]:
    """Yield the path and the environment of each of this user's records for this installation. Skip damaged records."""
    for path in sorted(_records_folder(locations).glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            # Anyone can write to the shared folder, and so could name files for this user to change.
            if not _belongs_to_this_user(path):
                continue
            installation_id, environment = json.loads(path.read_bytes())
            if installation_id == _installation_id():
                yield path, dict(environment)


def _belongs_to_this_user(path: Path) -> bool:
    if not hasattr(os, "getuid"):  # Windows has no user ids.
        return True
    return bool(path.lstat().st_uid == os.getuid())


def _delete_stale_records(locations: Locations) -> None:
    """Delete the records whose home folder is gone, such as the demo's."""
    for path, environment in _read_records(locations):
        if "HOME" in environment and not Path(environment["HOME"]).exists():
            path.unlink()
