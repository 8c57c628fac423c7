"""The vaults, and how each one's sync is going."""

from functools import partial
from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.vaults import VaultView
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.connect_dialog import ConnectDialog
from pantheon_desktop.ui.window.settings_form import Form, mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = (
    "Connect the same vault on each machine, and you can hand off on one and resume on another. "
    "Each space is in one vault, or stays local."
)


class VaultsPage(QFrame):
    changed = Signal()

    def __init__(self, app: Pantheon, controller: Controller, form: Form) -> None:
        super().__init__()
        self._app, self._controller = app, controller
        self._shown: tuple[list[VaultView], list[str]] | None = None
        self._lane, self._changes = TaskRunner(self), TaskRunner(self)
        self._cards = widgets.column(widgets.label("Looking…", tone="muted"), gap=10)
        self._mistake = mistake_label()
        self._changes.failed.connect(self._show_mistake)
        self._sync = widgets.button("Sync now", controller.sync_now)
        every = form.number(
            "sync",
            "minutes",
            "Sync every",
            "Also at the start, and after a handoff. 0: only when asked.",
            (0, 10_080, 5),
            " min",
        )
        heading = widgets.column(widgets.label("Vaults", scale=1.5, bold=True), widgets.label(_ABOUT, tone="muted"))
        buttons = widgets.row(self._sync, widgets.button("Add another vault…", partial(self._connect, None)), 1)
        widgets.fill(self, widgets.scrolling_page(heading, self._cards, self._mistake, buttons, every))
        controller.changed.connect(self.refresh)

    def refresh(self) -> None:
        self._lane.ask(self._app.vaults.all, self._show)

    def _show(self, vaults: list[VaultView]) -> None:
        is_syncing = self._controller.snapshot.status.syncing
        self._sync.setEnabled(any(vault.remote for vault in vaults))
        states = ["Syncing…" if is_syncing else labels.last_sync(vault.last) for vault in vaults]
        if (vaults, states) != self._shown:
            self._shown = vaults, states
            widgets.refill(self._cards, *map(self._card, vaults, states))

    def _card(self, vault: VaultView, state: str) -> QFrame:
        where = widgets.OneLine(tone="muted")
        where.setText(vault.remote or ("These never leave this machine" if vault.name == LOCAL else "Not connected"))
        spaces = ", ".join(one_line(space, 40) for space in vault.spaces[:12]) + "…" * (len(vault.spaces) > 12)
        lines = [widgets.label(f"{counted(len(vault.spaces), 'space')}{': ' * bool(spaces)}{spaces}")]
        if last := vault.remote and vault.last:
            tone = "watch" if last.offline else "handoff"
            lines += [widgets.label(last.problem, tone=tone)] if last.problem else []
            lines += [widgets.label(notice, tone="watch") for notice in last.notices]
        for line in lines:
            line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        connect = partial(self._connect, vault.name, vault.remote or "")
        if vault.remote:
            deeds = {"Change…": connect, "Disconnect…": partial(self._disconnect, vault.name)}
        else:
            deeds = {} if vault.name == LOCAL else {"Connect…": connect}
        look: Literal["primary", "quiet"] = "quiet" if vault.remote else "primary"
        buttons = [
            widgets.named(widgets.button(text, deed, look), f"{text[:-1]} {vault.name}") for text, deed in deeds.items()
        ]
        title = widgets.label(
            vault.name.capitalize() if vault.name in (DEFAULT_VAULT, LOCAL) else vault.name, bold=True, wraps=False
        )
        status = widgets.label(state if vault.remote else "", tone="muted", wraps=False)
        return widgets.column(
            widgets.row(title, status, 1, *buttons), where, *lines, margins=(16, 10, 12, 12), gap=4, name="card"
        )

    def _connect(self, name: str | None, remote: str = "") -> None:
        def ask(spaces: list[SpaceView]) -> None:
            dialog = ConnectDialog(self, self._app, spaces, name, remote)
            dialog.accepted.connect(self._controller.sync_now)
            dialog.accepted.connect(self._done)
            dialog.open()

        self._changes.order(self._app.spaces, ask)

    def _disconnect(self, name: str) -> None:
        def disconnect() -> None:
            self._changes.order(partial(self._app.vaults.disconnect, name), lambda _: self._done())

        text = "Nothing is deleted, here or there. Its token leaves the keyring."
        widgets.confirm(self, f"Stop syncing the vault {name}?", text, "Disconnect", disconnect)

    def _done(self) -> None:
        self._mistake.hide()
        self.refresh()
        self.changed.emit()

    def _show_mistake(self, message: str) -> None:
        self._mistake.setText(message)
        self._mistake.show()
