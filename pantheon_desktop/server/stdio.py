"""Runs `pantheon mcp`: as a relay if the app is running, and otherwise as a server of its own."""

import contextlib
import functools
import socket
from pathlib import Path

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.address import LOOPBACK, ServerAddress, running_address
from pantheon_desktop.server.relay import Relay

_CONNECT_SECONDS = 1


def serve_stdio() -> None:
    """Serve MCP on standard input and output, until the client closes standard input."""
    run_folder = Locations.find().run
    address = running_address(run_folder)
    if address and _accepts_connections(address):
        Relay(run_folder, _start_fallback_server).run()
    else:
        _serve_alone()


def _accepts_connections(address: ServerAddress) -> bool:
    try:
        socket.create_connection((LOOPBACK, address.port), timeout=_CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def _serve_alone() -> None:
    from pantheon_desktop.app.pantheon import Pantheon
    from pantheon_desktop.server.factory import build_server

    with contextlib.closing(Pantheon()) as app:
        build_server(app, cwd=str(Path.cwd())).run()
        app.commit()


@functools.cache
def _start_fallback_server() -> ServerAddress:
    """Start a server in this process, once, for the relay to use after the app has quit."""
    from pantheon_desktop.app.pantheon import Pantheon
    from pantheon_desktop.server.http import HttpServer

    return HttpServer(Pantheon()).address
