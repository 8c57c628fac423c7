"""Matches the user's `exclude` patterns against the names that a project goes by."""

import fnmatch
import os
import posixpath
from collections.abc import Iterable

import msgspec

from pantheon_desktop.projects.detection import local_spelling, plain_remote, respell


class ProjectNames(msgspec.Struct, frozen=True):
    """The ways in which a user can name a project, in lower case."""

    paths: frozenset[str] = frozenset()
    """Its folders and remotes. A pattern that names what is above one takes it in."""
    words: frozenset[str] = frozenset()
    """Its short names, such as `api`, `work/api` and `acme/api`, which a pattern must match whole."""

    def __or__(self, other: "ProjectNames") -> "ProjectNames":
        return ProjectNames(self.paths | other.paths, self.words | other.words)


def names_of(folder: str, remote: str = "", *words: str) -> ProjectNames:
    """Return the names of a project in this folder and with this remote. `words` are those of its space."""
    paths = {respell(folder), local_spelling(folder), remote}
    parent, name = posixpath.split(respell(folder))
    with_its_parent = f"{posixpath.basename(parent)}/{name}" if name else ""
    return ProjectNames(_lowered(paths), _lowered({name, with_its_parent, remote.partition("/")[2], *words}))


def matches(pattern: str, names: ProjectNames) -> bool:
    """Say whether a pattern names a project, or a folder or an owner that it is under. Case never matters."""
    expanded = expand(pattern)
    for spelling in _lowered({respell(expanded), local_spelling(expanded), plain_remote(pattern)}):
        glob = spelling.replace("[", "[[]").rstrip("/")
        is_above_a_path = any(fnmatch.fnmatchcase(f"{path}/", f"{glob}/*") for path in names.paths)
        if is_above_a_path or any(fnmatch.fnmatchcase(word, glob) for word in names.words):
            return True
    return False


def expand(pattern: str) -> str:
    """Return a pattern with `~` and variables filled in."""
    return os.path.expandvars(os.path.expanduser(pattern.strip().replace("\\", "/")))  # noqa: PTH111


def _lowered(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names if name)
