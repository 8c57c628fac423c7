"""Connects and disconnects clients."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QWidget

from pantheon_desktop.app.connections.service import Changed, ClientView
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = (
    "Sessions are archived either way. A connected agent can also look things up, gets your rules back after a "
    "compaction, and is given a waiting handoff. Only Pantheon's own entries are changed, after a backup."
)
_STATES = {"connected": ("Connected", "healthy"), "broken": ("Not working", "handoff")}


class ClientsPage(QFrame):
    changed = Signal()

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self._clients: list[ClientView] = []
        self._said: dict[str, tuple[str, str]] = {}
        self._last = ""
        self._lane, self._changes = TaskRunner(self), TaskRunner(self)
        self._changes.failed.connect(lambda message: self._say(message, "handoff"))
        self._rows = widgets.column(widgets.label("Looking…", tone="muted"), gap=8)
        heading = widgets.column(widgets.label("Clients", scale=1.5, bold=True), widgets.label(_ABOUT, tone="muted"))
        widgets.fill(self, widgets.scrolling_page(heading, self._rows))

    def refresh(self, *, redraw: bool = False) -> None:
        self._lane.ask(self._app.clients.all, partial(self._show, redraw=redraw))

    def _show(self, clients: list[ClientView], *, redraw: bool) -> None:
        if clients != self._clients or redraw:
            self._clients = clients
            found, others = ([self._card(one) for one in clients if one.found == wanted] for wanted in (True, False))
            between = [widgets.label("Not found on this machine", tone="muted")] if others else []
            widgets.refill(self._rows, *found, *between, *others)
            if focus := self.findChild(QWidget, f"deed of {self._last}") if redraw else None:
                focus.setFocus()

    def _card(self, client: ClientView) -> QFrame:
        clients = self._app.clients
        state, tone = _STATES.get(client.state, (", ".join(client.gets) or "Has nothing to connect", "muted"))
        by_state: dict[str, dict[str, Callable[[str], Changed]]] = {
            "connected": {"Disconnect": clients.disconnect},
            "disconnected": {"Connect": clients.connect},
            "broken": {"Repair": clients.connect, "Disconnect": clients.disconnect},
        }
        buttons = []
        for text, deed in by_state.get(client.state, {}).items():
            button = widgets.button(
                text,
                partial(self._change, client.name, partial(deed, client.name)),
                "primary" if client.found and text != "Disconnect" else "",
            )
            buttons.append(widgets.named(button, f"{text} {client.label}"))
            button.setObjectName(f"deed of {client.name}")
        lines: list[QWidget] = [widgets.label(client.problem, tone="handoff", scale=0.92)] if client.problem else []
        if client.continuation is not None and client.state != "disconnected":
            box = QCheckBox("Carry on in a fresh session instead of compacting")
            box.setChecked(client.continuation)
            box.clicked.connect(
                lambda on: self._change(client.name, lambda: clients.connect(client.name, continuation=on))
            )
            lines.append(box)
        if said := self._said.get(client.name):
            lines.append(widgets.label(said[0], tone=said[1], scale=0.92))
        title = widgets.row(
            widgets.label(client.label, bold=True, wraps=False),
            widgets.label(state, tone=tone, wraps=False),
            1,
            *buttons,
        )
        return widgets.column(title, *lines, margins=(16, 8, 10, 8), gap=4, name="card")

    def _change(self, name: str, change: Callable[[], Changed]) -> None:
        self._last = name
        self._changes.order(change, lambda changed: self._say(changed.advice, "watch"))

    def _say(self, message: str, tone: str) -> None:
        self._said = {self._last: (message, tone)} if message else {}
        self.refresh(redraw=True)
        self.changed.emit()
