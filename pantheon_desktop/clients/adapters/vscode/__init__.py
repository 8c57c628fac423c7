"""Reads the sessions of VS Code's Copilot Chat: one JSON document for each, or a log of patches that builds it."""

from pantheon_desktop.clients.adapters.vscode.client import VsCode

__all__ = ["VsCode"]
