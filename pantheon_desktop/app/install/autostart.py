"""Starts the tray when this user logs in, by each system's own mechanism."""

import html
import plistlib
import re
import sys
from pathlib import Path
from typing import Protocol

import platformdirs

from pantheon_desktop.app.install import install_records
from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.locations import Locations

_LAUNCH_AGENT_LABEL = "app.pantheon.desktop"
_MACOS_SYSTEM_PATH = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
# The lines with which a desktop's own settings switch an entry off.
_SWITCHED_OFF = re.compile(rb"^(?:Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)", re.MULTILINE)


def is_enabled() -> bool:
    """Return whether any installation of Pantheon starts at login."""
    return _login_entry().is_enabled()


def set_enabled(on: bool, locations: Locations) -> None:
    """Make this installation start at login, or remove the login entry, whichever installation wrote it."""
    if not on:
        _login_entry().remove()
        return

    executable.require_permanent_location()
    install_records.record_environment(locations)
    _login_entry().write(executable.permanent_command(locations, windowless=True))


def remove_own_entry(locations: Locations) -> bool:
    """Remove the login entry if it is this installation's, even when switched off. Return whether it was removed."""
    entry = _login_entry()
    if not any(entry.starts(program) for program in executable.own_programs(locations)):
        return False
    entry.remove()
    return True


class LoginEntry(Protocol):
    """One system's way of starting a program at login."""

    def is_enabled(self) -> bool:
        """Return whether the entry exists, and the user has not switched it off in the system's settings."""

    def write(self, command: list[str]) -> None:
        """Create or replace the entry, switched on."""

    def remove(self) -> None:
        """Remove the entry, if there is one."""

    def starts(self, program: str) -> bool:
        """Return whether the entry exists and runs the program at this path."""


class XdgAutostartEntry:
    """A desktop entry in `~/.config/autostart`, for Linux. It implements `LoginEntry`."""

    def __init__(self) -> None:
        self._path = platformdirs.user_config_path() / "autostart" / "pantheon.desktop"

    def is_enabled(self) -> bool:
        return self._path.exists() and not _SWITCHED_OFF.search(self._path.read_bytes())

    def write(self, command: list[str]) -> None:
        lines = [
            "[Desktop Entry]",
            "Type=Application",
            "Name=Pantheon",
            "Comment=Archives your sessions with coding agents",
            f"Exec={_exec_value(command)}",
            "Icon=pantheon-desktop",
            "Terminal=false",
        ]
        write_atomic(self._path, ("\n".join(lines) + "\n").encode())

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def starts(self, program: str) -> bool:
        line_start = f"\nExec={_exec_value([program])}"
        return self._path.exists() and line_start.encode() in self._path.read_bytes()


class LaunchAgentEntry:
    """A launchd property list in `~/Library/LaunchAgents`, for macOS. It implements `LoginEntry`."""

    def __init__(self) -> None:
        self._path = Path.home() / "Library" / "LaunchAgents" / f"{_LAUNCH_AGENT_LABEL}.plist"

    def is_enabled(self) -> bool:
        return self._path.exists()

    def write(self, command: list[str]) -> None:
        agent = {
            "Label": _LAUNCH_AGENT_LABEL,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "LimitLoadToSessionType": "Aqua",
            "EnvironmentVariables": {"PATH": ":".join([*executable.HOMEBREW_FOLDERS, *_MACOS_SYSTEM_PATH])},
        }
        write_atomic(self._path, plistlib.dumps(agent))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def starts(self, program: str) -> bool:
        element = f"<string>{html.escape(program, quote=False)}</string>"
        return self._path.exists() and element.encode() in self._path.read_bytes()


def _login_entry() -> LoginEntry:
    if sys.platform == "win32":
        from pantheon_desktop.app.install.windows import RunKeyEntry

        return RunKeyEntry()
    if sys.platform == "darwin":
        return LaunchAgentEntry()
    return XdgAutostartEntry()


def _exec_value(command: list[str]) -> str:
    """Return a command as a desktop entry's `Exec` value.

    The specification quotes each argument, then escapes the whole line as a string. `%` would start a field code.
    """
    arguments = [re.sub(r'(["`$\\])', r"\\\1", argument) for argument in command]
    line = " ".join(f'"{argument}"' for argument in arguments)
    return line.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
