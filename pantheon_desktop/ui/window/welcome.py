"""What the window shows on its first run, beside the timeline as that fills."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar

from pantheon_desktop.app.diagnostics import ClientFound, clients_found
from pantheon_desktop.capture.source_backups import COPIES_NOTICE
from pantheon_desktop.core.text import counted, short_size
from pantheon_desktop.ui.controller import Snapshot
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner


class Welcome(widgets.Pane):
    finished = Signal()
    settings_wanted = Signal(str)
    """With the page's title."""

    def __init__(self, vault: str) -> None:
        super().__init__()
        self.clients = widgets.column(
            widgets.label("Looking for agents…", tone="muted"), margins=(16, 12, 16, 12), name="card"
        )
        self.progress = widgets.named(QProgressBar(textVisible=False), "The first scan's progress")
        self.status = widgets.label(tone="muted")
        self.start = widgets.button("Open my latest session", self.finished.emit, "primary")
        promise = (
            "There is no account and no telemetry, and nothing is sent anywhere unless you connect it yourself. "
            f"Your agents' files are only read. The archive is a git repository of yours, with secrets masked:\n{vault}"
        )
        page = widgets.scrolling_page(
            widgets.label("Welcome to Pantheon", scale=1.7, bold=True),
            widgets.label(
                "It archives your sessions with coding agents as you work, "
                "tells you when a context has gone bad, and hands the work to the next agent."
            ),
            self.clients,
            widgets.column(self.progress, self.status),
            widgets.column(
                widgets.label("Everything stays on this machine", bold=True),
                widgets.label(promise, tone="muted"),
                widgets.label(COPIES_NOTICE, tone="muted"),
                widgets.row(
                    widgets.button("Switch the copies off…", lambda: self.settings_wanted.emit("Privacy"), "link"), 1
                ),
                margins=(0, 8, 0, 8),
                gap=4,
            ),
            widgets.row(
                self.start, widgets.button("Connect your agents…", lambda: self.settings_wanted.emit("Clients")), 1
            ),
        )
        widgets.fill(self, page)
        self.entrance = self.start
        self._lane, self._counted_at = TaskRunner(self), -1

    def show_progress(self, snapshot: Snapshot, sessions: int) -> None:
        percent = snapshot.status.percent
        if self._counted_at < 0 or (percent is None and sessions != self._counted_at):
            self._counted_at = sessions
            self._lane.ask(clients_found, self._show_clients)
        self.progress.setRange(0, 0 if snapshot.loading else 100)
        self.progress.setValue(100 if percent is None else percent)
        self.progress.setVisible(bool(sessions) or snapshot.loading or percent is not None)
        self.start.setEnabled(bool(sessions))
        if snapshot.status.problem:
            self.status.setText(f"Not archiving. {snapshot.status.problem}")
        elif snapshot.loading or percent is not None:
            self.status.setText(
                f"Archiving your history, newest first: {counted(sessions, 'session')} so far. "
                "You can open them meanwhile."
            )
        else:
            self.status.setText(
                f"{counted(sessions, 'session')} archived."
                if sessions
                else "Start a session in one of these, and it appears here."
            )

    def _show_clients(self, clients: list[ClientFound]) -> None:
        rows = []
        for client in [client for client in clients if client.files] or clients[:3]:
            found = (
                f"{counted(client.files, 'session file')}, {short_size(client.size)}" if client.files else "None found"
            )
            name = widgets.label(
                client.label, bold=bool(client.files), tone="" if client.files else "muted", wraps=False
            )
            rows.append(widgets.row(name, 1, widgets.label(found, tone="muted", wraps=False)))
        others = [client.label for client in clients if not client.files][0 if any(c.files for c in clients) else 3 :]
        widgets.refill(
            self.clients, *rows, widgets.label(f"It also reads {', '.join(others)}.", tone="muted", scale=0.92)
        )
