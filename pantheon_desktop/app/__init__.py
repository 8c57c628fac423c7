"""Holds everything that Pantheon can do. The command line, the tray and the MCP server are thin layers over it.

Start at `pantheon.py`, whose class `Pantheon` lists every operation and passes each to a service. `services.py` builds
the services. `remote_access.py` lists the few operations that a paired caller may use.
"""
