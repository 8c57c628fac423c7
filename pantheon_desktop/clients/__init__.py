"""The agent programs whose sessions Pantheon reads. Each is one module behind `protocol.Client`."""

from pantheon_desktop.clients.claude_code import ClaudeCode
from pantheon_desktop.clients.codex import Codex
from pantheon_desktop.clients.pi import Pi
from pantheon_desktop.clients.protocol import Client

CLIENTS: dict[str, Client] = {client.name: client for client in (ClaudeCode(), Codex(), Pi())}


def label_of(name: str) -> str:
    """A vault may hold sessions of a client that only a later release can read."""
    return CLIENTS[name].label if name in CLIENTS else name
