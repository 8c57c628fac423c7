"""How Codex's record formats, tool calls, rewinds and forks are archived."""

import json
import os
from datetime import timedelta

import pytest
import zstandard
from support import append, texts, view

from pantheon_desktop.app.demo.transcripts import CodexTranscript


def completed(codex, kind, **fields):
    codex.event("item_completed", item={"type": kind, "id": codex.new_id(), **fields})


def continuation(home, base, lines, *, fork):
    """Return a file that carries on from the first `lines` of `base`, as a rewind or a fork writes it."""
    later = CodexTranscript(home, name=f"after {lines}", start=base.now + timedelta(hours=1))
    later.path.unlink()
    header = {"id": later.id if fork else base.id, "cwd": base.cwd, "forked_from_id": base.id if fork else None}
    if not fork:
        later.path = later.path.with_name(later.path.name.replace(later.id, f"{base.id}_{later.id}"))
    later.write(
        type="session_meta", payload=header | {"history_base": {"thread_id": base.id, "end_ordinal_exclusive": lines}}
    )
    os.utime(base.path, (1, 1))  # So that the scan comes to the later file first.
    return later


def test_old_and_new_records_mix_in_one_file(app, codex):
    codex.prompt("Old style")
    codex.reply("Old reply")
    codex.item("message", role="user", content=[{"type": "input_text", "text": "New style"}])
    completed(codex, "UserMessage", content=[{"type": "text", "text": "New style"}])
    completed(codex, "AgentMessage", content=[{"type": "Text", "text": "Only an item"}])
    assert texts(app, codex, "prompt") == ["Old style", "New style"]
    assert texts(app, codex, "reply") == ["Old reply", "Only an item"]


def test_the_first_format_had_bare_items(app, codex):
    def message(role, text):
        return {"type": "message", "id": None, "role": role, "content": [{"type": "input_text", "text": text}]}

    rows = [{"id": codex.id, "timestamp": "2025-06-01T10:00:00Z", "instructions": None}, {"record_type": "state"}]
    rows += [message("user", "<environment_context><cwd>/old/app</cwd></environment_context>")]
    rows += [message("user", "Hi"), message("assistant", "Hello")]
    codex.path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert texts(app, codex, "prompt") == ["Hi"]
    assert texts(app, codex, "reply") == ["Hello"]
    assert view(app, codex).space == "app"


@pytest.mark.parametrize(
    "text", ["# AGENTS.md instructions for /x", "<user_shell_command>ls", "<turn_aborted>", "<skill>x"]
)
def test_what_no_person_typed_is_no_prompt(app, codex, text):
    codex.item("message", role="user", content=[{"type": "input_text", "text": text}])
    assert (texts(app, codex, "prompt"), view(app, codex).turns) == ([], 1)


def test_a_prompt_with_an_image_is_kept_once(app, codex):
    blocks = [{"type": "input_text", "text": text} for text in ("<image name=[Image #1]>", "</image>", "What is this?")]
    codex.item(
        "message", role="user", content=[*blocks, {"type": "input_image", "image_url": "data:image/png;base64,AA"}]
    )
    codex.event("user_message", message="What is this?")
    assert texts(app, codex, "prompt") == ["What is this?\n[Not archived: image]"]


def test_a_scripts_commands_come_from_its_items(app, codex):
    codex.item("custom_tool_call", name="exec", call_id="c", input="text(await tools.exec_command({cmd: 'make'}))")
    completed(codex, "CommandExecution", command=["/bin/bash", "-lc", "make"], aggregated_output="boom\n", exit_code=2)
    printed = ["Script completed", json.dumps({"exit_code": 2, "output": "boom\n"}), "only the script said this"]
    codex.item(
        "custom_tool_call_output", call_id="c", output=[{"type": "input_text", "text": text} for text in printed]
    )
    assert texts(app, codex, "tool_call")[1] == "make"
    assert texts(app, codex, "tool_result") == ["boom\n", "Script completed\nonly the script said this"]


def test_a_command_that_outlasts_its_call_gets_its_final_result(app, codex):
    codex.item("function_call", name="exec_command", call_id="c", arguments='{"cmd": "pytest"}')
    codex.item("function_call_output", call_id="c", output="Process running with session ID 4\nOutput:\n")
    codex.event("exec_command_end", call_id="c", command=["pytest"], aggregated_output="1 failed", exit_code=1)
    app.scan()
    last = app.show(codex.id).turns[-1]
    assert (last.text, last.failed, texts(app, codex, "tool_call")) == ("1 failed", True, ["pytest"])


def test_an_id_of_an_unexpected_type_costs_nothing(app, codex):
    completed(codex, "McpToolCall", id=7, server="s", tool="t", result={"content": "answer"})
    assert texts(app, codex, "tool_result") == ["answer"]


def test_output_that_codex_cut_is_marked(app, codex):
    codex.run("dump", "start…900 tokens truncated…end")
    app.scan()
    assert app.show(codex.id).turns[-1].cut


def test_repeated_and_empty_token_events_are_ignored(app, codex):
    codex.reply("Hello")
    for total, last in ((12_000, 777), (13_000, 0)):
        codex.event(
            "token_count",
            info={"total_token_usage": {"total_tokens": total}, "last_token_usage": {"input_tokens": last}},
        )
    codex.event("token_count", info=None)
    assert view(app, codex).context_tokens == 12_000


def test_the_recorded_window_beats_the_settings(app, codex):
    codex.prompt("Hi")
    app.set_context_window("codex", 1_000_000)
    assert (view(app, codex).context_window, view(app, codex).context_window_source) == (258_400, "recorded")


@pytest.mark.parametrize("keep_original", [True, False])
def test_archiving_and_compressing_a_rollout_adds_nothing(app, codex, home, keep_original):
    codex.prompt("Hello")
    codex.reply("Hi")
    before = view(app, codex)
    archived = home / ".codex" / "archived_sessions" / f"{codex.path.name}.zst"
    archived.parent.mkdir()
    archived.write_bytes(zstandard.compress(codex.path.read_bytes()))
    if not keep_original:
        codex.path.unlink()
    report = app.scan()
    assert (report.read, report.turns, app.sessions()) == (1, 0, [before])


def test_a_compressed_rollout_is_read_and_a_corrupt_one_costs_only_itself(app, codex):
    codex.prompt("Compressed")
    codex.path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(codex.path.read_bytes()))
    codex.path.unlink()
    codex.path.with_name("rollout-bad.jsonl.zst").write_bytes(b"not zstd")
    [skip] = app.scan().skipped
    assert skip.path.endswith("rollout-bad.jsonl.zst")
    assert app.scan().read == 0
    assert texts(app, codex, "prompt") == ["Compressed"]


def test_a_rewind_is_a_second_file_of_the_same_session(app, codex, home):
    codex.prompt("One")
    lines = codex.path.read_bytes().count(b"\n")
    codex.prompt("Two")
    continuation(home, codex, lines, fork=False).prompt("Two again")
    assert texts(app, codex, "prompt") == ["One", "Two again"]
    assert texts(app, codex, "prompt", abandoned=True) == ["Two"]
    assert len(app.sessions()) == 1


def test_a_rollback_inside_the_file(app, codex):
    for text in ("One", "Two", "Three"):
        codex.prompt(text)
    codex.event("thread_rolled_back", num_turns=2)
    codex.prompt("Two again")
    assert texts(app, codex, "prompt") == ["One", "Two again"]


def test_a_forks_handoff_reaches_back_to_where_it_forked_and_no_further(app, codex, home):
    codex.prompt("Build the importer")
    lines = codex.path.read_bytes().count(b"\n")
    codex.prompt("Said after the fork")
    fork = continuation(home, codex, lines, fork=True)
    fork.prompt("Try it another way")
    handoff = app.handoff(fork.id)
    assert (handoff.session.parent, handoff.session.forked_from) == (None, view(app, codex).id)
    assert "Build the importer" in handoff.text
    assert "after the fork" not in handoff.text


def test_a_subagent_that_replays_its_parent_adds_no_prompts_or_tokens(app, codex, home):
    codex.prompt("The person's pomegranate")
    codex.reply("Spawning.")
    agent = CodexTranscript(home, name="agent", start=codex.now)
    agent.path.unlink()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.id}}}
    agent.write(
        type="session_meta", payload={"id": agent.id, "cwd": codex.cwd, "source": source, "forked_from_id": codex.id}
    )
    for line in codex.path.read_bytes().splitlines():
        append(agent.path, json.dumps(json.loads(line) | {"timestamp": agent.now.isoformat()}).encode() + b"\n")
    agent.prompt("The parent's orders")
    assert texts(app, agent, "prompt") == []
    assert (view(app, agent).parent, view(app, agent).context_tokens) == (view(app, codex).id, None)
    assert [hit.kind for hit in app.search("pomegranate").hits] == ["prompt"]


def test_the_title_comes_from_the_session_index(app, codex, home):
    codex.prompt("Hi")
    (home / ".codex" / "session_index.jsonl").write_text(json.dumps({"id": codex.id, "thread_name": "Named"}) + "\n")
    assert view(app, codex).title == "Named"
