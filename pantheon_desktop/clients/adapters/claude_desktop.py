"""Reads Claude Desktop's local agent sessions, which are in Claude Code's format. Its ordinary chats are not on disk.

In the app's folder:

    local-agent-mode-sessions/…/local_ID.json                         The session's settings.
    local-agent-mode-sessions/…/local_ID/.claude/projects/…/*.jsonl   Its transcripts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pantheon_desktop.clients.adapters.claude_code import ClaudeCode
from pantheon_desktop.clients.folders import APP_FOLDER_VARIABLES, app_folder, existing_or_first, path_from_env
from pantheon_desktop.clients.parsing.content import get_nested, str_or_empty
from pantheon_desktop.clients.parsing.documents import read_optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Identity
from pantheon_desktop.clients.setup import PantheonCommand, Setup, mcp_entry


class ClaudeDesktop(ClaudeCode):
    """The adapter for Claude Desktop. It shares Claude Code's parser, but not its hooks, skills or command line."""

    name = "claude-desktop"
    label = "Claude Desktop"
    folder_variables = APP_FOLDER_VARIABLES
    program = ""
    hooks = None

    def roots(self) -> list[Path]:
        return [folder / "local-agent-mode-sessions" for folder in _app_folders()]

    def may_hold_sources(self, folder: Path) -> bool:
        """Within a session's folder, search only `.claude/projects`. The rest holds the files that the agent made."""
        session_folder = _session_folder(folder)
        if not session_folder:
            return True
        first_names = folder.relative_to(session_folder).parts[:2]
        return first_names in ((".claude",), (".claude", "projects"))

    def is_source(self, path: Path) -> bool:
        if not _session_folder(path) or "projects" not in path.parts:
            return False
        return self.may_hold_sources(path.parent) and super().is_source(path)

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        """Take the folder from the session's settings, as the folder in the transcript may be a virtual machine's."""
        identity = super().identify(path, records)
        if not identity:
            return None
        return replace(identity, cwd=_selected_folder(path))

    def companion_files(self, path: Path) -> list[Path]:
        files = super().companion_files(path)
        if settings_file := _settings_file(path):
            files.append(settings_file)
        return files

    def importer_for(self, path: Path, head: str) -> None:
        return None

    def identify_caller(self, program: str, meta: Mapping[str, object]) -> None:
        return None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        folders = existing_or_first(_app_folders())
        servers = [mcp_entry(folder / "claude_desktop_config.json", pantheon) for folder in folders]
        return Setup(servers, advice="Quit Claude Desktop and start it again.")

    def skills_folder(self) -> None:
        return None

    def resume_arguments(self, native_id: str) -> None:
        return None


def _app_folders() -> list[Path]:
    """Return the app's usual folder, and then the folders inside any package from the Microsoft Store."""
    packages = path_from_env("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Packages"
    store_folders = [package / "LocalCache" / "Roaming" / "Claude" for package in packages.glob("Claude_*")]
    return [app_folder("Claude"), *store_folders]


def _session_folder(path: Path) -> Path | None:
    """Return the folder of the session that a path is inside, if there is one."""
    for folder in path.parents:
        if folder.name.startswith("local_"):
            return folder
    return None


def _settings_file(transcript: Path) -> Path | None:
    session_folder = _session_folder(transcript)
    return session_folder.with_suffix(".json") if session_folder else None


def _selected_folder(transcript: Path) -> str:
    """Return the first folder that the user gave the session to work in, or an empty string."""
    settings_file = _settings_file(transcript)
    if not settings_file:
        return ""
    folders = get_nested(read_optional_json(settings_file), "userSelectedFolders")
    return str_or_empty(folders[0]) if folders else ""
