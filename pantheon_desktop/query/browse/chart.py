"""The context filling over a session, in few enough points to draw."""

from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import ContextWindow, with_load
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Reader

_MOST_POINTS = 600


class ChartPoint(NamedTuple):
    x: float
    """How far through the session's turns it is, from 0 to 1."""
    turn: str
    tokens: int | None
    state: Health


class Mark(NamedTuple):
    x: float
    turn: str


@dataclass(frozen=True)
class Chart:
    window: int
    points: list[ChartPoint]
    compactions: list[Mark]
    corrections: list[Mark]


def chart_of(reader: Reader, session: SessionView, settings: Settings) -> Chart:
    number: dict[str, int] = {}
    compactions: list[str] = []
    corrections: list[str] = []
    for turn, is_compaction, is_correction in reader.health.turn_marks(session.id):
        number[turn] = len(number)
        if is_compaction:
            compactions.append(turn)
        elif is_correction:
            corrections.append(turn)
    last = max(1, len(number) - 1)
    window = ContextWindow(session.context_window, session.context_window_source)
    points = reader.health.timeline(session.id)
    step = len(points) // _MOST_POINTS + 1
    # Of each stretch, the fullest point: a peak matters more than what lies between two.
    kept = [max(points[at : at + step], key=lambda point: point.tokens or 0) for at in range(0, len(points), step)]
    drawn = [
        ChartPoint(
            number[turn] / last, turn, tokens, health_state(with_load(findings, tokens, turn, window, settings.health))
        )
        for turn, _, tokens, findings in (*kept, *points[-1:] * (step > 1))
    ]
    marks = ([Mark(number[turn] / last, turn) for turn in turns] for turns in (compactions, corrections))
    return Chart(window.tokens, drawn, *(found[:: len(found) // _MOST_POINTS + 1] for found in marks))
