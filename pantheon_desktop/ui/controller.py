"""Connects the interface to the facade. Everything slow happens on other threads, and comes back as a signal."""

import logging
import queue
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from pantheon_desktop.app.desktop.delivery import deliver
from pantheon_desktop.app.desktop.terminal import open_terminal
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.report import Status
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui.alerts import Alerts, alert_for

_log = logging.getLogger(__name__)
_WATCHED = 30  # More sessions than anyone has open at once.
_CLIENTS_SECONDS = 60


@dataclass(frozen=True)
class Snapshot:
    """All that the interface shows."""

    status: Status = field(default_factory=Status)
    sessions: list[SessionView] = field(default_factory=list)
    loading: bool = False
    monitored: set[str] = field(default_factory=set)
    profiles: list[str] = field(default_factory=list)
    clients: frozenset[str] = frozenset()
    """Those that are on this machine."""

    @property
    def current(self) -> SessionView | None:
        """The session that a person last typed in."""
        return next((session for session in self.sessions if not session.background), None)


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    good: bool
    hands_off: str | None = None
    """The session that a click on it hands off."""
    of_window: bool = False
    """It needs no pop-up while the user is in the window."""


class Controller(QObject):
    changed = Signal(Snapshot)
    noticed = Signal(Notice)
    archived = Signal()
    """The archive may have changed, anywhere in it."""
    _copy_wanted = Signal(str, object)

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self.paths = {name: places[0] for name, places in app.paths().items()}
        self._app = app
        self.snapshot = Snapshot(loading=True)
        self._alerts = Alerts()
        self._clients, self._look_for_clients_at = frozenset[str](), 0.0
        self._watcher = app.watch(self._refresh)
        self._worker = ThreadPoolExecutor(1, "interface")
        self._copy_wanted.connect(self._copy_on_this_thread)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        self._worker.shutdown()
        self._watcher.stop()

    def pause(self, paused: bool) -> None:
        self._watcher.pause(paused)

    def commit_soon(self) -> None:
        self._watcher.commit_soon()

    def continue_in(self, reference: str, client: str | None) -> None:
        """With None, its own client resumes it."""

        def work() -> None:
            open_terminal(self._app.continuation(reference, client), self._app.locations)

        self._worker.submit(self._attempt, "Could not continue", work)

    def restore(self, session_id: str) -> None:
        def work() -> None:
            files = self._app.restore(session_id)
            text = f"Put back {counted(len(files), 'file')}." if files else "Its client still has all of its files."
            self.noticed.emit(Notice("Restored", text, good=True, of_window=True))

        self._worker.submit(self._attempt, "Could not restore the session", work)

    def sync_now(self) -> None:
        self._watcher.sync_now()

    def forget(self, session_id: str) -> None:
        def work() -> None:
            reach = self._app.forget(session_id).reach
            self._refresh(self.snapshot.status)
            self.noticed.emit(Notice("Forgotten", " ".join(reach.sentences), good=not reach.unreached, of_window=True))

        self._worker.submit(self._attempt, "Could not forget the session", work)

    def rename(self, session_id: str, title: str) -> None:
        def work() -> None:
            self._app.rename(session_id, title)
            self._refresh(self.snapshot.status)
            self._watcher.commit_soon()

        self._worker.submit(self._attempt, "Could not rename the session", work)

    def move_session(self, session_id: str, space: str) -> None:
        def work() -> None:
            moved = self._app.move_session(session_id, space)
            self._refresh(self.snapshot.status)
            self._watcher.commit_soon()
            self.noticed.emit(Notice("Moved", f"Moved {counted(len(moved), 'session')}.", good=True, of_window=True))

        self._worker.submit(self._attempt, "Could not move the session", work)

    def detach(self, session_id: str, *, undo: bool) -> None:
        def work() -> None:
            self._app.detach(session_id, undo=undo)
            self._refresh(self.snapshot.status)
            self._watcher.commit_soon()
            text = "The session is in its lineage again." if undo else "The session now stands alone."
            self.noticed.emit(Notice("Lineage changed", text, good=True, of_window=True))

        self._worker.submit(self._attempt, "Could not change the session's lineage", work)

    def hand_off(
        self, reference: str, target: str | None = None, budget: int | None = None, next_step: str = ""
    ) -> None:
        def work() -> None:
            handoff = self._app.handoff(reference, target=target, budget=budget, next_step=next_step, commit=False)
            delivery = deliver(handoff, self.paths["handoffs"], self._copy_through_qt)
            title = "Handoff copied" if delivery.copied else "Handoff saved to a file"
            self.noticed.emit(
                Notice(title, "\n".join(filter(None, [delivery.message, handoff.warning])), delivery.copied)
            )
            self._watcher.commit_soon()

        self._worker.submit(self._attempt, "Could not hand off", work)

    def set_context_window(self, name: str, size: int | None) -> None:
        def work() -> None:
            self._app.set_context_window(name, size)
            self._refresh(self.snapshot.status)

        self._worker.submit(self._attempt, "Could not save the window size", work)

    def set_monitoring(self, session_id: str, enabled: bool) -> None:
        def work() -> None:
            self._app.set_monitoring(session_id, enabled)
            self._refresh(self.snapshot.status)
            self._watcher.commit_soon()

        self._worker.submit(self._attempt, "Could not switch notifications", work)

    def _attempt(self, failure: str, work: Callable[[], None]) -> None:
        try:
            work()
        except (PantheonError, OSError) as error:
            self.noticed.emit(Notice(failure, str(error), good=False))
        except Exception as error:  # noqa: BLE001 - the top of a thread.
            _log.exception(failure)
            self.noticed.emit(
                Notice(failure, f"Unexpected {type(error).__name__}. See {self.paths['log']}", good=False)
            )

    def _refresh(self, status: Status) -> None:
        previous = self.snapshot
        try:
            sessions = self._app.recent_sessions(limit=_WATCHED)
            monitored = self._app.monitored(session.id for session in sessions)
            for session in self._alerts.newly_due(sessions):
                if session.id in monitored:
                    self.noticed.emit(Notice(*alert_for(session), good=False, hands_off=session.id))
            sessions = sessions[: self._app.settings().sessions]
        except (PantheonError, OSError):  # The watcher meets the same problem, and the status names it.
            sessions, monitored = previous.sessions, previous.monitored
        if time.monotonic() > self._look_for_clients_at:
            self._look_for_clients_at = time.monotonic() + _CLIENTS_SECONDS
            self._clients = frozenset(name for name, client in CLIENTS.items() if client.is_here())
        clients = self._clients | {session.client for session in sessions}
        snapshot = Snapshot(status, sessions, monitored=monitored, profiles=[*self._app.profiles()], clients=clients)
        self.snapshot = snapshot
        self.archived.emit()
        if snapshot != previous:
            self.changed.emit(snapshot)
        if status.problem and status.problem != previous.status.problem:
            self.noticed.emit(Notice("Pantheon is not archiving", status.problem, good=False))
        for vault in status.sync_troubles.keys() - previous.status.sync_troubles.keys():
            self.noticed.emit(
                Notice(f"Pantheon cannot sync the vault {vault}", status.sync_troubles[vault], good=False)
            )

    def _copy_through_qt(self, text: str) -> bool:
        answer: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._copy_wanted.emit(text, answer)
        try:
            return answer.get(timeout=3)
        except queue.Empty:
            return False

    def _copy_on_this_thread(self, text: str, answer: "queue.SimpleQueue[bool]") -> None:
        """On Wayland, Qt copies only from a focused window, and reads its own text back even when it did not copy."""
        clipboard = QGuiApplication.clipboard()
        on_x11, is_focused = QGuiApplication.platformName() == "xcb", bool(QGuiApplication.focusWindow())
        if on_x11 or is_focused:
            clipboard.setText(text)
        answer.put(clipboard.ownsClipboard() if on_x11 else is_focused and clipboard.text() == text)
