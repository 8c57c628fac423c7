"""Chooses the passages that fit the budget, and writes them out in the order in which they were said."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import ELLIPSIS, printable, size_in_bytes
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import Floats
from pantheon_desktop.query.retrieval.weights import PACKING
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

SPEAKERS = {"prompt": "user", "reply": "agent", "tool_call": "call", "tool_result": "output"}
"""The label for each kind of turn, in text for an agent."""

_MIN_LINE_BYTES = 30


@dataclass(frozen=True, kw_only=True)
class Span:
    """A quotation from one turn: a passage, or several consecutive passages."""

    citation: str
    time: datetime | None
    speaker: str
    text: str
    rank: int
    """The lower the rank, the likelier the span is to be the answer. The best is 1."""


class _Choice(NamedTuple):
    """A passage that was chosen, with the heading that it goes under."""

    passage: Passage
    heading: str
    rank: int


def pack(
    passages: list[Passage],
    scores: Floats,
    similarity: Floats | None,
    budget_bytes: int,
    heading_suffix: Callable[[str], str],
) -> tuple[list[Span], str]:
    """Return the spans that fit the budget, and their text.

    If `similarity` is given, a passage is held back for repeating one that is already chosen. `heading_suffix` takes a
    session's id, and gives what follows the date in the heading over that session's spans.
    """
    choices = _choose(passages, scores, similarity, budget_bytes, heading_suffix)

    spans: list[Span] = []
    text = ""
    for heading, group in itertools.groupby(_in_reading_order(choices), lambda choice: choice.heading):
        section = [_span_of(run) for run in _consecutive_runs(list(group))]
        spans += section
        text += heading + "".join(map(_format_span, section))
    return spans, text


def _choose(
    passages: list[Passage],
    scores: Floats,
    similarity: Floats | None,
    room_bytes: int,
    heading_suffix: Callable[[str], str],
) -> list[_Choice]:
    """Take the most valuable passage that is left, again and again, and keep each passage that still fits."""
    values = _values_of(passages, scores)
    redundancy = np.zeros(len(passages))  # From 0 to 1.
    is_speech = [passage.is_speech for passage in passages]
    redundant_from = np.where(is_speech, PACKING.redundant_speech_similarity, PACKING.redundant_output_similarity)

    choices: list[_Choice] = []
    headings: set[str] = set()
    while room_bytes >= _MIN_LINE_BYTES:
        adjusted_values = values * (1 - PACKING.redundancy_penalty * redundancy)
        best = int(adjusted_values.argmax())
        if not adjusted_values[best] > 0:
            break
        values[best] = 0

        passage = passages[best]
        choice = _Choice(passage, _heading(passage.turn, heading_suffix), rank=len(choices) + 1)
        cost_bytes = size_in_bytes(_format_span(_span_of([choice])))
        if choice.heading not in headings:
            cost_bytes += size_in_bytes(choice.heading)
        if cost_bytes > room_bytes:
            continue

        room_bytes -= cost_bytes
        choices.append(choice)
        headings.add(choice.heading)
        if similarity is not None:
            overlap = np.clip((similarity[best] - redundant_from) / (1 - redundant_from), 0, 1)
            redundancy = np.maximum(redundancy, overlap)
    return choices


def _values_of(passages: list[Passage], scores: Floats) -> Floats:
    """Return each passage's score, lowered a little for its length, or 0 if it is far below the best."""
    lengths = np.array([len(passage.text) for passage in passages])
    values = scores / (lengths + PACKING.overhead_characters) ** PACKING.length_power
    return np.where(scores >= PACKING.min_share_of_best_score * scores.max(), values, 0)


def _in_reading_order(choices: list[_Choice]) -> list[_Choice]:
    """Sort the headings by their latest passages, so that the last word on a matter comes last."""
    latest_under: dict[str, int] = {}
    for passage, heading, _ in choices:
        latest_under[heading] = max(latest_under.get(heading, 0), passage.turn.seq)

    def position(choice: _Choice) -> tuple[int, str, int, int]:
        turn = choice.passage.turn
        return latest_under[choice.heading], turn.session, turn.seq, choice.passage.start

    return sorted(choices, key=position)


def _consecutive_runs(choices: list[_Choice]) -> Iterator[list[_Choice]]:
    """Yield the choices in runs, within which each passage starts where the one before it ends."""
    run = choices[:1]
    for choice in choices[1:]:
        previous = run[-1].passage
        if choice.passage.turn == previous.turn and choice.passage.start == previous.end:
            run.append(choice)
        else:
            yield run
            run = [choice]
    yield run


def _span_of(run: list[_Choice]) -> Span:
    """Join consecutive passages into a span, with an ellipsis at each end where the turn goes on."""
    first = run[0].passage
    last = run[-1].passage
    text = printable("".join(choice.passage.text for choice in run)).strip()
    if first.start:
        text = ELLIPSIS + text
    if not last.is_last:
        text += ELLIPSIS

    turn = first.turn
    return Span(
        citation=str(Citation(turn.session, turn.id)),
        time=_time_of(turn),
        speaker=_speaker_of(turn),
        text=text,
        rank=min(choice.rank for choice in run),
    )


def _speaker_of(turn: Pointer) -> str:
    """Return a label such as "user" or "output, failed"."""
    labels = ["file" if turn.flags & Flag.ARTIFACT else SPEAKERS.get(turn.kind, turn.kind)]
    if turn.flags & Flag.FAILED:
        labels.append("failed")
    if turn.abandoned:
        labels.append("rewound")
    return ", ".join(labels)


def _format_span(span: Span) -> str:
    # Later lines are indented, so that no line of archived text can pass for a heading or a citation.
    body = "\n ".join(line.rstrip() for line in span.text.splitlines() if line.strip())
    time = f"{span.time:%H:%M} " if span.time else ""
    return f"\n[{span.citation}] {time}{span.speaker}: {body}"


def _heading(turn: Pointer, heading_suffix: Callable[[str], str]) -> str:
    time = _time_of(turn)
    day = time.date() if time else "Undated"
    return f"\n## {day}{heading_suffix(turn.session)}"


def _time_of(turn: Pointer) -> datetime | None:
    return datetime.fromtimestamp(turn.time / 1000, UTC) if turn.time else None
