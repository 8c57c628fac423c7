"""Publishes and finds the address at which the running app serves MCP, in a file that only its owner can read."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.core.atomic_write import write_atomic

MCP_PATH = "/mcp"
HOOK_PATH = "/hook"
CWD_HEADER = "pantheon-cwd"
"""The header in which the relay sends the caller's folder, percent-encoded."""
LOOPBACK = "127.0.0.1"

_FILE_NAME = "mcp.json"


class ServerAddress(NamedTuple):
    """Where a server on this machine listens, and the token that it requires."""

    port: int
    token: str
    pid: int
    """The server's process, or 0 once the server has stopped."""

    @property
    def url(self) -> str:
        """The URL to give an MCP client."""
        return f"http://{LOOPBACK}:{self.port}{MCP_PATH}"


def publish(folder: Path, address: ServerAddress) -> None:
    """Write the address where other processes find it."""
    write_atomic(folder / _FILE_NAME, json.dumps(address._asdict()).encode())


def last_address(folder: Path) -> ServerAddress | None:
    """Return the address that was published last, even if its server has stopped.

    The next server reuses the port and the token, so that a client which was set up with them goes on working.
    """
    with contextlib.suppress(OSError, ValueError, TypeError):
        return ServerAddress(**json.loads((folder / _FILE_NAME).read_bytes()))
    return None


def running_address(folder: Path) -> ServerAddress | None:
    """Return the running app's address, or None if the app is not running.

    Once the app's process has gone, any program could be listening on its port, and must not be sent the token.
    """
    address = last_address(folder)
    if address and address.pid and _is_alive(address.pid):
        return address
    return None


def _is_alive(pid: int) -> bool:
    try:
        if sys.platform == "win32":  # There, signal 0 is Ctrl+C.
            import _winapi

            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
            try:
                return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
            finally:
                _winapi.CloseHandle(process)
        os.kill(pid, 0)
    except OSError:
        return False
    return True
