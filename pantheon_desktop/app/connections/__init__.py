"""Adds Pantheon to a client's settings, checks that the connection works, and removes it again."""
