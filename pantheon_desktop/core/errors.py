"""Errors meant for the user. Any other exception is a bug."""


class PantheonError(Exception):
    """Something the user can put right. The message is one or two plain lines: what happened, then what to do."""
