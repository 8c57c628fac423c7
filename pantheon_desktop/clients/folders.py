"""Finds the folders in which other programs keep their files."""

import os
import sys
from pathlib import Path

from pantheon_desktop.core.text import replace_surrogates

VSCODE_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
"""The names of the app folders of VS Code's editions."""

APP_FOLDER_VARIABLES = ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME")
"""The environment variables that move a desktop app's folders."""


def path_from_env(variable: str, default: Path) -> Path:
    """Return the path in an environment variable, or `default` if the variable is unset or empty."""
    return Path(os.environ.get(variable) or default).expanduser()


def app_folder(name: str) -> Path:
    """Return the folder in which an Electron app of this name keeps its data."""
    if sys.platform == "win32":
        return path_from_env("APPDATA", Path.home() / "AppData" / "Roaming") / name
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / name
    return path_from_env("XDG_CONFIG_HOME", Path.home() / ".config") / name


def existing_or_first(folders: list[Path]) -> list[Path]:
    """Return the folders that exist, or only the first folder if none does.

    List a program's usual folder first, because that is the folder which its first run will create.
    """
    existing = [folder for folder in folders if folder.is_dir()]
    return existing or folders[:1]


def utf8_stem(path: Path) -> str:
    """Return a file's name without its suffix, as valid UTF-8. A file's name need not be valid, but an id must be."""
    return replace_surrogates(path.stem)
