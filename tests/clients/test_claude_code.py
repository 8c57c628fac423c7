"""How Claude Code's rewinds, forks, subagents and side files are archived."""

import json
import os

import pytest
from support import append, stored, texts, view

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("<system-reminder>Be brief.</system-reminder>", {}),
        ("<task-notification>done</task-notification>", {}),
        ("<command-name>/clear</command-name>\n<command-args></command-args>", {}),
        ("<local-command-stdout>ok</local-command-stdout>", {}),
        ("<bash-input>ls</bash-input>", {}),
        ("[Request interrupted by user]", {}),
        ("Operation stopped by hook: busy", {}),
        ("The skill's instructions", {"isMeta": True}),
        ("A teammate's note", {"origin": {"kind": "agent"}}),
    ],
)
def test_what_no_person_typed_is_archived_but_is_no_prompt_or_title(app, claude, content, fields):
    claude.user(content, **fields)
    claude.prompt("The real one")
    assert texts(app, claude, "prompt") == ["The real one"]
    assert (view(app, claude).title, view(app, claude).turns) == ("The real one", 2)


def test_a_custom_command_is_a_prompt(app, claude):
    claude.user(
        "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n<command-args>v2</command-args>"
    )
    assert texts(app, claude, "prompt") == ["/ship v2"]


def test_context_around_a_prompt_is_set_apart(app, claude):
    claude.user([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "Why?"}])
    assert texts(app, claude, "prompt") == ["Why?"]
    assert texts(app, claude, "injected") == ["<ide_opened_file>a.py</ide_opened_file>"]


def test_a_prompt_typed_in_mid_turn_is_kept_once(app, claude):
    claude.prompt("Start")
    claude.write(type="queue-operation", operation="enqueue", content="No, the other file")
    claude.row("attachment", attachment={"type": "queued_command", "prompt": "No, the other file"})
    claude.row(
        "attachment", attachment={"type": "queued_command", "prompt": "Job 7", "commandMode": "task-notification"}
    )
    assert texts(app, claude, "prompt") == ["Start", "No, the other file"]
    assert len(app.search("the other file").hits) == 1


def test_a_rewind_abandons_the_branch_and_keeps_its_citations(app, claude):
    claude.prompt("One")
    claude.reply("First.")
    fork = claude.last
    claude.prompt("Two")
    claude.reply("Second.")
    app.scan()
    [hit] = app.search("Second.").hits
    claude.last = fork
    claude.prompt("Two again")
    assert texts(app, claude, "prompt") == ["One", "Two again"]
    [cited] = app.show(hit.citation, around=0).turns
    assert (cited.text, cited.abandoned) == ("Second.", True)


def test_a_rewind_to_the_very_start(app, claude):
    claude.prompt("Wrong start")
    claude.reply("Hm.")
    claude.last = None
    claude.prompt("Right start")
    assert texts(app, claude, "prompt", abandoned=True) == ["Wrong start"]


def test_parallel_calls_are_not_a_rewind(app, claude):
    claude.prompt("Read both")
    rows = []
    for call in "ab":
        claude.assistant({"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": call}})
        rows.append(claude.last)
    for call, row in zip("ab", rows, strict=True):
        claude.last = row
        claude.user([{"type": "tool_result", "tool_use_id": call, "content": f"file {call}"}])
    claude.prompt("Thanks")
    assert texts(app, claude, "tool_result") == ["file a", "file b"]


def test_links_that_dangle_or_loop_leave_the_files_order(app, claude):
    claude.prompt("One")
    claude.user("Two", parentUuid="nowhere")
    claude.user("Three", uuid="x", parentUuid="y")
    claude.user("Four", uuid="y", parentUuid="x")
    assert texts(app, claude, "prompt") == ["One", "Two", "Three", "Four"]


def test_history_written_again_after_a_compaction_is_dropped(app, claude):
    claude.prompt("One")
    claude.reply("First.")
    history = claude.path.read_bytes()
    last = claude.last
    claude.compact("Summary")
    append(claude.path, history)
    claude.last = last
    claude.prompt("Two")
    assert texts(app, claude, "prompt") == ["One", "Two"]
    assert texts(app, claude, "summary") == ["Summary"]


@pytest.mark.parametrize("fork_is_newer", [True, False])
def test_a_fork_shares_its_history_without_storing_it_again(app, claude, home, vault, fork_is_newer):
    claude.prompt("Never use tabs in this project")
    claude.compact("Summary")
    before = len(claude.path.read_bytes())
    claude.prompt("A shared marmalade")
    claude.reply("Noted.")
    fork = ClaudeTranscript(home, name="fork", start=claude.now)
    fork.path.write_bytes(claude.path.read_bytes()[before:].replace(claude.id.encode(), fork.id.encode()))
    fork.last = claude.last
    fork.prompt("Only in the fork")
    os.utime(claude.path if fork_is_newer else fork.path, (1, 1))

    assert texts(app, fork, "prompt") == ["A shared marmalade", "Only in the fork"]
    assert texts(app, claude, "prompt")[-1] == "A shared marmalade"
    assert b"".join(path.read_bytes() for path in vault.glob("sessions/*/*/*")).count(b"marmalade") == 1
    [hit] = app.search("marmalade").hits
    assert hit.citation.startswith(view(app, claude).id)
    assert "Never use tabs" in app.handoff(fork.id).text
    before_reindex = app.sessions()
    app.reindex()
    assert app.sessions() == before_reindex


@pytest.mark.parametrize("place", ["{session}/subagents/agent-a1b2.jsonl", "agent-a1b2.jsonl"])
def test_a_subagents_file_is_attached_to_its_parent(app, claude, home, place):
    claude.prompt("Delegate")
    claude.reply("Delegated.")
    agent = ClaudeTranscript(home, name="agent")
    agent.id = claude.id
    agent.tokens = 99_000
    agent.user("Audit the imports", isSidechain=True)
    agent.reply("Clean.")
    target = claude.path.parent / place.format(session=claude.id)
    target.parent.mkdir(parents=True, exist_ok=True)
    agent.path.rename(target)
    parent = view(app, claude)
    [child] = [session for session in app.sessions(subagents=True) if session.parent]
    assert (child.parent, child.title, parent.context_tokens) == (parent.id, "Audit the imports", 12_000)
    assert texts(app, child, "prompt") == []
    assert app.sessions() == [parent]


def test_subagents_inside_an_old_main_file_become_sessions(app, claude):
    claude.prompt("Delegate twice")
    for name in "ab":
        claude.user(f"Task {name}", isSidechain=True, parentUuid=None, uuid=name)
    for name in "ab":
        claude.assistant({"type": "text", "text": f"Did {name}"}, isSidechain=True, parentUuid=name)
    assert texts(app, claude, "reply") == []
    children = [session for session in app.sessions(subagents=True) if session.parent]
    assert {child.title: texts(app, child, "reply") for child in children} == {"Task a": ["Did a"], "Task b": ["Did b"]}


def persisted(claude, name):
    """Write a result that points to a side file, and return the path at which that file belongs."""
    preview = (
        f"<persisted-output>\nOutput too large. Full output saved to: /elsewhere/{claude.id}/tool-results/{name}\n"
    )
    claude.tool("Bash", {"command": "dump"}, preview)
    path = claude.path.with_suffix("") / "tool-results" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def test_a_side_file_is_archived_and_outlives_its_deletion(app, claude):
    side = persisted(claude, "out.txt")
    side.write_text("all of the output")
    assert texts(app, claude, "tool_result") == ["all of the output"]
    side.unlink()
    app.reindex()
    assert texts(app, claude, "tool_result") == ["all of the output"]


def test_a_missing_side_file_is_marked_and_filled_in_under_the_same_citation(app, claude):
    side = persisted(claude, "out.txt")
    assert "already deleted" in app.scan().skipped[0].reason
    cut = app.show(claude.id).turns[-1]
    assert cut.cut
    side.write_text("found after all")
    app.scan()
    assert app.show(cut.citation, around=0).turns[0].text == "found after all"


def test_an_image_is_named_but_not_stored(app, claude):
    claude.user(
        [{"type": "text", "text": "See"}, {"type": "image", "source": {"type": "base64", "data": "QUJD" * 10**6}}]
    )
    assert "image" in app.scan().skipped[0].reason
    assert texts(app, claude, "prompt") == ["See\n[Not archived: image]"]
    assert b"QUJD" not in stored(app)


def test_an_api_error_is_no_reply_and_no_context(app, claude):
    claude.prompt("Go")
    claude.reply("Real.")
    claude.model = "<synthetic>"
    claude.tokens = 0
    claude.reply("API Error: overloaded")
    assert texts(app, claude, "reply") == ["Real."]
    assert view(app, claude).context_tokens == 12_000


def test_a_failed_edit_is_not_a_file_edited(app, claude):
    claude.tool("Edit", {"file_path": "/work/shop/a.py", "old_string": "x", "new_string": "y"}, "No match", failed=True)
    assert view(app, claude).files_edited == []


def test_the_window_is_a_guess_until_the_user_sets_it(app, claude, home):
    def window():
        session = view(app, claude)
        return session.context_window, session.context_window_source

    claude.reply("Hello.")
    assert window() == (200_000, "guess")
    (home / ".claude" / "settings.json").write_text(json.dumps({"model": "sonnet[1m]"}))
    assert window() == (1_000_000, "guess")
    app.set_context_window("claude-sonnet-*", 500_000)
    assert window() == (500_000, "setting")


def test_the_guess_follows_the_highest_use_seen(app, claude):
    for tokens in (300_000, 50_000):
        claude.tokens = tokens
        claude.reply("Hello.")
    assert view(app, claude).context_summary == "5% of 1M (guess)"
