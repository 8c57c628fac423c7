"""Adds Pantheon to a client's settings, checks that it works there, and takes it out again."""
