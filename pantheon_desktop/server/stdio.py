"""`pantheon mcp`: a relay to the running app, or a server of its own."""

import contextlib
import functools
import socket
from pathlib import Path

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.address import ServerAddress, running
from pantheon_desktop.server.relay import Relay


def serve_stdio() -> None:
    folder = Locations.find().run
    if _answers(running(folder)):
        Relay(folder, _stand_in).run()
        return
    from pantheon_desktop.app.pantheon import Pantheon
    from pantheon_desktop.server.factory import build_server

    with contextlib.closing(Pantheon()) as app:
        build_server(app, watched=False, cwd=str(Path.cwd())).run()
        app.commit()


def _answers(address: ServerAddress | None) -> bool:
    if address:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", address.port), timeout=1):
            return True
    return False


@functools.cache
def _stand_in() -> ServerAddress:
    from pantheon_desktop.app.pantheon import Pantheon
    from pantheon_desktop.server.http import HttpServer

    return HttpServer(Pantheon()).address
