"""How memory is doing on this machine."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from pantheon_desktop.facade.whole import Pantheon
from pantheon_desktop.text import counted
from pantheon_desktop.ui.window import parts
from pantheon_desktop.ui.window.knowledge.browsing import heading
from pantheon_desktop.ui.window.lanes import Lane

if TYPE_CHECKING:
    from pantheon_desktop.memory.views import Dashboard

_ABOUT = "Sizes are of the whole vault. The rest is from this machine's recent reads and writes."
_REFRESH_MS = 2000


class DashboardPage(QFrame):
    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app, self._lane = app, Lane(self)
        self._shown: Dashboard | None = None
        self._tiers, self._work = parts.row(gap=12), parts.row(gap=12)
        self._lane.failed.connect(lambda message: parts.refill(self._work, parts.label(message, tone="handoff")))
        page = parts.column(*heading("Dashboard", _ABOUT), self._tiers, self._work, 1, margins=(24, 20, 24, 18), gap=12)
        page.setMaximumWidth(820)
        parts.fill(self, page)
        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(lambda: self.refresh() if self.isVisible() else None)
        timer.start()

    def refresh(self) -> None:
        self._lane.ask(lambda: self._app.memory.dashboard(), self._show)

    def _show(self, board: "Dashboard") -> None:
        if board == self._shown:
            return
        self._shown, reads, waited = board, counted(board.reads, "read"), board.seconds_to_consolidate
        parts.refill(
            self._tiers,
            *(
                _tile(f"{tier.capitalize()}-term", f"{count:,}", f"Answered {board.hit_rates[tier]:.0%} of {reads}")
                for tier, count in board.sizes.items()
            ),
        )
        latency = (
            (f"{board.read_ms:.1f} ms", f"p95 {board.read_p95_ms:.1f} ms") if board.reads else ("–", "No reads yet")
        )
        parts.refill(
            self._work,
            _tile("Median read", *latency),
            _tile("Queue", f"{board.queue_depth:,}", "Waiting to consolidate"),
            _tile("Time to consolidate", "–" if waited is None else f"{waited:.1f} s", "Median, from the write"),
        )


def _tile(title: str, figure: str, note: str) -> QFrame:
    lines = (parts.label(title), parts.label(figure, scale=1.9, bold=True), parts.label(note, tone="muted", scale=0.92))
    return parts.column(*lines, 1, margins=(14, 12, 14, 12), gap=2, name="card")
