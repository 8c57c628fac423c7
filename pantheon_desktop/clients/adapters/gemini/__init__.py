"""Reads Gemini CLI's sessions: a log of edits to a list of messages, or in older versions one JSON document."""

from pantheon_desktop.clients.adapters.gemini.client import Gemini

__all__ = ["Gemini"]
