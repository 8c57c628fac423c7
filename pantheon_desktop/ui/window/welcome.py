"""The page that the window shows on its first run, while the timeline fills beside it."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar

from pantheon_desktop.app.diagnostics.problems import ClientSummary, summarize_clients
from pantheon_desktop.capture.private_copies import COPIES_NOTICE
from pantheon_desktop.core.text import counted, short_size
from pantheon_desktop.ui.controller import Snapshot
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import card, note
from pantheon_desktop.ui.window.task_runner import TaskRunner

_INTRODUCTION = (
    "Pantheon archives your sessions with coding agents as you work, tells you when an agent's context is degrading, "
    "and hands the work to the next agent."
)
_PRIVACY = (
    "There is no account and no telemetry, and nothing is sent anywhere unless you set that up yourself. "
    "Your clients' files are only read. The archive is your own git repository, with secrets masked:"
)

_EXAMPLE_CLIENTS = 3  # This many clients are listed when none has any sessions.
_TITLE_SCALE = 1.7
_CLIENT_GAP_PX = 8
_PRIVACY_MARGINS = (0, 8, 0, 8)
_PRIVACY_GAP_PX = 4


class Welcome(widgets.Pane):
    """Shows the clients that were found, the first scan's progress, and what stays private."""

    latest_session_requested = Signal()
    """Emitted when the user asks for their latest session."""
    settings_requested = Signal(str)
    """Carries the title of the settings page to open."""

    def __init__(self, vault: str) -> None:
        super().__init__()
        self._runner = TaskRunner(self)
        self._sessions_at_last_search: int | None = None
        """How many sessions were archived when the clients were last looked for."""

        self._clients = card(widgets.label("Looking for clients…", tone="muted"), gap=_CLIENT_GAP_PX)
        self._progress = widgets.named(QProgressBar(textVisible=False), "The first scan's progress")
        self._status = widgets.label(tone="muted")
        self._open_button = widgets.button("Open my latest session", self.latest_session_requested.emit, "primary")
        connect_button = widgets.button("Connect your clients…", partial(self.settings_requested.emit, "Clients"))

        page = widgets.scrolling_page(
            widgets.label("Welcome to Pantheon", scale=_TITLE_SCALE, bold=True),
            widgets.label(_INTRODUCTION),
            self._clients,
            widgets.column(self._progress, self._status),
            self._make_privacy_section(vault),
            widgets.row(self._open_button, connect_button, 1),
        )
        widgets.fill(self, page)
        self.focus_target = self._open_button

    def show_progress(self, snapshot: Snapshot, sessions: int) -> None:
        """Show how far the first scan has got. `sessions` is the number of sessions archived so far."""
        percent = snapshot.status.percent
        is_scanning = snapshot.loading or percent is not None

        is_first_call = self._sessions_at_last_search is None
        scan_found_more = percent is None and sessions != self._sessions_at_last_search
        if is_first_call or scan_found_more:
            self._sessions_at_last_search = sessions
            self._runner.run_latest(summarize_clients, self._show_clients)

        self._progress.setRange(0, 0 if snapshot.loading else 100)  # An empty range shows a busy indicator.
        self._progress.setValue(100 if percent is None else percent)
        self._progress.setVisible(is_scanning or sessions > 0)
        self._open_button.setEnabled(sessions > 0)
        self._status.setText(_describe_scan(snapshot.status.problem, sessions, is_scanning=is_scanning))

    def _make_privacy_section(self, vault: str) -> QFrame:
        copies_link = widgets.button("Switch the copies off…", partial(self.settings_requested.emit, "Privacy"), "link")
        return widgets.column(
            widgets.label("Everything stays on this machine", bold=True),
            widgets.label(f"{_PRIVACY}\n{vault}", tone="muted"),
            widgets.label(COPIES_NOTICE, tone="muted"),
            widgets.row(copies_link, 1),
            margins=_PRIVACY_MARGINS,
            gap=_PRIVACY_GAP_PX,
        )

    def _show_clients(self, clients: list[ClientSummary]) -> None:
        """Give a row to each client that has sessions, and name the rest in one sentence."""
        listed = [client for client in clients if client.files]
        if not listed:
            listed = clients[:_EXAMPLE_CLIENTS]
        others = ", ".join(client.label for client in clients if client not in listed)
        widgets.replace_children(self._clients, *map(_client_row, listed), note(f"Pantheon also reads {others}."))


def _describe_scan(problem: str | None, sessions: int, *, is_scanning: bool) -> str:
    if problem:
        return f"Not archiving. {problem}"
    if is_scanning:
        return f"Archiving your history, newest first: {counted(sessions, 'session')} so far. You can open them now."
    if sessions:
        return f"{counted(sessions, 'session')} archived."
    return "Start a session in one of these clients, and it appears here."


def _client_row(client: ClientSummary) -> QFrame:
    if client.files:
        name = widgets.label(client.label, bold=True, wraps=False)
        summary = f"{counted(client.files, 'session file')}, {short_size(client.size)}"
    else:
        name = widgets.label(client.label, tone="muted", wraps=False)
        summary = "No sessions found"
    return widgets.row(name, 1, widgets.label(summary, tone="muted", wraps=False))
