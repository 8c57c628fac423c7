"""Makes the portable archive and, on Debian and its kin, the .deb."""

import io
import platform
import shutil
import sys
import tarfile
from pathlib import Path

from project import DESCRIPTION, DIST, FROZEN, ICONS, INSTALLERS, NAME, ROOT, VERSION, empty_folder, output_of, run

_PORTABLE_NOTE = b"""\
Run ./pantheon-tray to start Pantheon, and `./pantheon add-to-path` to have its command everywhere.
To upgrade, quit it, unpack the new archive anywhere, and start that one.
Before deleting it for good, run `./pantheon uninstall`.
Keep this file: it tells Pantheon that this folder may move.
"""
_DEPENDS = "git"
_RECOMMENDS = "xclip, wl-clipboard"
_SUGGESTS = "openssh-client, rclone, gnome-shell-extension-appindicator"


def package() -> list[Path]:
    if not shutil.which("dpkg-deb"):
        print("There is no dpkg-deb here, so no .deb is built.", file=sys.stderr)
        return [portable_archive()]
    return [portable_archive(), deb()]


def portable_archive() -> Path:
    def unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    target = DIST / f"{NAME}-{VERSION}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(target, "w:gz", compresslevel=6) as archive:
        archive.add(FROZEN, "pantheon", filter=unowned)
        mark = tarfile.TarInfo("pantheon/portable")  # launcher.PORTABLE_MARK
        mark.size, mark.mtime = len(_PORTABLE_NOTE), FROZEN.stat().st_mtime
        archive.addfile(mark, io.BytesIO(_PORTABLE_NOTE))
    return target


def deb() -> Path:
    root = empty_folder("deb")

    def place(path: str) -> Path:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        return root / path

    app = shutil.copytree(FROZEN, place(f"opt/{NAME}"), symlinks=True)
    (app / "footprints").symlink_to(f"/var/lib/{NAME}")  # footprints.SHARED_LINK
    place("usr/bin/pantheon").symlink_to(f"/opt/{NAME}/pantheon")
    shutil.copy(INSTALLERS / "debian" / f"{NAME}.desktop", place(f"usr/share/applications/{NAME}.desktop"))
    shutil.copy(ROOT / "resources/icons/pantheon.svg", place(f"usr/share/icons/hicolor/scalable/apps/{NAME}.svg"))
    shutil.copy(ICONS / "pantheon.png", place(f"usr/share/icons/hicolor/256x256/apps/{NAME}.png"))
    each_user = (INSTALLERS / "debian" / "each-user.sh").read_text(encoding="utf-8")
    for name in ("postinst", "prerm", "postrm"):
        script = (INSTALLERS / "debian" / name).read_text(encoding="utf-8")
        place(f"DEBIAN/{name}").write_text(script.replace(". ./each-user.sh\n", each_user), encoding="utf-8")
        place(f"DEBIAN/{name}").chmod(0o755)
    architecture = output_of("dpkg", "--print-architecture")
    control = {
        "Package": NAME,
        "Version": VERSION,
        "Architecture": architecture,
        "Maintainer": "Pantheon Desktop <pantheon@localhost>",
        "Section": "devel",
        "Priority": "optional",
        "Installed-Size": output_of("du", "-sk", root).split()[0],
        "Depends": f"{_DEPENDS}, {_library_packages(app)}",
        "Recommends": _RECOMMENDS,
        "Suggests": _SUGGESTS,
        "Description": DESCRIPTION,
    }
    place("DEBIAN/control").write_text("".join(f"{key}: {value}\n" for key, value in control.items()), encoding="utf-8")
    run("chmod", "-R", "u=rwX,go=rX", root)  # Whatever the builder's umask.
    target = DIST / f"{NAME}_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z3", "--build", root, target)
    return target


def _library_packages(app: Path) -> str:
    """Those of the libraries that the bundle needs and lacks."""
    work = empty_folder("shlibdeps")
    (work / "debian").mkdir()
    (work / "debian" / "control").touch()  # It insists on one.
    binaries = [file for file in app.rglob("*.so*") if not file.is_symlink() and file.read_bytes()[:4] == b"\x7fELF"]
    options = ["-O", "--ignore-missing-info", "--warnings=0", f"-l{app / '_internal'}"]
    line = output_of("dpkg-shlibdeps", *options, app / "pantheon", *binaries, folder=work)
    return line.removeprefix("shlibs:Depends=")
