"""Puts the app bundle, which `pyinstaller.spec` makes, on a disk image."""

import platform
from pathlib import Path

from project import DIST, NAME, VERSION, empty_folder, run


def package() -> list[Path]:
    contents = empty_folder("dmg")
    run("ditto", DIST / "Pantheon.app", contents / "Pantheon.app")  # It keeps the signature whole.
    (contents / "Applications").symlink_to("/Applications")
    target = DIST / f"{NAME}-{VERSION}-macos-{platform.machine()}.dmg"
    run("hdiutil", "create", "-volname", "Pantheon", "-srcfolder", contents, "-format", "ULFO", "-ov", target)
    return [target]
