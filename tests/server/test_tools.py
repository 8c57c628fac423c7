"""The tools, through the SDK's own client."""

import json
import re
import sys

import pytest
from support import git, stored, talk, texts

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript
from pantheon_desktop.storage.archive import Archive

CITATION = r"\[([a-z2-7]{10}#[a-z2-7]{10})\]"


def start_handoff(session, call_id="call-1"):
    """Write the call down as the client does just before it makes it. Returns how the request identifies itself."""
    if isinstance(session, ClaudeTranscript):
        session.assistant({"type": "tool_use", "id": call_id, "name": "mcp__pantheon__pantheon_handoff", "input": {}})
        return {"program": "claude-code", "meta": {"claudecode/toolUseId": call_id}}
    if isinstance(session, CodexTranscript):
        session.item(
            "custom_tool_call", name="exec", call_id=call_id, input="await tools.mcp__pantheon__pantheon_handoff({})"
        )
        return {"program": "codex-mcp-client", "meta": {"threadId": session.id}}
    session.assistant({"type": "toolCall", "id": call_id, "name": "mcp__pantheon__pantheon_handoff", "arguments": {}})
    return {"program": "pi"}


def test_the_definitions_are_small_and_the_prompts_name_their_tools(connect):
    tools = connect(lambda client: client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        "pantheon_handoff",
        "pantheon_health",
        "pantheon_resume",
        "pantheon_retrieve",
        "recall",
        "recall_get",
        "pantheon_memory",
        "pantheon_skill",
        "pantheon_consult",
    ]
    assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in tools])) < 8000
    for name, arguments in (("handoff", {}), ("resume", {}), ("retrieve", {"question": "Why?"})):
        prompt = connect(lambda client, n=name, a=arguments: client.get_prompt(f"pantheon-{n}", a))
        assert f"Call pantheon_{name}" in prompt.messages[0].content.text


@pytest.mark.parametrize("client", [ClaudeTranscript, CodexTranscript, PiTranscript])
def test_a_handoff_finds_the_calling_session_and_not_the_busier_one(call, live, vault, client):
    calling, other = live(client, "calling"), live(client, "other")
    calling.prompt("Build the importer")
    for _ in range(5):
        other.prompt("Something else entirely")
    text = call("pantheon_handoff", **start_handoff(calling))
    assert "Build the importer" in text
    assert "Its last step" not in text  # The call to Pantheon is not the work.
    assert git(vault, "grep", '"type":"packet"', "HEAD", "--", "sessions")
    assert "2 sessions" in git(vault, "grep", '"type":"overview"', "HEAD", "--", "spaces")


def test_the_context_zen_commands_are_named_to_the_agent_and_work(call, connect, live, app):
    described = " ".join(tool.description for tool in connect(lambda client: client.list_tools()).tools)
    assert all(f"context zen {command}" in described for command in ("on", "status", "handoff"))
    session = live()
    talk(session, "Build the importer", "Ok.", "No, in Go.", "Ok.", "That's wrong.", "Ok.", "You forgot the tests.")
    session.assistant({"type": "tool_use", "id": "h", "name": "mcp__pantheon__pantheon_health", "input": {}})
    request = {"program": "claude-code", "meta": {"claudecode/toolUseId": "h"}}
    status = call("pantheon_health", **request)
    assert status.startswith("State: watch.")
    assert len(re.findall(CITATION, status)) == 3
    assert "Monitoring is off." in status
    assert "Monitoring is on." in call("pantheon_health", monitoring="on", **request)
    assert "enabled: true" in call("pantheon_handoff", **start_handoff(session))
    assert "Monitoring is off." in call("pantheon_health", monitoring="off", **request)
    assert "`session`" in call("pantheon_health", fails=True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere this would use the real clipboard")
def test_a_handoff_takes_the_agents_own_state_and_says_whether_it_was_copied(call, live, configure):
    configure("[handoff]\nbudget = 50_000")
    session = live()
    for number in range(300):
        session.prompt(f"Never drop the table that is called {'abcdefghij'[number % 10]}_{number}_of_the_shop.")
    state = {"open": ["The CSV dialect is a guess [aaaaaaaaaa#aaaaaaaaaa]"]}
    text = call("pantheon_handoff", target="chatgpt", account=state, copy=True, **start_handoff(session))
    assert "aaaaaaaaaa#aaaaaaaaaa opens no turn" in text
    assert "Could not copy the handoff" in text
    assert "[End of Pantheon handoff" in text


def test_a_handoff_that_could_not_be_stored_is_not_called_saved(call, live, app, monkeypatch):
    monkeypatch.setattr("pantheon_desktop.app.services.archiving.WAIT_SECONDS", 0)
    monkeypatch.setattr("pantheon_desktop.app.services.handoffs.WAIT_SECONDS", 0)
    session = live()
    session.prompt("Build the importer")
    app.scan()
    with app._archive.writing():
        assert not app.handoff(session.id).stored
        reply = call("pantheon_handoff", session=session.id)
    assert "Build the importer" in reply
    assert "could not be stored" in reply
    assert "Saved session" not in reply


def test_a_handoff_whose_commit_fails_is_still_saved(call, live, monkeypatch):
    def fail(archive, message):
        raise PantheonError("git failed.")

    monkeypatch.setattr(Archive, "commit", fail)
    session = live()
    session.prompt("Build the importer")
    reply = call("pantheon_handoff", session=session.id)
    assert "Saved session" in reply
    assert "not committed yet: git failed." in reply


def test_a_warning_that_only_quotes_a_failure_does_not_count_as_one(call, live):
    session = live()
    session.prompt("Build the importer")
    file_name = "The handoff could not be stored in the vault"
    reply = call("pantheon_handoff", session=session.id, artifacts=[file_name])
    assert f"{file_name} was not kept" in reply
    assert "Saved session" in reply


def test_a_match_that_the_transcript_does_not_bear_out_is_not_used(call, live):
    session = live()
    session.prompt("Build the importer")
    request = start_handoff(session)
    assert "`turns`" in call("pantheon_handoff", **request | {"meta": {"claudecode/toolUseId": "another"}})
    assert "`turns`" in call("pantheon_handoff", "codex-mcp-client", {"threadId": session.id})


def test_two_sessions_that_fit_equally_are_not_guessed_between(call, live):
    requests = [start_handoff(live(PiTranscript, name)) for name in "ab"]
    assert "`turns`" in call("pantheon_handoff", **requests[0])


def supplied(*texts):
    """Return turns as an agent supplies them, the user's and the assistant's alternately."""
    return [{"role": ("user", "assistant")[number % 2], "text": text} for number, text in enumerate(texts)]


def test_supplied_turns_are_archived_once_and_marked_partial(call, app):
    talk = ["Plan the move to Postgres. PASSWORD=hunter2", "Shall I start with the schema?", "yes", "Done. Go on?"]
    assert "The capture is partial" in call("pantheon_handoff", turns=supplied(*talk))
    call("pantheon_handoff", turns=supplied(talk[0], "Shall I start with the schema ?", *talk[2:]))
    call("pantheon_handoff", turns=supplied(*talk, "yes", "Indexes are next.")[1:])  # Its context has moved on.
    [session] = app.sessions()
    assert (session.partial, session.space, session.client) == (True, "shop", "some-agent")
    call("pantheon_handoff", session=session.id, turns=supplied("yes"))
    assert texts(app, session, "prompt")[1:] == ["yes", "yes", "yes"]
    assert texts(app, session, "reply") == [talk[1], talk[3], "Indexes are next."]
    assert b"hunter2" not in stored(app)


def test_conversations_that_only_begin_alike_stay_apart(call, app):
    opening = "Please have a look at the failing build on the main branch"
    for answer in ("It is the linker.", "It is a flaky test."):
        call("pantheon_handoff", turns=supplied(opening, answer))
    assert len(app.sessions()) == 2


def test_a_turn_in_common_loses_nothing_around_it(call, app):
    same = "Please hand off this session to another agent using Pantheon."
    for task in ("Work on the login", "Migrate to Postgres"):
        assert task in call("pantheon_handoff", turns=supplied(task, "Done.", same))
    latest = app.sessions()[0]
    call("pantheon_handoff", session=latest.id, turns=supplied("Never use floats", "Noted.", same))
    call("pantheon_handoff", session=latest.id, turns=supplied("", "Noted.", same, "Saved."))
    assert texts(app, latest, "prompt") == ["Migrate to Postgres", same, "Never use floats", same]


def test_supplied_turns_can_start_a_space(call, app):
    call("pantheon_handoff", space="Garden", turns=supplied("Plan the beds"))
    assert [session.space for session in app.sessions()] == ["Garden"]
    assert "with their text" in call("pantheon_handoff", fails=True, turns=supplied(" "))


def test_an_interrupted_call_in_an_older_session_is_no_match(call, live):
    older, calling = live(PiTranscript, "older"), live(PiTranscript, "calling")
    start_handoff(older)
    older.prompt("Never mind")
    calling.prompt("Build the importer")
    assert "Build the importer" in call("pantheon_handoff", **start_handoff(calling))


def test_a_folder_with_no_history_is_told_so(call, claude):
    claude.prompt("Another project's work")
    assert call("pantheon_resume").startswith("No sessions are archived for this folder")


def test_another_projects_files_cannot_be_kept_through_its_session(call, home, app):
    (home / "other").mkdir()
    (home / "other" / "private.txt").write_text("dear diary")
    other = PiTranscript(home, str(home / "other"))
    other.prompt("Some other work")
    assert "another project's" in call("pantheon_handoff", session=other.id, artifacts=["private.txt"])
    assert b"dear diary" not in stored(app)


def test_a_file_that_changes_back_is_kept_again(call, live, project):
    session = live()
    session.prompt("Write the notes")
    for version in ("one", "two", "one"):
        (project / "notes.md").write_text(version)
        assert "Kept: notes.md." in call("pantheon_handoff", session=session.id, artifacts=["notes.md"])
    assert re.findall(r"file notes.md: notes.md (\w+)", call("recall", query="notes.md")) == ["one", "two", "one"]
    [cited] = re.findall(rf"`notes.md` {CITATION}", call("pantheon_resume"))
    assert call("recall_get", citation=cited, around=0).endswith("> one")


def test_supplied_turns_respect_exclusions_and_limits(call, app, configure):
    assert "at most 2,000 turns" in call("pantheon_handoff", fails=True, turns=supplied(*"x" * 2001))
    configure("[capture]\nexclude = ['shop']")
    assert "excluded" in call("pantheon_handoff", fails=True, turns=supplied("Confidential"))
    assert app.sessions() == []


def test_an_artifact_is_masked_kept_and_found_again(call, live, project, app):
    (project / "plan.md").write_text("Use the quokka queue.\nDB_PASSWORD=hunter2\n")
    session = live()
    session.prompt("Write down the plan")
    request = start_handoff(session)
    for _ in range(2):
        call("pantheon_handoff", **request, artifacts=["plan.md"])
    (project / "plan.md").unlink()
    session.reply("Handed off.")
    [cited] = re.findall(rf"`plan.md` {CITATION}", call("pantheon_resume"))
    assert "> Use the quokka queue.\n> DB_PASSWORD=[masked:secret]" in call("recall_get", citation=cited)
    assert cited in call("pantheon_retrieve", query="Which queue?")
    app.reindex()
    assert [turn.abandoned for turn in app.show(session.id).turns] == [False] * 4


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../private.txt", "outside the project"),
        ("{home}/private.txt", "outside the project"),
        pytest.param("link", "outside the project", marks=pytest.mark.skipif(sys.platform == "win32", reason="links")),
        (".git/config", "outside the project"),
        ("big.txt", "over the limit"),
        ("picture.png", "not UTF-8"),
        ("absent.txt", "no such file"),
    ],
)
def test_an_artifact_that_may_not_be_kept_is_refused_and_the_handoff_stands(
    call, live, project, home, app, name, reason
):
    git(project, "init")
    (home / "private.txt").write_text("dear diary")
    (project / "big.txt").write_text("dear diary" * 30_000)
    (project / "picture.png").write_bytes(b"\x89PNG dear diary")
    if name == "link":
        (project / "link").symlink_to(home / "private.txt")
    session = live()
    session.prompt("Build the importer")
    text = call("pantheon_handoff", **start_handoff(session), artifacts=[name.format(home=home)])
    assert reason in text
    assert "Build the importer" in text
    assert b"dear diary" not in stored(app)


def test_a_session_in_the_home_folder_has_no_artifacts(app, home):
    (home / "private.txt").write_text("dear diary")
    PiTranscript(home, str(home)).prompt("Tidy my files up")
    assert "no project folder" in app.handoff(artifacts=["private.txt"]).warning


def test_resume_gives_the_earlier_work_and_not_the_session_that_asks(call, live):
    earlier = live()
    earlier.prompt("Build the importer. Never use pandas.")
    earlier.reply("Half of it is done.")
    asking = live(CodexTranscript)
    asking.now = earlier.now
    asking.prompt("Pick up where we left off")
    asking.item("custom_tool_call", name="exec", call_id="c", input="await tools.mcp__pantheon__pantheon_resume({})")
    asking.run("git status", "clean")
    asking.reply("Half of it is done. Shall I go on?")
    text = call("pantheon_resume")
    assert "Never use pandas." in text
    assert "`recall_get` opens a citation" in text


def test_resume_is_bounded_and_its_pages_list_every_session(call, live, app, project):
    names = [f"{'注文' * 40}{number}.md" for number in range(20)]
    for number in range(40):
        session = live(name=str(number))
        for _ in range(30 if number > 33 else 1):
            session.prompt("Never 注文 the order. " * 60)
            session.reply("注文 " * 900)
        if number > 33:
            (project / names[0][-20:]).write_text("x")
            app.handoff(session.id, artifacts=[names[0][-20:]], commit=False)
    pages = [call("pantheon_resume", page=page) for page in (1, 2, 3)]
    assert ["call again" in page for page in pages] == [True, True, False]
    assert "Earlier handoffs" in pages[0]
    assert sorted(re.findall(r"(?m)^- (\w{10}) · .* · \d+kB", "".join(pages))) == sorted(s.id for s in app.sessions())
    assert "no page 4" in call("pantheon_resume", page=4, fails=True)


def test_recall_by_text_expression_role_and_tail(call, live, home):
    session = live()
    session.prompt("What is E4417?")
    session.run("make", "fatal: E4417 at line 9")
    session.reply("A volatile backend.")
    PiTranscript(home, "/elsewhere").prompt("E4417 again")

    def said(**arguments):
        return re.findall(r"(?m)^\[.*?\] \S+ \S+ (.*)", call("recall", **arguments))

    assert said(query="e4417") == ["output: fatal: E4417 at line 9", "user: What is E4417?"]
    assert said(query=r"^fatal: E\d+", regex=True) == said(query="E4417", role="tool") == said(query="e4417")[:1]
    assert said(limit=1) == ["agent: A volatile backend."]
    assert len(said(query="E4417", space="all")) == 3


def test_recalls_cursor_reaches_every_match_once(call, live):
    session = live()
    for number in range(45):
        session.prompt(f"{'注' * 300} needle{number}; {'注' * 300}")
    found, cursor = [], None
    while True:
        text = call("recall", query=r"needle\d+;.*", regex=True, limit=500, cursor=cursor)
        found += re.findall(r"needle(\d+)", text)
        if not (more := re.search(r'cursor="(.*)"', text)):
            break
        cursor = more[1]
    assert found == [str(number) for number in reversed(range(45))]


def test_a_search_that_runs_out_of_time_carries_on_from_its_cursor(app, claude):
    for text in ("needle", "a" * 50_000 + "!", "hay"):
        claude.prompt(text)
    app.scan()
    found, steps = app.search("(a+)+b|needle", regex=True, seconds=0), 1
    while found.more:
        found, steps = app.search("(a+)+b|needle", regex=True, seconds=0, cursor=found.cursor), steps + 1
    assert ([hit.text for hit in found.hits], steps) == (["needle"], 3)


def test_recall_get_pages_through_a_long_turn_exactly(call, live):
    session = live()
    output = "".join(f"línea {number} 注文\n" for number in range(3000))
    session.prompt("Dump it " * 2000)
    session.run("dump", output)
    [cited] = re.findall(CITATION, call("recall", query="línea 2999"))
    assert "> dump" in call("recall_get", citation=cited, around=10)
    read, offset = "", 0
    while offset is not None:
        text = call("recall_get", citation=cited, around=0, offset=offset)
        read += "".join(re.findall(r"(?m)^> (.*)", text))
        offset = int(more[1]) if (more := re.search(r"offset=(\d+)", text)) else None
    assert read == output.replace("\n", "")


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("pantheon_retrieve", {}, "Send: query (required, string), space (string), budget (integer)."),
        ("pantheon_retrieve", {"query": "x", "budget": 5}, "greater than or equal to 300"),
        ("pantheon_retrieve", {"query": "x", "space": "nowhere"}, "The spaces are: shop."),
        ("recall", {"text": "x"}, "Unknown argument text. Send: query (string)"),
        ("recall", {"role": "robot"}, "role (user|assistant|tool)"),
        ("recall", {"query": "(?=x)", "regex": True}, "no look-around"),
        ("recall", {"cursor": "x"}, "Send it back unchanged"),
        ("recall_get", {"citation": "abc"}, "session#turn"),
        ("remember", {}, "The tools are: pantheon_handoff"),
    ],
)
def test_a_bad_argument_says_what_to_send(call, live, tool, arguments, advice):
    live().prompt("Hello")
    assert advice in call(tool, fails=True, **arguments)
