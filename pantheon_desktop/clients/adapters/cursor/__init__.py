"""Reads Cursor's chats, from its editor's database, its agent's transcripts and its command line's databases."""

from pantheon_desktop.clients.adapters.cursor.client import Cursor

__all__ = ["Cursor"]
