"""The "Continue in" menu, which the tray and the window share."""

from functools import partial

from PySide6.QtWidgets import QMenu

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.ui.controller import Controller


def fill_continue_menu(menu: QMenu, controller: Controller, session: str, own_client: str) -> None:
    """With the clients that are on this machine, or all if none was found."""
    menu.clear()
    startable = [client for client in CLIENTS.values() if client.program]
    for client in [one for one in startable if one.name in controller.snapshot.clients] or startable:
        menu.addAction(client.label, partial(controller.continue_in, session, client.name))
    if own := next((client for client in startable if client.name == own_client), None):
        menu.addSeparator()
        menu.addAction(
            f"Resume it in {own.label}, with its whole context", partial(controller.continue_in, session, None)
        )
