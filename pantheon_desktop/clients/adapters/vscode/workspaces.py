"""Finds the project folder of a workspace in VS Code, or in an editor built from it such as Cursor."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pantheon_desktop.clients.parsing.content import get_nested, str_or_empty
from pantheon_desktop.clients.parsing.documents import read_optional_json

_SLASH_BEFORE_DRIVE = re.compile("^/(?=[a-zA-Z]:)")


def workspace_folder(storage: Path) -> str:
    """Return the project folder that a folder in `workspaceStorage` stands for, or an empty string.

    Its `workspace.json` names the project, or the file that describes a workspace of several folders:

        {"folder": "file:///work/my%20shop"}
        {"workspace": "file:///work/all.code-workspace"}
    """
    workspace = read_optional_json(storage / "workspace.json")
    if folder := uri_path(str_or_empty(get_nested(workspace, "folder"))):
        return strip_slash_before_drive(folder)
    if workspace_file := uri_path(str_or_empty(get_nested(workspace, "workspace"))):
        return strip_slash_before_drive(str(PurePosixPath(workspace_file).parent))
    return ""


def uri_path(uri: str) -> str:
    """Return the decoded path of a URI."""
    return unquote(urlsplit(uri).path)


def strip_slash_before_drive(path: str) -> str:
    """Turn a URI's form of a Windows path, `/c:/work`, into `c:/work`. Leave any other path as it is."""
    return _SLASH_BEFORE_DRIVE.sub("", path)
