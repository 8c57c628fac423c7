"""Adds a submenu without leaking it."""

from PySide6.QtWidgets import QMenu, QMenuBar


def add_submenu(parent: QMenu | QMenuBar, title: str) -> QMenu:
    """Add an empty submenu to a menu, and return it.

    Use this instead of `addMenu(title)`. PySide never frees the Python objects of a menu made by that, or its actions'.
    """
    submenu = QMenu(title, parent)
    parent.addMenu(submenu)
    return submenu
