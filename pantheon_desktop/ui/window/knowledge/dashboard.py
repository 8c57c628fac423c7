"""The page that shows the size and speed of memory on this machine."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.text import counted
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import PAGE_MARGINS
from pantheon_desktop.ui.window.page_parts import card, heading, note
from pantheon_desktop.ui.window.task_runner import TaskRunner

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import Dashboard

_ABOUT = "The counts of memories cover the whole vault. The other figures come from this machine's recent use."
_NO_FIGURE = "–"
_NO_READS = "No reads yet"

_REFRESH_MS = 2000
_MAX_WIDTH_PX = 820
_GAP_PX = 12
_TILE_MARGINS = (14, 12, 14, 12)
_TILE_GAP_PX = 2
_FIGURE_SCALE = 1.9


class DashboardPage(QFrame):
    """Shows a row of tiles for the tiers and a row for the timings, and refreshes them while it is in view."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self._shown: Dashboard | None = None
        self._runner = TaskRunner(self)
        self._runner.failed.connect(self._show_error)

        self._tier_tiles = widgets.row(gap=_GAP_PX)
        self._timing_tiles = widgets.row(gap=_GAP_PX)
        page = widgets.column(
            heading("Dashboard", _ABOUT), self._tier_tiles, self._timing_tiles, 1, margins=PAGE_MARGINS, gap=_GAP_PX
        )
        page.setMaximumWidth(_MAX_WIDTH_PX)
        widgets.fill(self, page)

        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(self._refresh_if_visible)
        timer.start()

    def refresh(self) -> None:
        """Load the figures again, and redraw the tiles if any has changed."""
        # The lambda keeps the first use of `memory`, which is slow to load, off the interface thread.
        self._runner.run_latest(lambda: self._app.memory.dashboard(), self._show_dashboard)

    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh()

    def _show_dashboard(self, dashboard: "Dashboard") -> None:
        if dashboard == self._shown:
            return
        self._shown = dashboard
        tier_tiles = [_tier_tile(dashboard, tier) for tier in dashboard.sizes]
        widgets.replace_children(self._tier_tiles, *tier_tiles)
        queue_tile = _tile("Queue", f"{dashboard.queue_depth:,}", "Waiting to consolidate")
        widgets.replace_children(
            self._timing_tiles, _read_time_tile(dashboard), queue_tile, _consolidation_tile(dashboard)
        )

    def _show_error(self, message: str) -> None:
        widgets.replace_children(self._timing_tiles, widgets.label(message, tone=widgets.ERROR_TONE))


def _tier_tile(dashboard: "Dashboard", tier: Tier) -> QFrame:
    if dashboard.reads:
        caption = f"Answered {dashboard.hit_rates[tier]:.0%} of {counted(dashboard.reads, 'read')}"
    else:
        caption = _NO_READS
    return _tile(f"{tier.capitalize()}-term", f"{dashboard.sizes[tier]:,}", caption)


def _read_time_tile(dashboard: "Dashboard") -> QFrame:
    if not dashboard.reads:
        return _tile("Median read", _NO_FIGURE, _NO_READS)
    return _tile("Median read", f"{dashboard.read_ms:.1f} ms", f"p95 {dashboard.read_p95_ms:.1f} ms")


def _consolidation_tile(dashboard: "Dashboard") -> QFrame:
    seconds = dashboard.seconds_to_consolidate
    figure = _NO_FIGURE if seconds is None else f"{seconds:.1f} s"
    return _tile("Time to consolidate", figure, "Median, after a write")


def _tile(title: str, figure: str, caption: str) -> QFrame:
    figure_label = widgets.label(figure, scale=_FIGURE_SCALE, bold=True)
    return card(widgets.label(title), figure_label, note(caption), 1, margins=_TILE_MARGINS, gap=_TILE_GAP_PX)
