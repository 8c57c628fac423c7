"""Builds the NSIS installer. Run as a script, on any system, this only checks that the installer compiles."""

import os
import shutil
import tempfile
from pathlib import Path

from project import DIST, FROZEN, ICONS, INSTALLERS, NAME, VERSION, run


def package() -> list[Path]:
    """Build the installer of the frozen app, and return its path in a list."""
    return [installer(FROZEN, DIST / f"{NAME}-{VERSION}-setup.exe", ICONS / "pantheon.ico")]


def installer(frozen: Path, target: Path, icon: Path | None, *options: str) -> Path:
    """Compile an installer of the folder `frozen` into `target`, and return `target`. `options` go to makensis."""
    defines = [f"-DVERSION={VERSION}", f"-DFROZEN={frozen}", f"-DTARGET={target}"]
    if icon:
        defines.append(f"-DICON={icon}")
    run(_find_makensis(), "-V2", "-WX", *options, *defines, INSTALLERS / "windows" / "pantheon.nsi")
    return target


def _find_makensis() -> str:
    """Return the NSIS compiler, which its own installer does not put on the PATH."""
    nsis_folder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    return shutil.which("makensis", path=nsis_folder) or "makensis"


def _check_that_it_compiles() -> None:
    """Compile the installer with empty files in place of the app. With STOCK it is 32-bit, as when built on Windows."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pantheon.exe").touch()
        (folder / "_internal").mkdir()
        (folder / "_internal" / "library").touch()
        installer(folder, folder / "trial.exe", None)
        installer(folder, folder / "trial.exe", None, "-DSTOCK")


if __name__ == "__main__":
    _check_that_it_compiles()
