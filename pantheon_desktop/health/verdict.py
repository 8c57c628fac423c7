"""From signals to a state."""

from collections.abc import Sequence
from typing import Literal

from pantheon_desktop.health.signals import HARD, Finding

Health = Literal["healthy", "watch", "handoff"]


def state_of(findings: Sequence[Finding]) -> Health:
    """The hard signals rise together, so they count as one. Length alone never gives `handoff`."""
    hard = [finding.strength for finding in findings if finding.signal in HARD]
    semantic = [finding.strength for finding in findings if finding.signal not in HARD]
    # A finished phase is a good moment, and not a trouble.
    troubles = sum(finding.signal not in (*HARD, "finished_phase") for finding in findings)
    agreeing = len(semantic) + bool(hard)
    if "severe" in semantic or semantic.count("strong") >= 2 or ("strong" in semantic and agreeing >= 3):
        return "handoff"
    return "watch" if "strong" in (*hard, *semantic) or troubles >= 2 or agreeing >= 3 else "healthy"
