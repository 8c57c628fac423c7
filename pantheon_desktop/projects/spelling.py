"""Gives a path one spelling, whichever system or client wrote it."""

import os
import posixpath
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

_PREFIXES = [
    (re.compile(r"^//[?.]/UNC/"), "//"),  # \\?\UNC\server\share
    (re.compile(r"^//[?.]/"), ""),  # \\?\C:\code
    (re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE), ""),  # \\wsl$\Ubuntu\home
    (re.compile(r"^/(?:mnt|cygdrive)/([a-zA-Z])(?:/|$)"), r"\1:/"),  # /mnt/c/code
    (re.compile(r"^/([a-zA-Z]:)"), r"\1"),  # /C:/code
]
_WINDOWS_PATH = re.compile(r"[a-zA-Z]:|//")
_FILE_SCHEME = re.compile(r"^file://(?:localhost)?")


def respell(path: str) -> str:
    """Return a path from any system with forward slashes, and without a scheme or a system's special prefix."""
    path = unicodedata.normalize("NFC", _without_scheme(path)).replace("\\", "/")
    for prefix, replacement in _PREFIXES:
        path = prefix.sub(replacement, path)
    return posixpath.normpath(path) if path else ""


def fold_case(folder: str) -> str:
    """Return a Windows path in lower case, and any other path as it is."""
    return folder.lower() if _WINDOWS_PATH.match(folder) else folder


def local_path(path: str) -> Path | None:
    """Return a path with its links resolved, or None if it is not spelled as a path of this machine."""
    for spelling in (_without_scheme(path), respell(path)):
        if "\0" not in spelling and Path(spelling).is_absolute():
            return Path(os.path.realpath(spelling))
    return None


def local_spelling(path: str) -> str:
    """Return `local_path` as `respell` spells it, or else an empty string."""
    return respell(str(local_path(path) or ""))


def _without_scheme(path: str) -> str:
    if path.startswith("file://"):
        return unquote(_FILE_SCHEME.sub("", path))
    return path
