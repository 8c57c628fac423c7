"""Serves MCP to paired devices. It has its own port, so the owner's token and the hooks are never behind a proxy."""

import math
import socket
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Team, host_and_port
from pantheon_desktop.server.address import PATH

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon

_MOST_CONNECTIONS = 1000
_LOOK_SECONDS = 0.5


class RemoteServer:
    """It listens only while something is paired."""

    def __init__(self, app: "Pantheon", team: Team, say: Callable[[str], None]) -> None:
        self._app, self._team, self._say = app, team, say
        self._stopping = threading.Event()
        listener = self._listen() if app.tokens.exist() else None  # Here, so that a taken port stops the start.
        self._thread = threading.Thread(target=self._supervise, args=(listener,), name="remote", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self, listener: socket.socket | None) -> None:
        said = ""
        while not self._stopping.is_set():
            try:
                if listener or self._app.tokens.exist():
                    said, serving, listener = "", listener or self._listen(), None
                    self._serve(serving)
                    continue
                news = f"Not listening on {self._team.listen} until something is paired. See `pantheon pair --help`."
            except (PantheonError, OSError) as error:
                news = str(error)
            if news != said:
                self._say(said := news)
            self._stopping.wait(_LOOK_SECONDS)

    def _serve(self, listener: socket.socket) -> None:
        import uvicorn

        config = uvicorn.Config(
            TokenMiddleware(self._app, self._team),
            interface="asgi3",
            log_config=None,
            ws="none",
            access_log=False,
            timeout_graceful_shutdown=5,
            timeout_keep_alive=410,  # Past a proxy's own, or it may send on a connection as that closes.
            limit_concurrency=_MOST_CONNECTIONS,
        )
        web = uvicorn.Server(config)
        with listener:
            (thread := threading.Thread(target=web.run, args=([listener],), name="remote-mcp", daemon=True)).start()
            self._say(f"Serving paired devices at http://{self._team.listen}{PATH}")
            try:
                while thread.is_alive() and self._app.tokens.exist() and not self._stopping.wait(_LOOK_SECONDS):
                    pass
            finally:
                web.should_exit = True
                thread.join()

    def _listen(self) -> socket.socket:
        host, port = host_and_port(self._team.listen)
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            raise PantheonError(f"Cannot listen on {self._team.listen}: {error}") from None


class TokenMiddleware:
    """Every request but a bare health check needs a token, and is held to the limits."""

    def __init__(self, app: "Pantheon", team: Team) -> None:
        from mcp.server.transport_security import TransportSecuritySettings

        from pantheon_desktop.server.factory import build_remote_server
        from pantheon_desktop.server.metrics import MetricsEndpoints

        self._app, self._observer, self._rates = app, MetricsEndpoints(app), _Rates(team.requests_per_minute)
        # With no sessions, each request stands on its own token. No browser adds one, so any Host may be a proxy's.
        self._mcp = build_remote_server(app).streamable_http_app(
            streamable_http_path=PATH,
            json_response=True,
            stateless_http=True,
            max_request_body_size=team.request_kilobytes * 1000,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        handler = self._mcp if scope["type"] == "lifespan" else await self._handler_of(scope)
        await handler(scope, receive, send)

    async def _handler_of(self, scope: Any) -> Any:
        from starlette.datastructures import Headers
        from starlette.responses import PlainTextResponse

        grant = self._app.tokens.grant_of(Headers(scope=scope).get("authorization", ""))
        may_observe = bool(grant and "metrics" in grant.allow)
        if scope["path"] == "/health":
            return await self._observer.health(in_full=may_observe)
        if not grant:
            self._observer.count("unauthorized")
            return PlainTextResponse("Send a token from `pantheon pair`.\n", 401, {"www-authenticate": "Bearer"})
        if wait := self._rates.wait_for(grant.name):
            self._observer.count("limited")
            return PlainTextResponse("Too many requests.\n", 429, {"retry-after": str(wait)})
        if scope["path"] == "/metrics":
            return await self._observer.metrics() if may_observe else PlainTextResponse("Needs --allow metrics.\n", 403)
        if scope["method"] != "POST":  # There is nothing to stream, and an open stream would outlast a revocation.
            return PlainTextResponse("Send MCP requests by POST.\n", 405, {"allow": "POST"})
        self._observer.count("admitted")
        return self._mcp


class _Rates:
    """A bucket for each token, which holds a minute's worth."""

    def __init__(self, per_minute: int) -> None:
        self._full, self._per_second = per_minute, per_minute / 60
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait_for(self, name: str) -> int:
        """In seconds. 0 lets the request in."""
        now = time.monotonic()
        level, then = self._buckets.get(name, (self._full, now))
        level = min(self._full, level + (now - then) * self._per_second)
        self._buckets[name] = level - (level >= 1), now
        return 0 if level >= 1 else math.ceil((1 - level) / self._per_second)
