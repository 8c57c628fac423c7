"""The settings page that connects and disconnects clients."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QPushButton, QWidget

from pantheon_desktop.app.connections.service import ClientView, ConnectionChanges
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import card, heading, note
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = (
    "Pantheon archives a client's sessions whether or not it is connected. Once connected, its agent can also search "
    "the archive, gets your rules back after a compaction, and receives waiting handoffs. Connecting backs up the "
    "client's settings, and changes only Pantheon's own entries."
)
_CARD_MARGINS = (16, 8, 10, 8)


class _Outcome(NamedTuple):
    """The advice or the error that the latest change to a client ended with."""

    client_name: str
    message: str
    tone: str


class ClientsPage(QFrame):
    """Shows a card for each client, with those that are on this machine first."""

    changed = Signal()

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self._clients: list[ClientView] = []
        self._changed_client = ""
        """The name of the client that the user changed last."""
        self._outcome: _Outcome | None = None

        self._reads = TaskRunner(self)
        self._changes = TaskRunner(self)
        self._changes.failed.connect(self._show_error)

        self._cards = widgets.column(widgets.label("Looking for clients…", tone="muted"))
        widgets.fill(self, widgets.scrolling_page(heading("Clients", _ABOUT), self._cards))

    def refresh(self) -> None:
        """Check the clients again, and redraw the cards if anything has changed."""
        self._reads.run_latest(self._app.clients.all, self._show_if_changed)

    def _show_if_changed(self, clients: list[ClientView]) -> None:
        if clients != self._clients:
            self._show_clients(clients)

    def _show_clients(self, clients: list[ClientView]) -> None:
        self._clients = clients
        parts: list[QWidget] = [self._make_card(client) for client in clients if client.found]
        missing = [self._make_card(client) for client in clients if not client.found]
        if missing:
            parts.append(widgets.label("Not found on this machine", tone="muted"))
            parts += missing
        widgets.replace_children(self._cards, *parts)

    def _make_card(self, client: ClientView) -> QFrame:
        name = widgets.label(client.label, bold=True, wraps=False)
        lines: list[QWidget] = [widgets.row(name, _state_label(client), 1, *self._make_buttons(client))]
        if client.problem:
            lines.append(note(client.problem, tone=widgets.ERROR_TONE))
        if client.continuation is not None and client.state != "disconnected":
            lines.append(self._make_continuation_box(client))
        if self._outcome and self._outcome.client_name == client.name:
            lines.append(note(self._outcome.message, tone=self._outcome.tone))
        return card(*lines, margins=_CARD_MARGINS)

    def _make_buttons(self, client: ClientView) -> list[QPushButton]:
        connect = partial(self._app.clients.connect, client.name)
        disconnect = partial(self._app.clients.disconnect, client.name)
        connect_look: widgets.ButtonLook = "primary" if client.found else ""

        buttons = []
        if client.state == "disconnected":
            buttons.append(self._make_button(client, "Connect", connect, connect_look))
        if client.state == "broken":
            buttons.append(self._make_button(client, "Repair", connect, connect_look))
        if client.state in ("connected", "broken"):
            buttons.append(self._make_button(client, "Disconnect", disconnect))
        return buttons

    def _make_button(
        self, client: ClientView, text: str, change: Callable[[], ConnectionChanges], look: widgets.ButtonLook = ""
    ) -> QPushButton:
        button = widgets.button(text, partial(self._apply_change, client.name, change), look)
        button.setObjectName(_button_id(client.name))
        return widgets.named(button, f"{text} {client.label}")

    def _make_continuation_box(self, client: ClientView) -> QCheckBox:
        box = QCheckBox("Continue in a new session instead of compacting")
        box.setChecked(bool(client.continuation))
        box.clicked.connect(lambda is_on: self._set_continuation(client.name, is_on))
        return box

    def _set_continuation(self, client_name: str, is_on: bool) -> None:
        self._apply_change(client_name, partial(self._app.clients.connect, client_name, continuation=is_on))

    def _apply_change(self, client_name: str, change: Callable[[], ConnectionChanges]) -> None:
        self._changed_client = client_name
        self._changes.run_queued(change, self._show_advice)

    def _show_advice(self, changed: ConnectionChanges) -> None:
        self._show_outcome(changed.advice, widgets.WARNING_TONE)

    def _show_error(self, message: str) -> None:
        self._show_outcome(message, widgets.ERROR_TONE)

    def _show_outcome(self, message: str, tone: str) -> None:
        """Redraw the cards after a change, with any message on the card of the changed client."""
        self._outcome = _Outcome(self._changed_client, message, tone) if message else None
        self._reads.run_latest(self._app.clients.all, self._show_and_refocus)
        self.changed.emit()

    def _show_and_refocus(self, clients: list[ClientView]) -> None:
        """Redraw the cards, and give the focus to the changed client's button, as the old button is deleted."""
        self._show_clients(clients)
        if button := self.findChild(QWidget, _button_id(self._changed_client)):
            button.setFocus()


def _state_label(client: ClientView) -> QLabel:
    """Return a label that says whether a client is connected, or else what connecting it would add."""
    if client.state == "connected":
        return widgets.label("Connected", tone=widgets.SUCCESS_TONE, wraps=False)
    if client.state == "broken":
        return widgets.label("Not working", tone=widgets.ERROR_TONE, wraps=False)
    text = f"Adds {', '.join(client.gets)}" if client.gets else "Nothing to connect"
    return widgets.label(text, tone="muted", wraps=False)


def _button_id(client_name: str) -> str:
    """Return the Qt object name of a client's buttons."""
    return f"button of {client_name}"
