"""Serves MCP to paired devices and agents.

This server has a port of its own, so that the owner's token and the hooks are never behind a proxy.
"""

import math
import socket
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import TeamSettings, host_and_port
from pantheon_desktop.server.address import MCP_PATH
from pantheon_desktop.server.import_lock import SDK_IMPORT_LOCK

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

    from pantheon_desktop.app.pantheon import Pantheon

_MAX_CONNECTIONS = 1000
_SHUTDOWN_SECONDS = 5
_KEEP_ALIVE_SECONDS = 410
"""Longer than a proxy's own limit. Otherwise the proxy may send a request on a connection just as it closes."""
_TOKEN_CHECK_SECONDS = 0.5
"""How often to look whether anything is paired."""


class RemoteServer:
    """A server on its own thread, which listens only while something is paired."""

    def __init__(self, app: "Pantheon", team: TeamSettings, announce: Callable[[str], None]) -> None:
        """Start the server. `announce` is given a line for the user whenever the server starts or stops listening."""
        self._app = app
        self._team = team
        self._announce = announce
        self._last_announcement = ""
        self._stopping = threading.Event()
        # Listen on the caller's thread, so that a port which is taken keeps the app from starting.
        self._first_listener = self._listen() if app.tokens.any_paired() else None
        self._thread = threading.Thread(target=self._supervise, name="remote", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop serving, and wait for the server to end."""
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        """Serve whenever something is paired, until the server is stopped."""
        while not self._stopping.is_set():
            try:
                if self._first_listener or self._app.tokens.any_paired():
                    self._serve_while_paired(self._take_listener())
                    continue
                self._announce_change(
                    f"Not listening on {self._team.listen} until something is paired. See `pantheon pair --help`."
                )
            except (PantheonError, OSError) as error:
                self._announce_change(str(error))
            self._stopping.wait(_TOKEN_CHECK_SECONDS)

    def _serve_while_paired(self, listener: socket.socket) -> None:
        import uvicorn

        config = uvicorn.Config(
            _PairedApplication(self._app, self._team),
            interface="asgi3",
            log_config=None,
            ws="none",
            access_log=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            limit_concurrency=_MAX_CONNECTIONS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="remote-mcp", daemon=True)
        with listener:
            thread.start()
            self._announce_change(f"Serving paired devices at http://{self._team.listen}{MCP_PATH}")
            try:
                while thread.is_alive() and self._app.tokens.any_paired() and not self._stopping.is_set():
                    self._stopping.wait(_TOKEN_CHECK_SECONDS)
            finally:
                server.should_exit = True
                thread.join()

    def _take_listener(self) -> socket.socket:
        """Return the socket that was opened at the start if it is still unused, or else a new socket."""
        listener = self._first_listener or self._listen()
        self._first_listener = None
        return listener

    def _listen(self) -> socket.socket:
        host, port = host_and_port(self._team.listen)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            return socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise PantheonError(f"Cannot listen on {self._team.listen}: {error}") from None

    def _announce_change(self, line: str) -> None:
        if line != self._last_announcement:
            self._last_announcement = line
            self._announce(line)


class _PairedApplication:
    """The ASGI application. Every request but a bare health check needs a token, and is held to the limits."""

    def __init__(self, app: "Pantheon", team: TeamSettings) -> None:
        with SDK_IMPORT_LOCK:
            from mcp.server.transport_security import TransportSecuritySettings

            from pantheon_desktop.server.factory import build_remote_server
            from pantheon_desktop.server.health_endpoints import HealthEndpoints

        self._app = app
        self._endpoints = HealthEndpoints(app)
        self._rate_limiter = _RateLimiter(team.requests_per_minute)
        # There are no sessions, so each request stands on its own token. A browser never adds a token by itself, so
        # DNS rebinding gains nothing, and the Host header can be any proxy's.
        self._mcp = build_remote_server(app).streamable_http_app(
            streamable_http_path=MCP_PATH,
            json_response=True,
            stateless_http=True,
            max_request_body_size=team.request_kilobytes * 1000,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        handler = self._mcp if scope["type"] == "lifespan" else await self._route(scope)
        await handler(scope, receive, send)

    async def _route(self, scope: "Scope") -> "ASGIApp":
        """Return what answers a request: MCP, the response of an endpoint, or a refusal."""
        from starlette.datastructures import Headers
        from starlette.responses import PlainTextResponse

        grant = self._app.tokens.find_grant(Headers(scope=scope).get("authorization", ""))
        may_see_figures = grant is not None and "metrics" in grant.allow
        if scope["path"] == "/health":
            return await self._endpoints.health(with_figures=may_see_figures)

        if not grant:
            self._endpoints.count_request("unauthorized")
            advice = "Send a token from `pantheon pair`.\n"
            return PlainTextResponse(advice, HTTPStatus.UNAUTHORIZED, {"www-authenticate": "Bearer"})
        wait_seconds = self._rate_limiter.admit(grant.name)
        if wait_seconds:
            self._endpoints.count_request("limited")
            headers = {"retry-after": str(wait_seconds)}
            return PlainTextResponse("Too many requests.\n", HTTPStatus.TOO_MANY_REQUESTS, headers)

        if scope["path"] == "/metrics":
            if may_see_figures:
                return await self._endpoints.metrics()
            return PlainTextResponse("This token was not paired with `--allow metrics`.\n", HTTPStatus.FORBIDDEN)
        if scope["method"] != "POST":  # There is nothing to stream, and an open stream would outlast a revocation.
            return PlainTextResponse("Send MCP requests by POST.\n", HTTPStatus.METHOD_NOT_ALLOWED, {"allow": "POST"})
        self._endpoints.count_request("admitted")
        return self._mcp


class _Bucket(NamedTuple):
    """How many requests a caller had left, and when."""

    requests: float
    time: float


class _RateLimiter:
    """Gives each caller a bucket that holds a minute's requests, and refills it steadily."""

    def __init__(self, requests_per_minute: int) -> None:
        self._capacity = requests_per_minute
        self._refill_per_second = requests_per_minute / 60
        self._buckets: dict[str, _Bucket] = {}

    def admit(self, caller: str) -> int:
        """Take one request from a caller's bucket and return 0. If the bucket is empty, return the seconds to wait."""
        now = time.monotonic()
        bucket = self._buckets.get(caller, _Bucket(self._capacity, now))
        available = min(self._capacity, bucket.requests + (now - bucket.time) * self._refill_per_second)
        if available < 1:
            return math.ceil((1 - available) / self._refill_per_second)
        self._buckets[caller] = _Bucket(available - 1, now)
        return 0
