"""Adds a menu to another."""

from PySide6.QtWidgets import QMenu, QMenuBar


def add_submenu(parent: QMenu | QMenuBar, title: str) -> QMenu:
    """PySide never frees the Python side of a menu that `addMenu(title)` made, nor of its actions."""
    submenu = QMenu(title, parent)
    parent.addMenu(submenu)
    return submenu
