"""Answers `/health` and `/metrics` on the server for paired callers."""

import math
import threading
import time
from collections import Counter
from http import HTTPStatus
from typing import Literal, get_args

import anyio
import msgspec
from starlette.responses import JSONResponse, PlainTextResponse, Response

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.services.maintenance import ServerHealth

RequestOutcome = Literal["admitted", "unauthorized", "limited"]

_FRESH_SECONDS = 1
"""How long a check's result is reused. Anyone may ask for `/health`, so checks must not run at the caller's pace."""
_CHECK_WAIT_SECONDS = 2
"""How long a request waits for a check, before it is given the last result."""
_POLL_SECONDS = 0.02


class HealthEndpoints:
    """Checks Pantheon's health on another thread, so that a memory server which hangs cannot hang the request."""

    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._requests = Counter[str](dict.fromkeys(get_args(RequestOutcome), 0))
        self._latest = ServerHealth("degraded", None)
        self._checked_at = -math.inf
        self._is_checking = False

    def count_request(self, outcome: RequestOutcome) -> None:
        """Count a request for the metrics."""
        self._requests[outcome] += 1

    async def health(self, *, with_figures: bool) -> Response:
        """Answer `/health`. A memory server that is down is no reason to restart Pantheon, so that is still a 200."""
        health = await self._current_health()
        body = {"status": health.status}
        if with_figures and health.dashboard:
            body |= msgspec.to_builtins(health.dashboard)
        return JSONResponse(body, HTTPStatus.SERVICE_UNAVAILABLE if health.status == "failing" else HTTPStatus.OK)

    async def metrics(self) -> Response:
        """Answer `/metrics` in Prometheus's format. Nothing else needs `prometheus_client`, which is optional."""
        try:
            from pantheon_desktop.server import prometheus
        except ModuleNotFoundError:
            advice = "Metrics need the package prometheus-client. Install it on the server.\n"
            return PlainTextResponse(advice, HTTPStatus.NOT_IMPLEMENTED)
        text = prometheus.render(await self._current_health(), self._requests)
        return Response(text, media_type=prometheus.CONTENT_TYPE)

    async def _current_health(self) -> ServerHealth:
        if not self._is_checking and time.monotonic() - self._checked_at >= _FRESH_SECONDS:
            self._is_checking = True
            threading.Thread(target=self._check, name="health", daemon=True).start()
        with anyio.move_on_after(_CHECK_WAIT_SECONDS):
            while self._is_checking:
                await anyio.sleep(_POLL_SECONDS)
        return self._latest

    def _check(self) -> None:
        try:
            self._latest = self._app.server_health()
        finally:
            self._checked_at = time.monotonic()
            self._is_checking = False
