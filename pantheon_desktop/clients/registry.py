"""Lists the clients whose sessions Pantheon reads. No other module imports an adapter.

To add a client, write its adapter as `protocol.py` describes, import the class here, and add it to `_BUILT_IN`.
Scans, commands and the window all find it through `CLIENTS`. Another package can add a client with no change here:
see `plugin.py`.
"""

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
from pantheon_desktop.clients.chats.chatgpt import ChatGpt
from pantheon_desktop.clients.chats.claude_ai import ClaudeAi
from pantheon_desktop.clients.chats.pasted import Pasted
from pantheon_desktop.clients.plugin import Plugin
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core.errors import PantheonError

_ENTRY_POINT_GROUP = "pantheon.clients"
_MAX_QUOTED_CHARACTERS = 60

# The order matters: an imported file goes to the first client that recognises it.
_BUILT_IN = (
    ClaudeCode,
    Codex,
    Pi,
    Gemini,
    OpenCode,
    Copilot,
    Qwen,
    Roo,
    Cline,
    Cursor,
    VsCode,
    ClaudeDesktop,
    Aider,
)

CLIENTS: dict[str, Client] = {adapter.name: adapter() for adapter in _BUILT_IN}
"""The clients that keep their sessions on this machine, by name. Plug-ins are added when this module is imported."""

CHAT_IMPORTERS: dict[str, Client] = {client.name: client for client in (ChatGpt(), ClaudeAi(), Pasted())}
"""The clients whose sessions can only be imported, by name."""

CONSULT_CLIENT = "consult"
"""The client name under which threads with another model are archived. It has no adapter."""

BROKEN_PLUGINS: dict[str, str] = {}
"""The error of each plug-in that could not be loaded, by name."""


def label_of(name: str) -> str:
    """Return the label to show for a client's name.

    An unknown name is returned as it is, because a vault may hold sessions that only a later release can read.
    """
    client = CLIENTS.get(name) or CHAT_IMPORTERS.get(name)
    if client:
        return client.label
    if name == CONSULT_CLIENT:
        return "Thread"
    return name


def client_named(name: str) -> Client:
    """Return the client with this name, label or program, ignoring case, spaces and punctuation.

    Raises PantheonError if there is no such client.
    """
    wanted = _normalise(name)
    for client in CLIENTS.values():
        spellings = {_normalise(known) for known in (client.name, client.label, client.program)}
        if wanted and wanted in spellings:
            return client

    quoted = name[:_MAX_QUOTED_CHARACTERS]
    raise PantheonError(f"No client is called {quoted!r}.\nThe clients are: {', '.join(CLIENTS)}.")


def _normalise(name: str) -> str:
    """Return only a name's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())


def _load_plugins() -> None:
    """Add the clients of other packages. A plug-in that fails is noted in `BROKEN_PLUGINS`, and the rest still load."""
    for entry_point in importlib.metadata.entry_points(group=_ENTRY_POINT_GROUP):
        name = entry_point.name
        if name in CLIENTS or name in CHAT_IMPORTERS:
            continue
        try:
            reader_class = entry_point.load()
            CLIENTS[name] = Plugin(name, reader_class())
        except Exception as error:  # noqa: BLE001 - another package's code can raise anything.
            BROKEN_PLUGINS[name] = f"{type(error).__name__}: {error}"


_load_plugins()
