"""Writes session files in the formats of Claude Code, Codex and Pi, for the demo and the tests."""

import copy
import json
import re
import uuid
from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

_DEFAULT_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
_RECORD_INTERVAL = timedelta(seconds=5)
_INITIAL_TOKENS = 12_000
_UNCACHED_TOKENS = 10  # The rest of the context is reported as read from the cache.
_OUTPUT_TOKENS = 50
_CODEX_WINDOW_TOKENS = 258_400
_SHORT_ID_CHARACTERS = 8
_MAX_PROJECT_FOLDER_CHARACTERS = 100


class TranscriptWriter(ABC):
    """Writes one session's file. Each method appends to the file at once, as a live session would.

    The session's id derives from the client, `cwd` and `name`, so the same arguments always give the same session.
    """

    def __init__(self, home: Path, cwd: str = "/work/shop", name: str = "", start: datetime | None = None) -> None:
        self.cwd = cwd
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{type(self).__name__}{cwd}{name}"))
        self.now = start or _DEFAULT_START
        """The session's clock, which advances with each record."""
        self.tokens = _INITIAL_TOKENS
        """The size of the context that the next reply reports."""
        self.last: str | None = None
        """The id of the record that the next record follows. Set it to an earlier id to rewind the session."""
        self._count = 0

        self.path = home / self._relative_path()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._write_header()

    def write(self, **record: Any) -> None:
        """Append a record as a line of JSON, and add a timestamp if the record has none."""
        self.now += _RECORD_INTERVAL
        record.setdefault("timestamp", self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z"))
        with self.path.open("ab") as file:
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")

    def new_id(self) -> str:
        """Return the next UUID of a sequence that depends only on the session's id."""
        self._count += 1
        return str(uuid.uuid5(uuid.UUID(self.id), str(self._count)))

    @abstractmethod
    def title(self, text: str) -> None:
        """Give the session a title."""

    @abstractmethod
    def prompt(self, text: str) -> None:
        """Write a prompt that the user typed."""

    @abstractmethod
    def reply(self, text: str) -> None:
        """Write the agent's reply."""

    @abstractmethod
    def run(self, command: str, output: str, status: int = 0) -> None:
        """Write a shell command that the agent ran, with its output and exit status."""

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> None:
        """Write an edit that replaced `old` with `new` in a file. `path` is relative to the working directory."""

    @abstractmethod
    def compact(self, summary: str) -> None:
        """Write a compaction of the context into a summary."""

    @abstractmethod
    def _relative_path(self) -> str:
        """Return where the client keeps the session's file, relative to the home folder."""

    @abstractmethod
    def _write_header(self) -> None:
        """Write the record that the client starts a file with."""


class ClaudeTranscript(TranscriptWriter):
    """Writes a session of Claude Code."""

    branch = "main"
    model = "claude-sonnet-4-5"

    def title(self, text: str) -> None:
        self.write(type="ai-title", aiTitle=text, sessionId=self.id)

    def prompt(self, text: str) -> None:
        self.user(text, promptSource="typed")

    def reply(self, text: str) -> None:
        self.assistant({"type": "text", "text": text})
        self.row("system", subtype="turn_duration", durationMs=900)

    def run(self, command: str, output: str, status: int = 0) -> None:
        result = f"Exit code {status}\n{output}" if status else output
        self.tool("Bash", {"command": command}, result, failed=status != 0)

    def edit(self, path: str, old: str, new: str) -> None:
        self.tool("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}, "Updated.")

    def compact(self, summary: str) -> None:
        self.row("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.last)
        self.user(summary, isCompactSummary=True)

    def delegate(self, task: str, report: str) -> None:
        """Write a subagent's own file, and then the tool call that gave the subagent its task."""
        subagent = copy.copy(self)
        subagent.id = str(uuid.uuid5(uuid.UUID(self.id), task))
        subagent.last = None
        subagent.path = self.path.with_suffix("") / "subagents" / f"agent-{subagent.id[:_SHORT_ID_CHARACTERS]}.jsonl"
        subagent.path.parent.mkdir(parents=True, exist_ok=True)
        subagent.user(task, sessionId=self.id)
        subagent.assistant({"type": "text", "text": report}, sessionId=self.id)

        self.now = subagent.now
        self.tool("Agent", {"prompt": task}, report)

    def tool(self, name: str, arguments: dict[str, Any], output: Any, failed: bool = False) -> None:
        """Write a tool call and its result."""
        call_id = self.new_id()
        self.assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        self.user([{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}])

    def user(self, content: Any, **fields: Any) -> None:
        """Write a message in the user's role. `fields` are added to its record."""
        self.row("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block: dict[str, Any], **fields: Any) -> None:
        """Write a message of the agent's, with one content block. `fields` are added to its record."""
        usage = {
            "input_tokens": _UNCACHED_TOKENS,
            "cache_read_input_tokens": self.tokens - _UNCACHED_TOKENS,
            "output_tokens": _OUTPUT_TOKENS,
        }
        message = {"id": self.new_id(), "role": "assistant", "model": self.model, "content": [block], "usage": usage}
        self.row("assistant", message=message, **fields)

    def row(self, kind: str, **fields: Any) -> None:
        """Write a record that follows the last record. `fields` override the fields that every record has."""
        parent_id = self.last
        self.last = self.new_id()
        record = {
            "parentUuid": parent_id,
            "uuid": self.last,
            "sessionId": self.id,
            "cwd": self.cwd,
            "gitBranch": self.branch,
            **fields,
        }
        self.write(type=kind, **record)

    def _relative_path(self) -> str:
        project_folder = re.sub(r"[^A-Za-z0-9]", "-", self.cwd)[-_MAX_PROJECT_FOLDER_CHARACTERS:]
        return f".claude/projects/{project_folder}/{self.id}.jsonl"

    def _write_header(self) -> None:
        self.write(type="mode", mode="normal", sessionId=self.id)


class CodexTranscript(TranscriptWriter):
    """Writes a session of Codex."""

    _total_tokens = 0

    def title(self, text: str) -> None:
        self.event("thread_name_updated", thread_name=text)

    def prompt(self, text: str) -> None:
        self.event("task_started", turn_id=self.new_id(), model_context_window=_CODEX_WINDOW_TOKENS)
        self.write(type="turn_context", payload={"cwd": self.cwd, "model": "gpt-5.5"})
        self.item("message", role="user", content=[{"type": "input_text", "text": text}])
        self.event("user_message", message=text)

    def reply(self, text: str) -> None:
        self.event("agent_message", message=text)
        self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])

        self._total_tokens += self.tokens
        usage = {
            "total_token_usage": {"total_tokens": self._total_tokens},
            "last_token_usage": {"input_tokens": self.tokens},
        }
        self.event("token_count", info=usage)

    def run(self, command: str, output: str, status: int = 0) -> None:
        call_id = self.new_id()
        result = f"Process exited with code {status}\nOutput:\n{output}"
        self.item("function_call", name="exec_command", call_id=call_id, arguments=json.dumps({"cmd": command}))
        self.item("function_call_output", call_id=call_id, output=result)

    def edit(self, path: str, old: str, new: str) -> None:
        call_id = self.new_id()
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        self.item("custom_tool_call", name="apply_patch", call_id=call_id, input=patch)
        self.item("custom_tool_call_output", call_id=call_id, output=f"Exit code: 0\nOutput:\nM {path}")

    def compact(self, summary: str) -> None:
        self.write(type="compacted", payload={"message": summary, "replacement_history": []})

    def item(self, kind: str, **fields: Any) -> None:
        """Write a `response_item` record, which is part of what the model sees."""
        self.write(type="response_item", payload={"type": kind, **fields})

    def event(self, kind: str, **fields: Any) -> None:
        """Write an `event_msg` record, which is for Codex's interface."""
        self.write(type="event_msg", payload={"type": kind, **fields})

    def _relative_path(self) -> str:
        return f".codex/sessions/{self.now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"

    def _write_header(self) -> None:
        payload = {"id": self.id, "cwd": self.cwd, "source": "cli", "git": {"branch": "main"}}
        self.write(type="session_meta", payload=payload)


class PiTranscript(TranscriptWriter):
    """Writes a session of Pi."""

    def title(self, text: str) -> None:
        self.entry("session_info", name=text)

    def prompt(self, text: str) -> None:
        self.entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def reply(self, text: str) -> None:
        self.assistant({"type": "text", "text": text})

    def run(self, command: str, output: str, status: int = 0) -> None:
        self.tool("bash", {"command": command}, output, isError=status != 0)

    def edit(self, path: str, old: str, new: str) -> None:
        self.tool("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}, "Replaced 1 block.")

    def compact(self, summary: str) -> None:
        self.entry("compaction", summary=summary)

    def tool(self, name: str, arguments: dict[str, Any], output: str, **fields: Any) -> None:
        """Write a tool call and its result. `fields` are added to the result's message."""
        call_id = self.new_id()
        self.assistant({"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        content = [{"type": "text", "text": output}]
        self.entry("message", message={"role": "toolResult", "toolCallId": call_id, "content": content, **fields})

    def assistant(self, block: dict[str, Any], **fields: Any) -> None:
        """Write a message of the agent's, with one content block. `fields` override the message's fields."""
        usage = {"input": _UNCACHED_TOKENS, "cacheRead": self.tokens - _UNCACHED_TOKENS, "cacheWrite": 0}
        message = {"role": "assistant", "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
        self.entry("message", message=message | fields)

    def entry(self, kind: str, **fields: Any) -> None:
        """Write a record that follows the last record."""
        parent_id = self.last
        self.last = self.new_id()[:_SHORT_ID_CHARACTERS]
        self.write(type=kind, id=self.last, parentId=parent_id, **fields)

    def _relative_path(self) -> str:
        return f".pi/agent/sessions/--project--/{self.now:%Y-%m-%dT%H-%M-%S}_{self.id}.jsonl"

    def _write_header(self) -> None:
        self.write(type="session", version=3, id=self.id, cwd=self.cwd)
