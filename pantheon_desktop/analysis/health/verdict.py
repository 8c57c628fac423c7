"""Turns a session's findings into its state of health."""

from collections.abc import Sequence
from typing import Literal

from pantheon_desktop.analysis.health.signals import LENGTH_SIGNALS, Finding

Health = Literal["healthy", "watch", "handoff"]

_STRONG_TROUBLES_FOR_HANDOFF = 2
_REASONS_FOR_HANDOFF = 3  # Of which one is a strong trouble.
_REASONS_FOR_WATCH = 2  # Of which one is a trouble.


def health_state(findings: Sequence[Finding]) -> Health:
    """Return the state that the findings add up to. Length alone never gives `handoff`.

    A trouble is any finding but length or a finished phase. The signals of length rise together, so between them they
    count as one reason.
    """
    lengths = [finding.strength for finding in findings if finding.signal in LENGTH_SIGNALS]
    troubles = [finding.strength for finding in findings if _is_a_trouble(finding)]
    strong_troubles = troubles.count("strong")

    # Length makes leaving worth while, and a finished phase makes it cheap. Together they are still one reason.
    is_worth_leaving = len(troubles) < len(findings)
    reasons_to_leave = len(troubles) + (1 if is_worth_leaving else 0)
    if "severe" in troubles or strong_troubles >= _STRONG_TROUBLES_FOR_HANDOFF:
        return "handoff"
    if strong_troubles and reasons_to_leave >= _REASONS_FOR_HANDOFF:
        return "handoff"

    reasons_to_watch = len(troubles) + (1 if lengths else 0)
    if strong_troubles or "strong" in lengths or reasons_to_watch >= _REASONS_FOR_WATCH:
        return "watch"
    return "healthy"


def _is_a_trouble(finding: Finding) -> bool:
    return finding.signal not in LENGTH_SIGNALS and finding.signal != "finished_phase"
