"""Matches the user's `exclude` patterns against the names that a project goes by."""

import fnmatch
import os
import posixpath
from collections.abc import Iterable
from pathlib import PurePosixPath

import msgspec

from pantheon_desktop.core import folder_paths
from pantheon_desktop.projects.remotes import plain_remote
from pantheon_desktop.projects.spelling import local_spelling, respell


class ProjectNames(msgspec.Struct, frozen=True):
    """The ways in which a user can name a project, in lower case."""

    paths: frozenset[str] = frozenset()
    """Its folders and remotes. A pattern matches one of these if it names it, or anything above it."""
    words: frozenset[str] = frozenset()
    """Its short names, such as `api`, `work/api` and `acme/api`, which a pattern must match whole."""

    def __or__(self, other: "ProjectNames") -> "ProjectNames":
        return ProjectNames(self.paths | other.paths, self.words | other.words)


def names_of_folder(folder: str) -> ProjectNames:
    """Return the names of a project in a folder."""
    spelled = respell(folder)
    parent, name = posixpath.split(spelled)
    with_parent = f"{posixpath.basename(parent)}/{name}" if name else ""
    return ProjectNames(_lowered([spelled, local_spelling(folder)]), _lowered([name, with_parent]))


def names_of_plain_folder(folder: str) -> ProjectNames:
    """Return the names of a folder that is in no repository, where any folder above it may be the project's top."""
    names = names_of_folder(folder)
    for parent in PurePosixPath(respell(folder)).parents:
        if folder_paths.is_home(str(parent)) or not parent.name:
            break
        names |= names_of_folder(str(parent))
    return names


def names_of_remote(remote: str) -> ProjectNames:
    """Return the names of a project with a remote, which is spelled `host/owner/name`."""
    owner_and_name = remote.partition("/")[2]
    return ProjectNames(_lowered([remote]), _lowered([owner_and_name]))


def names_of_address(address: str) -> ProjectNames:
    """Return the names of the repository at a URL or in a folder."""
    if remote := plain_remote(address):
        return names_of_remote(remote)
    return names_of_folder(address)


def short_names(*words: str) -> ProjectNames:
    """Return names that a pattern must match whole, such as a space's name and id."""
    return ProjectNames(words=_lowered(words))


def matches(pattern: str, names: ProjectNames) -> bool:
    """Return whether a pattern names a project, or a folder or an owner that it is under. Case never matters."""
    expanded = expand(pattern)
    for spelling in _lowered([respell(expanded), local_spelling(expanded), plain_remote(pattern)]):
        glob = spelling.replace("[", "[[]").rstrip("/")  # A bracket in a folder's name is no character class.
        if any(fnmatch.fnmatchcase(f"{path}/", f"{glob}/*") for path in names.paths):
            return True
        if any(fnmatch.fnmatchcase(word, glob) for word in names.words):
            return True
    return False


def expand(pattern: str) -> str:
    """Return a pattern with `~` and variables filled in."""
    path = pattern.strip().replace("\\", "/")
    return os.path.expandvars(os.path.expanduser(path))  # noqa: PTH111 - a pattern may be a remote, which Path mangles.


def _lowered(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names if name)
