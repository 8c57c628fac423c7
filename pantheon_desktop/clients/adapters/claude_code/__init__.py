"""Claude Code: one appended tree of rows a session, with subagents and large tool output in a folder beside it."""

from pantheon_desktop.clients.adapters.claude_code.sessions import ClaudeCode

__all__ = ["ClaudeCode"]
