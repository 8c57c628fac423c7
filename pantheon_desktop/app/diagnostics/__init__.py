"""Finds what is wrong with this installation, for `pantheon doctor` and the window."""
