"""Extracts a session's working state, and shapes it into a handoff for the next agent."""
