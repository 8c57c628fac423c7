"""Pantheon archives a person's sessions with coding agents, and hands the work off from one agent to the next.

`Pantheon` and `PantheonError` are the public Python interface. Every module in this package is private.
"""

from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon

__all__ = ["Pantheon", "PantheonError"]


def __getattr__(name: str) -> object:
    """Import `Pantheon` when it is first asked for, so that the hooks and the MCP relay do not load it."""
    if name == "Pantheon":
        from pantheon_desktop.app.pantheon import Pantheon

        return Pantheon
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
