"""Puts the app bundle, which `pyinstaller.spec` makes, on a disk image."""

import platform
from pathlib import Path

from project import DIST, NAME, VERSION, make_empty_folder, run


def package() -> list[Path]:
    """Build the disk image, and return its path in a list."""
    contents = make_empty_folder("dmg")
    run("ditto", DIST / "Pantheon.app", contents / "Pantheon.app")  # ditto keeps the code signature intact.
    (contents / "Applications").symlink_to("/Applications")

    target = DIST / f"{NAME}-{VERSION}-macos-{platform.machine()}.dmg"
    run("hdiutil", "create", "-volname", "Pantheon", "-srcfolder", contents, "-format", "ULFO", "-ov", target)
    return [target]
