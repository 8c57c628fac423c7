"""Keeps what outlasts a session: memories, skills and threads with other models."""
