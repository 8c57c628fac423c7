"""Gemini CLI's chats have only a hash of their project's folder, so the folder is found in the opening context."""

import hashlib
import json

import pytest


def save_chat(home, folder, workspace_folders, *, context_in_set=True):
    """Save a chat that ran in `folder`, with no `.project_root` file and no other mention of a path."""
    listing = "".join(f"  - {workspace_folder}\n" for workspace_folder in workspace_folders)
    text = f"<session_context>\n- **Workspace Directories:**\n{listing}- **Directory Structure:**\n</session_context>"
    context = {"id": "m0", "type": "user", "content": [{"text": text}]}
    records = [
        {"sessionId": "chat", "projectHash": hashlib.sha256(folder.encode()).hexdigest()},
        {"$set": {"messages": [context]}} if context_in_set else context,
        {"id": "m1", "type": "user", "content": [{"text": "Build it"}]},
    ]

    path = home / ".gemini/tmp/project/chats/session-1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("context_in_set", [False, True])
@pytest.mark.parametrize("folder", ["/work/my shop", "C:\\work\\shop"])
def test_a_chat_is_in_the_workspace_folder_that_has_its_hash(app, home, folder, context_in_set):
    save_chat(home, folder, ["/work/library", folder], context_in_set=context_in_set)
    app.scan()
    assert [session.cwd for session in app.sessions()] == [folder]


def test_a_workspace_folder_with_another_hash_is_not_taken(app, home):
    save_chat(home, "/work/shop", ["/work/library"])
    app.scan()
    assert [session.cwd for session in app.sessions()] == [""]


def test_a_chat_of_an_excluded_project_is_not_archived(app, home, configure):
    configure("[capture]\nexclude = ['/work/shop']")
    save_chat(home, "/work/shop", ["/work/shop"])
    app.scan()
    assert app.sessions() == []
