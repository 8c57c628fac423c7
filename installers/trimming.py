"""What PyInstaller finds and Pantheon does without."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

Entry = tuple[str, str, str]
"""A file's place in the bundle, its source and its kind."""

UNUSED_MODULES = [
    *("PySide6.QtNetwork", "PySide6.QtDBus", "PySide6.QtOpenGL", "zstandard._cffi", "zstandard.backend_cffi"),
    # Libraries import these only if they are there, or for their own tests and commands.
    *("PIL", "tkinter", "setuptools", "pkg_resources", "pytest", "hypothesis", "readline", "curses", "pydoc_data"),
]
# Every process would run these first, a client's hooks too. `ui/startup.py` does what Qt needs, the rest mend things
# that Pantheon does not use: reading its own source, listing packages, `multiprocessing.Process` and legacy ciphers.
UNUSED_RUNTIME_HOOKS = {
    f"pyi_rth_{name}" for name in ("pyside6", "inspect", "pkgutil", "multiprocessing", "cryptography_openssl")
}

_UNUSED_FILES = re.compile(
    r"""
      PySide6/(Qt/)?translations/
    | /plugins/(egldeviceintegrations|generic|xcbglintegrations|wayland-graphics-integration-client)/
    | /plugins/imageformats/(?!(lib)?qsvg)
    | /plugins/platforms/(?!(lib)?q(xcb|wayland|windows|cocoa|offscreen))
    | libqgtk3 | virtualkeyboard | opengl32sw | ossl-modules/
    | Qt6?(Network|Pdf|Qml|Quick|EglFS|EglFs|VirtualKeyboard|OpenGL)
    | \.dist-info/(RECORD|direct_url\.json)  # They name the builder's folders.
    """,
    re.VERBOSE,
)
# Python's own, and the small X11 helpers that desktops often lack. The rest must be the system's: an older copy of
# libstdc++, GLib or fontconfig breaks a newer system's drivers, themes and fonts.
_BUNDLED_SYSTEM_LIBRARIES = re.compile(
    r"lib(python|ssl|crypto|ffi|bz2|lzma|sqlite3|mpdec|uuid|xcb-(cursor|icccm|image|keysyms|render-util|util))[.\d]"
)


def needed(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not _is_unused(*entry)]


def _is_unused(place: str, source: str, kind: str) -> bool:
    if _UNUSED_FILES.search(Path(place).as_posix()):
        return True
    is_the_systems = sys.platform == "linux" and kind == "BINARY" and source.startswith(("/lib", "/usr/lib"))
    return is_the_systems and "/" not in place and not _BUNDLED_SYSTEM_LIBRARIES.match(place)
