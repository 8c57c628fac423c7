"""From signals to a state."""

from collections.abc import Sequence
from typing import Literal

from pantheon_desktop.analysis.health.signals import HARD, Finding

Health = Literal["healthy", "watch", "handoff"]


def state_of(findings: Sequence[Finding]) -> Health:
    """The hard signals rise together, so they count as one. Length alone never gives `handoff`."""
    hard = [finding.strength for finding in findings if finding.signal in HARD]
    # A finished phase is no trouble. It only makes leaving cheap, as length makes it worth while.
    troubles = [finding.strength for finding in findings if finding.signal not in (*HARD, "finished_phase")]
    is_worth_leaving = len(troubles) < len(findings)
    strong = troubles.count("strong")
    if "severe" in troubles or strong >= 2 or (strong and len(troubles) + is_worth_leaving >= 3):
        return "handoff"
    return "watch" if strong or "strong" in hard or (troubles and len(troubles) + bool(hard) >= 2) else "healthy"
