"""Reads Copilot CLI's sessions: one appended file of events for each, which also holds its subagents' events."""

from pantheon_desktop.clients.adapters.copilot.client import Copilot

__all__ = ["Copilot"]
