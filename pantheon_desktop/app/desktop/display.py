"""Finds out whether Qt can start. Where it cannot, it aborts the process, so a child process tries first."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pantheon_desktop.core import executable
from pantheon_desktop.core.processes import NO_CONSOLE

_PROBE = "pantheon_desktop.ui.startup"
_PROBE_SECONDS = 30


def why_no_tray() -> str | None:
    """The reason and the remedy, or None if Qt starts."""
    needs_a_server = sys.platform not in ("win32", "darwin")
    if needs_a_server and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        return "There is no display."
    try:
        probe = subprocess.run(
            executable.module_command(_PROBE),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PROBE_SECONDS,
            creationflags=NO_CONSOLE,
        )
    except subprocess.TimeoutExpired:
        return "The display does not answer."
    if not probe.returncode:
        return None
    unloadable = re.search(r"ImportError: (\S+\.so[.\d]*):", probe.stderr)
    if missing := [Path(unloadable[1]).name] if unloadable else _missing_libraries():
        return f"Qt needs system libraries that are missing: {', '.join(missing)}. {_how_to_install(missing)}"
    if "could not connect to display" in probe.stderr or "wl_display" in probe.stderr:
        return f"The display {os.environ.get('DISPLAY') or os.environ.get('WAYLAND_DISPLAY', '')} cannot be reached."
    lines = [line for line in probe.stderr.splitlines() if line.strip()] or ["it gave no reason"]
    reason = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    return f"Qt could not start: {reason[:200]}"


def _missing_libraries() -> list[str]:
    """Qt's own message blames xcb-cursor, whichever library it is."""
    package = importlib.util.find_spec("PySide6")
    if not (package and package.origin and shutil.which("ldd")):
        return []
    plugin = Path(package.origin).parent / "Qt" / "plugins" / "platforms" / "libqxcb.so"
    bundled = {"LD_LIBRARY_PATH": str(Path(package.origin).parents[1])} if executable.is_frozen() else {}
    listing = subprocess.run(
        ["ldd", plugin], capture_output=True, encoding="utf-8", errors="replace", env=os.environ | bundled
    )
    absent_or_broken = re.findall(r"(\S+) => not found|shared libraries: (\S+):", listing.stdout + listing.stderr)
    return sorted({Path(absent or broken).name for absent, broken in absent_or_broken})


def _how_to_install(libraries: list[str]) -> str:
    if not shutil.which("apt-get"):
        return "Install them with your package manager."
    packages = []
    for library in libraries:  # Debian names a library's package after it: libEGL.so.1 is in libegl1.
        name, _, version = library.lower().replace("_", "-").partition(".so.")
        packages.append(f"{name}{'-' if name[-1].isdigit() else ''}{version}".replace("glib-2", "glib2"))
    return f"Install them with `sudo apt install {' '.join(packages)}`."
