"""Defines the health signals and their thresholds. No study has validated any of them.

To add a signal:

1. Add its name to `Signal`, and to `LENGTH_SIGNALS` if it only measures how long the session is.
2. Add its row to `THRESHOLDS`.
3. Write a function from `Traces` to a `Finding`, and list it in `_SIGNALS` at the end of this file. `_artifacts` is a
   short example.
4. If the signal must remember something new, add a bounded field to `Traces`, and fill it in `prompt_tracing.py` or
   `tool_tracing.py`. If the field only describes the present context, clear it in `Tracer._trace_compaction`.
5. Findings are worked out again only after a turn for which a `trace_*` function returns True, or when the context has
   grown by a step (see `Tracer.feed`). Make that function return True whenever your value can cross a threshold, also
   if the signal uses a field that exists already.
6. Add a session in which it fires, and a near miss, to `tests/analysis/test_health.py`, and a row to `docs/health.md`.
7. Raise `VERSION` in `storage/index/database.py`, since the index stores the findings.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from pantheon_desktop.core.text import BYTES_PER_TOKEN, counted, short_number

if TYPE_CHECKING:
    from pantheon_desktop.analysis.health.traces import Event, Stretch, Traces

Strength = Literal["mild", "strong", "severe"]
Signal = Literal[
    "load",
    "turns",
    "artifacts",
    "tool_output",
    "compactions",
    "superseded",
    "collisions",
    "rediscovery",
    "buried_constraints",
    "obsolete_state",
    "corrections",
    "finished_phase",
    "irrelevance",
]
LENGTH_SIGNALS: tuple[Signal, ...] = ("load", "turns", "artifacts", "tool_output", "compactions")
"""The signals that only measure length. The docs call them the hard signals."""


class Finding(Struct, array_like=True, frozen=True):
    """A signal that has reached a threshold, with its reason in words and the ids of the turns that show it."""

    signal: Signal
    strength: Strength
    text: str
    turns: tuple[str, ...]


class Thresholds(NamedTuple):
    """The values from which a signal has each strength. A strength that is left out is never reached."""

    mild: float
    strong: float = math.inf
    severe: float = math.inf


# `load` has no row. It depends on the settings, so `query/context_window.py` works it out when health is read.
THRESHOLDS: dict[Signal, Thresholds] = {
    "turns": Thresholds(mild=40, strong=80),  # Prompts in the context.
    "artifacts": Thresholds(mild=25, strong=75),  # Files edited in the context.
    "tool_output": Thresholds(mild=80_000, strong=300_000),  # Tokens in the context.
    "compactions": Thresholds(mild=1, strong=2),  # In the whole session.
    "superseded": Thresholds(mild=2, strong=4, severe=7),  # Recent changes of mind.
    "collisions": Thresholds(mild=1, strong=2, severe=5),  # Pairs of instructions.
    "rediscovery": Thresholds(mild=2, strong=6, severe=12),  # Recent repeats, by weight.
    "buried_constraints": Thresholds(mild=1, strong=5),  # Rules that a summary left out.
    "obsolete_state": Thresholds(mild=1, strong=2, severe=4),  # Recent exchanges with a relapse.
    "corrections": Thresholds(mild=2, strong=3, severe=6),  # Among the latest prompts.
    "finished_phase": Thresholds(mild=30_000),  # Tokens in the context when the work was finished.
    "irrelevance": Thresholds(mild=0.7, strong=0.9),  # The share of the context.
}

# An event is recent until this many prompts, or this many tool calls, have followed it.
_RECENT_PROMPTS = 12
_RECENT_CALLS = 300
_MAX_CITED_TURNS = 6

# Figures are rounded down to these steps, so that a finding does not change, and get stored, at every turn.
_PROMPTS_STEP = 10
_TOKENS_STEP = 10_000
_PERCENT_STEP = 10

_DISTANT_RULE_TOKENS = 100_000
_DISTANT_RULES = Thresholds(mild=1)

_CORRECTION_WINDOW_PROMPTS = 8
_CORRECTIONS_AFTER_EARLIER_ONES = Thresholds(mild=3, strong=3, severe=6)
_CORRECTIONS_IN_TWO_WINDOWS = Thresholds(mild=4)

_MIN_IRRELEVANCE_TOKENS = 40_000
_STRONG_IRRELEVANCE_TOKENS = 100_000  # Up to this size, irrelevance is mild at most.
_CURRENT_STRETCHES = 3  # The latest exchanges, which define what the work is now.
_MIN_CURRENT_SUBJECTS = 6  # With fewer terms and files than this, it is not known what the work is now.
_MIN_TERMS_OF_A_SUBJECT = 3  # A prompt with fewer terms, such as "go on", is about whatever came before it.
_MIN_SHARED_TERMS = 2
_CITED_STRETCHES = 3


def findings_in(traces: Traces) -> list[Finding]:
    """Return a finding for each signal that has reached a threshold, apart from `load`."""
    findings = (signal(traces) for signal in _SIGNALS)
    return [finding for finding in findings if finding]


def grade_finding(
    signal: Signal, value: float, thresholds: Sequence[float], text: str, turns: Iterable[str]
) -> Finding | None:
    """Return a finding of the strength that `value` reaches, or None. The finding cites the last few of `turns`.

    `thresholds` has the values for mild, strong and severe, in that order. It may stop early.
    """
    strengths: tuple[Strength, ...] = ("mild", "strong", "severe")
    reached = [strength for strength, threshold in zip(strengths, thresholds, strict=False) if value >= threshold]
    if not reached:
        return None
    distinct_turns = tuple(dict.fromkeys(turns))
    return Finding(signal, reached[-1], text, distinct_turns[-_MAX_CITED_TURNS:])


def _finding(signal: Signal, value: float, text: str, turns: Iterable[str]) -> Finding | None:
    """Grade a value by the signal's row in `THRESHOLDS`."""
    return grade_finding(signal, value, THRESHOLDS[signal], text, turns)


def _turns(traces: Traces) -> Finding | None:
    """Report a context with many prompts."""
    prompts = _round_down(traces.prompts_in_context, _PROMPTS_STEP)
    first_prompt = [stretch.turn for stretch in traces.stretches[:1]]
    return _finding("turns", prompts, f"The context holds {prompts} prompts or more", first_prompt)


def _artifacts(traces: Traces) -> Finding | None:
    """Report a context in which many files were edited."""
    files = len(traces.edited)
    return _finding("artifacts", files, f"{files} files have been edited in this context", traces.edited.values())


def _tool_output(traces: Traces) -> Finding | None:
    """Report a context with much tool output."""
    tokens = _round_down(traces.output_size // BYTES_PER_TOKEN, _TOKENS_STEP)
    text = f"Tool output takes about {short_number(tokens)} tokens"
    largest = [turn for _, turn in traces.largest_outputs]
    return _finding("tool_output", tokens, text, largest or [traces.last])


def _compactions(traces: Traces) -> Finding | None:
    """Report that the context has been compacted."""
    text = f"The context has been through {counted(traces.compactions, 'compaction')}"
    return _finding("compactions", traces.compactions, text, traces.compacted_at)


def _superseded(traces: Traces) -> Finding | None:
    """Report recent changes of mind."""
    events = _recent(traces, traces.reversals)
    text = f"{len(events)} recent decisions were replaced, and the old ones are still in the context"
    return _finding("superseded", len(events), text, _turns_of(events))


def _collisions(traces: Traces) -> Finding | None:
    """Report instructions that contradict each other."""
    pairs = {event.turns for event in traces.collisions}
    text = f"Instructions contradict each other, and neither was withdrawn ({counted(len(pairs), 'pair')})"
    return _finding("collisions", len(pairs), text, _turns_of(traces.collisions))


def _rediscovery(traces: Traces) -> Finding | None:
    """Report reads, failures and questions that were recently repeated."""
    events = _recent(traces, traces.repeats)
    text = f"The same reads, failures or questions were repeated ({counted(len(events), 'time')})"
    return _finding("rediscovery", sum(event.weight for event in events), text, _turns_of(events))


def _buried_constraints(traces: Traces) -> Finding | None:
    """Report the user's rules that a summary left out, or else rules that are far back in the context."""
    rules = [instruction for instruction in traces.instructions if instruction.is_rule]

    lost = [rule for rule in rules if rule.omitted_by]
    if lost:
        text = f"The compaction's summary left out {counted(len(lost), 'rule')} that the user set"
        turns = [*(rule.turn for rule in lost), lost[-1].omitted_by]
        return _finding("buried_constraints", len(lost), text, turns)

    distant = [rule.turn for rule in rules if traces.size - rule.position > _DISTANT_RULE_TOKENS * BYTES_PER_TOKEN]
    text = f"The user set {counted(len(distant), 'rule')} more than {short_number(_DISTANT_RULE_TOKENS)} tokens ago"
    return grade_finding("buried_constraints", len(distant), _DISTANT_RULES, text, distant)


def _obsolete_state(traces: Traces) -> Finding | None:
    """Report that the agent recently used what the user gave up, or opened a file that it had removed."""
    events = _recent(traces, traces.relapses)
    exchanges = {event.prompts_before for event in events}
    text = f"The agent went back to something that was given up or removed ({counted(len(events), 'time')})"
    return _finding("obsolete_state", len(exchanges), text, _turns_of(events))


def _corrections(traces: Traces) -> Finding | None:
    """Report prompts that correct the agent, comparing the latest window of prompts with the window before it."""
    windows = [(traces.prompts - event.prompts_before) // _CORRECTION_WINDOW_PROMPTS for event in traces.corrections]
    latest = windows.count(0)
    earlier = windows.count(1)

    has_eased = latest < earlier - 1 or latest < THRESHOLDS["corrections"].mild
    if has_eased:  # A run of corrections still counts for a while, as a mild finding.
        count = latest + earlier
        prompts = 2 * _CORRECTION_WINDOW_PROMPTS
        thresholds = _CORRECTIONS_IN_TWO_WINDOWS
    else:
        count = latest
        prompts = _CORRECTION_WINDOW_PROMPTS
        thresholds = _CORRECTIONS_AFTER_EARLIER_ONES if earlier else THRESHOLDS["corrections"]

    text = f"{count} of the last {min(traces.prompts, prompts)} prompts correct the agent"
    return grade_finding("corrections", count, thresholds, text, _turns_of(traces.corrections[-count:]))


def _finished_phase(traces: Traces) -> Finding | None:
    """Report a commit or a finished to-do list with no edit since, in a context that is large enough to leave."""
    if not traces.finished_at:
        return None
    text = "A piece of work was just finished, so a new session would lose little"
    return _finding("finished_phase", traces.size // BYTES_PER_TOKEN, text, [traces.finished_at])


def _irrelevance(traces: Traces) -> Finding | None:
    """Report a context that is mostly about other things than the latest requests."""
    if traces.size < _MIN_IRRELEVANCE_TOKENS * BYTES_PER_TOKEN:
        return None
    unrelated = _unrelated_stretches(traces.stretches)
    percent = _round_down(100 * sum(stretch.size for stretch in unrelated) // traces.size, _PERCENT_STEP)

    thresholds = THRESHOLDS["irrelevance"]
    if traces.size <= _STRONG_IRRELEVANCE_TOKENS * BYTES_PER_TOKEN:
        thresholds = Thresholds(thresholds.mild)

    text = f"About {percent}% of the context shares no file or subject with the latest requests"
    largest = sorted(unrelated, key=lambda stretch: stretch.size)[-_CITED_STRETCHES:]
    return grade_finding("irrelevance", percent / 100, thresholds, text, (stretch.turn for stretch in largest))


def _unrelated_stretches(stretches: list[Stretch]) -> list[Stretch]:
    """Return the earlier stretches that have no file and hardly a term in common with the latest stretches."""
    current = stretches[-_CURRENT_STRETCHES:]
    current_terms = frozenset().union(*(stretch.terms for stretch in current))
    current_files = set().union(*(stretch.files for stretch in current))
    if len(current_terms) + len(current_files) < _MIN_CURRENT_SUBJECTS:
        return []

    unrelated = []
    is_related = False
    for stretch in stretches[:-_CURRENT_STRETCHES]:
        has_its_own_subject = len(stretch.terms) >= _MIN_TERMS_OF_A_SUBJECT or bool(stretch.files)
        if has_its_own_subject:
            shares_terms = len(stretch.terms & current_terms) >= _MIN_SHARED_TERMS
            is_related = shares_terms or not stretch.files.isdisjoint(current_files)
        if not is_related:
            unrelated.append(stretch)
    return unrelated


def _recent(traces: Traces, events: list[Event]) -> list[Event]:
    prompts_cutoff = traces.prompts - _RECENT_PROMPTS
    calls_cutoff = traces.calls - _RECENT_CALLS
    return [event for event in events if event.prompts_before > prompts_cutoff and event.calls_before > calls_cutoff]


def _turns_of(events: list[Event]) -> list[str]:
    return [turn for event in events for turn in event.turns]


def _round_down(number: int, step: int) -> int:
    return number // step * step


# Among findings of one strength, reports keep this order.
_SIGNALS: list[Callable[[Traces], Finding | None]] = [
    _corrections,
    _collisions,
    _obsolete_state,
    _superseded,
    _rediscovery,
    _buried_constraints,
    _irrelevance,
    _finished_phase,
    _compactions,
    _tool_output,
    _turns,
    _artifacts,
]
