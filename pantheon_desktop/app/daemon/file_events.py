"""Listens to the system's events for changes to the clients' session files."""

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

from pantheon_desktop.capture.discovery import WRITE_AHEAD_LOG_SUFFIX
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS

_log = logging.getLogger(__name__)

# Opening and closing a file are left out, because Pantheon's own reads would set those events off.
_WATCHED_EVENTS: list[type[FileSystemEvent]] = [
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    DirCreatedEvent,
    DirMovedEvent,
    EventsLostEvent,
]
_WATCH_LIMIT_ADVICE = "On Linux, raise fs.inotify.max_user_watches with sysctl, and restart Pantheon."


class FileEvents:
    """Watches each of the clients' root folders, from the time that the folder exists. Call `close` when done.

    `on_change` is given each session file that changes, with its client. `on_unknown_change` is called when any file
    may have changed, because a folder was moved or events were lost. Both are called on another thread.
    """

    def __init__(self, on_change: Callable[[Client, Path], None], on_unknown_change: Callable[[], None]) -> None:
        self.refused_roots: dict[Path, str] = {}
        """The roots that the system would not watch, each with a message for the user. They have to be polled."""
        self._handlers = [_ClientHandler(client, on_change, on_unknown_change) for client in CLIENTS.values()]
        self._watches: dict[Path, ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()  # With no watches yet, because one missing root would stop them all from starting.

    def watch_new_roots(self) -> bool:
        """Watch each root that has appeared, or was deleted and made again. Return whether there was such a root."""
        live_watches = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        has_new_root = False
        for handler in self._handlers:
            for root in handler.client.roots():
                is_known = self._watches.get(root) in live_watches or root in self.refused_roots
                if not is_known and os.path.isdir(root):  # noqa: PTH112 - `Path.is_dir` can raise PermissionError.
                    self._watch(root, handler)
                    has_new_root = True
        return has_new_root

    def close(self) -> None:
        """Stop watching, and wait until the observer's thread has ended."""
        self._observer.stop()
        self._observer.join()

    def _watch(self, root: Path, handler: "_ClientHandler") -> None:
        if dead_watch := self._watches.pop(root, None):
            self._observer.unschedule(dead_watch)
        try:
            self._watches[root] = self._observer.schedule(
                handler,
                str(root.resolve()),
                recursive=handler.client.may_hold_sources(root / "any folder"),
                event_filter=_WATCHED_EVENTS,
                follow_symlink=True,
            )
        except OSError as error:
            _log.warning("Cannot watch %s (%s), so it is checked on a timer.", root, error)
            self.refused_roots[root] = f"The system will not watch {root}: {error}.\n{_WATCH_LIMIT_ADVICE}"


class _ClientHandler(FileSystemEventHandler):
    """Passes on the events that concern one client's session files."""

    def __init__(
        self, client: Client, on_change: Callable[[Client, Path], None], on_unknown_change: Callable[[], None]
    ) -> None:
        self.client = client
        self._on_change = on_change
        self._on_unknown_change = on_unknown_change

    def on_any_event(self, event: FileSystemEvent) -> None:
        if isinstance(event, DirMovedEvent | EventsLostEvent):
            self._on_unknown_change()
            return

        name = os.fsdecode(event.dest_path or event.src_path)
        path = Path(
            name.removesuffix(WRITE_AHEAD_LOG_SUFFIX)
        )  # A write to a database's log is a change to the database.
        if not event.is_directory and self.client.is_source(path):
            self._on_change(self.client, path)
