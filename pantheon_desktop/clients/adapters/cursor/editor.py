"""The chats in the editor's database, which also holds the user's login."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import apsw

from pantheon_desktop.clients.adapters.cursor.turns import ACTIONS, add_plan, from_the_user
from pantheon_desktop.clients.adapters.vscode import workspace_folder
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    parsed,
    string,
)
from pantheon_desktop.clients.parsing.documents import Document, FormatError, database, part
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import Entry, Identity, Part
from pantheon_desktop.core.records import Turn

# By range, which uses the index. The database is often gigabytes.
_BUBBLES = "FROM cursorDiskKV WHERE key >= 'bubbleId:' || {0} || ':' AND key < 'bubbleId:' || {0} || ';'"
_VERSIONS = f"""
SELECT substr(c.key, 14), concat_ws('/', c.rowid, octet_length(c.value),
    (SELECT concat_ws('/', count(*), max(rowid), total(octet_length(value))) {_BUBBLES.format("substr(c.key, 14)")}))
FROM cursorDiskKV c WHERE c.key >= 'composerData:' AND c.key < 'composerData;' ORDER BY c.rowid DESC
"""
_USER = 1


def chats(path: Path) -> Iterator[Part]:
    with database(path) as db:
        versions = list(db.execute(_VERSIONS))
    folders = functools.cache(lambda: _folders(path))
    for chat, version in versions:
        yield part(functools.partial(_read, path, chat, folders), chat, version)


def has_chat(path: Path, chat: str) -> bool:
    with contextlib.suppress(FormatError), database(path) as db:
        return bool(db.execute(f"SELECT 1 {_BUBBLES.format('?1')} LIMIT 1", (chat,)).get)
    return False


def _read(path: Path, chat: str, folders: Callable[[], dict[str, str]]) -> Document | None:
    with database(path) as db:
        about = _value(db.execute("SELECT value FROM cursorDiskKV WHERE key = ?", (f"composerData:{chat}",)).get)
        rows = list(db.execute(f"SELECT key, value {_BUBBLES.format('?1')}", (chat,)))
    stored = {key.rpartition(":")[2]: _value(value) for key, value in rows}
    order = [string(header.get("bubbleId")) for header in objects(at(about, "fullConversationHeadersOnly"))]
    if stored and not (order or at(about, "fullConversationHeadersOnly") == [] or about is None):
        raise FormatError("a chat does not list its messages")
    bubbles = objects([stored.get(name) for name in order]) or objects(at(about, "conversation"))
    generating = at(about, "generatingBubbleIds") or ()
    bubbles = list(itertools.takewhile(lambda bubble: bubble.get("bubbleId") not in generating, bubbles))
    if not bubbles:
        return None
    cwd = _workspace_of(about, path) or folders().get(chat) or _folder_named_in(bubbles)
    start = moment(at(about, "createdAt"))
    entries = [entry for bubble in bubbles for entry in _entries(bubble, start)]
    facts: dict[str, str | int] = {"title": string(at(about, "name"))}
    facts |= {"tokens": count(at(about, "contextTokensUsed")), "window": count(at(about, "contextTokenLimit"))}
    return Document(Identity(chat, cwd), [*entries, Entry(facts=facts)])


def _entries(bubble: Json, start: datetime | None) -> Iterator[Entry]:
    key, time = string(bubble.get("bubbleId")), moment(bubble.get("createdAt")) or start
    text, thought = string(bubble.get("text") or bubble.get("rawText")), string(at(bubble, "thinking", "text"))
    said = from_the_user(text) if bubble.get("type") == _USER else Turn(kind="reply", text=text)
    facts: dict[str, str | int] = {"model": string(at(bubble, "modelInfo", "modelName"))}
    yield Entry(
        key=key, content=[thought, text], turns=[Turn(kind="thinking", text=thought), said], time=time, facts=facts
    )
    tool = bubble.get("toolFormerData") or {}
    if (name := string(at(tool, "name"))) and (tool.get("result") or tool.get("status") != "loading"):
        entry = Entry(key=f"{key}/tool", content=name, time=time)
        with keeping_the_misshapen(tool, entry):
            arguments, result = parsed(tool.get("rawArgs") or tool.get("params")), parsed(tool.get("result"))
            output = as_text(at(result, "output") or at(result, "contents") or result or tool.get("error") or "")
            failed = tool.get("status") == "error" or bool(at(result, "exitCodeV2") or at(result, "exitCode"))
            call = tool_call(name, ACTIONS.get(name, ""), key, arguments)
            add_plan(call, arguments)
            entry.turns = [call]
            if tool.get("userDecision") == "rejected":
                refused = (details.refusal(),)
                entry.turns.append(Turn(kind="tool_result", text=output, call=key, failed=True, details=refused))
            elif output or failed:
                entry.turns.append(Turn(kind="tool_result", text=output, call=key, failed=failed))
        yield entry


def _folders(path: Path) -> dict[str, str]:
    """Return each chat's folder. Cursor 3 lists all chats in this database. Before, each project listed its own."""
    folders: dict[str, str] = {}
    for store in _workspaces(path).glob("*/state.vscdb"):
        with contextlib.suppress(FormatError, OSError):
            folder = workspace_folder(store.parent)
            folders |= {string(chat.get("composerId")): folder for chat in _listed(store, "composer.composerData")}
    for chat in _listed(path, "composer.composerHeaders"):
        if folder := _workspace_of(chat, path):
            folders[string(chat.get("composerId"))] = folder
    return folders


def _listed(store: Path, key: str) -> list[Json]:
    with contextlib.suppress(FormatError, OSError, apsw.Error), database(store) as db:
        return objects(at(_value(db.execute("SELECT value FROM ItemTable WHERE key = ?", (key,)).get), "allComposers"))
    return []


def _workspaces(path: Path) -> Path:
    return path.parent.parent / "workspaceStorage"


def _workspace_of(chat: Json | None, path: Path) -> str:
    """Return the folder that a chat's `workspaceIdentifier` stands for: by its address, or else by its id."""
    workspace = at(chat, "workspaceIdentifier")
    if folder := _path_in(at(workspace, "uri")):
        return folder
    if file := _path_in(at(workspace, "configPath")):  # A workspace of several folders.
        return str(PurePosixPath(file).parent)
    name = string(at(workspace, "id"))
    if re.fullmatch(r"[\w-]+", name):
        with contextlib.suppress(FormatError, OSError):
            return workspace_folder(_workspaces(path) / name)
    return ""


def _folder_named_in(bubbles: list[Json]) -> str:
    named = (
        at(bubble, "workspaceProjectDir") or next(iter(bubble.get("workspaceUris") or ()), "") for bubble in bubbles
    )
    return next(filter(None, map(_path_in, named)), "")


def _path_in(uri: Any) -> str:
    """Return the path of an address, which the editor stores as text or in parts."""
    text = string(uri) or string(at(uri, "external"))
    path = string(at(uri, "path")) or unquote(urlsplit(text).path if "://" in text else text)
    return re.sub("^/(?=[a-zA-Z]:)", "", path) or string(at(uri, "fsPath"))


def _value(stored: str | bytes | None) -> Any:
    value = parsed(stored.decode(errors="replace") if isinstance(stored, bytes) else stored)
    return value if isinstance(value, dict) else None
