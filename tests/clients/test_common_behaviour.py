"""What an adapter must do, checked on the three clients whose files the tests can write."""

from support import texts, view


def test_a_conversation_is_archived_in_order(app, session):
    session.prompt("Fix the build")
    session.run("make", "missing header", status=2)
    session.edit("main.c", "old", "new")
    session.reply("Fixed.")
    app.scan()
    turns = app.show(session.id).turns
    assert [turn.kind for turn in turns] == ["prompt", *["tool_call", "tool_result"] * 2, "reply"]
    assert [turn.failed for turn in turns] == [False, False, True, False, False, False]
    assert turns[1].text == "make"
    assert "-old\n+new" in turns[3].text
    assert [path.rpartition("/")[2] for path in view(app, session).files_edited] == ["main.c"]


def test_saying_the_same_thing_twice_is_two_turns(app, session):
    for _ in range(2):
        session.prompt("yes")
        session.reply("Done.")
    assert texts(app, session, "prompt") == ["yes", "yes"]
    assert texts(app, session, "reply") == ["Done.", "Done."]


def test_the_context_is_the_last_call_and_is_stale_after_a_compaction(app, session):
    session.prompt("Go")
    for tokens in (90_000, 260_000):
        session.tokens = tokens
        session.reply("Working.")
    assert (view(app, session).context_tokens, view(app, session).health) == (260_000, "watch")
    session.compact("So far: nothing.")
    compacted = view(app, session)
    assert (compacted.compactions, compacted.context_summary) == (1, "just compacted")
    session.tokens = 20_000
    session.reply("Carrying on.")
    assert (view(app, session).context_tokens, view(app, session).context_stale) == (20_000, False)
    assert texts(app, session, "summary") == ["So far: nothing."]
    assert texts(app, session, "prompt") == ["Go"]


def test_the_clients_title_replaces_the_first_prompt(app, session):
    session.prompt("Please look\nat this")
    assert view(app, session).title == "Please look at this"
    session.title("A better name")
    assert view(app, session).title == "A better name"


def test_a_record_of_an_unknown_type_is_kept_without_its_opaque_fields(app, session):
    session.prompt("Hello")
    session.write(type="hologram", payload={"type": "hologram", "note": "from the future", "signature": "c2lnbmVk"})
    [kept] = texts(app, session, "other")
    assert "from the future" in kept
    assert "c2lnbmVk" not in kept


def test_a_known_record_with_an_unexpected_shape_is_kept_and_reported(app, session):
    session.prompt("Hello")
    session.write(
        type="message" if "Pi" in type(session).__name__ else "user",
        message="odd one",
        payload={"type": "token_count", "info": 7},
    )
    session.reply("Still here.")
    assert "unexpected shape" in app.scan().skipped[0].reason
    assert "odd one" in texts(app, session, "other")[0]
    assert texts(app, session, "reply") == ["Still here."]


def test_a_sizeable_file_with_no_known_turns_gives_a_warning(app, session):
    for number in range(100):
        session.write(type="v9-event", payload={"type": "v9", "words": f"{number} " * 50})
    [skip] = app.scan().skipped
    assert "may have a new format" in skip.reason


def test_a_clients_own_variable_moves_its_folder(app, session, home, monkeypatch):
    session.prompt("Elsewhere")
    variable, usual = {
        "ClaudeTranscript": ("CLAUDE_CONFIG_DIR", ".claude"),
        "CodexTranscript": ("CODEX_HOME", ".codex"),
        "PiTranscript": ("PI_CODING_AGENT_DIR", ".pi/agent"),
    }[type(session).__name__]
    moved = (home / usual).rename(home / "moved")
    monkeypatch.setenv(variable, str(moved))
    assert texts(app, session, "prompt") == ["Elsewhere"]
