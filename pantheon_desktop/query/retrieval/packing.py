"""Chooses passages that fit the budget, and writes them out in the order in which they were said."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import ELLIPSIS, printable, size
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import Floats
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_LENGTH_COST = 0.1
_FLOOR = 0.15  # Below this share of the best score, a passage is not worth its tokens even if there is room.
_REDUNDANCY = 0.7
_SHORTEST_LINE = 30
SPEAKERS = {"prompt": "user", "reply": "agent", "tool_call": "call", "tool_result": "output"}


@dataclass(frozen=True, kw_only=True)
class Span:
    citation: str
    time: datetime | None
    speaker: str
    text: str
    rank: int
    """Lower is likelier to be the answer."""


def pack(
    passages: list[Passage], scores: Floats, similarity: Floats | None, room: int, describe: Callable[[str], str]
) -> tuple[list[Span], str]:
    """`similarity` turns on the penalty for repeating what has been chosen. `describe` names a session."""
    lengths = np.array([len(passage.text) for passage in passages])
    worth = scores / (lengths + 60) ** _LENGTH_COST * (scores >= _FLOOR * scores.max())
    repeated = np.zeros(len(passages))
    # Two statements that differ in one word may be an answer and its correction, so speech must repeat nearly exactly.
    onset = np.array([0.9 if passage.turn.kind in ("prompt", "reply") else 0.4 for passage in passages])
    chosen: list[Passage] = []
    headings: set[str] = set()
    while (adjusted := worth * (1 - _REDUNDANCY * repeated))[best := int(adjusted.argmax())] > 0:
        passage, worth[best] = passages[best], 0
        if room < _SHORTEST_LINE:
            break
        heading = _heading(passage.turn, describe)
        cost = size(_line(_span([passage], 0))) + (0 if heading in headings else size(heading))
        if cost <= room:
            room -= cost
            chosen.append(passage)
            headings.add(heading)
            if similarity is not None:
                repeated = np.maximum(repeated, np.clip((similarity[best] - onset) / (1 - onset), 0, 1))
    return _write(chosen, describe)


def _write(chosen: list[Passage], describe: Callable[[str], str]) -> tuple[list[Span], str]:
    """Sessions are in the order of their latest passages, so the last word on a matter comes last."""
    latest: dict[str, int] = {}
    ranks = {(passage.turn, passage.start): rank for rank, passage in enumerate(chosen, 1)}
    for passage in chosen:
        heading = _heading(passage.turn, describe)
        latest[heading] = max(latest.get(heading, 0), passage.turn.seq)
    chosen.sort(key=lambda p: (latest[_heading(p.turn, describe)], p.turn.session, p.turn.seq, p.start))
    spans, text = [], ""
    for heading, group in itertools.groupby(chosen, lambda passage: _heading(passage.turn, describe)):
        found = [_span(run, min(ranks[p.turn, p.start] for p in run)) for run in _runs(list(group))]
        spans += found
        text += heading + "".join(map(_line, found))
    return spans, text


def _runs(passages: list[Passage]) -> Iterator[list[Passage]]:
    run = passages[:1]
    for passage in passages[1:]:
        if passage.turn == run[-1].turn and passage.start == run[-1].end:
            run.append(passage)
        else:
            yield run
            run = [passage]
    yield run


def _span(run: list[Passage], rank: int) -> Span:
    turn = run[0].turn
    text = printable("".join(passage.text for passage in run)).strip()
    notes = ["failed"] * bool(turn.flags & Flag.FAILED) + ["rewound"] * bool(turn.abandoned)
    return Span(
        citation=str(Citation(turn.session, turn.id)),
        time=_time(turn),
        speaker=", ".join(["file" if turn.flags & Flag.ARTIFACT else SPEAKERS.get(turn.kind, turn.kind), *notes]),
        text=(ELLIPSIS if run[0].start else "") + text + ("" if run[-1].is_last else ELLIPSIS),
        rank=rank,
    )


def _line(span: Span) -> str:
    # Indented, so that no line of archived text can pass for a heading or a citation.
    body = "\n ".join(line.rstrip() for line in span.text.splitlines() if line.strip())
    return f"\n[{span.citation}] {f'{span.time:%H:%M} ' if span.time else ''}{span.speaker}: {body}"


def _heading(turn: Pointer, describe: Callable[[str], str]) -> str:
    time = _time(turn)
    return f"\n## {time.date() if time else 'Undated'}{describe(turn.session)}"


def _time(turn: Pointer) -> datetime | None:
    return datetime.fromtimestamp(turn.time / 1000, UTC) if turn.time else None
