"""Makes the NSIS installer. Run as a script, it only checks that the installer compiles, on any system."""

import os
import shutil
import tempfile
from pathlib import Path

from project import DIST, FROZEN, ICONS, INSTALLERS, NAME, VERSION, run


def package() -> list[Path]:
    return [installer(FROZEN, DIST / f"{NAME}-{VERSION}-setup.exe", ICONS / "pantheon.ico")]


def installer(frozen: Path, target: Path, icon: Path | None, *options: str) -> Path:
    # Its own installer does not put it on the PATH.
    makensis = shutil.which("makensis", path=Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")) or "makensis"
    values = {"VERSION": VERSION, "FROZEN": frozen, "TARGET": target, **({"ICON": icon} if icon else {})}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    run(makensis, "-V2", "-WX", *options, *defines, INSTALLERS / "windows" / "pantheon.nsi")
    return target


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "_internal").mkdir()
        for name in ("pantheon.exe", "_internal/library"):
            Path(folder, name).touch()
        installer(Path(folder), Path(folder, "trial.exe"), None)
        installer(Path(folder), Path(folder, "trial.exe"), None, "-DSTOCK")
