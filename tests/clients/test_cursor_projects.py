"""Cursor 3 names a chat's project in the global database."""

import contextlib
import json

import apsw
import pytest

from pantheon_desktop.clients.folders import app_folder


def save_chat(workspace, *, in_its_row):
    """Save a chat whose workspace is named in the chat's own row, or else in the list of all chats."""
    user = app_folder("Cursor") / "User"
    for folder in ("globalStorage", "workspaceStorage/a1"):
        (user / folder).mkdir(parents=True)
    (user / "workspaceStorage/a1/workspace.json").write_text('{"folder": "file:///work/my%20shop"}')

    chat = {"fullConversationHeadersOnly": [{"bubbleId": "b"}]}
    header = {"composerId": "chat"}
    if in_its_row:
        chat["workspaceIdentifier"] = workspace
    else:
        header["workspaceIdentifier"] = workspace

    tables = {
        "cursorDiskKV": {"composerData:chat": chat, "bubbleId:chat:b": {"bubbleId": "b", "type": 1, "text": "Hello"}},
        "ItemTable": {"composer.composerHeaders": {"allComposers": [header]}},
    }
    with contextlib.closing(apsw.Connection(str(user / "globalStorage/state.vscdb"))) as db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE {table}(key TEXT UNIQUE, value BLOB)")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", [(key, json.dumps(row)) for key, row in rows.items()])


@pytest.mark.parametrize("in_its_row", [False, True])
@pytest.mark.parametrize(
    "workspace",
    [
        {"id": "gone", "uri": {"scheme": "file", "path": "/work/my shop"}},
        {"uri": {"external": "file:///work/my%20shop"}},
        {"configPath": {"path": "/work/my shop/all.code-workspace"}},
        {"id": "a1"},
    ],
)
def test_a_chat_is_in_its_project(app, workspace, in_its_row):
    save_chat(workspace, in_its_row=in_its_row)
    app.scan()
    assert [(session.cwd, session.space) for session in app.sessions()] == [("/work/my shop", "my shop")]


def test_a_chat_of_an_excluded_project_is_not_archived(app, configure):
    configure("[capture]\nexclude = ['/work/my shop']")
    save_chat({"id": "a1"}, in_its_row=False)
    app.scan()
    assert app.sessions() == []
