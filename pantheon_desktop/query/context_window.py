"""How full a session's context is."""

import fnmatch
from dataclasses import dataclass
from typing import Literal

from pantheon_desktop.analysis.health.signals import Finding, grade_finding
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.settings import HealthSettings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.storage.index.catalog import SessionRow

WindowSource = Literal["recorded", "setting", "guess"]

_USUAL_WINDOWS = (200_000, 1_000_000, 2_000_000)
_COMPACTION_NEAR = 0.78
_NEARLY_FULL = 0.85


@dataclass(frozen=True)
class ContextWindow:
    tokens: int
    source: WindowSource


def window_of(session: SessionRow, overrides: dict[str, int]) -> ContextWindow:
    """What the client recorded, else what the user set, else the smallest usual size that fits what was seen."""
    return widened(expected_window(session.header.client, session.model or "", overrides), session.window, session.peak)


def expected_window(client: str, model: str, overrides: dict[str, int]) -> ContextWindow:
    """Before looking at any one session."""
    for name in (model, client):
        # The longest pattern is the most specific, and a name in full beats any pattern.
        fitting = [pattern for pattern in overrides if fnmatch.fnmatchcase(name.lower(), pattern.lower())]
        if name in overrides or (name and fitting):
            return ContextWindow(overrides.get(name) or overrides[max(fitting, key=len)], "setting")
    return ContextWindow((CLIENTS[client].guess_context_window(model) if client in CLIENTS else None) or 0, "guess")


def widened(expected: ContextWindow, recorded: int | None, peak: int | None) -> ContextWindow:
    if recorded:
        return ContextWindow(recorded, "recorded")
    if expected.source == "setting":
        return expected
    least = max(expected.tokens, peak or 0)
    return ContextWindow(next((size for size in _USUAL_WINDOWS if size >= least), least), "guess")


def with_load(
    findings: list[Finding], tokens: int | None, turn: str, window: ContextWindow, limits: HealthSettings
) -> list[Finding]:
    """Models lose accuracy with absolute length as well as near the end of their window, so either counts."""
    used = tokens or 0
    nearest = max(used / window.tokens * 100 / limits.load_percent, used / limits.load_tokens)
    if nearest < 1:
        return findings
    is_very_long = used >= 2 * limits.load_tokens or used >= _NEARLY_FULL * window.tokens
    text = f"The context holds {short_number(used)} tokens, {used / window.tokens:.0%} of its window"
    load = grade_finding("load", 1 + is_very_long, (1, 2), text, [turn])
    return [*findings, load] if load else findings


def compaction_is_near(tokens: int | None, window: ContextWindow) -> bool:
    """Clients compact at between 83% and 97% of the window."""
    return (tokens or 0) >= _COMPACTION_NEAR * window.tokens
