"""Importing exports, session files and pasted conversations."""

import json
import subprocess
import zipfile

import pytest
from support import PANTHEON, run, stored

from pantheon_desktop import PantheonError


def chatgpt(current="b2", **more):
    def node(parent, role, text):
        message = {"author": {"role": role}, "create_time": 1_772_442_000.5, "content": {"parts": [text]}}
        return {"parent": parent, "message": message}

    nodes = {
        "q": ("root", "user", "Name it"),
        "b2": ("q", "assistant", "Second try"),
        "b1": ("q", "assistant", "First try"),
    }
    mapping = {"root": {"parent": None, "message": None}} | {name: node(*one) for name, one in (nodes | more).items()}
    return {"id": "c1", "title": "Naming", "current_node": current, "mapping": mapping}


def turns(app, imported):
    return [(turn.kind, turn.text, turn.abandoned) for turn in app.show(imported.sessions[0]).turns]


def zipped(path, **files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"export/{name.replace('_', '-')}.json", json.dumps(content))
    return path


def test_a_chatgpt_export_keeps_its_retries_and_adds_only_what_is_new(app, tmp_path):
    shards = {
        "conversations_000": [chatgpt()],
        "conversations_001": [{"id": "empty"}],
        "user": {"email": "private@home"},
    }
    first = app.import_file(zipped(tmp_path / "a.zip", **shards))
    assert (first.client, first.spaces) == ("chatgpt", ["inbox"])
    assert turns(app, first) == [
        ("prompt", "Name it", False),
        ("reply", "First try", True),
        ("reply", "Second try", False),
    ]
    later = app.import_file(
        zipped(tmp_path / "b.zip", conversations=[chatgpt("q2", q2=("b2", "user", "Thanks"))]), "other"
    )
    assert (later.turns, later.sessions, later.spaces) == (1, first.sessions, ["inbox"])
    assert turns(app, later) == [*turns(app, first)[:3], ("prompt", "Thanks", False)]
    assert b"private@home" not in stored(app)


@pytest.mark.parametrize(
    "save", [json.dumps, lambda value: "\ufeff" + json.dumps([value], indent=2).replace("\n", "\r\n")]
)
def test_a_claude_ai_conversation(app, tmp_path, save):
    asked = {
        "uuid": "m1",
        "sender": "human",
        "text": "Sum up \ud83c",
        "attachments": [{"extracted_content": "Minutes"}],
    }
    answered = {"uuid": "m2", "sender": "assistant", "text": "Short", "content": [{"type": "text", "text": "Short"}]}
    file = tmp_path / "chat.json"
    file.write_text(save({"uuid": "c2", "chat_messages": [asked, answered]}), encoding="utf-8")
    imported = app.import_file(file, "Notes")
    document, *said = turns(app, imported)
    assert (document[0], "Minutes" in document[1], imported.spaces) == ("injected", True, ["Notes"])
    assert said == [("prompt", "Sum up \ufffd", False), ("reply", "Short", False)]


def test_a_renamed_session_file_is_still_the_same_session(app, session, tmp_path):
    session.prompt("One")
    file = tmp_path / "download (1).jsonl"
    file.write_bytes(session.path.read_bytes())
    imported = app.import_file(file)
    assert (app.scan().turns, [view.id for view in app.sessions()]) == (0, imported.sessions)


@pytest.mark.parametrize(
    "text",
    [
        "User: Name it\nAssistant: Try this:\n```\nuser: root\n```",
        "\ufeffYou said:\r\nName it\r\n\r\nChatGPT said:\r\nTry this:\r\n```\r\nuser: root\r\n```\r\n",
        "**Human:**\u00a0Name it\n\n---\n\n**Claude**: Try this:\n```\nuser: root\n```",
        "## User\nName it\n## Gemini\nTry this:\n```\nuser: root\n```",
    ],
)
def test_a_pasted_conversation(app, text):
    first = app.import_text(text)
    assert turns(app, first) == [("prompt", "Name it", False), ("reply", "Try this:\n```\nuser: root\n```", False)]
    longer = app.import_text(f"{text}\n{text.removeprefix(chr(0xFEFF))}")
    assert (longer.sessions, longer.turns) == (first.sessions, 2)


@pytest.mark.parametrize(
    "reply", ["Use:\n  user: root\nNever as root.", "user: root\nmodel: gpt-4", "```py\nx=1```", "```py\nx=1"]
)
def test_what_a_reply_quotes_does_not_change_the_speaker(app, reply):
    imported = app.import_text(f"User: One\nAssistant: {reply}\nUser: Two\nAssistant:\n```sh\nls\n```")
    assert [text for _, text, _ in turns(app, imported)] == ["One", reply, "Two", "```sh\nls\n```"]


def test_two_conversations_that_open_alike_stay_apart(app):
    texts = {topic: f"User: hi\nAssistant: Hello!\nUser: About {topic}" for topic in ("tax", "health", "law")}
    assert [app.import_text(text, topic).spaces for topic, text in texts.items()] == [[topic] for topic in texts]
    again = [app.import_text(f"{text}\nAssistant: Well") for text in texts.values()]
    assert [(one.spaces, one.turns) for one in again] == [([topic], 1) for topic in texts]


def test_a_forgotten_inbox_takes_new_conversations(app):
    app.import_text("User: One")
    app.forget(space="inbox")
    assert app.import_text("User: Two").spaces == ["inbox"]
    with pytest.raises(PantheonError, match="forgotten"):
        app.import_text("User: One")


@pytest.mark.parametrize(("content", "cause"), [("User: café".encode("latin-1"), "UTF-8"), (b'[{"a": 1}]', "file")])
def test_standard_input_that_is_not_a_conversation(app, content, cause):
    result = subprocess.run([*PANTHEON, "import", "-"], input=content, capture_output=True, check=False)
    assert (cause in result.stderr.decode(), app.sessions()) == (True, [])


def test_standard_input(app):
    subprocess.run([*PANTHEON, "import", "-", "--space", "notes"], input="User: Größe?".encode(), check=True)
    assert [(view.space, view.title) for view in app.sessions()] == [("notes", "Größe?")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no conversations"),
        (b"Shopping list", "Start each message"),
        ("User: Größe".encode("utf-16"), "not UTF-8"),
        ("User: Größe".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 cut short", "damaged"),
        (json.dumps([chatgpt()]).encode()[:-30], "Nothing in file could be imported"),
        (b"\x89PNG\0\0", "not a ChatGPT"),
    ],
)
def test_what_cannot_be_imported_names_the_cause(app, tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    result = run("import", str(tmp_path / "file"))
    assert (result.returncode, cause in result.stderr, app.sessions()) == (1, True, []), result.stderr


def test_an_export_past_the_limit_is_refused_unread(app, tmp_path, monkeypatch):
    monkeypatch.setattr("pantheon_desktop.clients.chats.exports.MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(PantheonError, match="over the limit"):
        app.import_file(zipped(tmp_path / "a.zip", conversations=[chatgpt()]))


def test_exclusions_and_forgetting_apply(app, claude, configure):
    forgotten = app.import_text("User: One")
    app.forget(forgotten.sessions[0])
    claude.prompt("Private")
    configure("[capture]\nexclude = ['shop']")
    for again in (lambda: app.import_text("User: One"), lambda: app.import_file(claude.path)):
        with pytest.raises(PantheonError, match="excluded, or was forgotten"):
            again()
