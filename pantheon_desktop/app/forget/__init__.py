"""Forgets sessions and spaces, redacts secrets, and clears both from the caches and the local git history."""

from pantheon_desktop.app.forget.caches import clear_caches
from pantheon_desktop.app.forget.history import Reach, clear_history, vaults_behind, vaults_out_of_reach
from pantheon_desktop.app.forget.redact import Redacted, plan_to_redact, redact_text
from pantheon_desktop.app.forget.sessions import Forgotten, forget, plan_to_forget

__all__ = [
    "Forgotten",
    "Reach",
    "Redacted",
    "clear_caches",
    "clear_history",
    "forget",
    "plan_to_forget",
    "plan_to_redact",
    "redact_text",
    "vaults_behind",
    "vaults_out_of_reach",
]
