"""Runs the Windows code under Wine: `python3 tests/wine/run.py FOLDER [--build] [PYTEST ARGUMENTS]`.

FOLDER keeps a Windows Python and a Wine prefix between runs. `--build` freezes the app there, makes the installer and
tests both. It needs wine, nsis, binutils, micromamba, uv and the packages of `tests/desktop-session`.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import git_bridge

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "installers"))

import package_windows  # noqa: E402
from project import NAME, VERSION, run  # noqa: E402

# What Wine 8 lacks, and PySide6 and mcp import. They go into the prefix's system folder, which PyInstaller leaves out.
STAND_INS = ("icuuc", "bcryptprimitives")
TOOLS = ["pip", "pytest", "pytest-qt", "hypothesis"]
SOURCE_TESTS = ["tests/app/install/test_windows.py", "tests/app/install/test_uninstall.py"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--build", action="store_true")
    options, for_pytest = parser.parse_known_args()
    folder = options.folder
    python, prefix, dist = folder / "python", folder / "prefix", folder / "dist"

    def wine(*arguments):
        variables = {
            "PATH": os.environ["PATH"],
            "WINEPREFIX": prefix,
            "WINEPATH": f"Z:{python};Z:{python}/Library/bin",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b",
            "PANTHEON_TEST_SYSTEM": "1",
            **({"PANTHEON_TEST_DIST": f"Z:{dist}"} if dist.exists() else {}),
        }
        # Through a pipe, as Python under Wine cannot use a file or a terminal for its output.
        script = 'set -o pipefail; unset QT_QPA_PLATFORM; wine "$@" </dev/null 2>&1 | cat; s=$?; wineserver -k; exit $s'
        desktop = [ROOT / "tests/desktop-session", "--no-keyring", "--home", folder / "home"]
        command = [*desktop, "bash", "-c", script, "-", *arguments]
        subprocess.run(command, cwd=ROOT, env={name: str(value) for name, value in variables.items()}, check=True)

    if not (python / "python.exe").exists():
        run("micromamba", "create", "-qy", "-p", python, "--platform=win-64", "-c", "conda-forge", "python=3.11", "pip")
    target = ["--target", python / "Lib/site-packages", "--python-platform=windows", "--python-version=3.11"]
    run("uv", "pip", "install", "-q", *target, "-c", "constraints.txt", "-e", ".[installers,redis]", *TOOLS)
    for pointer in (python / "Lib/site-packages").glob("*pantheon*.pth"):
        pointer.write_text(f"Z:{ROOT}\n")
    if not prefix.exists():
        wine("winecfg", "-v", "win10")
        make_stand_ins(python, prefix / "drive_c/windows/system32")
    with git_bridge.serving(python, prefix):
        if options.build:
            freeze = ["-m", "PyInstaller", "--noconfirm", "--log-level=WARN", f"--workpath=Z:{folder}/build"]
            wine(python / "python.exe", *freeze, f"--distpath=Z:{dist}", "pyinstaller.spec")
            if shipped := [file for name in STAND_INS for file in dist.rglob(f"{name}.dll")]:
                sys.exit(f"A stand-in got into the build: {shipped[0]}")
            icon = ROOT / "build/icons/pantheon.ico"
            package_windows.installer(dist / "pantheon", dist / f"{NAME}-{VERSION}-setup.exe", icon)
        usual = [*SOURCE_TESTS, *["tests/packaged"] * options.build]
        chosen = for_pytest if any(word.startswith("tests") for word in for_pytest) else [*usual, *for_pytest]
        wine(python / "python.exe", "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen)


def make_stand_ins(python, system):
    shutil.copy(python / "ucrtbase.dll", system)  # numpy needs more of it than Wine's own has.
    core = (python / "Lib/site-packages/PySide6/Qt6Core.dll").read_bytes()
    converters = sorted({name.decode() for name in re.findall(rb"\b(?:ucnv|UCNV)_\w+", core)})
    exports = [f"{name} = ntdll.DbgBreakPoint" for name in converters], ["ProcessPrng = advapi32.SystemFunction036"]
    for name, lines in zip(STAND_INS, exports, strict=True):
        (system / f"{name}.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *lines, ""]))
        run("ld", "-m", "i386pep", "--shared", "-e", "0", f"{name}.def", "-o", f"{name}.dll", folder=system)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
