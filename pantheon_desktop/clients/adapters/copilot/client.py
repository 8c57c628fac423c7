"""Finds Copilot CLI's event files, and describes how to connect and start Copilot CLI."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.adapters.copilot.events import EventParser
from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import get_nested, str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Identity
from pantheon_desktop.clients.setup import (
    SIGNATURE,
    ManagedFile,
    PantheonCommand,
    Setup,
    hook_command,
    mcp_entry,
    skill_files,
)

_SESSIONS_FOLDER = "session-state"
_OPENING_EVENTS = ("session.start", "session.resume", "user.message")
_EVENT_TYPE_CHARACTERS = 200  # An event's type is this near the start of its line.
_HOOK_TIMEOUT_SECONDS = 30


class _CopilotHooks(Hooks):
    """Copilot CLI's hooks. They cannot show the user a message, so the model is asked to pass the message on."""

    def reply(self, event: str, context: str, message: str) -> dict[str, Any]:
        return {"additionalContext": f"{context}\n\nStart your reply by telling the user: {message}"}


class Copilot(AppendingClient):
    """The adapter for Copilot CLI."""

    name = "copilot"
    label = "Copilot CLI"
    revision = 2
    folder_variables = ("COPILOT_HOME",)
    mcp_names = ("copilot-cli",)
    program = "copilot"
    hooks: Hooks = _CopilotHooks(
        {"sessionStart": "start", "userPromptSubmitted": "prompt", "preCompact": "compacting"},
        announces_compaction=False,
    )

    def roots(self) -> list[Path]:
        return [_copilot_home() / _SESSIONS_FOLDER]

    def may_hold_sources(self, folder: Path) -> bool:
        return folder.parent.name == _SESSIONS_FOLDER

    def is_source(self, path: Path) -> bool:
        """Return whether a path is `session-state/ID/events.jsonl` or `session-state/ID.jsonl`."""
        return path.name == "events.jsonl" or (path.suffix == ".jsonl" and path.parent.name == _SESSIONS_FOLDER)

    def is_record(self, value: Json) -> bool:
        return "type" in value and "data" in value and "timestamp" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        for event in records:
            if event.get("type") in _OPENING_EVENTS:
                session_id = str_or_empty(get_nested(event, "data", "sessionId")) or utf8_stem(path.parent)
                return Identity(session_id, cwd=str_or_empty(get_nested(event, "data", "context", "cwd")))
        return None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> EventParser:
        return EventParser(lambda: self.first_records(path), saved)

    def companion_files(self, path: Path) -> list[Path]:
        return [path.with_name("workspace.yaml"), *path.parent.glob("checkpoints/*.md")]

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if '"session.start"' in head[:_EVENT_TYPE_CHARACTERS] else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        handlers = {event: [self._hook_handler(pantheon, event)] for event in self.hooks.events}
        hooks_text = json.dumps({"version": 1, "hooks": handlers}, indent=2) + "\n"
        return Setup(
            [
                mcp_entry(_copilot_home() / "mcp-config.json", pantheon, type="local", tools=["*"]),
                ManagedFile(_copilot_home() / "hooks" / "pantheon.json", hooks_text),
                *skill_files(_copilot_home() / "skills"),
            ]
        )

    def skills_folder(self) -> Path | None:
        return _copilot_home() / "skills"

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return [f"--resume={native_id}"]

    def _hook_handler(self, pantheon: PantheonCommand, event: str) -> Json:
        """Return the hooks file's handler for an event, with a command line for each shell."""
        return {
            "type": "command",
            "bash": hook_command(pantheon, self.name, event),
            "powershell": _powershell_command([*pantheon, "hook", self.name, event]),
            "timeoutSec": _HOOK_TIMEOUT_SECONDS,
            "comment": SIGNATURE,
        }


def _copilot_home() -> Path:
    return path_from_env("COPILOT_HOME", Path.home() / ".copilot")


def _powershell_command(arguments: list[str]) -> str:
    """Quote a command for PowerShell, as in `& 'pantheon' 'hook'`."""
    quoted = ["'" + argument.replace("'", "''") + "'" for argument in arguments]
    return "& " + " ".join(quoted)
