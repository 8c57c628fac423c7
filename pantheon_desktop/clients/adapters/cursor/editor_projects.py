"""Works out which project folder each chat in Cursor's editor belongs to."""

import contextlib
import re
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import apsw

from pantheon_desktop.clients.adapters.vscode.workspaces import strip_slash_before_drive, uri_path, workspace_folder
from pantheon_desktop.clients.parsing.content import decode_if_json, get_nested, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.documents import FormatError, open_client_database
from pantheon_desktop.clients.parsing.jsonl import Json

# A workspace's id is used as a folder's name, so it must not be able to lead anywhere else.
_WORKSPACE_ID = re.compile(r"[\w-]+")


class ProjectFinder:
    """Finds the project folders of the chats in the editor's global database."""

    def __init__(self, global_database: Path) -> None:
        self._global_database = global_database
        self._workspace_storage = global_database.parent.parent / "workspaceStorage"

    def find_folder(self, chat_id: str, chat: Json | None, bubbles: list[Json]) -> str:
        """Return a chat's folder, or an empty string.

        The chat's own row is tried first, then the editor's lists of chats, and then the chat's messages.
        """
        return self._workspace_of(chat) or self._listed_folders.get(chat_id) or _folder_named_in(bubbles)

    @cached_property
    def _listed_folders(self) -> dict[str, str]:
        """The folder of each chat that the editor lists, by the chat's id. This opens every workspace's database."""
        folders: dict[str, str] = {}

        # Before Cursor 3, each workspace lists its own chats.
        for workspace_database in self._workspace_storage.glob("*/state.vscdb"):
            with contextlib.suppress(FormatError, OSError):
                folder = workspace_folder(workspace_database.parent)
                for chat in _listed_chats(workspace_database, "composer.composerData"):
                    folders[str_or_empty(chat.get("composerId"))] = folder

        # Cursor 3 lists all chats in the global database.
        for chat in _listed_chats(self._global_database, "composer.composerHeaders"):
            if folder := self._workspace_of(chat):
                folders[str_or_empty(chat.get("composerId"))] = folder
        return folders

    def _workspace_of(self, chat: Json | None) -> str:
        """Return the folder that a chat's `workspaceIdentifier` stands for, or an empty string.

        {"workspaceIdentifier": {"id": "a1", "uri": {"scheme": "file", "path": "/work/shop"}}}
        """
        workspace = get_nested(chat, "workspaceIdentifier")
        if folder := _path_in(get_nested(workspace, "uri")):
            return folder
        if workspace_file := _path_in(get_nested(workspace, "configPath")):  # A workspace of several folders.
            return str(PurePosixPath(workspace_file).parent)

        workspace_id = str_or_empty(get_nested(workspace, "id"))
        if _WORKSPACE_ID.fullmatch(workspace_id):
            with contextlib.suppress(FormatError, OSError):
                return workspace_folder(self._workspace_storage / workspace_id)
        return ""


def decode_value(stored: str | bytes | None) -> Json | None:
    """Return the JSON object in a value of the editor's databases, or None if the value holds no object."""
    text = stored.decode(errors="replace") if isinstance(stored, bytes) else stored
    value = decode_if_json(text)
    return value if isinstance(value, dict) else None


def _listed_chats(path: Path, key: str) -> list[Json]:
    """Return the chats that a database lists under a key. A database that cannot be read lists none."""
    with contextlib.suppress(FormatError, OSError, apsw.Error), open_client_database(path) as db:
        listing = decode_value(db.execute("SELECT value FROM ItemTable WHERE key = ?", (key,)).get)
        return objects_in(get_nested(listing, "allComposers"))
    return []


def _folder_named_in(bubbles: list[Json]) -> str:
    """Return the first project folder that a message names, or an empty string."""
    for bubble in bubbles:
        uri = bubble.get("workspaceProjectDir")
        if not uri:
            uri = next(iter(bubble.get("workspaceUris") or ()), "")
        if folder := _path_in(uri):
            return folder
    return ""


def _path_in(uri: Any) -> str:
    """Return the path in a URI, which the editor stores as text or as an object.

    "file:///work/my%20shop"
    {"external": "file:///work/my%20shop", "path": "/work/my shop", "fsPath": "/work/my shop"}
    """
    path = str_or_empty(get_nested(uri, "path"))
    if not path:
        text = str_or_empty(uri) or str_or_empty(get_nested(uri, "external"))
        path = uri_path(text) if "://" in text else unquote(text)
    return strip_slash_before_drive(path) or str_or_empty(get_nested(uri, "fsPath"))
