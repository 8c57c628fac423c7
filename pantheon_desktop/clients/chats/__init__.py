"""Chats that keep no files on this machine, and are imported from an export or from pasted text."""
