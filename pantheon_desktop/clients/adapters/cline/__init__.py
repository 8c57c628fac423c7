"""Cline, in a terminal or an editor, and its fork Roo Code."""

import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.adapters.cline import sessions, tasks
from pantheon_desktop.clients.folders import APP_VARIABLES, EDITORS, app_folder, existing_or_first, folder_from
from pantheon_desktop.clients.parsing.documents import part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import Launcher, Setup, mcp_entry

_TASK = "ui_messages.json"


class _Extension(Client):
    extension: str
    revision = 2

    def roots(self) -> list[Path]:
        return [folder / "tasks" for folder in self._folders()]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name in ("tasks", "sessions") or folder.parent in self.roots()

    def is_source(self, path: Path) -> bool:
        return path.name == _TASK

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: tasks.read(path))

    def companions(self, path: Path) -> list[Path]:
        return [other for other in path.parent.glob("*.json") if not self.is_source(other)]

    def _folders(self) -> list[Path]:
        hosts = (*EDITORS, "Cursor", "Windsurf")
        return [app_folder(host) / "User" / "globalStorage" / self.extension for host in hosts]


class Cline(_Extension):
    name = "cline"
    label = "Cline"
    extension = "saoudrizwan.claude-dev"
    folder_variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", *APP_VARIABLES)
    mcp_names = ("@cline/",)
    program = "cline"

    def roots(self) -> list[Path]:
        return [folder_from("CLINE_SESSION_DATA_DIR", _data() / "sessions"), *super().roots()]

    def is_source(self, path: Path) -> bool:
        return path.name == _TASK or path.name.endswith(".messages.json")

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: tasks.read(path) if path.name == _TASK else sessions.read(path))

    def importer(self, path: Path, head: str) -> Client | None:
        return self if path.name == _TASK or re.search(r'"agent":\s*"(?:lead|subagent|teammate)"', head[:500]) else None

    def setup(self, pantheon: Launcher) -> Setup:
        folders = [_data(), *(folder for folder in self._folders() if folder.is_dir())]
        return Setup([mcp_entry(folder / "settings" / "cline_mcp_settings.json", pantheon) for folder in folders])

    def start_arguments(self, prompt: str) -> list[str]:
        return ["--tui", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--id", native_id]


class Roo(_Extension):
    name = "roo"
    label = "Roo Code"
    extension = "rooveterinaryinc.roo-cline"
    folder_variables = APP_VARIABLES

    def importer(self, path: Path, head: str) -> Client | None:
        return self if path.name == _TASK and path.with_name("history_item.json").exists() else None

    def setup(self, pantheon: Launcher) -> Setup:
        folders = existing_or_first(self._folders())
        return Setup([mcp_entry(folder / "settings" / "mcp_settings.json", pantheon) for folder in folders])


def _data() -> Path:
    return folder_from("CLINE_DATA_DIR", folder_from("CLINE_DIR", Path.home() / ".cline") / "data")
