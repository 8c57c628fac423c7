"""Works out which project a folder belongs to. Repositories are only read, never locked, and git is not run in them."""

import configparser
import contextlib
import fnmatch
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from pantheon_desktop.ids import derive_id
from pantheon_desktop.records import Space
from pantheon_desktop.vault.git import require_git

_SPELLINGS = [
    (re.compile(r"^//[?.]/UNC/"), "//"),
    (re.compile(r"^//[?.]/"), ""),
    (re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE), ""),
    (re.compile(r"^/(?:mnt|cygdrive)/([a-zA-Z])(?:/|$)"), r"\1:/"),
    (re.compile(r"^/([a-zA-Z]:)"), r"\1"),
]
_WINDOWS_PATH = re.compile(r"[a-zA-Z]:|//")
# The worktrees that clients make inside a project, which they also delete.
_INNER_WORKTREE = re.compile(r"/(?:\.[\w-]+/worktrees|\.worktrees)/.*")
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^/]*@)?(?P<scp>[^/:\\]{2,}):)(?P<path>[^?#]+)"
)


@dataclass(frozen=True)
class Project:
    name: str
    folder: str
    remote: str
    repository: bool
    missing: bool

    @property
    def space_id(self) -> str:
        return derive_id("space", self.remote or self.folder)

    def place(self, mask: Callable[[str], str]) -> Space:
        name, folder, remote = mask(self.name), mask(self.folder), mask(self.remote)
        return Space(
            id=self.space_id, name=name, folder=folder, remote=remote, repository=self.repository, missing=self.missing
        )


def project_at(cwd: str, recorded_remote: str = "") -> Project:
    """Look now, while the folder exists: a worktree is usually deleted long before its sessions are."""
    folder, remote, repository, missing = _respell(cwd), "", False, True
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if local := _local_path(cwd):
            missing = not local.is_dir()
            folder = _respell(str(local))
            if found := _repository(local):
                root, git_folder = found
                folder, remote, repository = _respell(str(root)), _remote_of(git_folder), True
    if not repository:
        folder = _INNER_WORKTREE.sub("", folder)
    name = posixpath.basename(folder).removesuffix(".git") or folder or "unknown"
    return Project(name, _fold(folder), remote or plain_remote(recorded_remote), repository, missing and not repository)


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


def is_excluded(patterns: Sequence[str], cwd: str, project: Project) -> bool:
    """Whether a pattern names the project, its remote, or a folder that it is in. Case never matters."""
    names = {project.name, project.remote, project.folder, _respell(cwd), _respell(str(_local_path(cwd) or ""))}
    for pattern in patterns:
        expanded = os.path.expandvars(os.path.expanduser(pattern.strip().replace("\\", "/")))  # noqa: PTH111
        spellings = {_respell(expanded), _respell(str(_local_path(expanded) or "")), plain_remote(pattern)}
        for spelling in filter(None, spellings):
            glob = spelling.lower().replace("[", "[[]").rstrip("/")
            if any(fnmatch.fnmatchcase(f"{name.lower()}/", f"{glob}/*") for name in names if name):
                return True
    return False


def plain_remote(url: str) -> str:
    """`host/owner/name`, whatever the transport, and without credentials. Empty for a remote that is a folder."""
    match = None if url.startswith("file:") else _REMOTE.match(url.strip().lower())
    return f"{match['host'] or match['scp']}/{match['path'].strip('/').removesuffix('.git')}" if match else ""


def _without_scheme(path: str) -> str:
    return unquote(re.sub(r"^file://(?:localhost)?", "", path)) if path.startswith("file://") else path


def _respell(path: str) -> str:
    """One spelling for a path from any system, whichever this one is."""
    path = unicodedata.normalize("NFC", _without_scheme(path)).replace("\\", "/")
    for spelling, replacement in _SPELLINGS:
        path = spelling.sub(replacement, path)
    return posixpath.normpath(path) if path else ""


def _fold(folder: str) -> str:
    return folder.lower() if _WINDOWS_PATH.match(folder) else folder


def _local_path(cwd: str) -> Path | None:
    """The real path on this machine, if `cwd` is spelled as one."""
    for spelling in (_without_scheme(cwd), _respell(cwd)):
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


def _remote_of(git_folder: Path) -> str:
    require_git()  # Without git, the import below fails with advice meant for programmers.
    from git import GitConfigParser  # Slow to import, and only needed for a new session.

    with contextlib.suppress(configparser.Error, OSError, ValueError):
        config = GitConfigParser(git_folder / "config", read_only=True, merge_includes=False)
        remotes = [name for name in config.sections() if name.startswith("remote ")]
        remotes.sort(key=lambda name: name != 'remote "origin"')
        return next(filter(None, (plain_remote(config.get(name, "url", fallback="")) for name in remotes)), "")
    return ""
