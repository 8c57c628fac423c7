"""Follows a session turn by turn, and gives the findings whenever they may have changed."""

import msgspec

from pantheon_desktop.analysis.health import prompt_tracing, tool_tracing
from pantheon_desktop.analysis.health.signals import Finding, findings_in
from pantheon_desktop.analysis.health.traces import Traces, append_bounded
from pantheon_desktop.core.records import Turn

_MAX_TURN_CHARACTERS = 40_000  # Clients cut what they give the model at about this length.
_GROWTH_STEP_CHARACTERS = 40_000  # With no other event, the signals are checked each time the context grows this much.
_MAX_CITED_COMPACTIONS = 5

_decoder = msgspec.msgpack.Decoder(Traces)


class Tracer:
    """Reads a session's turns in order. It starts afresh, or carries on from the bytes that `save` returned."""

    def __init__(self, saved: bytes | None = None) -> None:
        self._traces = _decoder.decode(saved) if saved else Traces()

    def save(self) -> bytes:
        """Return the state, from which another tracer can carry on."""
        return msgspec.msgpack.encode(self._traces)

    def is_a_correction(self, turn_id: str) -> bool:
        """Return whether a turn corrects the agent. The turn must be the last that was fed."""
        corrections = self._traces.corrections
        return bool(corrections) and corrections[-1].turns == (turn_id,)

    def feed(self, turn: Turn) -> list[Finding] | None:
        """Read the next turn. Return the findings as of that turn, or None if the earlier findings stand."""
        if turn.kind in ("thinking", "other") and not turn.compaction:
            return None
        text = turn.text[:_MAX_TURN_CHARACTERS]

        if turn.compaction:
            self._trace_compaction(turn)
        is_eventful = self._trace_content(turn, text)

        steps_before = self._traces.size // _GROWTH_STEP_CHARACTERS
        self._add_to_context(turn, text)
        has_grown_a_step = self._traces.size // _GROWTH_STEP_CHARACTERS != steps_before

        return findings_in(self._traces) if is_eventful or has_grown_a_step else None

    def _trace_compaction(self, turn: Turn) -> None:
        """Count a compaction, and forget what only described the context before it."""
        traces = self._traces
        traces.compactions += 1
        append_bounded(traces.compacted_at, turn.id, _MAX_CITED_COMPACTIONS)

        traces.size = 0
        traces.prompts_in_context = 0
        traces.output_size = 0
        traces.largest_outputs = []
        traces.edited = {}
        traces.stretches = []
        traces.reversals = []
        traces.collisions = []
        traces.finished_at = ""
        for instruction in traces.instructions:
            instruction.position = 0

    def _trace_content(self, turn: Turn, text: str) -> bool:
        """Note what the turn says or does, and return whether the findings may have changed."""
        if turn.echo:
            return turn.compaction
        match turn.kind:
            case "prompt":
                return prompt_tracing.trace_prompt(self._traces, turn, text)
            case "reply":
                return prompt_tracing.trace_reply(self._traces, turn, text)
            case "summary":
                prompt_tracing.trace_summary(self._traces, turn, text)
                return True
            case "tool_call":
                return tool_tracing.trace_call(self._traces, turn, text)
            case "tool_result":
                return tool_tracing.trace_result(self._traces, turn, text)
            case _:
                return turn.compaction

    def _add_to_context(self, turn: Turn, text: str) -> None:
        traces = self._traces
        traces.size += len(text)
        traces.last = turn.id
        if traces.stretches:
            traces.stretches[-1].size += len(text)
