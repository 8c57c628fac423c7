"""How memory is doing on this machine."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import counted
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import heading
from pantheon_desktop.ui.window.task_runner import TaskRunner

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import Dashboard

_ABOUT = "Sizes are of the whole vault. The rest is from this machine's recent reads and writes."
_REFRESH_MS = 2000


class DashboardPage(QFrame):
    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app, self._lane = app, TaskRunner(self)
        self._shown: Dashboard | None = None
        self._tiers, self._work = widgets.row(gap=12), widgets.row(gap=12)
        self._lane.failed.connect(lambda message: widgets.refill(self._work, widgets.label(message, tone="handoff")))
        page = widgets.column(
            *heading("Dashboard", _ABOUT), self._tiers, self._work, 1, margins=(24, 20, 24, 18), gap=12
        )
        page.setMaximumWidth(820)
        widgets.fill(self, page)
        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(lambda: self.refresh() if self.isVisible() else None)
        timer.start()

    def refresh(self) -> None:
        self._lane.ask(lambda: self._app.memory.dashboard(), self._show)

    def _show(self, board: "Dashboard") -> None:
        if board == self._shown:
            return
        self._shown, reads, waited = board, counted(board.reads, "read"), board.seconds_to_consolidate
        widgets.refill(
            self._tiers,
            *(
                _tile(f"{tier.capitalize()}-term", f"{count:,}", f"Answered {board.hit_rates[tier]:.0%} of {reads}")
                for tier, count in board.sizes.items()
            ),
        )
        latency = (
            (f"{board.read_ms:.1f} ms", f"p95 {board.read_p95_ms:.1f} ms") if board.reads else ("–", "No reads yet")
        )
        widgets.refill(
            self._work,
            _tile("Median read", *latency),
            _tile("Queue", f"{board.queue_depth:,}", "Waiting to consolidate"),
            _tile("Time to consolidate", "–" if waited is None else f"{waited:.1f} s", "Median, from the write"),
        )


def _tile(title: str, figure: str, note: str) -> QFrame:
    lines = (
        widgets.label(title),
        widgets.label(figure, scale=1.9, bold=True),
        widgets.label(note, tone="muted", scale=0.92),
    )
    return widgets.column(*lines, 1, margins=(14, 12, 14, 12), gap=2, name="card")
