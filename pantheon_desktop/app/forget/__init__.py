"""Forgets sessions and spaces, redacts secrets, and clears both from the caches and the local git history."""

from pantheon_desktop.app.forget.caches import clear_residue
from pantheon_desktop.app.forget.history import Reach, clear_history, out_of_reach, vaults_behind
from pantheon_desktop.app.forget.redact import Redacted, plan_to_redact, redact_for_the_user
from pantheon_desktop.app.forget.sessions import Forgotten, forget, plan_to_forget

__all__ = [
    "Forgotten",
    "Reach",
    "Redacted",
    "clear_history",
    "clear_residue",
    "forget",
    "out_of_reach",
    "plan_to_forget",
    "plan_to_redact",
    "redact_for_the_user",
    "vaults_behind",
]
