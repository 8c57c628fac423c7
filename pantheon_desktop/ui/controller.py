"""Connects the tray and the window to the facade. Slow work runs on other threads, and reports back by signals."""

import logging
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from pantheon_desktop.app.desktop.terminal import open_terminal
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.services.activity import Activity, ActivityMonitor
from pantheon_desktop.capture.report import WatcherStatus
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui.alerts import ALERT_TITLE, alert_text

_COPY_WAIT_SECONDS = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    """Everything that the tray shows, at one moment."""

    status: WatcherStatus = field(default_factory=WatcherStatus)
    sessions: list[SessionView] = field(default_factory=list)
    """The recent sessions, starting with the session that a person last typed in."""
    loading: bool = False
    """True until the watcher has reported for the first time."""
    monitored: set[str] = field(default_factory=set)
    """The ids of the sessions whose notifications are on."""
    profiles: list[str] = field(default_factory=list)
    clients: frozenset[str] = frozenset()
    """The names of the clients that are on this machine, or that wrote one of the sessions."""

    @property
    def current(self) -> SessionView | None:
        """The session that a person last typed in."""
        return next((session for session in self.sessions if not session.background), None)


@dataclass(frozen=True)
class Notice:
    """A message for the user, which is shown as a notification or in the window."""

    title: str
    text: str
    is_success: bool
    """True for a success, and False for a failure or a warning."""
    session_to_hand_off: str | None = None
    """The id of the session that a click on the notification hands off."""
    is_shown_in_window: bool = False
    """True if the window shows the outcome itself, so that no notification is needed while the window is active."""


class Controller(QObject):
    """Owns the watcher, and carries out the user's commands one at a time on a worker thread."""

    changed = Signal(Snapshot)
    """The snapshot has changed."""
    notice_posted = Signal(Notice)
    """There is something to tell the user."""
    archive_changed = Signal()
    """Any part of the archive may have changed."""
    _copy_requested = Signal(str, object)

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self.paths = {name: paths[0] for name, paths in app.paths().items()}
        self.snapshot = Snapshot(loading=True)
        self._app = app
        self._monitor = ActivityMonitor(app)
        self._watcher = app.watch(self._refresh)
        self._worker = ThreadPoolExecutor(1, "interface")
        self._copy_requested.connect(self._copy_on_main_thread)

    # The watcher

    def start(self) -> None:
        """Start archiving."""
        self._watcher.start()

    def stop(self) -> None:
        """Finish the commands that are waiting, stop archiving, and commit."""
        self._worker.shutdown()
        self._watcher.stop()

    def pause(self, paused: bool) -> None:
        """Pause or resume archiving."""
        self._watcher.pause(paused)

    def commit_soon(self) -> None:
        """Have the watcher commit, without waiting for the sessions to go quiet."""
        self._watcher.commit_soon()

    def sync_now(self) -> None:
        """Have the watcher sync the connected vaults."""
        self._watcher.sync_now()

    # The user's commands. Each returns at once, and reports a failure as a notice.

    def hand_off(
        self, reference: str, target: str | None = None, budget: int | None = None, next_step: str = ""
    ) -> None:
        """Copy a session's handoff to the clipboard, or else save it in a file."""

        def work() -> None:
            # The commit comes afterwards, so that git does not delay the copy.
            handoff = self._app.handoff(reference, target=target, budget=budget, next_step=next_step, commit=False)
            delivery = self._app.copy_handoff(handoff, last_resort=self._copy_through_qt)
            title = "Handoff copied" if delivery.copied else "Handoff saved to a file"
            text = f"{delivery.message}\n{handoff.warning}" if handoff.warning else delivery.message
            self.notice_posted.emit(Notice(title, text, is_success=delivery.copied))
            self.commit_soon()

        self._submit(work, "Could not hand off")

    def continue_in(self, reference: str, client: str | None) -> None:
        """Open a terminal with a client on the session's handoff. With None, the session's own client resumes it."""

        def work() -> None:
            open_terminal(self._app.continuation(reference, client), self._app.locations)

        self._submit(work, "Could not continue")

    def restore(self, session_id: str) -> None:
        """Put a session's deleted files back into its client."""

        def work() -> None:
            files = self._app.restore(session_id)
            if files:
                self._report_success("Restored", f"Put back {counted(len(files), 'file')}.")
            else:
                self._report_success("Restored", "The client still has all of the session's files.")

        self._submit(work, "Could not restore the session")

    def forget(self, session_id: str) -> None:
        """Remove a session for good, and say which vaults were reached."""

        def work() -> None:
            reach = self._app.forget(session_id).reach
            self._refresh(self.snapshot.status)
            self.notice_posted.emit(
                Notice("Forgotten", " ".join(reach.sentences), is_success=not reach.unreached, is_shown_in_window=True)
            )

        self._submit(work, "Could not forget the session")

    def rename(self, session_id: str, title: str) -> None:
        """Give a session a title."""

        def work() -> None:
            self._app.rename(session_id, title)
            self._show_and_commit_change()

        self._submit(work, "Could not rename the session")

    def move_session(self, session_id: str, space: str) -> None:
        """Move a session, with its subagents and forks, to another space."""

        def work() -> None:
            moved = self._app.move_session(session_id, space)
            self._show_and_commit_change()
            self._report_success("Moved", f"Moved {counted(len(moved), 'session')}.")

        self._submit(work, "Could not move the session")

    def detach(self, session_id: str, *, undo: bool) -> None:
        """Detach a session from its lineage, or with `undo` join it again."""

        def work() -> None:
            self._app.detach(session_id, undo=undo)
            self._show_and_commit_change()
            text = "The session is in its lineage again." if undo else "The session now stands alone."
            self._report_success("Lineage changed", text)

        self._submit(work, "Could not change the session's lineage")

    def set_monitoring(self, session_id: str, enabled: bool) -> None:
        """Turn a session's notifications on or off."""

        def work() -> None:
            self._app.set_monitoring(session_id, enabled)
            self._show_and_commit_change()

        self._submit(work, "Could not switch notifications")

    def set_context_window(self, name: str, size: int | None) -> None:
        """Set the context window of a model or a client. With None, Pantheon guesses it."""

        def work() -> None:
            self._app.set_context_window(name, size)
            self._refresh(self.snapshot.status)

        self._submit(work, "Could not save the window size")

    def _submit(self, work: Callable[[], None], failure_title: str) -> None:
        """Run a command on the worker thread. If it fails, emit a notice with this title."""

        def run() -> None:
            try:
                work()
            except (PantheonError, OSError) as error:
                self.notice_posted.emit(Notice(failure_title, str(error), is_success=False))
            except Exception as error:  # noqa: BLE001 - this is the top of a thread.
                _log.exception(failure_title)
                text = f"Unexpected {type(error).__name__}. See {self._app.locations.log}"
                self.notice_posted.emit(Notice(failure_title, text, is_success=False))

        self._worker.submit(run)

    def _report_success(self, title: str, text: str) -> None:
        self.notice_posted.emit(Notice(title, text, is_success=True, is_shown_in_window=True))

    def _show_and_commit_change(self) -> None:
        self._refresh(self.snapshot.status)
        self.commit_soon()

    # The snapshot

    def _refresh(self, status: WatcherStatus) -> None:
        """Take a new snapshot and announce what has changed. The watcher's thread and the worker both call this."""
        previous = self.snapshot
        try:
            activity = self._monitor.poll()
        except (PantheonError, OSError):  # The watcher meets the same problem, and its status names it.
            activity = Activity(previous.sessions, previous.monitored, alerts=[])
        for session in activity.alerts:
            self.notice_posted.emit(
                Notice(ALERT_TITLE, alert_text(session), is_success=False, session_to_hand_off=session.id)
            )

        snapshot = Snapshot(
            status=status,
            sessions=activity.sessions,
            monitored=activity.monitored,
            profiles=list(self._app.profiles()),
            clients=self._monitor.clients_in_use(activity.sessions),
        )
        self.snapshot = snapshot
        self.archive_changed.emit()
        if snapshot != previous:
            self.changed.emit(snapshot)
        self._report_new_problems(status, previous.status)

    def _report_new_problems(self, status: WatcherStatus, previous: WatcherStatus) -> None:
        if status.problem and status.problem != previous.problem:
            self.notice_posted.emit(Notice("Pantheon is not archiving", status.problem, is_success=False))
        for vault, problem in status.sync_problems.items():
            if vault not in previous.sync_problems:
                self.notice_posted.emit(Notice(f"Pantheon cannot sync the vault {vault}", problem, is_success=False))

    # The clipboard

    def _copy_through_qt(self, text: str) -> bool:
        """Have the main thread copy a text, as only that thread may use Qt's clipboard. Returns whether it worked."""
        outcome: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._copy_requested.emit(text, outcome)
        try:
            return outcome.get(timeout=_COPY_WAIT_SECONDS)
        except queue.Empty:
            return False

    def _copy_on_main_thread(self, text: str, outcome: "queue.SimpleQueue[bool]") -> None:
        clipboard = QGuiApplication.clipboard()
        if QGuiApplication.platformName() == "xcb":
            clipboard.setText(text)
            outcome.put(clipboard.ownsClipboard())
        elif QGuiApplication.focusWindow():
            clipboard.setText(text)
            outcome.put(clipboard.text() == text)
        else:
            # On Wayland, Qt copies only from a focused window, yet reads its own text back even when it did not copy.
            outcome.put(False)
