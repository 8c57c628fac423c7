"""Copilot CLI: one appended file of events a session, with its subagents' among them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.adapters.copilot.events import EventParser
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import at, string
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Identity
from pantheon_desktop.clients.setup import SIGNATURE, Launcher, OwnFile, Setup, hook_command, mcp_entry, skills


class _Hooks(Hooks):
    def reply(self, event: str, context: str, message: str) -> dict[str, Any]:
        return {"additionalContext": f"{context}\n\nStart your reply by telling the user: {message}"}  # It shows none.


class Copilot(AppendingClient):
    name = "copilot"
    label = "Copilot CLI"
    revision = 2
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

    def parser(self, path: Path, identity: Identity, saved: bytes) -> EventParser:
        return EventParser(lambda: self.first_records(path), saved)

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
