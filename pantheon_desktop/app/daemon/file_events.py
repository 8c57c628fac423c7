"""Hears from the system when a client's files change."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    DirMovedEvent,
    EventsLostEvent,
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from pantheon_desktop.capture.discovery import WRITE_AHEAD_LOG
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS

_log = logging.getLogger(__name__)
# Not opening or closing, which Pantheon's own reads would set off.
_CHANGES: list[type[FileSystemEvent]] = [
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    DirCreatedEvent,
    DirMovedEvent,
    EventsLostEvent,
]


class _Handler(FileSystemEventHandler):
    def __init__(self, client: Client, changed: Callable[[Client, Path], None], lost: Callable[[], None]) -> None:
        self._client = client
        self._changed = changed
        self._lost = lost

    def on_any_event(self, event: FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path).removesuffix(WRITE_AHEAD_LOG))
        if isinstance(event, DirMovedEvent | EventsLostEvent):
            self._lost()
        elif not event.is_directory and self._client.is_source(path):
            self._changed(self._client, path)


class FileEvents:
    """One watch for each of the clients' root folders, as and when they exist."""

    def __init__(self, changed: Callable[[Client, Path], None], lost: Callable[[], None]) -> None:
        self._handlers = {name: _Handler(client, changed, lost) for name, client in CLIENTS.items()}
        self._observer = Observer()
        self._watches: dict[Path, ObservedWatch] = {}
        self.refused: dict[Path, str] = {}
        """Roots that the system would not watch, each with what to do. They have to be polled."""
        self._observer.start()  # Empty, as one missing root would stop them all.

    def check_roots(self) -> bool:
        """Watch any root that has appeared, or been deleted and made again. Returns whether there was one."""
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        appeared = False
        for name, client in CLIENTS.items():
            for root in client.roots():
                if self._watches.get(root) in alive or root in self.refused or not os.path.isdir(root):  # noqa: PTH112
                    continue
                appeared = True
                if dead := self._watches.pop(root, None):
                    self._observer.unschedule(dead)
                try:
                    self._watches[root] = self._observer.schedule(
                        self._handlers[name],
                        str(root.resolve()),
                        recursive=client.may_hold_sources(root / "any folder"),
                        event_filter=_CHANGES,
                        follow_symlink=True,
                    )
                except OSError as error:
                    _log.warning("Cannot watch %s (%s), so it is checked on a timer.", root, error)
                    advice = "On Linux, raise fs.inotify.max_user_watches with sysctl, and restart Pantheon."
                    self.refused[root] = f"The system will not watch {root}: {error}.\n{advice}"
        return appeared

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
