"""Defines the error that is shown to the user. Any other exception is a bug."""


class PantheonError(Exception):
    """A problem that the user can put right. The message is one or two plain lines: what happened, then what to do."""
