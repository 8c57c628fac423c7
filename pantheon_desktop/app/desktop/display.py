"""Finds out whether Qt can start. Qt aborts the process when it cannot, so a child process tries first."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pantheon_desktop.core import executable
from pantheon_desktop.core.processes import NO_CONSOLE

_PROBE_MODULE = "pantheon_desktop.ui.startup"
_PROBE_TIMEOUT_SECONDS = 30
_MAX_REASON_CHARACTERS = 200
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")

# "ImportError: libEGL.so.1: cannot open shared object file"
_LIBRARY_IMPORT_ERROR = re.compile(r"ImportError: (\S+\.so[.\d]*):")
# From ldd, "libEGL.so.1 => not found" or "error while loading shared libraries: /lib/libEGL.so.1: file too short".
_LDD_FAILURE = re.compile(r"(\S+) => not found|shared libraries: (\S+):")


def find_display_problem() -> str | None:
    """Return why the tray cannot be shown, with the remedy if one is known, or None if Qt starts."""
    needs_display_server = sys.platform not in ("win32", "darwin")
    if needs_display_server and not any(os.environ.get(name) for name in _DISPLAY_VARIABLES):
        return "There is no display."

    try:
        probe = subprocess.run(
            executable.module_command(_PROBE_MODULE),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PROBE_TIMEOUT_SECONDS,
            creationflags=NO_CONSOLE,
        )
    except subprocess.TimeoutExpired:
        return "The display does not answer."
    return _explain_failure(probe.stderr) if probe.returncode else None


def _explain_failure(errors: str) -> str:
    """Turn the standard error of a probe that failed into a message for the user."""
    if libraries := _missing_libraries(errors):
        return f"Qt needs system libraries that are missing: {', '.join(libraries)}. {_install_advice(libraries)}"

    if "could not connect to display" in errors or "wl_display" in errors:
        display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY", "")
        return f"The display {display} cannot be reached."

    lines = [line for line in errors.splitlines() if line.strip()]
    if not lines:
        return "Qt could not start, and gave no reason."
    reason = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    return f"Qt could not start: {reason[:_MAX_REASON_CHARACTERS]}"


def _missing_libraries(errors: str) -> list[str]:
    """Return the file names of the system libraries that Qt cannot load."""
    if import_error := _LIBRARY_IMPORT_ERROR.search(errors):
        return [Path(import_error[1]).name]
    return _libraries_missing_for_x11()


def _libraries_missing_for_x11() -> list[str]:
    """Ask ldd which libraries Qt's X11 plug-in lacks. Qt's own message blames xcb-cursor, whichever is missing."""
    spec = importlib.util.find_spec("PySide6")
    if not spec or not spec.origin or not shutil.which("ldd"):
        return []

    package_folder = Path(spec.origin).parent
    plugin = package_folder / "Qt" / "plugins" / "platforms" / "libqxcb.so"
    environment = dict(os.environ)
    if executable.is_frozen():  # The app bundles some of the libraries.
        environment["LD_LIBRARY_PATH"] = str(package_folder.parent)

    ldd = subprocess.run(["ldd", plugin], capture_output=True, encoding="utf-8", errors="replace", env=environment)
    failures = _LDD_FAILURE.findall(ldd.stdout + ldd.stderr)
    return sorted({Path(absent or broken).name for absent, broken in failures})


def _install_advice(libraries: list[str]) -> str:
    if not shutil.which("apt-get"):
        return "Install them with your package manager."
    packages = " ".join(_debian_package(library) for library in libraries)
    return f"Install them with `sudo apt install {packages}`."


def _debian_package(library: str) -> str:
    """Return the Debian package that is named after a library.

    `libEGL.so.1` is in `libegl1`, `libdbus-1.so.3` in `libdbus-1-3`, and `libglib-2.0.so.0` in `libglib2.0-0`.
    """
    name, _, version = library.lower().replace("_", "-").partition(".so.")
    separator = "-" if name[-1].isdigit() else ""
    return f"{name}{separator}{version}".replace("glib-2", "glib2")
