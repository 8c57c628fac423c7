"""The login entry and the PATH on Windows, which are both in the user's registry. Import this only on Windows."""

import contextlib
import ctypes
import subprocess
import sys
import winreg
from pathlib import Path

from pantheon_desktop.core import executable

assert sys.platform == "win32"  # On other systems, this tells mypy to skip the rest.

_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
# Where Task Manager notes that the user has switched an entry off, with an odd first byte.
_APPROVED_KEY = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
_VALUE_NAME = "Pantheon"

_ENVIRONMENT_KEY = "Environment"
_HWND_BROADCAST = 0xFFFF
_WM_SETTINGCHANGE = 0x1A
_SMTO_ABORTIFHUNG = 0x2
_BROADCAST_TIMEOUT_MS = 1000


class RunKeyEntry:
    """A value under the registry's `Run` key. It implements `autostart.LoginEntry`."""

    def is_enabled(self) -> bool:
        approval = _read_value(_APPROVED_KEY)
        is_switched_off = isinstance(approval, bytes) and len(approval) > 0 and approval[0] % 2 == 1
        return bool(_read_value(_RUN_KEY)) and not is_switched_off

    def write(self, command: list[str]) -> None:
        self.remove()  # This also clears Task Manager's switch.
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            winreg.SetValueEx(key, _VALUE_NAME, 0, winreg.REG_SZ, subprocess.list2cmdline(command))

    def remove(self) -> None:
        for key_path in (_RUN_KEY, _APPROVED_KEY):
            with contextlib.suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, key_path) as key:
                winreg.DeleteValue(key, _VALUE_NAME)

    def starts(self, program: str) -> bool:
        # Both end in a space, so that only the whole first word matches.
        command_line = f"{_read_value(_RUN_KEY)} "
        first_word = f"{subprocess.list2cmdline([program])} "
        return command_line.lower().startswith(first_word.lower())


class PathVariableEntry:
    """The app's folder in the user's `Path` variable. It implements `add_to_path.PathEntry`.

    The app edits the variable, and not its installer, whose strings would cut a long `Path` short.
    """

    def add(self) -> Path:
        folder = executable.program().parent
        entries, value_type = _read_path_variable()
        if folder not in map(Path, entries):
            _write_path_variable([*entries, str(folder)], value_type)
        return folder

    def remove(self) -> bool:
        if not executable.is_frozen():  # The folder is then Python's own.
            return False

        folder = executable.program().parent
        entries, value_type = _read_path_variable()
        other_entries = [entry for entry in entries if Path(entry) != folder]
        if other_entries == entries:
            return False
        _write_path_variable(other_entries, value_type)
        return True


def _read_value(key_path: str) -> object:
    """Return Pantheon's value under a key, or None."""
    with contextlib.suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, key_path) as key:
        return winreg.QueryValueEx(key, _VALUE_NAME)[0]
    return None


def _read_path_variable() -> tuple[list[str], int]:
    """Return the entries of the user's `Path`, and the type of its registry value."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _ENVIRONMENT_KEY) as key:
        try:
            value, value_type = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            return [], winreg.REG_EXPAND_SZ
    entries = value.split(";") if value else []
    return entries, value_type


def _write_path_variable(entries: list[str], value_type: int) -> None:
    """Set the user's `Path`, and tell running programs, so that the next terminal has it."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _ENVIRONMENT_KEY) as key:
        winreg.SetValueEx(key, "Path", 0, value_type, ";".join(entries))
    ctypes.windll.user32.SendMessageTimeoutW(
        _HWND_BROADCAST, _WM_SETTINGCHANGE, 0, _ENVIRONMENT_KEY, _SMTO_ABORTIFHUNG, _BROADCAST_TIMEOUT_MS, None
    )
