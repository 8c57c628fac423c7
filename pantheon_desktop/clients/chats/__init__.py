"""Imports chats that keep no files on this machine, from an export or from pasted text."""
