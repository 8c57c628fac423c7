"""Builds the commands by which other programs, and Pantheon itself, start this installation.

An installation is either a Python environment or a frozen app, which PyInstaller builds. A frozen app has two programs
in one folder. A portable copy is a frozen app that the user unpacked from an archive, and may move.
"""

import os
import sys
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

CONSOLE_PROGRAM = "pantheon"
"""The frozen app's program for terminals and clients."""
TRAY_PROGRAM = "pantheon-tray"
"""The frozen app's windowless program. On Windows it has no standard streams."""
RUN_MODULE_OPTION = "--run-module"
"""The frozen app's counterpart of Python's `-m`."""
PORTABLE_MARKER_FILE = "portable"
"""The name of the file that lies beside the programs of a portable copy."""
HOMEBREW_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin")
"""The folders that usually hold gh and rclone on macOS. Neither the Finder nor launchd has them on its PATH."""


def is_frozen() -> bool:
    """Return whether this installation is a frozen app."""
    return getattr(sys, "frozen", False)


def is_portable() -> bool:
    """Return whether this installation is a portable copy."""
    return is_frozen() and program().with_name(PORTABLE_MARKER_FILE).exists()


def program(*, windowless: bool = False) -> Path:
    """Return the frozen program or the Python interpreter that runs this installation.

    The path is the same however this process was started, for example as `python3.12` or as `python`.
    `windowless` asks for the program that opens no console on Windows.
    """
    running = Path(sys.executable)
    if is_frozen():
        return running.with_stem(TRAY_PROGRAM if windowless else CONSOLE_PROGRAM)

    windows_python = running.with_name("pythonw.exe" if windowless else "python.exe")
    if windows_python.exists():
        return windows_python

    plain_python = running.with_name("python")
    if running.name.startswith("python3") and plain_python.exists() and plain_python.samefile(running):
        return plain_python
    return running


def command(locations: Locations | None = None, *, windowless: bool = False) -> list[str]:
    """Return the command that starts Pantheon, to which a subcommand can be added.

    A home that the user chose is passed as an argument, because the caller may have none of a shell's variables.
    """
    words = [str(program(windowless=windowless))]
    if not is_frozen():
        words += ["-P", "-m", "pantheon_desktop"]
    if locations and locations.home:
        words += ["--home", str(locations.home)]
    return words


def module_command(name: str) -> list[str]:
    """Return the command that runs one of Pantheon's modules as a script."""
    options = [RUN_MODULE_OPTION] if is_frozen() else ["-P", "-m"]
    return [str(program()), *options, name]


def permanent_command(locations: Locations, *, windowless: bool = False) -> list[str]:
    """Return a command that still starts Pantheon after an upgrade, for clients' settings and the login entry.

    A portable copy can be unpacked anywhere, so its command goes through the link that `link_portable_copy` makes.
    """
    program_path, *arguments = command(locations, windowless=windowless)
    if is_portable():
        program_path = str(locations.portable_link / Path(program_path).name)
    return [program_path, *arguments]


def link_portable_copy(locations: Locations) -> None:
    """Point the link in `permanent_command` at this installation, if this is a portable copy."""
    folder = program().parent
    link = locations.portable_link
    if is_portable() and link.resolve() != folder.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(folder)


def require_permanent_location() -> None:
    """Raise PantheonError if the app's present path will not last.

    macOS runs a download from a random, read-only path until the download has been moved with the Finder.
    """
    if sys.platform == "darwin" and is_frozen() and os.statvfs(program()).f_flag & os.ST_RDONLY:
        raise PantheonError(
            "Pantheon is running from its disk image or a temporary place, which will not be there later.\n"
            "Quit it, drag it to Applications, and open it from there."
        )


def own_programs(locations: Locations) -> set[str]:
    """Return every path by which a client's settings or a login entry can name this installation.

    Paths through a portable copy's link count, unless the link now points at another copy.
    """
    programs = {program(), program(windowless=True)}
    link = locations.portable_link
    if is_portable() and (not link.exists() or link.samefile(program().parent)):
        programs |= {link / path.name for path in programs}
    return {str(path) for path in programs}
