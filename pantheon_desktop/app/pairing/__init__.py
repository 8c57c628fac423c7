"""Paired devices and agents: their tokens, and the list of what a token may do."""
