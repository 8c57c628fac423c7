"""Reads OpenCode's sessions, from its SQLite database or from a session's JSON export."""

from pantheon_desktop.clients.adapters.opencode.client import OpenCode

__all__ = ["OpenCode"]
