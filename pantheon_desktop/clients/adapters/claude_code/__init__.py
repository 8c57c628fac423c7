"""Reads Claude Code's sessions. Each is one appended file, whose rows form a tree.

In the client's folder:

    projects/PROJECT/SESSION.jsonl                       The session.
    projects/PROJECT/SESSION/subagents/agent-ID.jsonl    One of its subagents.
    projects/PROJECT/SESSION/tool-results/NAME           Tool output that was too large for a row.
"""

from pantheon_desktop.clients.adapters.claude_code.sessions import ClaudeCode

__all__ = ["ClaudeCode"]
