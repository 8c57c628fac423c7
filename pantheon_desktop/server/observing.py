"""The health and Prometheus endpoints, which give the memory dashboard's figures."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import anyio
import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.facade import Pantheon

if TYPE_CHECKING:
    from pantheon_desktop.memory.views import Dashboard

_FRESH_SECONDS = 1


class Observer:
    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._requests: Counter[str] = Counter()
        self._board: Dashboard | None = None
        self._read_at = -float("inf")
        self._turn = anyio.Lock()
        self._thread = anyio.CapacityLimiter(1)  # Its own, so that busy tools cannot starve a health check.

    def count(self, outcome: str) -> None:
        self._requests[outcome] += 1

    async def health(self, *, in_full: bool) -> Response:
        """A server that is down is no reason to restart Pantheon, so that is still a 200."""
        if not (board := await self._refreshed()):
            return JSONResponse({"status": "failing"}, 503)
        status = {"status": "degraded" if any(board.servers.values()) else "ok"}
        return JSONResponse(status | (msgspec.to_builtins(board) if in_full else {}))

    async def metrics(self) -> Response:
        await self._refreshed()
        return Response(generate_latest(self), media_type=CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("pantheon_requests", "Requests from other machines.", labels=["outcome"])
        for outcome in ("admitted", "unauthorized", "limited"):
            requests.add_metric([outcome], self._requests[outcome])
        yield requests
        yield GaugeMetricFamily("pantheon_up", "Whether the archive can be read.", bool(self._board))
        if board := self._board:
            reads = {"0.5": board.read_ms, "0.95": board.read_p95_ms}
            yield _by("tier", "memories", "Memories in use.", board.sizes)
            yield _by("tier", "hit_ratio", "The share of recent reads that a tier answered.", board.hit_rates)
            yield _by("quantile", "read_seconds", "Recent reads.", {at: ms and ms / 1000 for at, ms in reads.items()})
            yield _by("quantile", "consolidation_seconds", "From a write.", {"0.5": board.seconds_to_consolidate})
            yield _by(
                "role", "server_up", "Whether it answers.", {role: not why for role, why in board.servers.items()}
            )
            yield GaugeMetricFamily("pantheon_queue_depth", "Jobs that are not done.", board.queue_depth)
            yield GaugeMetricFamily("pantheon_dead_letters", "Jobs that could not be done.", board.dead_letters)

    async def _refreshed(self) -> "Dashboard | None":
        """At most once a second, as anyone may ask."""
        async with self._turn:
            if time.monotonic() - self._read_at >= _FRESH_SECONDS:
                try:
                    self._board = await anyio.to_thread.run_sync(
                        lambda: self._app.memory.dashboard(), limiter=self._thread
                    )
                except (PantheonError, OSError):
                    self._board = None
                self._read_at = time.monotonic()
            return self._board


def _by(label: str, name: str, about: str, values: Mapping[Any, float | None]) -> Metric:
    family = GaugeMetricFamily(f"pantheon_{name}", about, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
