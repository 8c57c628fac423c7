"""Starts the tray at login, by each system's own means and for this user only."""

import contextlib
import html
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from pantheon_desktop.app.install import install_records
from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.locations import Locations

_LABEL = "app.pantheon.desktop"
_RUN_KEY, _RUN_VALUE = r"Software\Microsoft\Windows\CurrentVersion\Run", "Pantheon"
# Where Task Manager notes that the user has switched an entry off: an odd first byte.
_APPROVED_KEY = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
_SWITCHED_OFF = re.compile(rb"^(?:Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)", re.MULTILINE)


def switch(on: bool, locations: Locations) -> None:
    if on:
        executable.require_a_lasting_place()
        install_records.leave(locations)
        _write(executable.lasting_command(locations, windowless=True))
    else:
        _remove()


def withdraw(locations: Locations) -> bool:
    """Remove the entry if it starts this installation, even one that is switched off. Returns whether it did."""
    if is_ours := any(map(_starts, executable.own_programs(locations))):
        _remove()
    return is_ours


def desktop_entry(words: list[str]) -> bytes:
    lines = [
        "[Desktop Entry]",
        "Type=Application",
        "Name=Pantheon",
        "Comment=Archives your sessions with coding agents",
    ]
    return "\n".join([*lines, f"Exec={_exec_line(words)}", "Icon=pantheon-desktop", "Terminal=false", ""]).encode()


def _exec_line(words: list[str]) -> str:
    # The specification quotes an argument, then escapes the whole as a string, and has % start a field code.
    quoted = ('"' + re.sub(r'(["`$\\])', r"\\\1", word) + '"' for word in words)
    return " ".join(quoted).replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")


def launch_agent(words: list[str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": _LABEL,
            "ProgramArguments": words,
            "RunAtLoad": True,
            "LimitLoadToSessionType": "Aqua",
            "EnvironmentVariables": {"PATH": ":".join([*executable.HOMEBREW, "/usr/bin:/bin:/usr/sbin:/sbin"])},
        }
    )


if sys.platform == "win32":
    import winreg

    def is_on() -> bool:
        approval = _read(_APPROVED_KEY)
        return bool(_read(_RUN_KEY)) and not (isinstance(approval, bytes) and approval[:1] and approval[0] % 2)

    def _write(words: list[str]) -> None:
        _remove()
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            winreg.SetValueEx(key, _RUN_VALUE, 0, winreg.REG_SZ, subprocess.list2cmdline(words))

    def _remove() -> None:
        for path in (_RUN_KEY, _APPROVED_KEY):
            with contextlib.suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, path) as key:
                winreg.DeleteValue(key, _RUN_VALUE)

    def _starts(program: str) -> bool:
        return f"{_read(_RUN_KEY)} ".lower().startswith(f"{subprocess.list2cmdline([program])} ".lower())

    def _read(path: str) -> object:
        with contextlib.suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
            return winreg.QueryValueEx(key, _RUN_VALUE)[0]
        return None

else:

    def is_on() -> bool:
        return _file().exists() and not _SWITCHED_OFF.search(_file().read_bytes())

    def _write(words: list[str]) -> None:
        write_atomic(_file(), (launch_agent if sys.platform == "darwin" else desktop_entry)(words))

    def _remove() -> None:
        _file().unlink(missing_ok=True)

    def _starts(program: str) -> bool:
        entry = _file().read_bytes() if _file().exists() else b""
        if sys.platform == "darwin":
            return f"<string>{html.escape(program, quote=False)}</string>".encode() in entry
        return f"\nExec={_exec_line([program])}".encode() in entry

    def _file() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
        return platformdirs.user_config_path() / "autostart" / "pantheon.desktop"
