"""Finds OpenCode's database, and describes how to connect and start OpenCode."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.adapters.opencode.sessions import read_export, read_session, session_versions
from pantheon_desktop.clients.folders import path_from_env
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.documents import document_part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import PantheonCommand, Setting, Setup, extension_file, slash_command_files

_DATABASE_PATTERN = "opencode*.db"  # Each release channel has a database of its own.
# {"info": {"id": "ses_
_EXPORT_START = re.compile(r'\{\s*"info":\s*\{\s*"id":\s*"ses_')
_HOOK_CONTEXT_BYTES = 16_000


class OpenCode(Client):
    """The adapter for OpenCode. Its hook events come from a plug-in that `setup` installs."""

    name = "opencode"
    label = "OpenCode"
    revision = 2
    folder_variables = ("OPENCODE_DB", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
    mcp_names = ("opencode",)
    program = "opencode"
    hooks = Hooks(
        {"start": "start", "prompt": "prompt"},
        max_context_bytes=_HOOK_CONTEXT_BYTES,
        announces_compaction=False,
        keeps_start_context=False,
    )

    def roots(self) -> list[Path]:
        return [_database_path().parent]

    def may_hold_sources(self, folder: Path) -> bool:
        return False

    def is_source(self, path: Path) -> bool:
        return path.name == _database_path().name or path.match(_DATABASE_PATTERN)

    def holds_many_sessions(self, path: Path) -> bool:
        return path.suffix != ".json"

    def parts(self, path: Path) -> Iterator[Part]:
        if not self.holds_many_sessions(path):
            yield document_part(lambda: read_export(path))
            return
        for session_id, version in session_versions(path):
            yield document_part(partial(read_session, path, session_id), session_id, version)

    def importer_for(self, path: Path, head: str) -> Client | None:
        is_export = path.suffix == ".json" and _EXPORT_START.match(head)
        return self if is_export or path.match(_DATABASE_PATTERN) else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        folder = _config_folder()
        config = folder / "opencode.jsonc"
        if not config.exists():
            config = folder / "opencode.json"

        return Setup(
            [
                Setting(config, ("mcp", "pantheon"), {"type": "local", "command": [*pantheon, "mcp"]}),
                extension_file(folder / "plugins" / "pantheon.js", "opencode.js", pantheon),
                *slash_command_files(folder / "commands", "$ARGUMENTS"),
            ]
        )

    def skills_folder(self) -> Path | None:
        return _config_folder() / "skills"

    def start_arguments(self, prompt: str) -> list[str]:
        return ["--prompt", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--session", native_id]


def _config_folder() -> Path:
    return path_from_env("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"


def _database_path() -> Path:
    """Return the database's path. `OPENCODE_DB` may be absolute, or relative to the data folder."""
    data_folder = path_from_env("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    return data_folder / path_from_env("OPENCODE_DB", Path("opencode.db"))
