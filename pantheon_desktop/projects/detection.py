"""Works out which project a folder belongs to. Repositories are only read, never locked, and git is not run in them."""

import configparser
import contextlib
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Space
from pantheon_desktop.storage.vault.git import require_git

_SPELLINGS = [
    (re.compile(r"^//[?.]/UNC/"), "//"),
    (re.compile(r"^//[?.]/"), ""),
    (re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE), ""),
    (re.compile(r"^/(?:mnt|cygdrive)/([a-zA-Z])(?:/|$)"), r"\1:/"),
    (re.compile(r"^/([a-zA-Z]:)"), r"\1"),
]
_WINDOWS_PATH = re.compile(r"[a-zA-Z]:|//")
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^/]*@)?(?P<scp>[^/:\\]{2,}):)(?P<path>[^?#]+)"
)


@dataclass(frozen=True)
class Project:
    """What a folder says of its project. The fields are those of `records.Space`."""

    name: str
    folder: str
    remote: str
    repository: bool
    missing: bool
    birth: str = ""
    worktree: bool = False
    life: int = 0
    """How often it has been forgotten. A forgotten id can never be used again."""

    @property
    def space_id(self) -> str:
        return derive_id("space", self.remote or self.folder, *["again"] * self.life)

    def place(self, mask: Callable[[str], str]) -> Space:
        return Space(
            id=self.space_id,
            name=mask(self.name),
            folder=mask(self.folder),
            remote=mask(self.remote),
            repository=self.repository,
            missing=self.missing,
            birth=self.birth,
            worktree=self.worktree,
        )


def project_at(cwd: str, recorded_remote: str = "") -> Project:
    """Look now, while the folder exists: a worktree is usually deleted long before its sessions are."""
    folder, missing = respell(cwd), True
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if local := _local_path(cwd):
            folder, missing = respell(str(local)), not local.is_dir()
            if (found := _repository(local)) and not folder_paths.is_home(root := respell(str(found[0]))):
                remotes, recorded = _remotes_of(found[1]), plain_remote(recorded_remote)
                if not (remotes and recorded) or recorded in remotes:
                    remote = remotes[0] if remotes else recorded
                    return Project(_name_of(root), _fold(root), remote, True, False, _birth_of(found[1]))
                # Its remote has changed since the client recorded it, or another repository has taken the path.
                return Project(_name_of(root), _fold(root), recorded, True, False)
    around = folder_paths.project_around(folder)
    of_a_launcher = "" if around else folder_paths.launchers_folder(folder)
    folder, remote = around or of_a_launcher or folder, plain_remote(recorded_remote)
    is_a_worktree = bool(of_a_launcher)
    return Project(_name_of(folder), _fold(folder), remote, False, missing or is_a_worktree, worktree=is_a_worktree)


def linked_worktrees(repository: str) -> list[str]:
    """Return the folders of a repository's worktrees. Git lists a deleted one until it is pruned."""
    found = []
    with contextlib.suppress(OSError, ValueError):
        for pointer in Path(repository, ".git", "worktrees").glob("*/gitdir"):
            found.append(respell(str((pointer.parent / pointer.read_text(encoding="utf-8").strip()).resolve().parent)))
    return found


def branch_at(cwd: str) -> str:
    """The branch checked out there now, if the folder is on this machine."""
    with contextlib.suppress(OSError, ValueError):
        local = _local_path(cwd)
        if local and local.is_dir() and (checkout := _checkout(local)):
            head = (checkout[1] / "HEAD").read_text(encoding="utf-8").strip()
            # A repository that keeps its references in a reftable has a placeholder here.
            return head.partition("ref: refs/heads/")[2].removesuffix(".invalid")
    return ""


def checkout_of(cwd: str) -> Path | None:
    """The top of the checkout that `cwd` is in, or else `cwd` itself, if it is on this machine."""
    local = _local_path(cwd)
    if not local or not local.is_dir():
        return None
    checkout = _checkout(local)
    return checkout[0] if checkout else local


def local_spelling(path: str) -> str:
    """Return a path of this machine without its links, or else nothing."""
    return respell(str(_local_path(path) or ""))


def plain_remote(url: str) -> str:
    """`host/owner/name`, whatever the transport, and without credentials. Empty for a remote that is a folder."""
    match = None if url.startswith("file:") else _REMOTE.match(url.strip().lower())
    return f"{match['host'] or match['scp']}/{match['path'].strip('/').removesuffix('.git')}" if match else ""


def _without_scheme(path: str) -> str:
    return unquote(re.sub(r"^file://(?:localhost)?", "", path)) if path.startswith("file://") else path


def respell(path: str) -> str:
    """One spelling for a path from any system, whichever this one is."""
    path = unicodedata.normalize("NFC", _without_scheme(path)).replace("\\", "/")
    for spelling, replacement in _SPELLINGS:
        path = spelling.sub(replacement, path)
    return posixpath.normpath(path) if path else ""


def _fold(folder: str) -> str:
    return folder.lower() if _WINDOWS_PATH.match(folder) else folder


def _local_path(cwd: str) -> Path | None:
    """The real path on this machine, if `cwd` is spelled as one."""
    for spelling in (_without_scheme(cwd), respell(cwd)):
        if "\0" not in spelling and Path(spelling).is_absolute():
            return Path(os.path.realpath(spelling))
    return None


def _checkout(start: Path) -> tuple[Path, Path] | None:
    """The top folder of the enclosing checkout, and its git folder."""
    for folder in (start, *start.parents):
        if folder != start and folder == Path.home().resolve():
            break  # A home folder kept in git is not the project of everything inside it.
        marker = folder / ".git"
        if (marker / "HEAD").is_file():
            return folder, marker
        if marker.is_file():
            return folder, folder / marker.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    return None


def _repository(start: Path) -> tuple[Path, Path] | None:
    """As `_checkout`, but from a linked worktree on to the repository that it belongs to."""
    checkout = _checkout(start)
    if checkout and checkout[1].parent.name == "worktrees":
        shared = checkout[1].parent.parent.resolve()
        return shared.parent if shared.name.startswith(".") else shared, shared
    return checkout


def _name_of(folder: str) -> str:
    return posixpath.basename(folder).removesuffix(".git") or folder or "unknown"


def _birth_of(git_folder: Path) -> str:
    """Git writes this file when it makes a repository, and nothing changes it afterwards."""
    with contextlib.suppress(OSError):
        return derive_id("birth", str((git_folder / "description").stat().st_mtime_ns))
    return ""


def _remotes_of(git_folder: Path) -> list[str]:
    """Return a repository's remotes, starting with `origin`."""
    require_git()  # Without git, the import below fails with advice meant for programmers.
    from git import GitConfigParser  # Slow to import, and only needed for a new session.

    with contextlib.suppress(configparser.Error, OSError, ValueError):
        config = GitConfigParser(git_folder / "config", read_only=True, merge_includes=False)
        remotes = [name for name in config.sections() if name.startswith("remote ")]
        remotes.sort(key=lambda name: name != 'remote "origin"')
        return list(filter(None, (plain_remote(config.get(name, "url", fallback="")) for name in remotes)))
    return []
