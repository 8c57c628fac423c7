"""Pantheon keeps the thread of a person's work with coding agents."""
