"""Finds the chat files of VS Code and the editors built from it, and describes how to connect them."""

import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.adapters.vscode.sessions import CHAT_FOLDERS, read_session
from pantheon_desktop.clients.folders import APP_FOLDER_VARIABLES, VSCODE_EDITIONS, app_folder, existing_or_first
from pantheon_desktop.clients.parsing.documents import document_part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import Change, PantheonCommand, Setup, mcp_entry, slash_command_files

# Where chats are, below an editor's `User` folder.
_STORAGE_FOLDERS = (
    "workspaceStorage",
    "globalStorage/emptyWindowChatSessions",
    "globalStorage/transferredChatSessions",
)
_PATCH_LOG_START = re.compile(r'\{"kind": ?0,')
_HEADER_CHARACTERS = 2000


class VsCode(Client):
    """The adapter for VS Code's Copilot Chat."""

    name = "vscode"
    label = "VS Code Copilot Chat"
    revision = 2
    folder_variables = APP_FOLDER_VARIABLES

    def roots(self) -> list[Path]:
        return [app_folder(editor) / "User" / storage for editor in VSCODE_EDITIONS for storage in _STORAGE_FOLDERS]

    def may_hold_sources(self, folder: Path) -> bool:
        return folder.parent.name == "workspaceStorage" or folder.name in CHAT_FOLDERS

    def is_source(self, path: Path) -> bool:
        return path.parent.name in CHAT_FOLDERS and path.suffix in (".json", ".jsonl")

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: read_session(path))

    def importer_for(self, path: Path, head: str) -> Client | None:
        header = head[:_HEADER_CHARACTERS]
        is_document = '"responderUsername"' in header or '"initialLocation"' in header
        return self if is_document or _PATCH_LOG_START.match(head) else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        servers: list[Change] = []
        prompts: list[Change] = []
        for editor_folder in existing_or_first([app_folder(editor) for editor in VSCODE_EDITIONS]):
            user_folder = editor_folder / "User"
            servers.append(mcp_entry(user_folder / "mcp.json", pantheon, "servers", type="stdio"))
            prompts += slash_command_files(user_folder / "prompts", "see my message", ".prompt.md")
        return Setup(servers + prompts)
