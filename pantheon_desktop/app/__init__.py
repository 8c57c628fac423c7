"""Everything that Pantheon can do. The command line, the tray and the MCP server are thin layers over this.

It is one object, built up in four classes: `Keeping`, `Reading`, `HandingOff` and `Pantheon`. Each loads more than the
one before, so a command that has to start quickly opens only the one that it needs.
"""
