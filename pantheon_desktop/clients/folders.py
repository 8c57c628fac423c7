"""Where programs keep their files."""

import os
import sys
from pathlib import Path

EDITORS = ("Code", "Code - Insiders", "VSCodium")
APP_VARIABLES = ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME")


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def app_folder(name: str) -> Path:
    """An Electron app's own."""
    if sys.platform == "win32":
        return folder_from("APPDATA", Path.home() / "AppData" / "Roaming") / name
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / name
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / name


def existing_or_first(folders: list[Path]) -> list[Path]:
    """Of a program's possible homes, those in use, or before its first run the usual one."""
    return [folder for folder in folders if folder.is_dir()] or folders[:1]


def stem_of(path: Path) -> str:
    """A file's name need not be valid UTF-8, and an id must be."""
    return path.stem.encode(errors="replace").decode()
