"""Reads the database in which Cursor's command line keeps one chat.

The table `blobs` holds each message as JSON, under its SHA-256. A root blob, which is a protobuf, lists the messages.
The table `meta` holds the hex of a JSON object that names the root:

    {"name": "Orders", "latestRootBlobId": "9f86d081..."}
"""

import re
from pathlib import Path

import apsw

from pantheon_desktop.clients.adapters.cursor.agent_messages import message_entries
from pantheon_desktop.clients.folders import utf8_stem
from pantheon_desktop.clients.parsing.content import decode_if_json, str_or_empty
from pantheon_desktop.clients.parsing.documents import Document, open_client_database
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity

# Field 1 of the root's protobuf, with a length of 32 and then a message's SHA-256.
_MESSAGE_HASH = re.compile(rb"\x0a\x20(.{32})", re.DOTALL)
_WORKSPACE_LINE = re.compile(r"Workspace Path: (.+)")
_MESSAGES_SEARCHED_FOR_WORKSPACE = 3


def chat_version(path: Path) -> str:
    """Return the chat's metadata as it is stored. It names the root blob, so it changes whenever the chat does."""
    with open_client_database(path) as db:
        return str(db.execute("SELECT value FROM meta WHERE key = '0'").get)


def read_chat(path: Path) -> Document:
    """Read the chat in a database, without its system prompt."""
    metadata = decode_if_json(bytes.fromhex(chat_version(path)).decode())
    with open_client_database(path) as db:
        messages = _read_messages(db, metadata["latestRootBlobId"])

    identity = Identity(utf8_stem(path.parent), _find_cwd(messages))
    closing_entry = Entry(facts={"title": str_or_empty(metadata.get("name"))})
    return Document(identity, [*message_entries(identity, messages, path), closing_entry])


def _read_messages(db: apsw.Connection, root_id: str) -> list[Json]:
    root = _read_blob(db, root_id)
    messages = []
    position = 0
    while field := _MESSAGE_HASH.match(root, position):
        message = decode_if_json(_read_blob(db, field[1].hex()).decode(errors="replace"))
        if isinstance(message, dict) and message.get("role") != "system":
            messages.append(message)
        position = field.end()
    return messages


def _read_blob(db: apsw.Connection, blob_id: str) -> bytes:
    return db.execute("SELECT data FROM blobs WHERE id = ?", (blob_id,)).get or b""


def _find_cwd(messages: list[Json]) -> str:
    """Return the folder that the client named to the model in an opening message, or an empty string."""
    for message in messages[:_MESSAGES_SEARCHED_FOR_WORKSPACE]:
        if line := _WORKSPACE_LINE.search(str_or_empty(message.get("content"))):
            return line[1].strip()
    return ""
