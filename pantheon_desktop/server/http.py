"""Serves MCP over streamable HTTP, and the clients' hooks, to this machine only and only with the owner's token."""

import contextlib
import hmac
import logging
import os
import secrets
import socket
import threading
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.server.address import HOOK_PATH, LOOPBACK, MCP_PATH, ServerAddress, last_address, publish
from pantheon_desktop.server.hook import answer_hook
from pantheon_desktop.server.import_lock import SDK_IMPORT_LOCK

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import Receive, Scope, Send

    from pantheon_desktop.app.pantheon import Pantheon

ANY_PORT = 0

_SHUTDOWN_SECONDS = 1
_log = logging.getLogger(__name__)


class HttpServer:
    """A server on its own thread.

    It listens as soon as it is made. The SDK takes a second to import, so that happens on the thread, while the first
    requests wait in the socket's queue.
    """

    def __init__(self, app: "Pantheon", port: int = ANY_PORT, publish_in: Path | None = None) -> None:
        """Start the server.

        With `publish_in`, it is the running app's server: it publishes its address in that folder, and reuses the last
        run's port and token. Without, only this process knows the address.
        """
        self._app = app
        self._publish_in = publish_in
        last = last_address(publish_in) if publish_in else None
        self._socket = _listen(port, last.port if last else ANY_PORT)
        self.address = ServerAddress(
            port=self._socket.getsockname()[1],
            token=last.token if last else secrets.token_urlsafe(),
            pid=os.getpid(),
        )

        self._uvicorn: uvicorn.Server | None = None
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve, name="mcp", daemon=True)
        self._thread.start()
        if publish_in:
            publish(publish_in, self.address)

    def stop(self) -> None:
        """Mark the published address as stopped, and wait for the server to end."""
        if self._publish_in:
            publish(self._publish_in, self.address._replace(pid=0))
        self._is_stopping = True
        if self._uvicorn:
            self._uvicorn.should_exit = True
        self._thread.join()

    def _serve(self) -> None:
        with self._socket:
            import uvicorn

            config = uvicorn.Config(
                _OwnerApplication(self._app, self.address),
                interface="asgi3",
                log_config=None,
                ws="none",
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
            self._uvicorn = uvicorn.Server(config)
            if not self._is_stopping:
                self._uvicorn.run([self._socket])


class _OwnerApplication:
    """The ASGI application, which checks the token and passes a request to the hooks or to MCP."""

    def __init__(self, app: "Pantheon", address: ServerAddress) -> None:
        with SDK_IMPORT_LOCK:
            from mcp.server.transport_security import TransportSecuritySettings

            from pantheon_desktop.server.factory import build_server

        self._app = app
        self._authorization = f"Bearer {address.token}".encode()
        hosts = [f"{name}:{address.port}" for name in (LOOPBACK, "localhost")]
        security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
        self._mcp = build_server(app).streamable_http_app(
            streamable_http_path=MCP_PATH, json_response=True, transport_security=security
        )

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] == "lifespan":
            await self._mcp(scope, receive, send)
        elif not self._has_token(scope):
            await self._refuse(scope, receive, send)
        elif scope["path"] == HOOK_PATH:
            await self._answer_hook(scope, receive, send)
        else:
            await self._mcp(scope, receive, send)

    def _has_token(self, scope: "Scope") -> bool:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        return hmac.compare_digest(given, self._authorization)

    async def _refuse(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        from starlette.responses import PlainTextResponse

        advice = "`pantheon mcp --http` prints the token.\n"
        await PlainTextResponse(advice, HTTPStatus.UNAUTHORIZED, {"www-authenticate": "Bearer"})(scope, receive, send)

    async def _answer_hook(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        import anyio.to_thread
        from starlette.requests import Request
        from starlette.responses import Response

        reply = b""
        try:
            request = await Request(scope, receive).body()
            reply = await anyio.to_thread.run_sync(answer_hook, self._app, request)
        except Exception as error:  # noqa: BLE001 - whatever failed, the client gets an empty answer.
            _log.warning("A hook failed: %s", type(error).__name__)
        await Response(reply)(scope, receive, send)


def _listen(chosen_port: int, last_port: int) -> socket.socket:
    """Listen on the port that the user chose. With no choice, use the last run's port, or any port if that is taken."""
    with contextlib.suppress(OSError):
        return socket.create_server((LOOPBACK, chosen_port or last_port))
    if chosen_port:
        raise PantheonError(
            f"MCP cannot be served on port {chosen_port}, which is taken or not allowed. Choose another port."
        )
    _log.warning("Port %d is taken, so MCP has moved to another port.", last_port)
    return socket.create_server((LOOPBACK, ANY_PORT))
