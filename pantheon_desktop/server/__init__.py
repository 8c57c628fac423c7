"""Serves MCP and the clients' hooks.

Every agent session starts `stdio`, `relay`, `hook` and `address`, so those modules must import nothing heavy.
"""
