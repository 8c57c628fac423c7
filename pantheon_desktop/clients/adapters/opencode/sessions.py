"""Loads OpenCode's sessions from its database or from an export.

The database also holds the user's logins, so only the tables of conversations are read. A session's rows are put
into the shape of an export, and both are then parsed alike:

    {"info": {"id": "ses_1", "directory": "/work/shop", "title": "Orders"},
     "messages": [{"info": {"id": "msg_1", "role": "user"}, "parts": [{"id": "prt_1", "type": "text", "text": "Hi"}]}]}
"""

from collections import defaultdict
from pathlib import Path

import apsw

from pantheon_desktop.clients.adapters.opencode.messages import session_entries
from pantheon_desktop.clients.parsing.content import decode_if_json, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.documents import Document, FormatError, open_client_database, read_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity

_SELECT_VERSIONS = """
SELECT id, concat_ws('/', time_updated,
    (SELECT count(*) || '/' || max(time_updated) FROM message WHERE session_id = s.id),
    (SELECT count(*) || '/' || max(time_updated) FROM part WHERE session_id = s.id))
FROM session s ORDER BY time_updated DESC
"""
_SELECT_SESSION = "SELECT parent_id, directory, title FROM session WHERE id = ?"
_SELECT_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_SELECT_PARTS = "SELECT message_id, id, data FROM part WHERE session_id = ? ORDER BY id"

_PLACEHOLDER_TITLES = ("New session - ", "Child session - ")


def session_versions(path: Path) -> list[tuple[str, str]]:
    """Return the id of each session in a database, newest first, with a version that changes when the session does.

    Raises FormatError if the database is laid out in a way that is not understood.
    """
    with open_client_database(path) as db:
        versions = list(db.execute(_SELECT_VERSIONS))
        if _has_moved_its_messages(db):
            raise FormatError("its messages are in another table")
    return versions


def read_session(path: Path, session_id: str) -> Document | None:
    """Read a session from a database. Return None if the session has been deleted."""
    with open_client_database(path) as db:
        session_row = db.execute(_SELECT_SESSION, (session_id,)).get
        message_rows = list(db.execute(_SELECT_MESSAGES, (session_id,)))
        part_rows = list(db.execute(_SELECT_PARTS, (session_id,)))
    if not session_row:
        return None

    parts_by_message = defaultdict(list)
    for message_id, part_id, data in part_rows:
        parts_by_message[message_id].append(_row_object(part_id, data))
    messages = [
        {"info": _row_object(message_id, data), "parts": parts_by_message[message_id]}
        for message_id, data in message_rows
    ]

    parent_id, directory, title = session_row
    info = {"id": session_id, "parentID": parent_id, "directory": directory, "title": title}
    return _document(path, {"info": info, "messages": messages})


def read_export(path: Path) -> Document:
    """Read a session that OpenCode exported as JSON."""
    return _document(path, read_json(path))


def _has_moved_its_messages(db: apsw.Connection) -> bool:
    """Return whether the messages are in the table `session_message`, which is not read, and none are in `message`."""
    if db.execute("SELECT 1 FROM message LIMIT 1").get or not db.table_exists(None, "session_message"):
        return False
    return bool(db.execute("SELECT 1 FROM session_message LIMIT 1").get)


def _row_object(row_id: str, data: str) -> Json:
    """Return a row's JSON with its id added. Data that is not an object is wrapped in one, so that it is kept."""
    fields = decode_if_json(data)
    if not isinstance(fields, dict):
        fields = {"data": data}
    return {**fields, "id": row_id}


def _document(path: Path, export: Json) -> Document:
    """Turn a session in the shape of an export into a document."""
    info = export["info"]
    identity = Identity(
        info["id"], str_or_empty(info.get("directory")), parent=str_or_empty(info.get("parentID")) or None
    )
    entries = session_entries(path, objects_in(export["messages"]), is_subagent=bool(identity.parent))

    closing_entry = Entry()
    title = str_or_empty(info.get("title"))
    if not title.startswith(_PLACEHOLDER_TITLES):
        closing_entry.facts["title"] = title
    return Document(identity, [*entries, closing_entry])
