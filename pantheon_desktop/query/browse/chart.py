"""The context filling over a session, in few enough points to draw."""

from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.analysis.health.verdict import Health, state_of
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import ContextWindow, with_load
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.database import ARTIFACT, Flag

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
    live = f"session = (SELECT row FROM sessions WHERE id = ?) AND NOT abandoned AND NOT {ARTIFACT}"
    sql = f"SELECT id, flags & {Flag.COMPACTION}, corrects FROM turns WHERE {live} ORDER BY seq, id"
    number: dict[str, int] = {}
    compactions: list[str] = []
    corrections: list[str] = []
    for turn, compacts, corrects in reader.db.execute(sql, (session.id,)):
        number[turn] = len(number)
        if compacts or corrects:
            (compactions if compacts else corrections).append(turn)
    last = max(1, len(number) - 1)
    window = ContextWindow(session.context_window, session.context_window_source)
    points = health.timeline(reader.db, session.id)
    step = len(points) // _MOST_POINTS + 1
    # Of each stretch, the fullest point: a peak matters more than what lies between two.
    kept = [max(points[at : at + step], key=lambda point: point.tokens or 0) for at in range(0, len(points), step)]
    drawn = [
        ChartPoint(
            number[turn] / last, turn, tokens, state_of(with_load(findings, tokens, turn, window, settings.health))
        )
        for turn, _, tokens, findings in (*kept, *points[-1:] * (step > 1))
    ]
    marks = ([Mark(number[turn] / last, turn) for turn in turns] for turns in (compactions, corrections))
    return Chart(window.tokens, drawn, *(found[:: len(found) // _MOST_POINTS + 1] for found in marks))
