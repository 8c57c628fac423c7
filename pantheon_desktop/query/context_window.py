"""Works out how large a session's context window is, and how full."""

import fnmatch
from dataclasses import dataclass
from typing import Literal

from pantheon_desktop.analysis.health.signals import Finding, Strength
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.settings import HealthSettings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.storage.index.catalog import SessionRow

WindowSource = Literal["recorded", "setting", "guess"]
"""Where a window's size comes from: the client's own record, the user's settings, or Pantheon's guess."""

_USUAL_WINDOW_TOKENS = (200_000, 1_000_000, 2_000_000)
_COMPACTION_NEAR_SHARE = 0.78  # Clients compact at between 83% and 97% of the window.
_NEARLY_FULL_SHARE = 0.85
_VERY_LONG_MULTIPLE = 2  # Of the setting `health.load_tokens`.


@dataclass(frozen=True)
class ContextWindow:
    """The size of a model's context window, and how that size is known."""

    tokens: int
    source: WindowSource


def session_window(session: SessionRow, overrides: dict[str, int]) -> ContextWindow:
    """Return a session's context window. `overrides` is the setting `context_windows`."""
    expected = expected_window(session.header.client, session.model or "", overrides)
    return resolve_window(expected, session.window, session.peak)


def expected_window(client: str, model: str, overrides: dict[str, int]) -> ContextWindow:
    """Return the window that the user set for a model or else for its client, or else the client's guess.

    The size is 0 if the client has no guess. Pass the result to `resolve_window`, which always gives a size.
    """
    for name in (model, client):
        if tokens := _find_override(name, overrides):
            return ContextWindow(tokens, "setting")

    guess = CLIENTS[client].guess_context_window(model) if client in CLIENTS else None
    return ContextWindow(guess or 0, "guess")


def _find_override(name: str, overrides: dict[str, int]) -> int | None:
    """Return the size that is set for exactly this name, or else for the longest pattern that matches the name."""
    if name in overrides:
        return overrides[name]
    if not name:
        return None
    patterns = [pattern for pattern in overrides if fnmatch.fnmatchcase(name.lower(), pattern.lower())]
    return overrides[max(patterns, key=len)] if patterns else None


def resolve_window(expected: ContextWindow, recorded_tokens: int | None, peak_tokens: int | None) -> ContextWindow:
    """Return the window that the client recorded, or else the user's setting, or else a guess.

    The guess is the smallest usual size that holds both the expected size and the session's fullest context.
    """
    if recorded_tokens:
        return ContextWindow(recorded_tokens, "recorded")
    if expected.source == "setting":
        return expected

    min_tokens = max(expected.tokens, peak_tokens or 0)
    for usual_tokens in _USUAL_WINDOW_TOKENS:
        if usual_tokens >= min_tokens:
            return ContextWindow(usual_tokens, "guess")
    return ContextWindow(min_tokens, "guess")


def with_load_finding(
    findings: list[Finding], context_tokens: int | None, turn_id: str, window: ContextWindow, limits: HealthSettings
) -> list[Finding]:
    """Return the findings, and a further finding that cites the turn if the context is too full or too long.

    Models lose accuracy with absolute length as well as near the end of their window, so either counts.
    """
    used_tokens = context_tokens or 0
    share = used_tokens / window.tokens
    if share * 100 < limits.load_percent and used_tokens < limits.load_tokens:
        return findings

    is_very_long = used_tokens >= _VERY_LONG_MULTIPLE * limits.load_tokens
    is_nearly_full = used_tokens >= _NEARLY_FULL_SHARE * window.tokens
    strength: Strength = "strong" if is_very_long or is_nearly_full else "mild"
    text = f"The context holds {short_number(used_tokens)} tokens, {share:.0%} of its window"
    return [*findings, Finding("load", strength, text, (turn_id,))]


def is_compaction_near(context_tokens: int | None, window: ContextWindow) -> bool:
    """Return whether the context is so full that the client will soon compact it."""
    return (context_tokens or 0) >= _COMPACTION_NEAR_SHARE * window.tokens
