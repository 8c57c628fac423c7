"""Finds the files of Cline and Roo Code, and describes how to connect both and start Cline.

The editor extensions keep each conversation as a "task" (see `tasks.py`). Cline's command line keeps "sessions", in a
different format (see `sessions.py`).
"""

import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.adapters.cline.sessions import read_session
from pantheon_desktop.clients.adapters.cline.tasks import read_task
from pantheon_desktop.clients.folders import (
    APP_FOLDER_VARIABLES,
    VSCODE_EDITIONS,
    app_folder,
    existing_or_first,
    path_from_env,
)
from pantheon_desktop.clients.parsing.documents import document_part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import PantheonCommand, Setup, mcp_entry

_TASK_FILE = "ui_messages.json"
_HOST_EDITORS = (*VSCODE_EDITIONS, "Cursor", "Windsurf")
# A field near the top of every session file of Cline's command line.
_AGENT_FIELD = re.compile(r'"agent":\s*"(?:lead|subagent|teammate)"')
_HEADER_CHARACTERS = 500


class _EditorExtension(Client):
    """What Cline and Roo Code share: an extension that keeps a folder for each task in its editor's storage."""

    extension_id: str
    revision = 2

    def roots(self) -> list[Path]:
        return [folder / "tasks" for folder in self._storage_folders()]

    def may_hold_sources(self, folder: Path) -> bool:
        return folder.parent.name in ("tasks", "sessions") or folder.parent in self.roots()

    def is_source(self, path: Path) -> bool:
        return path.name == _TASK_FILE

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: read_task(path))

    def companion_files(self, path: Path) -> list[Path]:
        return [file for file in path.parent.glob("*.json") if not self.is_source(file)]

    def _storage_folders(self) -> list[Path]:
        """Return the extension's folder in each editor that can host it, whether or not the folder exists."""
        return [app_folder(editor) / "User" / "globalStorage" / self.extension_id for editor in _HOST_EDITORS]


class Cline(_EditorExtension):
    """The adapter for Cline's editor extension and its command line."""

    name = "cline"
    label = "Cline"
    extension_id = "saoudrizwan.claude-dev"
    folder_variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", *APP_FOLDER_VARIABLES)
    mcp_names = ("@cline/",)
    program = "cline"

    def roots(self) -> list[Path]:
        cli_sessions = path_from_env("CLINE_SESSION_DATA_DIR", _cli_data_folder() / "sessions")
        return [cli_sessions, *super().roots()]

    def is_source(self, path: Path) -> bool:
        return path.name == _TASK_FILE or path.name.endswith(".messages.json")

    def parts(self, path: Path) -> Iterator[Part]:
        read = read_task if path.name == _TASK_FILE else read_session
        yield document_part(lambda: read(path))

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if path.name == _TASK_FILE or _AGENT_FIELD.search(head[:_HEADER_CHARACTERS]) else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        editor_folders = [folder for folder in self._storage_folders() if folder.is_dir()]
        folders = [_cli_data_folder(), *editor_folders]
        return Setup([mcp_entry(folder / "settings" / "cline_mcp_settings.json", pantheon) for folder in folders])

    def start_arguments(self, prompt: str) -> list[str]:
        return ["--tui", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--id", native_id]


class Roo(_EditorExtension):
    """The adapter for the Roo Code editor extension."""

    name = "roo"
    label = "Roo Code"
    extension_id = "rooveterinaryinc.roo-cline"
    folder_variables = APP_FOLDER_VARIABLES

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if path.name == _TASK_FILE and path.with_name("history_item.json").exists() else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        folders = existing_or_first(self._storage_folders())
        return Setup([mcp_entry(folder / "settings" / "mcp_settings.json", pantheon) for folder in folders])


def _cli_data_folder() -> Path:
    cline_home = path_from_env("CLINE_DIR", Path.home() / ".cline")
    return path_from_env("CLINE_DATA_DIR", cline_home / "data")
