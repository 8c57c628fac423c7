"""How another program starts this installation of Pantheon."""

import os
import sys
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

CONSOLE_PROGRAM, TRAY_PROGRAM = "pantheon", "pantheon-tray"
"""A frozen app's two programs, which share one folder. On Windows, only the first has standard streams."""
RUN_MODULE = "--run-module"
PORTABLE_MARK = "portable"
"""A file beside the programs of the portable archive."""
HOMEBREW = ("/opt/homebrew/bin", "/usr/local/bin")
"""Where gh and rclone usually are on macOS. Neither the Finder nor launchd has them on its PATH."""


def is_frozen() -> bool:
    return getattr(sys, "frozen", False)


def program(*, windowless: bool = False) -> Path:
    """One spelling, however this process was started."""
    running = Path(sys.executable)
    if is_frozen():
        return running.with_stem(TRAY_PROGRAM if windowless else CONSOLE_PROGRAM)
    if (twin := running.with_name("pythonw.exe" if windowless else "python.exe")).exists():
        return twin
    if running.name.startswith("python3") and (twin := running.with_name("python")).exists() and twin.samefile(running):
        return twin
    return running


def command(locations: Locations | None = None, *, windowless: bool = False) -> list[str]:
    """That program may have none of a shell's variables, so the home goes by argument."""
    package = [] if is_frozen() else ["-P", "-m", "pantheon_desktop"]
    home = ["--home", str(locations.home)] if locations and locations.home else []
    return [str(program(windowless=windowless)), *package, *home]


def module_command(name: str) -> list[str]:
    """Runs one of Pantheon's modules as a script."""
    return [str(program()), *([RUN_MODULE] if is_frozen() else ["-P", "-m"]), name]


def lasting_command(locations: Locations, *, windowless: bool = False) -> list[str]:
    """For clients' settings and the login entry, which must outlast an upgrade. `settle` makes it work."""
    first, *rest = command(locations, windowless=windowless)
    return [str(locations.portable / Path(first).name) if is_portable() else first, *rest]


def settle(locations: Locations) -> None:
    """Have the lasting command lead here. A portable copy can be unpacked anywhere, so it goes through a link."""
    folder, link = program().parent, locations.portable
    if is_portable() and link.resolve() != folder.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(folder)


def require_a_lasting_place() -> None:
    """macOS runs a download from a random, read-only path until it has been moved with the Finder."""
    if sys.platform == "darwin" and is_frozen() and os.statvfs(program()).f_flag & os.ST_RDONLY:
        raise PantheonError(
            "Pantheon is running from its disk image or a temporary place, which will not be there later.\n"
            "Quit it, drag it to Applications, and open it from there."
        )


def own_programs(locations: Locations) -> set[str]:
    """The paths by which an entry can name this installation. The link does not once another copy has taken it."""
    programs = {program(), program(windowless=True)}
    link = locations.portable
    if is_portable() and (not link.exists() or link.samefile(program().parent)):
        programs |= {link / path.name for path in programs}
    return set(map(str, programs))


def is_portable() -> bool:
    return is_frozen() and program().with_name(PORTABLE_MARK).exists()
