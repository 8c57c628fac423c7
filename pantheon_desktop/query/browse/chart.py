"""Describes how a session's context filled, in few enough points to draw."""

from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import ContextWindow, with_load_finding
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.health import StoredHealthPoint

_MAX_POINTS = 600


class ChartPoint(NamedTuple):
    """The size of the context and the session's health at one turn."""

    x: float
    """How far through the session's turns the point is, from 0 to 1."""
    turn: str
    tokens: int | None
    """The size of the context, or None where it is not known."""
    state: Health


class Mark(NamedTuple):
    """A turn that is marked on the chart."""

    x: float
    """How far through the session's turns the mark is, from 0 to 1."""
    turn: str


@dataclass(frozen=True)
class Chart:
    """All that is drawn in a session's chart."""

    window: int
    """The size of the context window, in tokens."""
    points: list[ChartPoint]
    compactions: list[Mark]
    """The turns at which the client compacted the context."""
    corrections: list[Mark]
    """The turns in which the user corrected the agent."""


def build_chart(reader: Reader, session: SessionView, settings: Settings) -> Chart:
    """Return a session's chart. In a long session, the points and the marks are thinned out."""
    turns = list(reader.health.turn_marks(session.id))
    last_index = max(1, len(turns) - 1)
    x_by_turn = {marks.turn: index / last_index for index, marks in enumerate(turns)}

    compactions = []
    corrections = []
    for turn_id, is_compaction, is_correction in turns:
        if is_compaction:
            compactions.append(Mark(x_by_turn[turn_id], turn_id))
        elif is_correction:
            corrections.append(Mark(x_by_turn[turn_id], turn_id))

    window = ContextWindow(session.context_window, session.context_window_source)
    points = []
    for point in _thin_points(reader.health.timeline(session.id)):
        findings = with_load_finding(point.findings, point.tokens, point.turn, window, settings.health)
        points.append(ChartPoint(x_by_turn[point.turn], point.turn, point.tokens, health_state(findings)))

    return Chart(window.tokens, points, _thin_marks(compactions), _thin_marks(corrections))


def _thin_points(points: list[StoredHealthPoint]) -> list[StoredHealthPoint]:
    """Keep the last point, and the fullest point of each stretch: a peak matters more than what lies around it."""
    step = _thinning_step(len(points))
    if step == 1:
        return points
    stretches = (points[start : start + step] for start in range(0, len(points), step))
    peaks = [max(stretch, key=lambda point: point.tokens or 0) for stretch in stretches]
    return [*peaks, points[-1]]


def _thin_marks(marks: list[Mark]) -> list[Mark]:
    return marks[:: _thinning_step(len(marks))]


def _thinning_step(count: int) -> int:
    """Return how many points each drawn point must stand for, so that there are few enough to draw."""
    return count // _MAX_POINTS + 1
