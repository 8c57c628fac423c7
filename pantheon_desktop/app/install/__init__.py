"""Ties an installation of Pantheon to the system, with a login entry and a place on the PATH, and undoes that."""
