"""What the user said in Claude Code, and what only looks like it."""

import shutil

import pytest
from support import texts

from pantheon_desktop import Pantheon
from pantheon_desktop.clients import slash_commands
from pantheon_desktop.clients.adapters.claude_code.parser import RowParser
from pantheon_desktop.clients.adapters.claude_code.queue import MessageQueue
from pantheon_desktop.clients.parsing import wrappers
from pantheon_desktop.clients.registry import CLIENTS

WRAPPER = "<system_instruction>\nYou run inside Dockmaster. Never rename the branch.\n</system_instruction>"
SECRET = "ghp_" + "a1B2" * 9


def queue(claude, operation, content=None):
    fields = {"content": content} if content else {}
    claude.write(type="queue-operation", operation=operation, **fields)


def type_in_mid_turn(claude, text):
    queue(claude, "enqueue", text)
    queue(claude, "remove")


def attach(claude, text):
    claude.row("attachment", attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"})


def details(app, claude):
    """Return the session's archived details, each as a tuple of its fields that are not empty."""
    app.scan()
    with app._archive.reading() as reader:
        pointers = reader.turns.history(reader.catalog.session(claude.id).header.id)
        return [
            tuple(filter(None, (detail.type, detail.key, detail.text, detail.status)))
            for _, turn in reader.turns.read(pointers)
            for detail in turn.details
        ]


def test_a_message_that_only_the_queue_has_is_one_prompt(app, claude):
    claude.prompt("Add the tide table.")
    type_in_mid_turn(claude, "Work on a branch, not on main.")
    claude.reply("Working on it.")
    queue(claude, "enqueue", "half a thought")
    queue(claude, "popAll", "half a thought")
    queue(claude, "enqueue", "Now the docs.")
    queue(claude, "dequeue")
    claude.prompt("Now the docs.")
    claude.reply("Done.")
    assert texts(app, claude, "prompt") == ["Add the tide table.", "Work on a branch, not on main.", "Now the docs."]


def test_a_queued_message_is_found_when_each_row_is_scanned_apart_and_is_in_no_bookmark(app, claude):
    claude.prompt("Start.")
    for operation, content in [("enqueue", f"Use {SECRET}"), ("remove", None)]:
        queue(claude, operation, content)
        app.scan()
        assert SECRET.encode() not in app.paths()["index"][0].read_bytes()
    claude.reply("Done.")
    [_, typed] = texts(app, claude, "prompt")
    assert typed.startswith("Use [masked:")


@pytest.mark.parametrize("is_attached_first", [False, True])
def test_a_queued_message_that_an_attachment_repeats_is_archived_once(app, claude, is_attached_first):
    claude.prompt("Start.")
    queue(claude, "enqueue", "And the docs.")
    if is_attached_first:
        attach(claude, "And the docs.")
    before_the_removal = claude.now.isoformat()
    queue(claude, "remove")
    if not is_attached_first:
        claude.assistant({"type": "text", "text": "This row was written late."}, timestamp=before_the_removal)
        attach(claude, "And the docs.")
    claude.reply("Done.")
    assert texts(app, claude, "prompt") == ["Start.", "And the docs."]


def test_notifications_and_messages_lost_in_an_exit_are_not_taken_for_the_removed_one(app, claude):
    claude.prompt("Start.")
    queue(claude, "enqueue", "Never sent: the client was closed.")
    claude.prompt("Resumed.")
    queue(claude, "enqueue", "<task-notification>Built.</task-notification>")
    type_in_mid_turn(claude, "yes")
    queue(claude, "remove")
    type_in_mid_turn(claude, "yes")
    type_in_mid_turn(claude, "/exit")
    claude.reply("Done.")
    assert texts(app, claude, "prompt") == ["Start.", "Resumed.", "yes", "yes"]


@pytest.mark.parametrize("has_a_row", [False, True])
def test_a_message_that_set_off_a_compaction_is_kept_once(app, claude, has_a_row):
    claude.prompt("Start.")
    queue(claude, "enqueue", "One changeset for each pull request.")
    queue(claude, "dequeue")
    claude.compact("So far, little.")
    if has_a_row:
        claude.prompt("One changeset for each pull request.")
    claude.reply("Done.")
    assert texts(app, claude, "prompt") == ["Start.", "One changeset for each pull request."]


@pytest.mark.parametrize("is_deleted", [False, True], ids=["from the source", "from the private copy"])
def test_an_upgrade_adds_what_was_missed_and_changes_no_citation(app, claude, monkeypatch, tmp_path, is_deleted):
    claude.prompt("Start.")
    type_in_mid_turn(claude, "Work on a branch.")
    type_in_mid_turn(claude, "And be quick.")
    claude.run("git switch -c tides", "Switched")
    claude.reply("Done.")
    claude.prompt(f"{WRAPPER}\n\n{WRAPPER}\n\nNow the docs.")
    fresh = Pantheon(tmp_path / "fresh")
    fresh.scan()
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(CLIENTS["claude-code"], "revision", 1)
        earlier_release.setattr(MessageQueue, "recover_prompts", lambda *_: [])
        earlier_release.setattr(wrappers, "_leading_block", lambda _: "")
        app.scan()
    before = app.show(claude.id).turns
    assert len(before) == 5
    if is_deleted:
        shutil.rmtree(claude.path.parent)

    assert app.scan().turns == 4
    after = app.show(claude.id).turns
    expected = [(turn.id, turn.kind, turn.text, False) for turn in fresh.show(claude.id).turns]
    assert [(turn.id, turn.kind, turn.text, turn.abandoned) for turn in after] == expected
    assert texts(app, claude, "prompt") == ["Start.", "Work on a branch.", "And be quick.", "Now the docs."]
    for old in before:
        [new] = app.show(old.citation, around=0).turns
        assert (new.kind, new.time, old.text.endswith(new.text)) == (old.kind, old.time, True)
    assert (app.scan().turns, list(app.paths()["originals"][0].rglob("*.jsonl"))) == (0, [])


def test_an_upgrade_brings_back_nothing_that_was_redacted(app, claude, monkeypatch, configure):
    claude.prompt("Start.")
    type_in_mid_turn(claude, "Use kestrel-77 for the door.")
    claude.reply("The code is kestrel-77.")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(CLIENTS["claude-code"], "revision", 1)
        earlier_release.setattr(MessageQueue, "recover_prompts", lambda *_: [])
        earlier_release.setattr(RowParser, "_read_metadata", lambda *_: None)
        claude.write(type="custom-title", customTitle="Door kestrel-77")
        app.scan()
        configure("[capture]\nmask = ['kestrel-\\d+']")
        app.redact()
    configure("[capture]")
    assert "could bring back text that you redacted" in str(app.scan())
    assert texts(app, claude, "reply") == ["The code is [masked:custom]."]
    assert not [file for file in app.locations.vault.rglob("*.jsonl") if b"kestrel" in file.read_bytes()]

    type_in_mid_turn(claude, "Work on a branch.")
    claude.reply("Switched.")
    claude.write(type="custom-title", customTitle="The door")
    assert texts(app, claude, "prompt") == ["Start.", "Work on a branch."]
    assert app.sessions()[0].title == "The door"


def test_a_reason_for_a_refusal_is_the_users_unless_the_client_wrote_it(app, claude):
    refused = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    claude.prompt("Clean up.")
    claude.tool("Bash", {"command": "rm -r data"}, f"{refused}The user table is in data.", True)
    claude.tool("AskUserQuestion", {}, f"{refused}The user wants to clarify these questions.", True)
    assert details(app, claude) == [("refusal", "The user table is in data."), ("refusal",)]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        (f"{WRAPPER}\n\nAdd a tide table.", "Add a tide table."),
        (f"\n{WRAPPER}\n<system-instruction>Rename it.</system-instruction>\nGo", "Go"),
        ("Add a table.\n\n<environment_details>\nOpen tabs\n</environment_details>", "Add a table."),
        ("<user_request>\nAdd a table.\n</user_request>\n<additional_metadata>x</additional_metadata>", "Add a table."),
        (WRAPPER, None),
        (slash_commands.RETRIEVE.text("why SQLite?"), "/pantheon-retrieve why SQLite?"),
        ("<task>Add a table.</task>\n<instructions>Be brief.</instructions>", ...),
        (f"Why does it send this?\n{WRAPPER}\nIt looks wrong.", ...),
        ("<migration_instructions>\nKeep the ids.\n</migration_instructions>\nMigrate.", ...),
        ("Improve this:\n<system_prompt>\nYou are a pirate.\n</system_prompt>", ...),
        ("<system> is never closed </b>", ...),
    ],
)
def test_a_launchers_blocks_are_not_the_users_in_any_client(app, session, message, typed):
    """`typed` is None where the message has no prompt, and `...` where the whole message is the prompt."""
    session.prompt("Start.")
    session.reply("Ready.")
    session.prompt(message)
    if typed is ...:
        typed = message
    assert texts(app, session, "prompt")[1:] == ([] if typed is None else [typed])


def test_pasted_text_loses_the_clients_tags(app, claude):
    claude.prompt('<pasted_content id="4c1e">\nAdd retries.\nKeep the API.\n</pasted_content id="4c1e">')
    assert texts(app, claude, "prompt") == ["Add retries.\nKeep the API."]
    assert app.show(claude.id).session.title.startswith("Add retries")


def test_beside_a_result_a_notice_is_not_a_prompt_and_the_users_words_are(app, claude):
    claude.prompt("Start.")
    for text in ("Tool loaded.", "Can we do it in the hook?"):
        claude.user([{"type": "tool_result", "tool_use_id": "t", "content": "ok"}, {"type": "text", "text": text}])
    assert texts(app, claude, "prompt") == ["Start.", "Can we do it in the hook?"]


def test_an_approved_plan_is_the_agents_and_only_the_feedback_on_it_is_the_users(app, claude):
    plan = "# Retries\n\n1. Never retry a POST."
    after = "\n\n\nIf you need specific details from before exiting plan mode, read the transcript."
    claude.user(f"Implement the following plan:\n\n{plan}{after}\n\nUser feedback on this plan: Small commits.")
    assert texts(app, claude, "prompt") == ["Small commits."]
    assert details(app, claude)[:2] == [("plan", plan), ("approval",)]


def test_a_plan_that_the_user_wrote_is_theirs(app, claude):
    claude.prompt("Implement the following plan:\n\n1. Add retries.")
    assert len(texts(app, claude, "prompt")) == 1


def test_a_goal_is_a_prompt_though_the_client_runs_the_command(app, claude):
    for words in ("all tests pass", "clear"):
        claude.user("<local-command-caveat>Caveat</local-command-caveat>", isMeta=True)
        claude.user(f"<command-name>/goal</command-name>\n<command-args>{words}</command-args>")
    assert texts(app, claude, "prompt") == ["/goal all tests pass"]


def test_dialogs_tasks_recaps_links_and_errors_are_typed(app, claude):
    claude.prompt("Start.")
    asked = {"questions": [{"question": "Which store?", "options": [{"label": "SQLite", "description": "One file"}]}]}
    claude.tool("AskUserQuestion", asked, 'The user answered: "Which store?"="SQLite". Read the answers carefully.')
    claude.tool("ExitPlanMode", {"plan": f"Use {SECRET}"}, "User has approved your plan. You can now start coding.")
    claude.tool("TaskCreate", {"subject": "Write it"}, "Task #1 created successfully: Write it")
    claude.tool("TaskUpdate", {"taskId": "1", "status": "in_progress"}, "Updated task #1 status")
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nNot yet"
    claude.tool("Bash", {"command": "git push"}, refusal, failed=True)
    claude.user("<bash-input>git pull</bash-input>")
    claude.row("system", subtype="away_summary", content="Half done. (disable recaps in /config)")
    claude.write(type="pr-link", prUrl="https://example.com/shop/pull/7")
    claude.row("system", subtype="api_error", error={"status": 529, "error": {"error": {"message": "Overloaded"}}})
    claude.assistant({"type": "text", "text": "Resets at 4pm"}, isApiErrorMessage=True, error="rate_limit")
    found = details(app, claude)
    assert found[4][1].startswith("Use [masked:")
    assert found[:4] + found[5:] == [
        ("question", "0", "Which store?"),
        ("option", "0", "SQLite: One file"),
        ("question", "0", "Which store?"),
        ("answer", "0", "SQLite"),
        ("approval",),
        ("step", "1", "Write it", "pending"),
        ("step", "1", "active"),
        ("refusal", "Not yet"),
        ("user_command", "git pull"),
        ("recap", "Half done."),
        ("pull_request", "https://example.com/shop/pull/7"),
        ("error", "Overloaded"),
        ("limit", "Resets at 4pm"),
    ]


def test_a_dialog_that_closed_by_itself_has_no_answer(app, claude):
    claude.prompt("Start.")
    result = [{"type": "tool_result", "tool_use_id": "t", "content": 'The user answered: "Drop it?"="Yes".'}]
    claude.user(result, toolUseResult={"answers": {"Drop it?": "Yes"}, "afkTimeoutMs": 60_000})
    assert details(app, claude) == []


def test_a_summary_row_titles_only_the_session_that_it_is_about(app, claude):
    claude.write(type="summary", summary="Another session", leafUuid="elsewhere")
    claude.prompt("Add retries to the ferry client.")
    app.scan()
    assert app.show(claude.id).session.title.startswith("Add retries")
    claude.write(type="summary", summary="Ferry retries", leafUuid=claude.last)
    app.scan()
    assert app.show(claude.id).session.title == "Ferry retries"
