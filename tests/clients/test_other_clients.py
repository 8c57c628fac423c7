"""Clients without recordings, written here from their formats' descriptions, and what databases add."""

import contextlib
import hashlib
import json
import shutil
from pathlib import Path

import apsw
import pytest
from support import eventually, run, stored, texts

from pantheon_desktop.app.daemon.watcher import Pace
from pantheon_desktop.clients.folders import app_folder

RECORDINGS = Path(__file__).parents[1] / "recordings"
NOW = 1_772_442_000_000


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(value if isinstance(value, str) else json.dumps(value) + "\n" for value in values))
    return path


def scanned_turns(app, name):
    app.scan()
    return [(turn.kind, turn.text) for turn in app.show(name).turns if not turn.abandoned]


@contextlib.contextmanager
def open_database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(apsw.Connection(str(path))) as db:
        yield db


@pytest.fixture
def opencode(home):
    shutil.copytree(RECORDINGS / "opencode" / "home", home, dirs_exist_ok=True)
    with open_database(home / ".local/share/opencode/opencode.db") as db:
        db.pragma("journal_mode", "wal")
        yield db


def add_to_opencode(db, name, message, part):
    [(session,)] = db.execute("SELECT id FROM session WHERE title = 'Scripted session'")
    [(time,)] = db.execute("SELECT max(time_updated) + 1000 FROM part")
    message = json.dumps({"time": {"created": time}} | message)
    db.execute("INSERT OR REPLACE INTO message VALUES (?, ?, ?, ?, ?)", (name, session, time, time, message))
    db.execute(
        "INSERT OR REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?)", (name, name, session, time, time, json.dumps(part))
    )
    return session


def test_only_the_conversation_is_taken_from_a_database_and_it_is_not_changed(app, home, opencode):
    opencode.execute("CREATE TABLE logins AS SELECT 'the-users-own-login' AS secret")
    opencode.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    before = (home / ".local/share/opencode/opencode.db").read_bytes()
    assert app.scan().turns
    assert (home / ".local/share/opencode/opencode.db").read_bytes() == before
    assert b"the-users-own-login" not in stored(app)
    assert list(app.paths()["originals"][0].glob("*.zst")) == []
    assert app.scan().read == 0


def test_a_row_in_the_write_ahead_log_is_noticed(app, opencode):
    watcher = app.watch(lambda status: None)
    watcher.pace = Pace(gather=0.01, tick=0.05, rescan=3600, poll=3600)
    watcher.start()
    try:
        eventually(lambda: len(app.sessions(subagents=True)) == 3)
        add_to_opencode(opencode, "new", {"role": "user"}, {"type": "text", "text": "Only in the log"})
        assert eventually(lambda: app.search("Only in the log").hits)
    finally:
        watcher.stop()


def test_a_reply_that_is_still_streaming_is_archived_once_it_is_whole(app, opencode):
    for text, time in (("Half a", {"start": 1}), ("Half a reply, and the rest", {"start": 1, "end": 2})):
        session = add_to_opencode(opencode, "new", {"role": "assistant"}, {"type": "text", "text": text, "time": time})
        app.scan()
    assert [turn.text for turn in app.show(session).turns if "Half" in turn.text] == ["Half a reply, and the rest"]


def test_a_busy_database_is_read_later_without_complaint(app, opencode):
    opencode.pragma("journal_mode", "delete")
    opencode.execute("BEGIN EXCLUSIVE")
    assert (app.catch_up().skipped, app.sessions()) == ([], [])
    opencode.execute("COMMIT")
    assert app.catch_up().turns


@pytest.mark.parametrize(
    "change", ["ALTER TABLE part RENAME TO piece", "UPDATE part SET data = json_object('type', 'novel', 'body', data)"]
)
def test_a_new_format_is_a_warning(app, opencode, change):
    opencode.execute(change)
    app.scan()
    assert [problem.severity for problem in app.problems() if "OpenCode may have a new format" in problem.title] == [
        "warning"
    ]


def test_a_file_caught_half_written_leaves_no_trace(app, home):
    shutil.copytree(RECORDINGS / "cline" / "home", home, dirs_exist_ok=True)
    file = next(home.rglob("1*.messages.json"))
    whole = file.read_bytes()
    file.write_bytes(whole[:9000])
    app.scan()
    file.write_bytes(whole)
    assert app.scan().turns
    assert app.problems() == []


@pytest.fixture
def cursor():
    user = app_folder("Cursor") / "User"
    write(user / "workspaceStorage/a1/workspace.json", {"folder": "file:///work/my%20shop"})
    with open_database(user / "workspaceStorage/a1/state.vscdb") as db:
        db.execute("CREATE TABLE ItemTable(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        listed = json.dumps({"allComposers": [{"composerId": "chat-1"}]})
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listed,))
    with open_database(user / "globalStorage/state.vscdb") as db:
        db.execute("CREATE TABLE cursorDiskKV(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:broken', '{'), ('composerData:null', NULL)")

        def save(**bubbles):
            chat = {"name": "Orders", "createdAt": NOW, "contextTokensUsed": 9000, "contextTokenLimit": 272_000}
            rows = {f"bubbleId:chat-1:{name}": {"bubbleId": name, **bubble} for name, bubble in bubbles.items()}
            rows["composerData:chat-1"] = chat | {"fullConversationHeadersOnly": [{"bubbleId": n} for n in bubbles]}
            db.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", [(k, json.dumps(v)) for k, v in rows.items()])

        yield save


def test_cursors_editor(app, home, cursor):
    tool = {
        "name": "run_terminal_cmd",
        "params": '{"command": "make"}',
        "result": '{"output": "No rule", "exitCode": 2}',
    }
    bubbles = {
        "z": {"type": 1, "text": "Build it"},
        "a": {"type": 2, "thinking": {"text": "Hm"}, "toolFormerData": tool},
    }
    cursor(**bubbles, old={"type": 1, "text": "Rewound"})
    write(home / ".cursor/projects/work/agent-transcripts/chat-1.txt", "user:\n<user_query>Build it</user_query>\n")
    app.scan()
    cursor(**bubbles, new={"type": 1, "rawText": "Try again"})
    expected = [("prompt", "Build it"), ("thinking", "Hm"), ("tool_call", "make"), ("tool_result", "No rule")]
    assert scanned_turns(app, "chat-1") == [*expected, ("prompt", "Try again")]
    assert texts(app, "chat-1", "prompt", abandoned=True) == ["Rewound"]
    [view] = app.sessions()
    assert (view.cwd, view.title, view.context_tokens, view.context_window) == (
        "/work/my shop",
        "Orders",
        9000,
        272_000,
    )


@pytest.mark.parametrize("form", ["jsonl", "txt", "store"])
def test_cursors_agent(app, home, form):
    project = home / "my-shop"
    project.mkdir()
    folder = home / ".cursor/projects" / "-".join(project.parts[1:]).replace("_", "-") / "agent-transcripts"
    asked = "<rules>Be brief</rules>\n<user_query>\nBuild it\n</user_query>"
    if form == "jsonl":
        reply = [
            {"type": "text", "text": "Building."},
            {"type": "tool_use", "name": "Shell", "input": {"command": "make"}},
        ]
        rows = [{"role": "user", "message": {"content": asked}}, {"role": "assistant", "message": {"content": reply}}]
        write(folder / "chat-2/chat-2.jsonl", *rows, {"type": "turn_ended"})
    elif form == "txt":
        write(folder / "chat-2.txt", f"user:\n{asked}\n\nassistant:\nBuilding.\n[Tool call] Shell\n  command: make\n")
    else:
        call = {"type": "tool-call", "toolName": "Shell", "args": {"command": "make"}}
        messages = [("system", "Vendor text"), ("user", f"Workspace Path: {project}\n{asked}")]
        messages.append(("assistant", [{"type": "text", "text": "Building."}, call]))
        blobs = [json.dumps({"role": role, "content": content}).encode() for role, content in messages]
        blobs.append(b"".join(b"\x0a\x20" + hashlib.sha256(blob).digest() for blob in blobs))
        with open_database(home / ".cursor/chats/ab/chat-2/store.db") as db:
            db.execute("CREATE TABLE meta(key, value); CREATE TABLE blobs(id, data)")
            db.executemany("INSERT INTO blobs VALUES (?, ?)", [(hashlib.sha256(b).hexdigest(), b) for b in blobs])
            about = json.dumps({"latestRootBlobId": hashlib.sha256(blobs[-1]).hexdigest()})
            db.execute("INSERT INTO meta VALUES ('0', ?)", (about.encode().hex(),))
    context, *rest = scanned_turns(app, "chat-2")
    assert (context[0], rest) == ("injected", [("prompt", "Build it"), ("reply", "Building."), ("tool_call", "make")])
    assert app.sessions()[0].cwd == str(project)


def test_vs_codes_patch_log(app):
    storage = app_folder("Code") / "User/workspaceStorage/a1"
    write(storage / "workspace.json", {"folder": "file:///c%3A/work/shop"})
    request = {
        "requestId": "r1",
        "timestamp": NOW,
        "message": {"text": "Build it"},
        "response": [],
        "modelState": {"value": 0},
    }
    reference = {"kind": "inlineReference", "inlineReference": {"path": "/work/shop/Makefile"}}
    log = [
        {"kind": 0, "v": {"sessionId": "chat-3", "requests": [], "inputState": {"inputText": "A draft"}}},
        {"kind": 2, "k": ["requests"], "v": [request]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "I re"}]},
    ]
    file = write(storage / "chatSessions/chat-3.jsonl", *log)
    assert scanned_turns(app, "chat-3") == [("prompt", "Build it")]
    log += [
        {
            "kind": 2,
            "k": ["requests", 0, "response"],
            "i": 0,
            "v": [{"value": "I read "}, reference, {"value": " first."}],
        },
        {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}},
        {"kind": 1, "k": ["requests", 0, "result"], "v": {"metadata": {"promptTokens": 7000}}},
        {"kind": 3, "k": ["inputState"]},
        {"kind": 1, "k": ["customTitle"], "v": "Orders"},
    ]
    write(file, *log)
    assert scanned_turns(app, "chat-3") == [("prompt", "Build it"), ("reply", "I read `Makefile` first.")]
    [view] = app.sessions()
    assert (view.cwd, view.title, view.context_tokens, view.turns) == ("c:/work/shop", "Orders", 7000, 2)


@pytest.mark.parametrize(
    ("client", "extension"), [("cline", "saoudrizwan.claude-dev"), ("roo", "rooveterinaryinc.roo-cline")]
)
def test_an_editors_task(app, client, extension):
    folder = app_folder("Code") / "User/globalStorage" / extension
    result = "[read_file for 'store.py'] Result:\nBACKEND = 1"
    usage = {"tokensIn": 100, "cacheReads": 900, "request": result}
    if client == "cline":
        write(folder / "state/taskHistory.json", [{"id": "t1", "cwdOnTaskInitialization": "/work/shop"}])
    else:
        usage = {"tokensIn": 1000, "cacheReads": 900, "apiProtocol": "anthropic"}
        write(folder / "tasks/t1/history_item.json", {"workspace": "/work/shop"})
        write(folder / "tasks/t1/api_conversation_history.json", [{"role": "user", "ts": NOW + 15, "content": result}])
    shown = [
        ("say", "text", "Fix the store"),
        ("ask", "tool", json.dumps({"tool": "readFile", "path": "store.py"})),
        ("say", "api_req_started", json.dumps(usage)),
        ("ask", "followup", json.dumps({"question": "Which one?"})),
        ("say", "user_feedback", "SQLite"),
        ("say", "text", "Half a"),
    ]
    messages = [
        {"ts": NOW + 10 * index, "type": say_or_ask, say_or_ask: subtype, "text": text}
        for index, (say_or_ask, subtype, text) in enumerate(shown)
    ]
    messages[-1]["partial"] = True
    write(folder / "tasks/t1/ui_messages.json", messages)
    assert scanned_turns(app, "t1") == [
        ("prompt", "Fix the store"),
        ("tool_call", "store.py\ntool: readFile"),
        ("tool_result", result),
        ("reply", "Which one?"),
        ("prompt", "SQLite"),
    ]
    [view] = app.sessions()
    assert (view.client, view.cwd, view.context_tokens) == (client, "/work/shop", 1000)


def test_claude_desktop_takes_the_project_from_the_chosen_folder(app, claude):
    claude.prompt("Sort my notes")
    session = app_folder("Claude") / "local-agent-mode-sessions/org/workspace/local_1"
    write(session.with_suffix(".json"), {"userSelectedFolders": ["/work/notes"]})
    write(session / "outputs/data.jsonl", claude.path.read_text())
    claude.path.rename(write(session / ".claude/projects/-sessions-vm" / claude.path.name))
    assert (app.scan().sources, texts(app, claude, "prompt")) == (1, ["Sort my notes"])
    assert [(view.client, view.space) for view in app.sessions()] == [("claude-desktop", "notes")]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_aider(app, home, ending):
    history = [
        "# aider chat started at 2026-03-02 09:00:00",
        "",
        "> Aider v0.86  ",
        "",
        "# aider chat started at 2026-03-02 09:05:00",
        "",
        "> Main model: gpt-5 with diff edit format  ",
        "",
        "#### /add store.py  ",
        "> Added store.py  ",
        "",
        "#### Use SQLite  ",
        "#### and no Redis  ",
        "",
        "#### A heading of the model's",
        "> And its quotation",
        "",
        "> Tokens: 6.3k sent, 355 received.  ",
        "> Applied edit to store.py  ",
        "",
    ]
    file = write(home / "projects/shop/.aider.chat.history.md")
    file.write_bytes(ending.join(history).encode())
    assert texts(app, "2026", "prompt") == ["Use SQLite\nand no Redis"]
    assert texts(app, "2026", "reply") == ["#### A heading of the model's\n> And its quotation"]
    [view] = app.sessions()
    assert (view.space, view.model, view.context_tokens, view.files_edited) == ("shop", "gpt-5", 6300, ["store.py"])
    file.write_bytes(
        ending.join([*history, "# aider chat started at 2026-03-03 09:00:00", "#### Go on  ", ""]).encode()
    )
    assert (app.scan().turns, len(app.sessions())) == (1, 2)


def test_another_package_adds_a_client_and_a_broken_one_costs_nothing(home, tmp_path, monkeypatch):
    example = (Path(__file__).parents[2] / "docs/clients.md").read_text(encoding="utf-8").split("```python\n")[1]
    write(tmp_path / "site/notes_reader.py", example.partition("```")[0])
    write(tmp_path / "site/notes-1.dist-info/METADATA", "Name: notes\nVersion: 1\n")
    points = "[pantheon.clients]\nnotes = notes_reader:Notes\nbroken = no_such_module:Reader\n"
    write(tmp_path / "site/notes-1.dist-info/entry_points.txt", points)
    write(home / ".notes/a.json", {"folder": "/work/shop", "messages": [{"mine": True, "text": "Build it"}]})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    run("scan")
    [view] = json.loads(run("sessions", "--json").stdout)
    assert (view["client"], view["space"], view["title"]) == ("notes", "shop", "Build it")
    assert "The plug-in for “broken” could not be loaded" in run("doctor").stdout
