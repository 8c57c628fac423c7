"""Puts a frozen app's `pantheon` command on this user's PATH. Agents open a handoff's citations with it."""

import sys
from pathlib import Path

from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

if sys.platform == "win32":
    import ctypes
    import winreg

    _ALL_WINDOWS, _SETTING_CHANGED, _UNLESS_HUNG, _WAIT_MS = 0xFFFF, 0x1A, 2, 1000

    # Here rather than in the installer, whose strings would cut a long PATH short.
    def add(locations: Locations) -> Path:
        """Returns the folder that has the command."""
        _list_folder(True)
        return executable.program().parent

    def remove(locations: Locations) -> bool:
        return executable.is_frozen() and _list_folder(False)

    def _list_folder(listed: bool) -> bool:
        folder = executable.program().parent
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            try:
                value, kind = winreg.QueryValueEx(key, "Path")
            except FileNotFoundError:
                value, kind = "", winreg.REG_EXPAND_SZ
            entries = value.split(";") if value else []
            others = [entry for entry in entries if Path(entry) != folder]
            if listed == (others != entries):
                return False
            winreg.SetValueEx(key, "Path", 0, kind, ";".join([*others, str(folder)] if listed else others))
        tell = ctypes.windll.user32.SendMessageTimeoutW  # So that the next terminal has it.
        tell(_ALL_WINDOWS, _SETTING_CHANGED, 0, "Environment", _UNLESS_HUNG, _WAIT_MS, None)
        return True

else:

    def add(locations: Locations) -> Path:
        """Returns the folder that has the command."""
        link = _link()
        if link.exists() and not _is_ours(link, locations):
            raise PantheonError(f"{link} is another program, or another copy of Pantheon.\nRemove it, then try again.")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(executable.lasting_command(locations)[0])
        return link.parent

    def remove(locations: Locations) -> bool:
        if is_ours := _is_ours(_link(), locations):
            _link().unlink()
        return is_ours

    def _link() -> Path:
        return Path.home() / ".local" / "bin" / executable.CONSOLE_PROGRAM

    def _is_ours(link: Path, locations: Locations) -> bool:
        return link.is_symlink() and str(link.readlink()) in executable.own_programs(locations)
