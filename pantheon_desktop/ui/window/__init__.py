"""Pantheon's window. This package is imported only when the window first opens, so that the tray stays small."""
