"""What a client's hooks say, and how they are answered."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Moment = Literal["start", "prompt", "compacting", "stop", "fresh"]


@dataclass(frozen=True)
class HookCall:
    moment: Moment | Literal["compacted", "resumed"]
    native_id: str
    cwd: str
    transcript: str = ""
    window: int = 0
    prompt: str = ""


@dataclass(frozen=True)
class Hooks:
    """Claude Code's dialect, which most clients have taken up."""

    events: Mapping[str, Moment]
    limit: int = 9_500
    """The bytes of context that reach the model whole. Claude Code and Codex cut at 10,000."""
    announces_compaction: bool = True
    """If not, the next prompt's hook finds out from the transcript."""
    keeps_start_context: bool = True
    """Whether what a `start` hook adds enters the transcript. If not, the next prompt's hook says it for good."""
    timeout: int = 30
    """In the client's own unit."""

    def read(self, event: str, payload: Mapping[str, Any]) -> HookCall | None:
        if event not in self.events or payload.get("agent_id"):  # A subagent's context is its parent's business.
            return None
        source = payload.get("source") if self.events[event] == "start" else None
        is_resumed = source in ("resume", "fork")
        window = payload.get("context_limit") or (payload.get("context_window") or {}).get("context_window_size")
        return HookCall(
            moment="compacted" if source == "compact" else "resumed" if is_resumed else self.events[event],
            native_id=str(payload.get("session_id") or payload.get("sessionId") or ""),
            cwd=str(payload.get("cwd") or ""),
            transcript=str(payload.get("transcript_path") or payload.get("transcriptPath") or ""),
            window=window if isinstance(window, int) and 1000 <= window <= 100_000_000 else 0,
            prompt=str(payload.get("prompt") or payload.get("initialPrompt") or ""),
        )

    def reply(self, event: str, context: str, message: str) -> dict[str, Any]:
        """`context` is for the model, and `message` for the user."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}, "systemMessage": message}
