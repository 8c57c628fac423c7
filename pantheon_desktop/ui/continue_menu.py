"""Fills the "Continue in" menu, which the tray and the window share."""

from functools import partial

from PySide6.QtWidgets import QMenu

from pantheon_desktop.app.services.activity import client_to_resume_in, clients_to_continue_in
from pantheon_desktop.ui.controller import Controller


def fill_continue_menu(menu: QMenu, controller: Controller, session: str, own_client: str) -> None:
    """Replace a menu's entries with the clients that can continue a session, and then its own client's resume."""
    menu.clear()
    for client in clients_to_continue_in(controller.snapshot.clients):
        menu.addAction(client.label, partial(controller.continue_in, session, client.name))

    resuming_client = client_to_resume_in(own_client)
    if resuming_client:
        menu.addSeparator()
        text = f"Resume it in {resuming_client.label}, with its whole context"
        menu.addAction(text, partial(controller.continue_in, session, None))
