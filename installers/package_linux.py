"""Packages the frozen app for Linux: as a portable archive, and as a .deb where Debian's tools are installed."""

import io
import platform
import shutil
import sys
import tarfile
from pathlib import Path

from project import DESCRIPTION, DIST, FROZEN, ICONS, INSTALLERS, NAME, ROOT, VERSION, make_empty_folder, output_of, run

# These repeat the app's own constants, because the build scripts run on a Python without Pantheon.
_PORTABLE_MARK = "portable"  # See pantheon_desktop/core/executable.py.
_SHARED_RECORDS_LINK = "footprints"  # See pantheon_desktop/app/install/install_records.py.

_PORTABLE_NOTE = b"""\
Run ./pantheon-tray to start Pantheon, and `./pantheon add-to-path` to use the `pantheon` command from any folder.
To upgrade, quit Pantheon, unpack the new archive anywhere, and start the new copy.
Before you delete Pantheon for good, run `./pantheon uninstall`.
Keep this file: it tells Pantheon that this folder may move.
"""
_GZIP_LEVEL = 6

_DEBIAN_FILES = INSTALLERS / "debian"
_DEPENDS = "git"
_RECOMMENDS = "xclip, wl-clipboard"
_SUGGESTS = "openssh-client, rclone, gnome-shell-extension-appindicator"
_ELF_MAGIC = b"\x7fELF"


def package() -> list[Path]:
    """Build the packages that this machine has the tools for, and return their paths."""
    if not shutil.which("dpkg-deb"):
        print("dpkg-deb is not installed, so no .deb is built.", file=sys.stderr)
        return [build_portable_archive()]
    return [build_portable_archive(), build_deb()]


def build_portable_archive() -> Path:
    """Build a .tar.gz that runs from wherever it is unpacked, and return its path."""
    mark = tarfile.TarInfo(f"pantheon/{_PORTABLE_MARK}")
    mark.size = len(_PORTABLE_NOTE)
    mark.mtime = FROZEN.stat().st_mtime

    target = DIST / f"{NAME}-{VERSION}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(target, "w:gz", compresslevel=_GZIP_LEVEL) as archive:
        archive.add(FROZEN, "pantheon", filter=_without_owner)
        archive.addfile(mark, io.BytesIO(_PORTABLE_NOTE))
    return target


def build_deb() -> Path:
    """Build a .deb that installs the app under /opt, and return its path."""
    root = make_empty_folder("deb")
    architecture = output_of("dpkg", "--print-architecture")

    app_folder = _add_app(root)
    _add_desktop_entry(root)
    _add_maintainer_scripts(root)
    _add_control_file(root, app_folder, architecture)
    run("chmod", "-R", "u=rwX,go=rX", root)  # The builder's umask must not decide the permissions.

    target = DIST / f"{NAME}_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z3", "--build", root, target)
    return target


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _add_app(root: Path) -> Path:
    """Copy the frozen app into the package, link its command into /usr/bin, and return the app's folder."""
    app_folder = shutil.copytree(FROZEN, _with_parents(root / "opt" / NAME), symlinks=True)
    (app_folder / _SHARED_RECORDS_LINK).symlink_to(f"/var/lib/{NAME}")
    _with_parents(root / "usr/bin/pantheon").symlink_to(f"/opt/{NAME}/pantheon")
    return app_folder


def _add_desktop_entry(root: Path) -> None:
    share = root / "usr/share"
    icons = share / "icons/hicolor"
    shutil.copy(_DEBIAN_FILES / f"{NAME}.desktop", _with_parents(share / f"applications/{NAME}.desktop"))
    shutil.copy(ROOT / "resources/icons/pantheon.svg", _with_parents(icons / f"scalable/apps/{NAME}.svg"))
    shutil.copy(ICONS / "pantheon.png", _with_parents(icons / f"256x256/apps/{NAME}.png"))


def _add_maintainer_scripts(root: Path) -> None:
    """Add the scripts that dpkg runs, each with the shared `each-user.sh` pasted in so that it stands alone."""
    shared_code = (_DEBIAN_FILES / "each-user.sh").read_text(encoding="utf-8")
    for name in ("postinst", "prerm", "postrm"):
        script = (_DEBIAN_FILES / name).read_text(encoding="utf-8")
        target = _with_parents(root / "DEBIAN" / name)
        target.write_text(script.replace(". ./each-user.sh\n", shared_code), encoding="utf-8")
        target.chmod(0o755)


def _add_control_file(root: Path, app_folder: Path, architecture: str) -> None:
    fields = {
        "Package": NAME,
        "Version": VERSION,
        "Architecture": architecture,
        "Maintainer": "Pantheon Desktop <pantheon@localhost>",
        "Section": "devel",
        "Priority": "optional",
        "Installed-Size": output_of("du", "-sk", root).split()[0],
        "Depends": f"{_DEPENDS}, {_library_packages(app_folder)}",
        "Recommends": _RECOMMENDS,
        "Suggests": _SUGGESTS,
        "Description": DESCRIPTION,
    }
    text = "".join(f"{key}: {value}\n" for key, value in fields.items())
    _with_parents(root / "DEBIAN/control").write_text(text, encoding="utf-8")


def _library_packages(app_folder: Path) -> str:
    """Return the Debian packages of the shared libraries that the app needs and does not bundle."""
    work_folder = make_empty_folder("shlibdeps")
    _with_parents(work_folder / "debian/control").touch()  # dpkg-shlibdeps refuses to run without this file.

    libraries = [file for file in app_folder.rglob("*.so*") if _is_elf_file(file)]
    options = ["-O", "--ignore-missing-info", "--warnings=0", f"-l{app_folder / '_internal'}"]
    output = output_of("dpkg-shlibdeps", *options, app_folder / "pantheon", *libraries, folder=work_folder)
    return output.removeprefix("shlibs:Depends=")


def _is_elf_file(file: Path) -> bool:
    return not file.is_symlink() and file.read_bytes().startswith(_ELF_MAGIC)


def _with_parents(path: Path) -> Path:
    """Create the folders above a path, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
