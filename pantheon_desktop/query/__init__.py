"""Reads the archive: sessions, exact search, ranked retrieval and health reports."""
