# Freezes the command line and the tray into one folder, with whichever extras are installed.
# `python3 installers/build.py` runs it in a clean environment, and packages the result.

import importlib.metadata
import re
import sys
import sysconfig
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

ROOT = Path(SPECPATH)
sys.path[:0] = [str(ROOT), str(ROOT / "installers")]

import icons
import trimming

from pantheon_desktop.core.executable import CONSOLE_PROGRAM, TRAY_PROGRAM

VERSION = importlib.metadata.version("pantheon-desktop")
ICONS = icons.render(ROOT / "build" / "icons")
# Several are imported or run by name.
OWN_MODULES = [
    re.sub(r"\.__init__$", "", ".".join(path.relative_to(ROOT).with_suffix("").parts))
    for path in (ROOT / "pantheon_desktop").rglob("*.py")
]
# Several Windows wheels bring the same C++ runtime. Each looks in its own folder, and PyInstaller would keep one copy.
WHEELS_DLLS = [(str(file), file.parent.name) for file in Path(sysconfig.get_path("platlib")).glob("*.libs/*.dll")]

analysis = Analysis(
    [str(ROOT / "installers" / "entry.py")],
    pathex=[str(ROOT)],
    binaries=WHEELS_DLLS,
    hiddenimports=[*OWN_MODULES, "anthropic", "openai"],
    # The metadata has the version, keyring's back ends and the libraries' licences.
    datas=[(str(ROOT / "resources"), "pantheon_desktop/resources"), *copy_metadata("pantheon-desktop", recursive=True)],
    excludes=trimming.UNUSED_MODULES,
    # A package upgrade replaces files under running processes, which could no longer import from an archive.
    noarchive=sys.platform == "linux",
)
scripts = [script for script in analysis.scripts if script[0] not in trimming.UNUSED_RUNTIME_HOOKS]
modules = PYZ(analysis.pure)
programs = [
    EXE(
        modules,
        scripts,
        exclude_binaries=True,
        name=name,
        console=name == CONSOLE_PROGRAM,
        icon=str(ICONS / "pantheon.ico") if sys.platform == "win32" else None,
        upx=False,
    )
    for name in (CONSOLE_PROGRAM, TRAY_PROGRAM)
]
folder = COLLECT(*programs, trimming.needed([*analysis.binaries, *analysis.datas]), name="pantheon", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Pantheon.app",
        icon=str(ICONS / "pantheon.icns"),
        bundle_identifier="app.pantheon.desktop",
        version=VERSION,
        info_plist={
            "CFBundleExecutable": TRAY_PROGRAM,
            "LSUIElement": True,  # No Dock icon.
            "LSBackgroundOnly": False,
            "LSMinimumSystemVersion": "14.0",
            "NSHighResolutionCapable": True,
        },
    )
