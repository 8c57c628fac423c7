"""The settings page that connects vaults, and shows how the sync of each is going."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLabel, QPushButton

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.services.vaults import VaultView
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.connect_dialog import ConnectDialog
from pantheon_desktop.ui.window.page_parts import card, heading, selectable
from pantheon_desktop.ui.window.settings_form import Form, mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = (
    "Connect the same vault on each machine to hand off on one and resume on another. "
    "Each space is in one vault, or stays on this machine."
)

_MAX_SPACES_NAMED = 12
_MAX_SPACE_NAME_CHARACTERS = 40
_CARD_MARGINS = (16, 10, 12, 12)
_CARD_GAP_PX = 10


class VaultsPage(QFrame):
    """Shows a card for each vault, and one for the spaces that stay on this machine."""

    changed = Signal()

    def __init__(self, app: Pantheon, controller: Controller, form: Form) -> None:
        super().__init__()
        self._app = app
        self._controller = controller
        self._shown_vaults: list[VaultView] | None = None
        self._shown_statuses: list[str] = []
        self._reads = TaskRunner(self)
        self._changes = TaskRunner(self)
        self._changes.failed.connect(self._show_error)

        self._cards = widgets.column(widgets.label("Loading…", tone="muted"), gap=_CARD_GAP_PX)
        self._error = mistake_label()
        self._sync_button = widgets.button("Sync now", controller.sync_now)
        add_button = widgets.button("Add another vault…", partial(self._start_connecting, None))
        page = widgets.scrolling_page(
            heading("Vaults", _ABOUT),
            self._cards,
            self._error,
            widgets.row(self._sync_button, add_button, 1),
            form.control("sync", "minutes"),
        )
        widgets.fill(self, page)
        controller.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Load the vaults again, and redraw the cards if anything has changed."""
        self._reads.run_latest(self._app.vaults.all, self._show_vaults)

    def _show_vaults(self, vaults: list[VaultView]) -> None:
        self._sync_button.setEnabled(any(vault.remote for vault in vaults))
        statuses = [self._sync_status(vault) for vault in vaults]
        if vaults == self._shown_vaults and statuses == self._shown_statuses:
            return
        self._shown_vaults = vaults
        self._shown_statuses = statuses
        widgets.replace_children(self._cards, *map(self._make_card, vaults, statuses))

    def _sync_status(self, vault: VaultView) -> str:
        if not vault.remote:
            return ""
        if self._controller.snapshot.status.syncing:
            return "Syncing…"
        return labels.last_sync_line(vault.last)

    def _make_card(self, vault: VaultView, status: str) -> QFrame:
        is_built_in = vault.name in (DEFAULT_VAULT, LOCAL)
        title = widgets.label(vault.name.capitalize() if is_built_in else vault.name, bold=True, wraps=False)
        status_label = widgets.label(status, tone="muted", wraps=False)
        title_row = widgets.row(title, status_label, 1, *self._make_buttons(vault))

        address = widgets.ElidedLabel(tone="muted")
        address.setText(_describe_address(vault))
        lines = [widgets.label(_describe_spaces(vault.spaces)), *_sync_warnings(vault)]
        return card(title_row, address, *map(selectable, lines), margins=_CARD_MARGINS)

    def _make_buttons(self, vault: VaultView) -> list[QPushButton]:
        connect = partial(self._start_connecting, vault.name, vault.remote or "")
        if vault.remote:
            disconnect = partial(self._confirm_disconnecting, vault.name)
            return [
                _vault_button(vault, "Change", connect, "quiet"),
                _vault_button(vault, "Disconnect", disconnect, "quiet"),
            ]
        if vault.name == LOCAL:
            return []
        return [_vault_button(vault, "Connect", connect, "primary")]

    def _start_connecting(self, name: str | None, remote: str = "") -> None:
        """Load the spaces, and then open the dialog that connects the named vault, or a new vault for None."""
        self._changes.run_queued(self._app.spaces, partial(self._open_connect_dialog, name, remote))

    def _open_connect_dialog(self, name: str | None, remote: str, spaces: list[SpaceView]) -> None:
        dialog = ConnectDialog(self, self._app, spaces, name, remote)
        dialog.accepted.connect(self._controller.sync_now)
        dialog.accepted.connect(self._on_changed)
        dialog.open()

    def _confirm_disconnecting(self, name: str) -> None:
        consequence = (
            "Nothing is deleted from this machine or the remote. The vault's token is removed from the keyring."
        )
        disconnect = partial(self._disconnect, name)
        widgets.confirm(self, f"Stop syncing the vault “{name}”?", consequence, "Disconnect", disconnect)

    def _disconnect(self, name: str) -> None:
        self._changes.run_queued(partial(self._app.vaults.disconnect, name), lambda _: self._on_changed())

    def _on_changed(self) -> None:
        self._error.hide()
        self.refresh()
        self.changed.emit()

    def _show_error(self, message: str) -> None:
        self._error.setText(message)
        self._error.show()


def _vault_button(vault: VaultView, verb: str, on_click: Callable[[], None], look: widgets.ButtonLook) -> QPushButton:
    """Return a button whose name for screen readers says which vault it acts on."""
    return widgets.named(widgets.button(f"{verb}…", on_click, look), f"{verb} {vault.name}")


def _describe_address(vault: VaultView) -> str:
    if vault.remote:
        return vault.remote
    return "These spaces never leave this machine" if vault.name == LOCAL else "Not connected"


def _describe_spaces(names: list[str]) -> str:
    """Return how many spaces there are, followed by the names of the first few."""
    count = counted(len(names), "space")
    if not names:
        return count
    listed = ", ".join(one_line(name, _MAX_SPACE_NAME_CHARACTERS) for name in names[:_MAX_SPACES_NAMED])
    ellipsis = "…" if len(names) > _MAX_SPACES_NAMED else ""
    return f"{count}: {listed}{ellipsis}"


def _sync_warnings(vault: VaultView) -> list[QLabel]:
    """Return a label for the problem and for each notice of a connected vault's last sync."""
    report = vault.last
    if not vault.remote or not report:
        return []
    warnings = []
    if report.problem:
        tone = widgets.WARNING_TONE if report.offline else widgets.ERROR_TONE
        warnings.append(widgets.label(report.problem, tone=tone))
    warnings += [widgets.label(notice, tone=widgets.WARNING_TONE) for notice in report.notices]
    return warnings
