"""Lists the modules and files that PyInstaller would bundle, but that Pantheon does not need."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

Entry = tuple[str, str, str]
"""PyInstaller's record of a file: its path in the bundle, its source path, and its kind, such as "BINARY"."""

UNUSED_MODULES = [
    "PySide6.QtDBus",
    "PySide6.QtNetwork",
    "PySide6.QtOpenGL",
    "zstandard._cffi",
    "zstandard.backend_cffi",
    # Libraries import the rest only if they are installed, or only for their own tests and commands.
    "PIL",
    "curses",
    "hypothesis",
    "pkg_resources",
    "pydoc_data",
    "pytest",
    "readline",
    "setuptools",
    "tkinter",
]

# Every process would run these hooks as it starts, even one that only answers a client's hook.
UNUSED_RUNTIME_HOOKS = {
    "pyi_rth_pyside6",  # `ui/startup.py` does what Qt needs.
    "pyi_rth_inspect",  # Pantheon does not read its own source.
    "pyi_rth_pkgutil",  # Pantheon does not list packages.
    "pyi_rth_multiprocessing",  # Pantheon does not use `multiprocessing.Process`.
    "pyi_rth_cryptography_openssl",  # Pantheon uses no legacy ciphers.
}

# Matches a path in the bundle, such as PySide6/Qt/translations/qt_de.qm.
_UNUSED_FILES = re.compile(
    r"""
      PySide6/(Qt/)?translations/
    | /plugins/(egldeviceintegrations|generic|xcbglintegrations|wayland-graphics-integration-client)/
    | /plugins/imageformats/(?!(lib)?qsvg)                               # Every format but SVG.
    | /plugins/platforms/(?!(lib)?q(xcb|wayland|windows|cocoa|offscreen))  # Every platform but these.
    | libqgtk3 | virtualkeyboard | opengl32sw | ossl-modules/
    | Qt6?(Network|Pdf|Qml|Quick|EglFS|EglFs|VirtualKeyboard|OpenGL)
    | \.dist-info/(RECORD|direct_url\.json)                              # These name the builder's folders.
    """,
    re.VERBOSE,
)

# Matches the name of a Linux system library that is bundled, such as libssl.so.3. All others must come from the user's
# system, because an older copy of libstdc++, GLib or fontconfig breaks a newer system's drivers, themes and fonts.
_BUNDLED_SYSTEM_LIBRARIES = re.compile(
    r"""
    lib(
        python | ssl | crypto | ffi | bz2 | lzma | sqlite3 | mpdec | uuid  # Python's own.
      | xcb-(cursor|icccm|image|keysyms|render-util|util)                # Small X11 helpers that desktops often lack.
    )[.\d]
    """,
    re.VERBOSE,
)


def needed(entries: Iterable[Entry]) -> list[Entry]:
    """Return the entries that belong in the bundle."""
    return [entry for entry in entries if not _is_unused(*entry)]


def _is_unused(bundle_path: str, source: str, kind: str) -> bool:
    if _UNUSED_FILES.search(Path(bundle_path).as_posix()):
        return True
    is_from_the_system = sys.platform == "linux" and kind == "BINARY" and source.startswith(("/lib", "/usr/lib"))
    is_library = "/" not in bundle_path  # Python's extension modules are in subfolders.
    return is_from_the_system and is_library and not _BUNDLED_SYSTEM_LIBRARIES.match(bundle_path)
