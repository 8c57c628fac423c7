"""The health and Prometheus endpoints, which give the memory dashboard's figures."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import anyio
import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.errors import PantheonError

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import Dashboard

_FRESH_SECONDS, _PATIENCE_SECONDS = 1, 2


class MetricsEndpoints:
    """It looks in the background, so that a server which hangs cannot make a health check time out."""

    def __init__(self, app: Pantheon) -> None:
        self._app = app
        self._requests: Counter[str] = Counter()
        self._board: Dashboard | None = None
        self._status = "degraded"
        self._looking: threading.Thread | None = None
        self._looked_at = -float("inf")

    def count(self, outcome: str) -> None:
        self._requests[outcome] += 1

    async def health(self, *, in_full: bool) -> Response:
        """A server that is down is no reason to restart Pantheon, so that is still a 200."""
        await self._refresh()
        figures = msgspec.to_builtins(self._board) if in_full and self._board else {}
        return JSONResponse({"status": self._status} | figures, 503 if self._status == "failing" else 200)

    async def metrics(self) -> Response:
        await self._refresh()
        return Response(generate_latest(self), media_type=CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("pantheon_requests", "Requests from other machines.", labels=["outcome"])
        for outcome in ("admitted", "unauthorized", "limited"):
            requests.add_metric([outcome], self._requests[outcome])
        yield requests
        yield GaugeMetricFamily("pantheon_up", "Whether it can serve.", self._status != "failing")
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

    async def _refresh(self) -> None:
        """At most once a second, as anyone may ask."""
        if not self._looking and time.monotonic() - self._looked_at >= _FRESH_SECONDS:
            self._looking = looking = threading.Thread(target=self._look, name="health", daemon=True)
            looking.start()
        with anyio.move_on_after(_PATIENCE_SECONDS):
            while self._looking:
                await anyio.sleep(0.02)

    def _look(self) -> None:
        try:
            self._app.settings()
            self._board = board = self._app.memory.dashboard()
            self._status = "degraded" if any(board.servers.values()) or not self._app.is_writable() else "ok"
        except (PantheonError, OSError):
            self._board, self._status = None, "failing"
        finally:
            self._looked_at, self._looking = time.monotonic(), None


def _by(label: str, name: str, about: str, values: Mapping[Any, float | None]) -> Metric:
    family = GaugeMetricFamily(f"pantheon_{name}", about, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
