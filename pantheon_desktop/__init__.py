"""Pantheon keeps the thread of a person's work with coding agents.

`Pantheon` and `PantheonError` are the public Python interface. Every module in this package is private.
"""

from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon

__all__ = ["Pantheon", "PantheonError"]


def __getattr__(name: str) -> object:
    if name == "Pantheon":  # Late, so that a process which needs one small module does not load them all.
        from pantheon_desktop.app.pantheon import Pantheon

        return Pantheon
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
