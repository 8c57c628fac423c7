"""How full a session's context is."""

import fnmatch
from dataclasses import dataclass
from typing import Literal

from pantheon_desktop.clients import CLIENTS
from pantheon_desktop.index.catalog import SessionRow

Health = Literal["healthy", "watch", "handoff"]
WindowSource = Literal["recorded", "setting", "guess"]

_USUAL_WINDOWS = (200_000, 1_000_000, 2_000_000)
# Models lose accuracy with absolute length as well as near the end of their window.
_WATCH_SHARE = 0.6
_WATCH_TOKENS = 128_000


@dataclass(frozen=True)
class Window:
    tokens: int
    source: WindowSource


def window_of(session: SessionRow, overrides: dict[str, int]) -> Window:
    """What the client recorded, else what the user set, else the smallest usual size that fits what was seen."""
    if session.window:
        return Window(session.window, "recorded")
    model, client = session.model or "", session.header.client
    for name in (model, client):
        # The longest pattern is the most specific, and a name in full beats any pattern.
        fitting = [pattern for pattern in overrides if fnmatch.fnmatchcase(name.lower(), pattern.lower())]
        if name in overrides or (name and fitting):
            return Window(overrides.get(name) or overrides[max(fitting, key=len)], "setting")
    likely = CLIENTS[client].likely_window(model) if client in CLIENTS else None
    least = max(likely or 0, session.peak or 0)
    return Window(next((size for size in _USUAL_WINDOWS if size >= least), least), "guess")


def health_of(session: SessionRow, window: Window) -> Health:
    """Length alone never gives `handoff`."""
    tokens = 0 if session.compacted_since else session.tokens or 0
    crowded = tokens >= min(_WATCH_SHARE * window.tokens, _WATCH_TOKENS)
    return "watch" if crowded or session.compactions else "healthy"
