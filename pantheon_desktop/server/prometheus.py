"""Writes the server's figures in Prometheus's text format. Import it late: `prometheus_client` is optional."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pantheon_desktop.app.services.maintenance import ServerHealth

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import Dashboard

CONTENT_TYPE = CONTENT_TYPE_LATEST


def render(health: ServerHealth, requests: Mapping[str, int]) -> bytes:
    """Return the metrics. `requests` is how many requests there have been with each outcome."""
    return generate_latest(_Collector(health, requests))


@dataclass(frozen=True)
class _Collector:
    """Gives the metrics to `prometheus_client` in the shape that it asks for."""

    health: ServerHealth
    requests: Mapping[str, int]

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("pantheon_requests", "Requests from other machines.", labels=["outcome"])
        for outcome, count in self.requests.items():
            requests.add_metric([outcome], count)
        yield requests
        yield GaugeMetricFamily("pantheon_up", "Whether Pantheon can serve.", self.health.status != "failing")
        if self.health.dashboard:
            yield from _memory_metrics(self.health.dashboard)


def _memory_metrics(dashboard: "Dashboard") -> Iterator[Metric]:
    read_seconds = {"0.5": _to_seconds(dashboard.read_ms), "0.95": _to_seconds(dashboard.read_p95_ms)}
    consolidation_seconds = {"0.5": dashboard.seconds_to_consolidate}
    servers_up = {role: not failure for role, failure in dashboard.servers.items()}

    yield _gauge("pantheon_memories", "Memories in use.", "tier", dashboard.sizes)
    yield _gauge("pantheon_hit_ratio", "The share of recent reads that a tier answered.", "tier", dashboard.hit_rates)
    yield _gauge("pantheon_read_seconds", "How long recent reads took.", "quantile", read_seconds)
    yield _gauge(
        "pantheon_consolidation_seconds",
        "The time from a write to its consolidation.",
        "quantile",
        consolidation_seconds,
    )
    yield _gauge("pantheon_server_up", "Whether a memory server answers.", "role", servers_up)
    yield GaugeMetricFamily("pantheon_queue_depth", "Jobs that are not done.", dashboard.queue_depth)
    yield GaugeMetricFamily("pantheon_dead_letters", "Jobs that could not be done.", dashboard.dead_letters)


def _gauge(name: str, description: str, label: str, values: Mapping[Any, float | None]) -> Metric:
    """Return a gauge with one sample for each label value whose figure is known."""
    gauge = GaugeMetricFamily(name, description, labels=[label])
    for label_value, figure in values.items():
        if figure is not None:
            gauge.add_metric([label_value], figure)
    return gauge


def _to_seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000
