"""Where the running app serves MCP, in files that only their owner can read."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.core.atomic_write import write_atomic

PATH = "/mcp"
HOOK_PATH = "/hook"
CWD_HEADER = "pantheon-cwd"
"""The caller's folder, percent-encoded."""


class ServerAddress(NamedTuple):
    port: int
    token: str
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}{PATH}"


def remembered(folder: Path) -> ServerAddress | None:
    """Kept between runs, so that a client set up with the address goes on working."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return ServerAddress(**json.loads((folder / "mcp.json").read_bytes()))
    return None


def running(folder: Path) -> ServerAddress | None:
    """Once its process has gone, anyone could be listening on the port, and must not be sent the token."""
    address = remembered(folder)
    if not address or not address.pid:
        return None
    with contextlib.suppress(OSError):
        return address if _is_alive(address.pid) else None
    return None


def _is_alive(pid: int) -> bool:
    if sys.platform == "win32":  # Where signal 0 is Ctrl+C.
        import _winapi

        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)
    os.kill(pid, 0)
    return True


def publish(folder: Path, address: ServerAddress) -> None:
    write_atomic(folder / "mcp.json", json.dumps(address._asdict()).encode())
