"""Claude Desktop's local sessions, which are in Claude Code's format. Its ordinary chats are not on the disk."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pantheon_desktop.clients.adapters.claude_code import ClaudeCode
from pantheon_desktop.clients.folders import APP_VARIABLES, app_folder, existing_or_first, folder_from
from pantheon_desktop.clients.parsing.content import at, string
from pantheon_desktop.clients.parsing.documents import optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Identity
from pantheon_desktop.clients.setup import Launcher, Setup, mcp_entry


class ClaudeDesktop(ClaudeCode):
    name = "claude-desktop"
    label = "Claude Desktop"
    folder_variables = APP_VARIABLES
    program = ""
    hooks = None

    def roots(self) -> list[Path]:
        return [folder / "local-agent-mode-sessions" for folder in _folders()]

    def enters(self, folder: Path) -> bool:
        """A session's folder also holds all that the agent made."""
        session = _session_of(folder)
        return not session or folder.relative_to(session).parts[:2] in ((".claude",), (".claude", "projects"))

    def is_source(self, path: Path) -> bool:
        return (
            bool(_session_of(path))
            and "projects" in path.parts
            and self.enters(path.parent)
            and super().is_source(path)
        )

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        identity, session = super().identify(path, records), _session_of(path)
        # Its own folder may be a virtual machine's.
        chosen = at(optional_json(session.with_suffix(".json")), "userSelectedFolders") if session else None
        return identity and replace(identity, cwd=string(chosen[0]) if chosen else "")

    def companions(self, path: Path) -> list[Path]:
        return [*super().companions(path), *([session.with_suffix(".json")] if (session := _session_of(path)) else [])]

    def importer(self, path: Path, head: str) -> None:
        return None

    def caller(self, program: str, meta: Mapping[str, object]) -> None:
        return None

    def setup(self, pantheon: Launcher) -> Setup:
        servers = [
            mcp_entry(folder / "claude_desktop_config.json", pantheon) for folder in existing_or_first(_folders())
        ]
        return Setup(servers, advice="Quit Claude Desktop and start it again.")

    def skills_folder(self) -> None:
        return None

    def resume_arguments(self, native_id: str) -> None:
        return None


def _folders() -> list[Path]:
    """One installed from the Microsoft Store keeps its files inside its package."""
    packages = folder_from("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Packages"
    return [app_folder("Claude"), *(found / "LocalCache" / "Roaming" / "Claude" for found in packages.glob("Claude_*"))]


def _session_of(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name.startswith("local_")), None)
