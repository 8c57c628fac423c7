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

_MAX_DEPTH = 7  # Deeper than any client nests. It bounds the walk if a link leads into some large tree.
WRITE_AHEAD_LOG = "-wal"
# Not all of the home folder: that is slow, and on macOS it asks for the user's permission.
_CODE_FOLDERS = ("projects", "Projects", "code", "Code", "src", "dev", "work", "repos", "git", "workspace", "Developer")


@dataclass(frozen=True)
class Source:
    client: Client
    path: Path
    size: int
    modified: int
    inode: int
    part: str = ""
    """Which of the file's sessions, where it has many."""
    version: str = ""
    """That session's, which then says whether it has changed."""

    @cached_property
    def key(self) -> str:
        """Stands for the path in the index, where nothing is stored unmasked."""
        return derive_id(self.client.name, str(self.path)) + derive_id(str(self.path), *filter(None, [self.part]))


def source_at(client: Client, path: Path, real: Path | None = None) -> Source | None:
    """None unless it is an ordinary file: opening a pipe would hang. `real` is the path without links, if known."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    real, size, modified = real or Path(os.path.realpath(path)), status.st_size, status.st_mtime_ns
    if client.holds_many_sessions(path):
        with contextlib.suppress(OSError):  # A database's newest rows are in its log. Reading leaves an empty one.
            if (log := Path(f"{real}{WRITE_AHEAD_LOG}").stat()).st_size:
                size, modified = size + log.st_size, max(modified, log.st_mtime_ns)
    return Source(client, real, size, modified, status.st_ino)


def predecessors(source: Source) -> list[Source]:
    """The sources that hold its earlier history, and so are read before it."""
    try:
        paths = source.client.predecessors(source.path)
    except Exception:  # noqa: BLE001 - reading the source meets the same fault, and reports it.
        return []
    return list(filter(None, (source_at(source.client, path) for path in paths)))


def discover(
    clients: Iterable[Client], unreadable: Callable[[Path, OSError], None], projects: Iterable[str] = ()
) -> list[Source]:
    """Every source once, newest first, following links. `projects` are folders that are known to be one."""
    sources: dict[str, Source] = {}
    for client in clients:
        visited: set[str] = set()
        paths = [both for root in client.roots() for both in _files(client, root, visited, unreadable, _MAX_DEPTH)]
        paths += [(folder / name, None) for name in client.project_files for folder in _project_folders(projects)]
        for path, real in paths:
            if client.is_source(path) and (source := source_at(client, path, real)):
                sources.setdefault(source.key, source)
    return sorted(sources.values(), key=lambda source: (-source.modified, str(source.path)))


def _project_folders(known: Iterable[str]) -> Iterator[Path]:
    yield from (Path(folder) for folder in known if Path(folder).is_absolute() and not folder.startswith("//"))
    yield Path.home()
    for name in _CODE_FOLDERS:
        with contextlib.suppress(OSError):
            yield from (Path.home() / name).iterdir()


def _files(
    client: Client, folder: Path, visited: set[str], unreadable: Callable[[Path, OSError], None], depth: int
) -> Iterator[tuple[Path, Path | None]]:
    """Each with its real path, unless it is a link. Resolving every file's would take most of the time."""
    real = os.path.realpath(folder)
    if real in visited or not depth:
        return
    visited.add(real)
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        unreadable(folder, error)
        return
    resolved = None if real == str(folder) else Path(real)
    for entry in entries:
        path = folder / entry.name
        if entry.is_file(follow_symlinks=False):
            yield path, resolved / entry.name if resolved else path
        elif not os.path.isdir(entry):  # noqa: PTH112 - false, where `DirEntry.is_dir` raises, for a link that loops.
            yield path, None
        elif client.may_hold_sources(path):
            yield from _files(client, path, visited, unreadable, depth - 1)
