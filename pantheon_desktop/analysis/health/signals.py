"""The signals and their thresholds. No study has validated any of these; `docs/health.md` lists them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from pantheon_desktop.core.text import BYTES_PER_TOKEN, counted, short_number

if TYPE_CHECKING:
    from pantheon_desktop.analysis.health.traces import Event, Traces

Strength = Literal["mild", "strong", "severe"]
Signal = Literal[
    "load", "turns", "artifacts", "tool_output", "compactions", "superseded", "collisions", "rediscovery",
    "buried_constraints", "obsolete_state", "corrections", "finished_phase", "irrelevance",
]  # fmt: skip
HARD = ("load", "turns", "artifacts", "tool_output", "compactions")
"""These measure length, in one way or another."""

_STRENGTHS: tuple[Strength, ...] = ("mild", "strong", "severe")
_RECENT_PROMPTS = 12
_RECENT_CALLS = 300
_CORRECTION_WINDOW = 8
_PRESENT_STRETCHES = 3
_CITED = 6


class Finding(Struct, array_like=True, frozen=True):
    signal: Signal
    strength: Strength
    text: str
    turns: tuple[str, ...]


def findings_in(traces: Traces) -> list[Finding]:
    """All but load, which depends on the window and so on the settings."""
    return [finding for signal in _SIGNALS if (finding := signal(traces))]


def graded(
    signal: Signal, value: float, thresholds: Sequence[float], text: str, turns: Iterable[str]
) -> Finding | None:
    """`thresholds` are where it becomes mild, strong and severe."""
    reached = sum(value >= threshold for threshold in thresholds)
    return Finding(signal, _STRENGTHS[reached - 1], text, tuple(dict.fromkeys(turns))[-_CITED:]) if reached else None


def _turns(traces: Traces) -> Finding | None:
    prompts = traces.prompts_in_context // 10 * 10
    first = [stretch.turn for stretch in traces.stretches[:1]]
    return graded("turns", prompts, (40, 80), f"The context holds {prompts} prompts or more", first)


def _artifacts(traces: Traces) -> Finding | None:
    files = len(traces.edited)
    return graded(
        "artifacts", files, (25, 75), f"{files} files have been edited in this context", traces.edited.values()
    )


def _tool_output(traces: Traces) -> Finding | None:
    tokens = traces.output_size // BYTES_PER_TOKEN // 10_000 * 10_000
    text = f"Tool output takes about {short_number(tokens)} tokens"
    largest = [turn for _, turn in traces.largest_outputs] or [traces.last]
    return graded("tool_output", tokens, (80_000, 300_000), text, largest)


def _compactions(traces: Traces) -> Finding | None:
    text = f"The context has been through {counted(traces.compactions, 'compaction')}"
    return graded("compactions", traces.compactions, (1, 2), text, traces.compacted_at)


def _superseded(traces: Traces) -> Finding | None:
    events = _recent(traces, traces.reversals)
    text = f"{len(events)} recent decisions were replaced, and the old ones are still in the context"
    return graded("superseded", len(events), (2, 4, 7), text, _cited(events))


def _collisions(traces: Traces) -> Finding | None:
    pairs = {event.turns for event in traces.collisions}
    text = f"Instructions contradict each other, and neither was withdrawn ({counted(len(pairs), 'pair')})"
    return graded("collisions", len(pairs), (1, 2, 5), text, _cited(traces.collisions))


def _rediscovery(traces: Traces) -> Finding | None:
    events = _recent(traces, traces.repeats)
    text = f"The same reads, failures or questions have come round again ({counted(len(events), 'time')})"
    return graded("rediscovery", sum(event.weight for event in events), (2, 6, 12), text, _cited(events))


def _buried(traces: Traces) -> Finding | None:
    rules = [instruction for instruction in traces.instructions if instruction.is_rule]
    if lost := [rule for rule in rules if rule.lost_at]:
        text = f"The compaction's summary left out {counted(len(lost), 'rule')} that the user set"
        return graded("buried_constraints", len(lost), (1, 5), text, [*(rule.turn for rule in lost), lost[-1].lost_at])
    far = [rule.turn for rule in rules if traces.size - rule.size > 100_000 * BYTES_PER_TOKEN]
    return graded(
        "buried_constraints", len(far), (1,), f"Over 100k tokens lie on top of {counted(len(far), 'rule')}", far
    )


def _obsolete(traces: Traces) -> Finding | None:
    events = _recent(traces, traces.relapses)
    text = f"The agent went back to something that was given up or removed ({counted(len(events), 'time')})"
    return graded("obsolete_state", len({event.prompt for event in events}), (1, 2, 4), text, _cited(events))


def _corrections(traces: Traces) -> Finding | None:
    ages = [traces.prompts - event.prompt for event in traces.corrections]
    now, before = (sum(age // _CORRECTION_WINDOW == window for age in ages) for window in (0, 1))
    if now < before - 1 or now < 2:  # No longer rising, but a run of them leaves its mark.
        text = f"{now + before} of the last {min(traces.prompts, 2 * _CORRECTION_WINDOW)} prompts correct the agent"
        return graded("corrections", now + before, (4,), text, _cited(traces.corrections[-(now + before) :]))
    text = f"{now} of the last {min(traces.prompts, _CORRECTION_WINDOW)} prompts correct the agent"
    return graded("corrections", now, (2 if not before else 3, 3, 6), text, _cited(traces.corrections[-now:]))


def _finished_phase(traces: Traces) -> Finding | None:
    tokens = traces.size // BYTES_PER_TOKEN if traces.finished_at else 0
    text = "A piece of work was just finished, which is a cheap moment to start afresh"
    return graded("finished_phase", tokens, (30_000,), text, [traces.finished_at])


def _irrelevance(traces: Traces) -> Finding | None:
    past, present = traces.stretches[:-_PRESENT_STRETCHES], traces.stretches[-_PRESENT_STRETCHES:]
    if traces.size < 40_000 * BYTES_PER_TOKEN or not past:
        return None
    words = frozenset().union(*(stretch.terms for stretch in present))
    files = set().union(*(stretch.files for stretch in present))
    if len(words) + len(files) < 6:  # Too little to tell what the work is now.
        return None
    unrelated, bears = [], False
    for stretch in past:
        if len(stretch.terms) > 2 or stretch.files:  # "Go on" is about whatever came before it.
            bears = len(stretch.terms & words) >= 2 or not stretch.files.isdisjoint(files)
        unrelated += [] if bears else [stretch]
    share = sum(stretch.size for stretch in unrelated) * 10 // traces.size / 10
    text = f"About {share:.0%} of the context shares no file or subject with the latest requests"
    largest = sorted(unrelated, key=lambda stretch: stretch.size)[-3:]
    thresholds = (0.7, 0.9) if traces.size > 100_000 * BYTES_PER_TOKEN else (0.7,)
    return graded("irrelevance", share, thresholds, text, (stretch.turn for stretch in largest))


def _recent(traces: Traces, events: list[Event]) -> list[Event]:
    return [e for e in events if traces.prompts - e.prompt < _RECENT_PROMPTS and traces.calls - e.call < _RECENT_CALLS]


def _cited(events: list[Event]) -> list[str]:
    return [turn for event in events for turn in event.turns]


_SIGNALS: list[Callable[[Traces], Finding | None]] = [
    *(_corrections, _collisions, _obsolete, _superseded, _rediscovery, _buried, _irrelevance, _finished_phase),
    *(_compactions, _tool_output, _turns, _artifacts),
]
