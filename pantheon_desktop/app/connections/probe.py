"""Runs Pantheon as a connected client would."""

import json
import os
import subprocess
import threading

from pantheon_desktop.core.processes import NO_CONSOLE
from pantheon_desktop.core.text import one_line

_SECONDS = 30
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}}
_working: set[tuple[str, ...]] = set()


def why_it_fails(pantheon: tuple[str, ...]) -> str | None:
    """A client does not have this process's PYTHONPATH, so neither does the test."""
    if pantheon in _working:
        return None
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HELLO})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    try:
        with subprocess.Popen([*pantheon, "mcp"], env=environment, creationflags=NO_CONSOLE, **pipes) as server:  # type: ignore[call-overload]
            (timer := threading.Timer(_SECONDS, server.kill)).start()
            server.stdin.write(f"{request}\n".encode())
            server.stdin.flush()
            reply, (_, errors) = server.stdout.readline(), server.communicate()
            timer.cancel()
    except OSError as error:
        reply, errors = b"", str(error).encode()
    if b'"serverInfo"' in reply:
        _working.add(pantheon)
        return None
    said = one_line(errors.decode(errors="replace").strip().rpartition("\n")[2], 200)
    return f"Its MCP server does not answer: {said or 'it timed out'}. Install Pantheon again, then connect again."
