"""The agent programs whose sessions Pantheon reads. Each is one module behind `protocol.Client`."""

import importlib.metadata
import re

from pantheon_desktop.clients.adapters.aider import Aider
from pantheon_desktop.clients.adapters.claude_code import ClaudeCode
from pantheon_desktop.clients.adapters.claude_desktop import ClaudeDesktop
from pantheon_desktop.clients.adapters.cline import Cline, Roo
from pantheon_desktop.clients.adapters.codex import Codex
from pantheon_desktop.clients.adapters.copilot import Copilot
from pantheon_desktop.clients.adapters.cursor import Cursor
from pantheon_desktop.clients.adapters.gemini import Gemini
from pantheon_desktop.clients.adapters.opencode import OpenCode
from pantheon_desktop.clients.adapters.pi import Pi
from pantheon_desktop.clients.adapters.qwen import Qwen
from pantheon_desktop.clients.adapters.vscode import VsCode
from pantheon_desktop.clients.chats.exports import ChatGpt, ClaudeAi
from pantheon_desktop.clients.chats.pasted import Pasted
from pantheon_desktop.clients.plugin import Plugin
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core.errors import PantheonError

ENTRY_POINTS = "pantheon.clients"

_OWN = (ClaudeCode, Codex, Pi, Gemini, OpenCode, Copilot, Qwen, Roo, Cline, Cursor, VsCode, ClaudeDesktop, Aider)
CLIENTS: dict[str, Client] = {client.name: client() for client in _OWN}
"""Those that keep their sessions on this machine."""
CHATS: dict[str, Client] = {client.name: client for client in (ChatGpt(), ClaudeAi(), Pasted())}
"""Those whose sessions are imported."""
THREADS = "consult"
"""In the place of a client's name, for a thread with another model."""
BROKEN_PLUGINS: dict[str, str] = {}


def label_of(name: str) -> str:
    """A vault may hold sessions of a client that only a later release can read."""
    client = CLIENTS.get(name) or CHATS.get(name)
    return client.label if client else "Thread" if name == THREADS else name


def client_named(name: str) -> Client:
    """By its name, its label or its program, as people type those."""
    wanted = re.sub(r"[\W_]", "", name.lower())
    for client in CLIENTS.values():
        if wanted and wanted in (
            re.sub(r"[\W_]", "", known.lower()) for known in (client.name, client.label, client.program)
        ):
            return client
    raise PantheonError(f"No client is called {name[:60]!r}.\nThe clients are: {', '.join(CLIENTS)}.")


def _load_plugins() -> None:
    """Add other packages' clients. One that fails is reported, and costs nothing else."""
    for point in importlib.metadata.entry_points(group=ENTRY_POINTS):
        if point.name in CLIENTS or point.name in CHATS:
            continue
        try:
            CLIENTS[point.name] = Plugin(point.name, point.load()())
        except Exception as error:  # noqa: BLE001 - it is someone else's code.
            BROKEN_PLUGINS[point.name] = f"{type(error).__name__}: {error}"


_load_plugins()
