"""Decides which project a session belongs to, and what may be archived or may leave this machine."""
