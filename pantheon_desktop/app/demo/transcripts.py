"""Writes session files as the clients do, for the demo and the tests."""

import copy
import json
import re
import uuid
from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any


class TranscriptWriter(ABC):
    """Each method appends to the file at once, as a live session would."""

    def __init__(self, home: Path, cwd: str = "/work/shop", name: str = "", start: datetime | None = None) -> None:
        self.cwd = cwd
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{type(self).__name__}{cwd}{name}"))
        self.now = start or datetime(2026, 3, 2, 9, tzinfo=UTC)
        self.tokens = 12_000
        self.last: str | None = None
        """The record that the next one follows. Set it back to rewind."""
        self._count = 0
        self.path = home / self._relative_path()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._begin()

    def write(self, **record: Any) -> None:
        self.now += timedelta(seconds=5)
        record.setdefault("timestamp", self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z"))
        with self.path.open("ab") as file:
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")

    def new_id(self) -> str:
        self._count += 1
        return str(uuid.uuid5(uuid.UUID(self.id), str(self._count)))

    @abstractmethod
    def _relative_path(self) -> str: ...

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def title(self, text: str) -> None: ...

    @abstractmethod
    def prompt(self, text: str) -> None: ...

    @abstractmethod
    def reply(self, text: str) -> None: ...

    @abstractmethod
    def run(self, command: str, output: str, status: int = 0) -> None: ...

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> None: ...

    @abstractmethod
    def compact(self, summary: str) -> None: ...


class ClaudeTranscript(TranscriptWriter):
    branch = "main"
    model = "claude-sonnet-4-5"

    def row(self, kind: str, **fields: Any) -> None:
        parent, self.last = self.last, self.new_id()
        common = {
            "parentUuid": parent,
            "uuid": self.last,
            "sessionId": self.id,
            "cwd": self.cwd,
            "gitBranch": self.branch,
        }
        self.write(type=kind, **common | fields)

    def assistant(self, block: dict[str, Any], **fields: Any) -> None:
        usage = {"input_tokens": 10, "cache_read_input_tokens": self.tokens - 10, "output_tokens": 50}
        message = {"id": self.new_id(), "role": "assistant", "model": self.model, "content": [block], "usage": usage}
        self.row("assistant", message=message, **fields)

    def tool(self, name: str, arguments: dict[str, Any], output: Any, failed: bool = False) -> None:
        call = self.new_id()
        self.assistant({"type": "tool_use", "id": call, "name": name, "input": arguments})
        self.user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}])

    def delegate(self, orders: str, report: str) -> None:
        """A subagent, with a file of its own."""
        agent = copy.copy(self)
        agent.id, agent.last = str(uuid.uuid5(uuid.UUID(self.id), orders)), None
        agent.path = self.path.with_suffix("") / "subagents" / f"agent-{agent.id[:8]}.jsonl"
        agent.path.parent.mkdir(parents=True, exist_ok=True)
        agent.user(orders, sessionId=self.id)
        agent.assistant({"type": "text", "text": report}, sessionId=self.id)
        self.now = agent.now
        self.tool("Agent", {"prompt": orders}, report)

    def user(self, content: Any, **fields: Any) -> None:
        self.row("user", message={"role": "user", "content": content}, **fields)

    def _relative_path(self) -> str:
        return f".claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', self.cwd)[-100:]}/{self.id}.jsonl"

    def _begin(self) -> None:
        self.write(type="mode", mode="normal", sessionId=self.id)

    def title(self, text: str) -> None:
        self.write(type="ai-title", aiTitle=text, sessionId=self.id)

    def prompt(self, text: str) -> None:
        self.user(text, promptSource="typed")

    def reply(self, text: str) -> None:
        self.assistant({"type": "text", "text": text})
        self.row("system", subtype="turn_duration", durationMs=900)

    def run(self, command: str, output: str, status: int = 0) -> None:
        self.tool("Bash", {"command": command}, f"Exit code {status}\n{output}" if status else output, bool(status))

    def edit(self, path: str, old: str, new: str) -> None:
        self.tool("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}, "Updated.")

    def compact(self, summary: str) -> None:
        self.row("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.last)
        self.user(summary, isCompactSummary=True)


class CodexTranscript(TranscriptWriter):
    _total = 0

    def item(self, kind: str, **fields: Any) -> None:
        self.write(type="response_item", payload={"type": kind, **fields})

    def event(self, kind: str, **fields: Any) -> None:
        self.write(type="event_msg", payload={"type": kind, **fields})

    def _relative_path(self) -> str:
        return f".codex/sessions/{self.now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"

    def _begin(self) -> None:
        self.write(
            type="session_meta", payload={"id": self.id, "cwd": self.cwd, "source": "cli", "git": {"branch": "main"}}
        )

    def title(self, text: str) -> None:
        self.event("thread_name_updated", thread_name=text)

    def prompt(self, text: str) -> None:
        self.event("task_started", turn_id=self.new_id(), model_context_window=258_400)
        self.write(type="turn_context", payload={"cwd": self.cwd, "model": "gpt-5.5"})
        self.item("message", role="user", content=[{"type": "input_text", "text": text}])
        self.event("user_message", message=text)

    def reply(self, text: str) -> None:
        self.event("agent_message", message=text)
        self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])
        self._total += self.tokens
        usage = {"total_token_usage": {"total_tokens": self._total}, "last_token_usage": {"input_tokens": self.tokens}}
        self.event("token_count", info=usage)

    def run(self, command: str, output: str, status: int = 0) -> None:
        call = self.new_id()
        self.item("function_call", name="exec_command", call_id=call, arguments=json.dumps({"cmd": command}))
        self.item("function_call_output", call_id=call, output=f"Process exited with code {status}\nOutput:\n{output}")

    def edit(self, path: str, old: str, new: str) -> None:
        call, patch = self.new_id(), f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        self.item("custom_tool_call", name="apply_patch", call_id=call, input=patch)
        self.item("custom_tool_call_output", call_id=call, output=f"Exit code: 0\nOutput:\nM {path}")

    def compact(self, summary: str) -> None:
        self.write(type="compacted", payload={"message": summary, "replacement_history": []})


class PiTranscript(TranscriptWriter):
    def entry(self, kind: str, **fields: Any) -> None:
        parent, self.last = self.last, self.new_id()[:8]
        self.write(type=kind, id=self.last, parentId=parent, **fields)

    def assistant(self, block: dict[str, Any], **fields: Any) -> None:
        usage = {"input": 10, "cacheRead": self.tokens - 10, "cacheWrite": 0}
        message = {"role": "assistant", "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
        self.entry("message", message=message | fields)

    def tool(self, name: str, arguments: dict[str, Any], output: str, **fields: Any) -> None:
        call = self.new_id()
        self.assistant({"type": "toolCall", "id": call, "name": name, "arguments": arguments})
        content = [{"type": "text", "text": output}]
        self.entry("message", message={"role": "toolResult", "toolCallId": call, "content": content, **fields})

    def _relative_path(self) -> str:
        return f".pi/agent/sessions/--project--/{self.now:%Y-%m-%dT%H-%M-%S}_{self.id}.jsonl"

    def _begin(self) -> None:
        self.write(type="session", version=3, id=self.id, cwd=self.cwd)

    def title(self, text: str) -> None:
        self.entry("session_info", name=text)

    def prompt(self, text: str) -> None:
        self.entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def reply(self, text: str) -> None:
        self.assistant({"type": "text", "text": text})

    def run(self, command: str, output: str, status: int = 0) -> None:
        self.tool("bash", {"command": command}, output, isError=bool(status))

    def edit(self, path: str, old: str, new: str) -> None:
        self.tool("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}, "Replaced 1 block.")

    def compact(self, summary: str) -> None:
        self.entry("compaction", summary=summary)
