"""Reads Codex's sessions. Codex calls a session a thread, and an appended file of a thread a rollout.

    sessions/2026/03/02/rollout-TIME-THREAD.jsonl          A thread's first rollout.
    sessions/2026/03/02/rollout-TIME-THREAD_REWIND.jsonl   How the thread went on after a rewind.

A rollout may later be moved to `archived_sessions`, or compressed to `.jsonl.zst`.
"""

from pantheon_desktop.clients.adapters.codex.rollouts import Codex

__all__ = ["Codex"]
