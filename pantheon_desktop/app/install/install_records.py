"""Notes the surroundings in which this installation has been used, so that uninstalling finds all that it wrote.

An uninstaller has none of the variables of the user's shell, such as `CLAUDE_CONFIG_DIR`, that moved those files.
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

SHARED_LINK = "footprints"
"""Beside the programs, where an uninstaller finds it whatever `PANTHEON_HOME` was. In a system package it leads to a
folder for all users, from which the package learns whom to clean up after without looking into anyone's home."""
_OWN_VARIABLES = ("HOME", "USERPROFILE", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "PANTHEON_HOME")

Surroundings = Mapping[str, str]


def leave(locations: Locations) -> None:
    """Call it before anything outside Pantheon's own folders comes to depend on this installation."""
    executable.settle(locations)
    surroundings = _current(locations)
    note = json.dumps([_installation(), surroundings], sort_keys=True)
    with contextlib.suppress(OSError):  # Without the note, `pantheon uninstall` still works from the same shell.
        if not (file := _folder(locations) / f"{derive_id(note)}.json").exists():
            write_atomic(file, note.encode())
        for file, noted in _notes(locations):
            if not Path(noted.get("HOME", ".")).exists():  # Such as the demo's.
                file.unlink()


def surroundings(locations: Locations) -> list[Surroundings]:
    """The present ones, and the others that this user has used it in."""
    current = _current(locations)
    return [current, *(noted for _, noted in _notes(locations) if noted != current)]


def erase(locations: Locations) -> None:
    for file, _ in _notes(locations):
        file.unlink()


@contextlib.contextmanager
def entered(surroundings: Surroundings) -> Iterator[Locations]:
    """It changes the whole process's environment, so no other thread may be running."""

    def put(values: Surroundings) -> None:
        for name in _variables():
            os.environ.pop(name, None)
            if name in values:
                os.environ[name] = values[name]

    before = dict(os.environ)
    put(surroundings)
    try:
        yield Locations.find()
    finally:
        put(before)


def _installation() -> str:
    return executable.PORTABLE_MARK if executable.is_portable() else str(executable.program())  # That one may be moved.


def _variables() -> set[str]:
    return {*_OWN_VARIABLES, *(name for client in CLIENTS.values() for name in client.folder_variables)}


def _current(locations: Locations) -> Surroundings:
    values = {**os.environ, "PANTHEON_HOME": str(locations.home or "")}
    return {name: values[name] for name in _variables() if values.get(name)}


def _folder(locations: Locations) -> Path:
    shared = executable.program().with_name(SHARED_LINK)
    return shared if executable.is_frozen() and shared.is_dir() else locations.footprints


def _notes(locations: Locations) -> Iterator[tuple[Path, Surroundings]]:
    for file in sorted(_folder(locations).glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            # Anyone can write to the shared folder, and so could name files for this user to change.
            if not hasattr(os, "getuid") or file.lstat().st_uid == os.getuid():
                installation, noted = json.loads(file.read_bytes())
                if installation == _installation():
                    yield file, dict(noted)
