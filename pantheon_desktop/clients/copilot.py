"""Copilot CLI: one appended file of events a session, with its subagents' among them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.appended import AppendingClient, Stateless
from pantheon_desktop.clients.content import (
    as_text,
    at,
    content_of,
    count,
    fields_text,
    object_in,
    objects,
    side_file,
    string,
    unknown_record,
)
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity
from pantheon_desktop.clients.setup import SIGNATURE, Launcher, OwnFile, Setup, hook_command, mcp_entry, skills
from pantheon_desktop.clients.tools import actions, tool_call
from pantheon_desktop.records import Turn

_ACTIONS = actions(
    shell="bash powershell",
    read="view",
    edit="edit create apply_patch str_replace_editor",
    agent="task",
    ask="ask_user",
)
# Copies of what other events hold, and the client's own state.
_SILENT = (
    *("model.", "hook.", "permission.", "assistant.turn_", "subagent.", "system.message", "tool.execution_start"),
    *("session.permissions_", "session.model_change", "session.mode_changed", "session.shutdown", "skill.invoked"),
    *("session.compaction_start", "session.plan_changed", "session.info"),
)
_SAVED_OUTPUT = re.compile(r"Output too large to read at once [^\n]*Saved to: ([^\n]*-copilot-tool-output-[\w-]+\.txt)")


class _Hooks(Hooks):
    def reply(self, event: str, context: str, message: str) -> dict[str, Any]:
        return {"additionalContext": f"{context}\n\nStart your reply by telling the user: {message}"}  # It shows none.


class Copilot(AppendingClient):
    name = "copilot"
    label = "Copilot CLI"
    folder_variables = ("COPILOT_HOME",)
    mcp_names = ("copilot-cli",)
    program = "copilot"
    hooks: Hooks = _Hooks(
        {"sessionStart": "start", "userPromptSubmitted": "prompt", "preCompact": "compacting"},
        announces_compaction=False,
    )

    def roots(self) -> list[Path]:
        return [_folder() / "session-state"]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name == "session-state"

    def is_source(self, path: Path) -> bool:
        return path.name == "events.jsonl" or (path.suffix == ".jsonl" and path.parent.name == "session-state")

    def is_record(self, value: Json) -> bool:
        return "type" in value and "data" in value and "timestamp" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        for event in records:
            if event.get("type") in ("session.start", "session.resume", "user.message"):
                session = string(at(event, "data", "sessionId")) or stem_of(path.parent)
                return Identity(session, string(at(event, "data", "context", "cwd")))
        return None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> "_Parser":
        return _Parser()

    def companions(self, path: Path) -> list[Path]:
        return [path.with_name("workspace.yaml"), *path.parent.glob("checkpoints/*.md")]

    def importer(self, path: Path, head: str) -> Client | None:
        return self if '"session.start"' in head[:200] else None

    def setup(self, pantheon: Launcher) -> Setup:
        def handler(event: str) -> list[Json]:
            windows = "& " + " ".join(
                "'" + word.replace("'", "''") + "'" for word in [*pantheon, "hook", self.name, event]
            )
            bash = hook_command(pantheon, self.name, event)
            return [{"type": "command", "bash": bash, "powershell": windows, "timeoutSec": 30, "comment": SIGNATURE}]

        hooks = {"version": 1, "hooks": {event: handler(event) for event in self.hooks.events}}
        return Setup(
            [
                mcp_entry(_folder() / "mcp-config.json", pantheon, type="local", tools=["*"]),
                OwnFile(_folder() / "hooks" / "pantheon.json", json.dumps(hooks, indent=2) + "\n"),
                *skills(_folder() / "skills"),
            ]
        )

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return [f"--resume={native_id}"]


def _folder() -> Path:
    return folder_from("COPILOT_HOME", Path.home() / ".copilot")


class _Parser(Stateless):
    def entry_for(self, record: Json) -> Entry:
        content = content_of(object_in(record, "data"), ("content", "toolCallId", "summaryContent"), ())
        return Entry(key=string(record.get("id")), content=content, subagent=string(record.get("agentId")))

    def interpret(self, record: Json, entry: Entry) -> None:
        kind, data = string(record.get("type")), record["data"]
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = object_in(data, "context")
            entry.cwd, entry.facts["branch"] = string(context.get("cwd")), string(context.get("branch"))
        elif kind == "user.message":
            _user(data, entry)
        elif kind == "assistant.message":
            _reply(data, entry)
        elif kind == "tool.execution_complete":
            entry.turns.append(_result(data, entry))
        elif kind == "session.usage_record":
            usage = data["usage"]
            is_conversation = entry.subagent or usage.get("interactionType") == "conversation-agent"
            if is_conversation and (tokens := count(usage.get("inputTokens"))):
                entry.facts |= {"tokens": tokens, "window": count(usage.get("maxPromptTokens"))}
        elif kind == "session.compaction_complete" and data.get("success", True):
            entry.turns.append(Turn(kind="summary", text=string(data.get("summaryContent")), compaction=True))
        elif kind == "hook.end":
            entry.turns.append(Turn(kind="injected", text=string(at(data, "output", "additionalContext"))))
        elif kind in ("session.error", "abort"):
            entry.turns.append(Turn(kind="other", text=string(data.get("message")) or fields_text(data)))
        elif not kind.startswith(_SILENT):
            entry.turns.append(unknown_record(record))


def _user(data: Json, entry: Entry) -> None:
    text = string(data["content"])
    is_human = not entry.subagent and data.get("source", "user") == "user"
    entry.turns.append(Turn(kind="prompt" if is_human else "injected", text=text))
    added = string(data.get("transformedContent")).replace(text, "", 1)
    entry.asides = list(filter(None, [re.sub("<current_datetime>.*?</current_datetime>", "", added).strip()]))


def _reply(data: Json, entry: Entry) -> None:
    entry.turns.append(Turn(kind="thinking", text=string(data.get("reasoningText"))))
    entry.turns.append(Turn(kind="reply", text=string(data.get("content"))))
    for request in objects(data.get("toolRequests")):
        name, call = string(request.get("name")), string(request.get("toolCallId"))
        entry.turns.append(tool_call(name, _ACTIONS.get(name, ""), call, request.get("arguments")))
    entry.facts["model"] = string(data.get("model"))


def _result(data: Json, entry: Entry) -> Turn:
    text, cut = as_text(at(data, "result", "content") or at(data, "error", "message") or data.get("error") or ""), False
    if saved := _SAVED_OUTPUT.match(text):
        whole = side_file(Path(saved[1]), entry)
        text, cut = (text, True) if whole is None else (whole, False)
    failed = data.get("success") is False or bool(at(data, "shellExecution", "exitCode"))
    return Turn(kind="tool_result", text=text, call=string(data.get("toolCallId")), failed=failed, cut=cut)
