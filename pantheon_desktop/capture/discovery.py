"""Finds the files that clients keep their sessions in."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.ids import derive_id

_MAX_DEPTH = 7  # Deeper than any client nests. It bounds the walk if a link leads into some large tree.


@dataclass(frozen=True)
class Source:
    client: Client
    path: Path
    size: int
    modified: int
    inode: int

    @property
    def key(self) -> str:
        """Stands for the path in the index, where nothing is stored unmasked."""
        return derive_id(self.client.name, str(self.path)) + derive_id(str(self.path))


def source_at(client: Client, path: Path) -> Source | None:
    """None unless it is an ordinary file: opening a pipe would hang."""
    try:
        status = path.stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Source(client, Path(os.path.realpath(path)), status.st_size, status.st_mtime_ns, status.st_ino)


def discover(clients: Iterable[Client], unreadable: Callable[[Path, OSError], None]) -> list[Source]:
    """Every source once, newest first, following links."""
    sources: dict[str, Source] = {}
    for client in clients:
        visited: set[str] = set()
        for root in client.roots():
            for path in _files(root, visited, unreadable, _MAX_DEPTH):
                if client.is_source(path) and (source := source_at(client, path)):
                    sources.setdefault(source.key, source)
    return sorted(sources.values(), key=lambda source: (-source.modified, source.path))


def _files(folder: Path, visited: set[str], unreadable: Callable[[Path, OSError], None], depth: int) -> Iterator[Path]:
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
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112 - false, where `DirEntry.is_dir` raises, for a link that loops.
            yield from _files(folder / entry.name, visited, unreadable, depth - 1)
        else:
            yield folder / entry.name
