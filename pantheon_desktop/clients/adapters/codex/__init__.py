"""Codex: appended rollout files, several to a thread, which may be moved to an archive or compressed."""

from pantheon_desktop.clients.adapters.codex.rollouts import Codex

__all__ = ["Codex"]
