"""Gathers the figures of the memory dashboard."""

from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.tiering import TIERS
from pantheon_desktop.knowledge.memory.views import Dashboard
from pantheon_desktop.storage.archive import Archive


def build_dashboard(archive: Archive, stores: StoreSet) -> Dashboard:
    """Return the figures as they are now. This calls every server that the settings name."""
    with archive.reading() as reader:
        sizes = reader.memories.counts_by_tier()
    sizes["short"] = len(stores.short_term.values())

    metrics = stores.metrics
    reads_by_tier = metrics.count_outcomes("read")
    read_count = reads_by_tier.total()
    return Dashboard(
        sizes={tier: sizes.get(tier, 0) for tier in TIERS},
        reads=read_count,
        hit_rates={tier: reads_by_tier[tier] / max(1, read_count) for tier in TIERS},
        read_ms=_milliseconds(metrics.percentile_seconds("read", 50)),
        read_p95_ms=_milliseconds(metrics.percentile_seconds("read", 95)),
        queue_depth=stores.queue.depth(),
        dead_letters=stores.queue.count_dead_letters() + len(metrics.refused_keys()),
        seconds_to_consolidate=metrics.percentile_seconds("consolidation", 50),
        servers=stores.probe_servers(),
    )


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else seconds * 1000
