"""Finds Claude Code's session files, says which session each holds, and describes how to connect the client."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code.parser import RowParser
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import string
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import CallerClue, Client, Identity
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, hook_entries, mcp_entry

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ClaudeCode(AppendingClient):
    name = "claude-code"
    label = "Claude Code"
    revision = 2
    folder_variables: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)
    program = "claude"
    hooks: Hooks | None = Hooks(
        {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compacting", "Stop": "stop"}
    )

    def roots(self) -> list[Path]:
        return [self._folder() / "projects"]

    def is_source(self, path: Path) -> bool:
        if "subagents" in path.parts[-4:-1]:
            return path.match("agent-*.jsonl")
        return path.suffix == ".jsonl" and path.parent.name not in ("tool-results", "memory")

    def is_record(self, value: Json) -> bool:
        return "type" in value and not value.keys().isdisjoint(("sessionId", "parentUuid", "leafUuid", "snapshot"))

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        for row in records:
            if "cwd" in row or row.get("type") in ("user", "assistant"):
                # The file's name, not `sessionId`: subagents and resumed copies carry another session's.
                is_subagent = path.name.startswith("agent-")
                parent = string(row.get("sessionId")) or stem_of(_session_folder(path)) if is_subagent else None
                return Identity(stem_of(path), string(row.get("cwd")), parent)
        return None

    def caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        # Not the session id in the server's environment, which is stale after `/clear`.
        return CallerClue(call=string(meta.get("claudecode/toolUseId"))) if program == "claude-code" else None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> RowParser:
        return RowParser(path, _session_folder(path).parent, identity, saved)

    def companions(self, path: Path) -> list[Path]:
        return [path.with_suffix(".meta.json"), *path.with_suffix("").glob("tool-results/*")]

    def importer(self, path: Path, head: str) -> Client | None:
        return _Renamed() if '"parentUuid"' in head and '"parts"' not in head and '"sessionId"' in head else None

    def setup(self, pantheon: Launcher) -> Setup:
        folder = self._folder()
        servers = folder_from("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        hooks = hook_entries(folder / "settings.json", pantheon, self.name, self.hooks)
        return Setup(
            [mcp_entry(servers, pantheon), *hooks, *commands(folder / "commands", "$ARGUMENTS")],
            off_switches=[Setting(folder / "settings.json", ("disableAllHooks",), True)],
        )

    def skills_folder(self) -> Path | None:
        return self._folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str] | None:
        return ["--resume", native_id]

    def likely_window(self, model: str) -> int | None:
        """Transcripts leave `[1m]` out of the model's name, but the user's settings may have it."""
        with contextlib.suppress(OSError, ValueError):
            chosen = msgspec.json.decode((self._folder() / "settings.json").read_bytes(), type=_Settings).model
            if chosen.endswith("[1m]") and chosen.removesuffix("[1m]") in model:
                return 1_000_000
        return 1_000_000 if model.startswith("claude-opus-5") else None

    def _folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


class _Renamed(ClaudeCode):
    """A file that the user brings may have lost the name that says which session it is."""

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        rows = list(itertools.islice(records, 200))
        identity = super().identify(path, iter(rows))
        if not identity or identity.parent:
            return identity
        named = _UUID.search(path.name)
        recorded = next(filter(None, (string(row.get("sessionId")) for row in reversed(rows))), identity.native_id)
        return replace(identity, native_id=named[0] if named else recorded)


def _session_folder(path: Path) -> Path:
    nested = next((folder for folder in path.parents[:3] if folder.name == "subagents"), None)
    return nested.parent if nested else path.with_suffix("")


class _Settings(msgspec.Struct):
    model: str = ""
