"""Finds Claude Code's session files, says which session each holds, and describes how to connect the client."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code.parser import RowParser
from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import CallerClue, Client, Identity
from pantheon_desktop.clients.setup import (
    Change,
    PantheonCommand,
    Setting,
    Setup,
    hook_entries,
    mcp_entry,
    slash_command_files,
)

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TOP_LEVEL_FIELDS = ("sessionId", "parentUuid", "leafUuid", "snapshot")  # A row has at least one of these.
_MAX_SUBAGENT_DEPTH = 3  # A subagent's file is in "subagents", or up to two folders further down.
_ROWS_SEARCHED_FOR_ID = 200
_LARGE_WINDOW_SUFFIX = "[1m]"
_LARGE_WINDOW_TOKENS = 1_000_000


class ClaudeCode(AppendingClient):
    """The adapter for Claude Code."""

    name = "claude-code"
    label = "Claude Code"
    revision = 2
    folder_variables: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)
    program = "claude"
    hooks: Hooks | None = Hooks(
        {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compacting", "Stop": "stop"}
    )

    def roots(self) -> list[Path]:
        return [_config_folder() / "projects"]

    def is_source(self, path: Path) -> bool:
        nearest_folders = path.parts[-1 - _MAX_SUBAGENT_DEPTH : -1]
        if "subagents" in nearest_folders:
            return path.match("agent-*.jsonl")
        return path.suffix == ".jsonl" and path.parent.name not in ("tool-results", "memory")

    def is_record(self, value: Json) -> bool:
        return "type" in value and any(field in value for field in _TOP_LEVEL_FIELDS)

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        """Take the id from the file's name. In subagents and resumed copies, `sessionId` is another session's."""
        for row in records:
            if "cwd" in row or row.get("type") in ("user", "assistant"):
                return Identity(utf8_stem(path), str_or_empty(row.get("cwd")), parent=_parent_session(path, row))
        return None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> RowParser:
        project_folder = _session_folder(path).parent
        return RowParser(path, project_folder, identity, saved)

    def companion_files(self, path: Path) -> list[Path]:
        tool_results = path.with_suffix("").glob("tool-results/*")
        return [path.with_suffix(".meta.json"), *tool_results]

    def importer_for(self, path: Path, head: str) -> Client | None:
        has_rows = '"parentUuid"' in head and '"sessionId"' in head
        if has_rows and '"parts"' not in head:  # Qwen Code's rows look alike, but their messages have parts.
            return _ImportedClaudeCode()
        return None

    def identify_caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        if program != "claude-code":
            return None
        # The server's environment has a session id too, but that id is stale after `/clear`.
        return CallerClue(call=str_or_empty(meta.get("claudecode/toolUseId")))

    def guess_context_window(self, model: str) -> int | None:
        """Guess from the user's settings too, which can have the `[1m]` that transcripts leave out of a model name."""
        configured = _configured_model()
        if configured.endswith(_LARGE_WINDOW_SUFFIX) and configured.removesuffix(_LARGE_WINDOW_SUFFIX) in model:
            return _LARGE_WINDOW_TOKENS
        if model.startswith("claude-opus-5"):
            return _LARGE_WINDOW_TOKENS
        return None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        settings_file = _config_folder() / "settings.json"
        servers_file = path_from_env("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        changes: list[Change] = [
            mcp_entry(servers_file, pantheon),
            *hook_entries(settings_file, pantheon, self.name, self.hooks),
            *slash_command_files(_config_folder() / "commands", "$ARGUMENTS"),
        ]
        return Setup(changes, off_switches=[Setting(settings_file, ("disableAllHooks",), True)])

    def skills_folder(self) -> Path | None:
        return _config_folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str] | None:
        return ["--resume", native_id]


class _ImportedClaudeCode(ClaudeCode):
    """The adapter for a file that the user imports, which may have lost the name that says which session it is."""

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        """Take the id from a UUID in the file's name, or else from the last of the first rows that has an id."""
        rows = list(itertools.islice(records, _ROWS_SEARCHED_FOR_ID))
        identity = super().identify(path, iter(rows))
        if not identity or identity.parent:
            return identity

        if uuid := _UUID.search(path.name):
            return replace(identity, native_id=uuid[0])
        for row in reversed(rows):
            if session_id := str_or_empty(row.get("sessionId")):
                return replace(identity, native_id=session_id)
        return identity


class _UserSettings(msgspec.Struct):
    model: str = ""


def _config_folder() -> Path:
    return path_from_env("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _configured_model() -> str:
    """Return the model that the user's settings choose, such as "sonnet[1m]", or an empty string."""
    try:
        content = (_config_folder() / "settings.json").read_bytes()
        return msgspec.json.decode(content, type=_UserSettings).model
    except (OSError, ValueError):
        return ""


def _parent_session(path: Path, row: Json) -> str | None:
    """Return the id of the session that started a subagent, or None if the file is not a subagent's."""
    if not path.name.startswith("agent-"):
        return None
    return str_or_empty(row.get("sessionId")) or utf8_stem(_session_folder(path))


def _session_folder(path: Path) -> Path:
    """Return the folder that holds a session's subagents and tool output. A subagent shares its parent's folder."""
    for folder in path.parents[:_MAX_SUBAGENT_DEPTH]:
        if folder.name == "subagents":
            return folder.parent
    return path.with_suffix("")
