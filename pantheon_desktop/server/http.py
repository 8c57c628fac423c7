"""Serves MCP over streamable HTTP, to this machine only and only with the token."""

import contextlib
import hmac
import logging
import os
import secrets
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.server import address as addresses
from pantheon_desktop.server.address import ServerAddress
from pantheon_desktop.server.hook import answer

if TYPE_CHECKING:
    import uvicorn

    from pantheon_desktop.app.pantheon import Pantheon

_log = logging.getLogger(__name__)


class HttpServer:
    """Listens at once. The SDK takes a second to import, so that happens on its thread while requests queue."""

    def __init__(self, app: "Pantheon", port: int = 0, folder: Path | None = None) -> None:
        """With a `folder` it is the running app's server, and publishes its address there. Without, it is private."""
        self._app = app
        self._folder = folder
        last = addresses.remembered(folder) if folder else None
        self._socket = _listen(port, last.port if last else 0)
        self.address = ServerAddress(
            self._socket.getsockname()[1], last.token if last else secrets.token_urlsafe(), os.getpid()
        )
        self._web: uvicorn.Server | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="mcp", daemon=True)
        self._thread.start()
        if folder:
            addresses.publish(folder, self.address)

    def stop(self) -> None:
        if self._folder:
            addresses.publish(self._folder, self.address._replace(pid=0))
        self._stopping = True
        if self._web:
            self._web.should_exit = True
        self._thread.join()

    def _serve(self) -> None:
        with self._socket:
            import uvicorn

            config = uvicorn.Config(self._application(), log_config=None, ws="none", timeout_graceful_shutdown=1)
            self._web = uvicorn.Server(config)
            if not self._stopping:
                self._web.run([self._socket])

    def _application(self) -> Any:
        from mcp.server.transport_security import TransportSecuritySettings

        from pantheon_desktop.server.factory import build_server

        hosts = [f"{name}:{self.address.port}" for name in ("127.0.0.1", "localhost")]
        security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
        server = build_server(self._app, watched=bool(self._folder))
        inner = server.streamable_http_app(
            streamable_http_path=addresses.PATH, json_response=True, transport_security=security
        )
        expected = f"Bearer {self.address.token}".encode()

        async def guarded(scope: Any, receive: Any, send: Any) -> None:
            given = dict(scope.get("headers", ())).get(b"authorization", b"")
            is_allowed = hmac.compare_digest(given, expected)
            if is_allowed and scope["path"] == addresses.HOOK_PATH:
                await self._hook(scope, receive, send)
            elif is_allowed or scope["type"] == "lifespan":
                await inner(scope, receive, send)
            else:
                await send(
                    {"type": "http.response.start", "status": 401, "headers": [(b"www-authenticate", b"Bearer")]}
                )
                await send({"type": "http.response.body", "body": b"`pantheon mcp --http` prints the token.\n"})

        return guarded

    async def _hook(self, scope: Any, receive: Any, send: Any) -> None:
        import anyio.to_thread
        from starlette.requests import Request
        from starlette.responses import Response

        reply = b""
        try:
            reply = await anyio.to_thread.run_sync(answer, self._app, await Request(scope, receive).body())
        except Exception as error:  # noqa: BLE001 - the client gets an empty answer, whatever it was.
            _log.warning("A hook failed: %s", type(error).__name__)
        await Response(reply)(scope, receive, send)


def _listen(chosen: int, last: int) -> socket.socket:
    with contextlib.suppress(OSError):
        return socket.create_server(("127.0.0.1", chosen or last))
    if chosen:
        raise PantheonError(f"MCP cannot be served on port {chosen}, which is taken or not allowed. Choose another.")
    _log.warning("Port %d is taken, so MCP has moved to another.", last)
    return socket.create_server(("127.0.0.1", 0))
