"""Reads what a client sends to a hook, and formats the reply.

A hook is a command that the client runs at an event, such as the start of a session. The client writes JSON to the
command's input, and can add the command's output to the model's context. `handoff/continuation/` decides what to say.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Moment = Literal["start", "prompt", "compacting", "stop", "fresh"]
"""What an event means, in words that no client owns.

start        A session starts.
prompt       The user has sent a prompt.
compacting   The client is about to compact the context.
stop         The agent has finished its reply.
fresh        The client wants a handoff for a fresh session, in the place of a compaction.
"""

CallMoment = Moment | Literal["compacted", "resumed"]
"""What one call of a hook means. Clients also send their start event after a compaction, and on resuming a session."""

# A context window outside this range is taken for a mistake.
_MIN_WINDOW_TOKENS = 1000
_MAX_WINDOW_TOKENS = 100_000_000


@dataclass(frozen=True)
class HookCall:
    """One call of a hook. What the client did not send is empty or zero."""

    moment: CallMoment
    native_id: str
    """The client's id for the session."""
    cwd: str
    transcript: str = ""
    """The path of the session's file."""
    context_window: int = 0
    """The size of the context window, in tokens."""
    prompt: str = ""


@dataclass(frozen=True)
class Hooks:
    """Describes a client's hooks. The format is Claude Code's, which most clients have taken up."""

    events: Mapping[str, Moment]
    """The meaning of each event that Pantheon answers, by the client's name for the event."""
    max_context_bytes: int = 9_500
    """The most bytes of added context that reach the model whole. Claude Code and Codex cut at 10,000."""
    announces_compaction: bool = True
    """Whether a hook is told of a finished compaction. If not, the next prompt's hook finds it in the transcript."""
    keeps_start_context: bool = True
    """Whether the context that a start hook adds enters the transcript. If not, the next prompt's hook adds it."""
    timeout: int = 30
    """How long the client waits for a hook, in the client's own unit."""

    def read(self, event: str, payload: Mapping[str, Any]) -> HookCall | None:
        """Parse a hook's input, or return None if the call needs no answer.

        {"session_id": "c8ed…", "cwd": "/work/shop", "transcript_path": "…/c8ed….jsonl", "source": "resume"}
        """
        if event not in self.events:
            return None
        if payload.get("agent_id"):  # Only the parent agent adds to a subagent's context.
            return None

        return HookCall(
            moment=self._moment_of(event, payload),
            native_id=str(payload.get("session_id") or payload.get("sessionId") or ""),
            cwd=str(payload.get("cwd") or ""),
            transcript=str(payload.get("transcript_path") or payload.get("transcriptPath") or ""),
            context_window=_context_window(payload),
            prompt=str(payload.get("prompt") or payload.get("initialPrompt") or ""),
        )

    def reply(self, event: str, context: str, message: str) -> dict[str, Any]:
        """Return a hook's output, which gives `context` to the model and shows `message` to the user."""
        return {
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": context},
            "systemMessage": message,
        }

    def _moment_of(self, event: str, payload: Mapping[str, Any]) -> CallMoment:
        moment = self.events[event]
        if moment != "start":
            return moment

        source = payload.get("source")
        if source == "compact":
            return "compacted"
        if source in ("resume", "fork"):
            return "resumed"
        return "start"


def _context_window(payload: Mapping[str, Any]) -> int:
    """Return the context window that a hook's input gives, in tokens, or 0 if it gives no plausible size."""
    tokens = payload.get("context_limit")
    if not tokens:
        window = payload.get("context_window") or {}
        tokens = window.get("context_window_size")

    if isinstance(tokens, int) and _MIN_WINDOW_TOKENS <= tokens <= _MAX_WINDOW_TOKENS:
        return tokens
    return 0
