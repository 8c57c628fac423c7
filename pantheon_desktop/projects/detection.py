"""Works out from the disk which project a folder belongs to.

Repositories are only read. They are never locked, and git is not run in them.
"""

import contextlib
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.core import folder_paths
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Space
from pantheon_desktop.projects.remotes import plain_remote, remote_urls
from pantheon_desktop.projects.spelling import fold_case, local_path, respell

_PROJECT_FILES = """
    .hg .jj .svn AGENTS.md CLAUDE.md GEMINI.md README.md Makefile CMakeLists.txt Cargo.toml Gemfile Package.swift
    build.gradle build.gradle.kts composer.json deno.json go.mod mix.exs package.json pom.xml pubspec.yaml
    pyproject.toml requirements.txt setup.py
""".split()
"""A folder that has one of these is a project, even before it is a git repository."""


@dataclass(frozen=True)
class Project:
    """What a folder says of its project. The fields up to `left` are those of `records.Space`."""

    name: str
    folder: str
    remote: str
    repository: bool
    missing: bool
    birth: str = ""
    worktree: bool = False
    left: str = ""
    reuses_folder: bool = False
    """Whether another repository without a remote was in this folder before, and has the id that the folder gives."""
    times_forgotten: int = 0
    """How often the project has been forgotten. A forgotten id can never be used again."""

    @property
    def space_id(self) -> str:
        """The id under which the project's sessions are archived."""
        parts = [self.remote or self.folder]
        if self.reuses_folder:
            parts.append(self.birth)
        parts += ["again"] * self.times_forgotten
        return derive_id("space", *parts)

    def place(self, mask: Callable[[str], str]) -> Space:
        """Return the vault's record of this folder, with its text masked."""
        return Space(
            id=self.space_id,
            name=mask(self.name),
            folder=mask(self.folder),
            remote=mask(self.remote),
            repository=self.repository,
            missing=self.missing,
            birth=self.birth,
            left=self.left,
            worktree=self.worktree,
        )


class _Checkout(NamedTuple):
    top: Path
    git_folder: Path


def project_at(cwd: str, recorded_remote: str = "") -> Project:
    """Return the project of a folder. `recorded_remote` is the remote that a client recorded there, if any.

    Call this while the folder exists: a worktree is usually deleted long before its sessions are.
    """
    folder = respell(cwd)
    remote = plain_remote(recorded_remote)
    is_missing = True
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if local := local_path(cwd):
            folder = respell(str(local))
            is_missing = not local.is_dir()
            repository = _repository_around(local)
            if repository and not folder_paths.is_home(respell(str(repository.top))):
                return _project_of_repository(repository, remote)
    return _project_of_plain_folder(folder, remote, is_missing=is_missing)


def looks_like_project(project: Project) -> bool:
    """Return whether a folder is in a repository, or it or a folder above it has a file such as `package.json`."""
    if project.repository or project.worktree:
        return True
    local = local_path(project.folder)
    if not local:
        return False
    with contextlib.suppress(OSError):
        return any((folder / name).exists() for folder in _folders_below_home(local) for name in _PROJECT_FILES)
    return False


def addresses_around(cwd: str) -> list[str]:
    """Return the top folder and every remote of a folder's repository, and of each repository that encloses it."""
    addresses = []
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        local = local_path(cwd)
        repository = _repository_around(local) if local else None
        for folder in _folders_below_home(repository.top) if repository else ():
            if enclosing := _checkout_at(folder):
                addresses.append(str(folder))
                addresses += remote_urls(_main_checkout(enclosing).git_folder)
    return addresses


def linked_worktrees(repository: str) -> list[str]:
    """Return the folders of a repository's worktrees. Git lists a deleted one until it is pruned."""
    folders = []
    with contextlib.suppress(OSError, ValueError):
        for pointer in Path(repository, ".git", "worktrees").glob("*/gitdir"):
            git_file = pointer.parent / pointer.read_text(encoding="utf-8").strip()
            folders.append(respell(str(git_file.resolve().parent)))
    return folders


def branch_at(cwd: str) -> str:
    """Return the branch that is checked out in a folder now, or an empty string if there is none to read."""
    with contextlib.suppress(OSError, ValueError):
        local = local_path(cwd)
        if local and local.is_dir() and (checkout := _checkout_around(local)):
            head = (checkout.git_folder / "HEAD").read_text(encoding="utf-8").strip()
            # A repository that keeps its references in a reftable has a placeholder here.
            return head.partition("ref: refs/heads/")[2].removesuffix(".invalid")
    return ""


def checkout_of(cwd: str) -> Path | None:
    """Return the top of the checkout that a folder is in, or else the folder. None means that it is not here."""
    local = local_path(cwd)
    if not local or not local.is_dir():
        return None
    checkout = _checkout_around(local)
    return checkout.top if checkout else local


def _project_of_repository(repository: _Checkout, recorded_remote: str) -> Project:
    top = respell(str(repository.top))
    remotes = [remote for url in remote_urls(repository.git_folder) if (remote := plain_remote(url))]
    if remotes and recorded_remote and recorded_remote not in remotes:
        # The remote has changed since the client recorded it, or another repository has taken the path.
        return Project(_name_of(top), fold_case(top), recorded_remote, repository=True, missing=False)

    remote = remotes[0] if remotes else recorded_remote
    birth = _birth_of(repository.git_folder)
    return Project(_name_of(top), fold_case(top), remote, repository=True, missing=False, birth=birth)


def _project_of_plain_folder(folder: str, remote: str, *, is_missing: bool) -> Project:
    """Return the project of a folder that is in no repository. The path of a deleted worktree may still name one."""
    if enclosing := folder_paths.enclosing_project(folder):
        folder = enclosing
    elif stand_in := folder_paths.launcher_project_folder(folder):
        return Project(_name_of(stand_in), fold_case(stand_in), remote, repository=False, missing=True, worktree=True)
    return Project(_name_of(folder), fold_case(folder), remote, repository=False, missing=is_missing)


def _folders_below_home(start: Path) -> Iterator[Path]:
    """Yield a folder and those above it, stopping short of the home folder and the root."""
    home = Path.home().resolve()
    for folder in (start, *start.parents):
        if home.is_relative_to(folder):
            return
        yield folder


def _checkout_around(start: Path) -> _Checkout | None:
    for folder in (start, *start.parents):
        if folder != start and folder == Path.home().resolve():
            break  # A home folder kept in git is not the project of everything inside it.
        if checkout := _checkout_at(folder):
            return checkout
    return None


def _checkout_at(folder: Path) -> _Checkout | None:
    marker = folder / ".git"
    if (marker / "HEAD").is_file():
        return _Checkout(folder, marker)
    if marker.is_file():
        git_folder = marker.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        return _Checkout(folder, folder / git_folder)
    return None


def _repository_around(start: Path) -> _Checkout | None:
    checkout = _checkout_around(start)
    return _main_checkout(checkout) if checkout else None


def _main_checkout(checkout: _Checkout) -> _Checkout:
    """Return the checkout that a linked worktree belongs to, and any other checkout as it is."""
    if checkout.git_folder.parent.name != "worktrees":
        return checkout
    shared = checkout.git_folder.parent.parent.resolve()
    is_bare = not shared.name.startswith(".")
    return _Checkout(shared if is_bare else shared.parent, shared)


def _name_of(folder: str) -> str:
    return posixpath.basename(folder).removesuffix(".git") or folder or "unknown"


def _birth_of(git_folder: Path) -> str:
    """Return an id for the moment at which a repository was made, which outlasts a new path and a new remote.

    Git writes the file `description` then, and nothing changes it afterwards.
    """
    with contextlib.suppress(OSError):
        return derive_id("birth", str((git_folder / "description").stat().st_mtime_ns))
    return ""
