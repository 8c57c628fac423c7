"""Finds the files that clients keep their sessions in."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.text import replace_surrogates

WRITE_AHEAD_LOG_SUFFIX = "-wal"
"""What SQLite adds to a database's name to name its write-ahead log."""

_MAX_DEPTH = 7  # Deeper than any client nests. It bounds the walk if a link leads into some large tree.
# The usual parents of projects. Searching all of the home folder is slow, and on macOS it asks for permission.
_CODE_FOLDERS = ("projects", "Projects", "code", "Code", "src", "dev", "work", "repos", "git", "workspace", "Developer")

_OnUnreadable = Callable[[Path, OSError], None]
_Candidate = tuple[Path, Path | None]
"""A file's path as it was found, and its path without links if that is known."""


@dataclass(frozen=True)
class Source:
    """A client's session file as it was when it was found, or one session in a file that holds many."""

    client: Client
    path: Path
    size: int = 0
    modified: int = 0
    """The time of the file's last change, in nanoseconds."""
    inode: int = 0
    part: str = ""
    """The name of one session, where the file holds many."""
    version: str = ""
    """The version of that session. It takes the place of the file's size and time in saying what has changed."""

    @cached_property
    def key(self) -> str:
        """The hash that stands for the source in the index, where nothing is stored unmasked."""
        path = str(self.path)
        suffix = derive_id(path, self.part) if self.part else derive_id(path)
        return derive_id(self.client.name, path) + suffix


def path_as_text(path: Path) -> str:
    """Return a path as text that can be stored and shown. A name that is not UTF-8 gets question marks."""
    return replace_surrogates(str(path))


def source_at(client: Client, path: Path, real_path: Path | None = None) -> Source | None:
    """Return the source at a path, or None unless the path is an ordinary file. Opening a pipe would hang.

    `real_path` is the path without links, if the caller knows it.
    """
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None

    real_path = real_path or Path(os.path.realpath(path))
    size = status.st_size
    modified = status.st_mtime_ns
    if client.holds_many_sessions(path):
        # A database's newest rows are in its log. An empty log does not count, because merely reading leaves one.
        with contextlib.suppress(OSError):
            log_status = Path(f"{real_path}{WRITE_AHEAD_LOG_SUFFIX}").stat()
            if log_status.st_size:
                size += log_status.st_size
                modified = max(modified, log_status.st_mtime_ns)
    return Source(client, real_path, size, modified, status.st_ino)


def sources_at(client: Client, paths: Iterable[Path]) -> list[Source]:
    """Return the sources at these paths, leaving out each path that is not an ordinary file."""
    sources = (source_at(client, path) for path in paths)
    return [source for source in sources if source]


def predecessors(source: Source) -> list[Source]:
    """Return the sources that hold a source's earlier history, and so are read before it."""
    try:
        paths = source.client.predecessors(source.path)
    except Exception:  # noqa: BLE001 - reading the source meets the same fault, and reports it.
        return []
    return sources_at(source.client, paths)


def discover(
    clients: Iterable[Client], on_unreadable: _OnUnreadable, project_folders: Iterable[str] = ()
) -> list[Source]:
    """Return each of the clients' sources once, newest first. Links are followed.

    `on_unreadable` is called for each folder that cannot be listed. `project_folders` are the known projects, which are
    searched for the clients that keep their sessions in a project's own folder.
    """
    sources: dict[str, Source] = {}
    for client in clients:
        for path, real_path in _candidates(client, on_unreadable, project_folders):
            if client.is_source(path) and (source := source_at(client, path, real_path)):
                sources.setdefault(source.key, source)
    return sorted(sources.values(), key=lambda source: (-source.modified, str(source.path)))


def _candidates(client: Client, on_unreadable: _OnUnreadable, project_folders: Iterable[str]) -> Iterator[_Candidate]:
    """Yield the files under a client's roots, and then the paths at which it may have a file in a project."""
    visited: set[str] = set()
    for root in client.roots():
        yield from _walk(client, root, visited, on_unreadable, _MAX_DEPTH)

    for name in client.project_files:
        for folder in _likely_projects(project_folders):
            yield folder / name, None


def _likely_projects(known_folders: Iterable[str]) -> Iterator[Path]:
    """Yield the known projects that are not network shares, the home folder, and what the usual code folders hold."""
    for folder in known_folders:
        if Path(folder).is_absolute() and not folder.startswith("//"):
            yield Path(folder)

    yield Path.home()
    for name in _CODE_FOLDERS:
        with contextlib.suppress(OSError):
            yield from (Path.home() / name).iterdir()


def _walk(
    client: Client, folder: Path, visited: set[str], on_unreadable: _OnUnreadable, levels_left: int
) -> Iterator[_Candidate]:
    """Yield the files below a folder, each with its real path unless the file is itself a link.

    A file's real path is made from its folder's, because resolving every file would take most of the time.
    """
    real_folder = os.path.realpath(folder)
    if real_folder in visited or not levels_left:
        return
    visited.add(real_folder)

    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        on_unreadable(folder, error)
        return

    link_target = None if real_folder == str(folder) else Path(real_folder)
    for entry in entries:
        path = folder / entry.name
        if entry.is_file(follow_symlinks=False):
            real_path = link_target / entry.name if link_target else path
            yield path, real_path
        elif not os.path.isdir(entry):  # noqa: PTH112 - `DirEntry.is_dir` raises for a link that loops.
            yield path, None
        elif client.may_hold_sources(path):
            yield from _walk(client, path, visited, on_unreadable, levels_left - 1)
