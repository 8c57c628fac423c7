"""How another program starts this installation of Pantheon."""

import sys
from pathlib import Path

from pantheon_desktop.locations import Locations


def command(locations: Locations, *, windowless: bool = False) -> list[str]:
    """That program may have none of a shell's variables, so the home goes by argument."""
    program = Path(sys.executable)
    if (twin := program.with_name("pythonw.exe" if windowless else "python.exe")).exists():
        program = twin
    elif (
        program.name.startswith("python3") and (twin := program.with_name("python")).exists() and twin.samefile(program)
    ):
        program = twin  # One spelling, however this process was started.
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "pantheon_desktop"]
    return [str(program), *module, *(["--home", str(locations.home)] if locations.home else [])]
