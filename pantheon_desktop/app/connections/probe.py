"""Checks that Pantheon's MCP server answers when it is started as a connected client would start it."""

import json
import os
import subprocess
import threading

from pantheon_desktop.core.processes import NO_CONSOLE
from pantheon_desktop.core.text import one_line

_TIMEOUT_SECONDS = 30
_MAX_REASON_BYTES = 200
_INITIALIZE_REQUEST = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}},
}

_working_commands: set[tuple[str, ...]] = set()


def find_server_problem(pantheon: tuple[str, ...]) -> str | None:
    """Return why `pantheon mcp` does not answer and what to do about it, or None if it answers.

    `pantheon` is the command that runs Pantheon. A command that has worked once is not run again by this process.
    """
    if pantheon in _working_commands:
        return None

    try:
        reply, errors = _initialize_server([*pantheon, "mcp"])
    except OSError as error:
        return _describe_failure(str(error))
    if b'"serverInfo"' not in reply:
        return _describe_failure(errors.decode(errors="replace"))

    _working_commands.add(pantheon)
    return None


def _initialize_server(command: list[str]) -> tuple[bytes, bytes]:
    """Start a server and send it MCP's first request. Return its reply and its standard error, once it has exited."""
    # A client does not have this process's PYTHONPATH.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        creationflags=NO_CONSOLE,
    ) as server:
        assert server.stdin and server.stdout
        timer = threading.Timer(_TIMEOUT_SECONDS, server.kill)
        timer.start()

        # Standard input stays open until the reply has come, because the server exits when it closes.
        server.stdin.write(f"{json.dumps(_INITIALIZE_REQUEST)}\n".encode())
        server.stdin.flush()
        reply = server.stdout.readline()
        _, errors = server.communicate()
        timer.cancel()
    return reply, errors


def _describe_failure(errors: str) -> str:
    last_line = errors.strip().rpartition("\n")[2]
    reason = one_line(last_line, _MAX_REASON_BYTES) or "it timed out"
    return f"Pantheon's MCP server does not answer: {reason}. Install Pantheon again, then connect the client again."
