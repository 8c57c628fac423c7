"""Reads the sessions of agent programs (clients), and describes how to connect and start each program.

The package holds:

    protocol.py         What a client must provide. Start here to add a client.
    registry.py         The list of clients.
    adapters/           One module or package for each client that keeps its sessions on this machine.
    chats/              The importers of exported and pasted chats.
    parsing/            The parsers that adapters share.
    plugin.py           The adapter for a client that another package provides.
    folders.py          Where programs keep their files.
    setup.py            The changes that connect a client to Pantheon.
    hooks.py            The format of a client's hooks.
    slash_commands.py   The commands that Pantheon adds to a client.
"""
