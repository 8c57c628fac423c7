import json
import shutil

import pytest
from agents import AGENTS
from support import eventually

from pantheon_desktop.core.handoff_marker import DELIVERY_NOTICE

RULE = "Never add a Redis dependency"
TASK = f"Make orders survive a restart of the shop. {RULE}."
SUMMARY = "We are working on the order store."
ERROR = "OrderStoreError: E4417 backend is volatile"
FULL = 999_000


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "gemini"])  # It compacts only in a terminal.
def test_a_rule_that_the_summary_left_out_is_given_back(app, agent, name):
    client = agent(name)
    client.say(TASK, {"text": "I will use SQLite. " + "It needs no server. " * 1500})
    client.say("Use one table.")
    client.compact(SUMMARY)
    request = client.say("What is next?")
    assert SUMMARY in request
    assert RULE in request.partition("Pantheon's record of this session")[2].partition("[End of Pantheon")[0]
    app.scan()
    assert len(app.search(RULE).hits) == 1  # What came back is no evidence.


@pytest.mark.parametrize("name", AGENTS)
def test_a_new_session_gets_the_waiting_handoff_once_and_joins_its_lineage(app, agent, name):
    client = agent(name)
    assert "pantheon" in client.say(TASK)  # Its MCP server, which has answered.
    first = app.handoff(client.session)
    request = client.say("Where were we?", new=True)
    assert (request.count(DELIVERY_NOTICE), f"[End of Pantheon handoff {first.packet}]" in request) == (1, True)
    assert app.state(client.session).lineage == [first.session.id, app.show(client.session).session.id]
    assert RULE not in client.say("Something else.", new=True)
    assert [problem for problem in app.problems() if problem.severity != "note"] == []


@pytest.mark.parametrize("name", ["claude-code", "codex", "pi", "gemini", "copilot", "qwen"])
def test_a_deleted_session_is_restored_and_resumes(app, agent, name):
    client = agent(name)
    client.say(TASK)
    app.scan()
    for root in filter(lambda folder: folder.exists(), app.paths()[name]):
        shutil.rmtree(root)
    assert [session.native_id for session in app.restorable()] == [client.session]
    app.restore(client.session)
    assert RULE in client.say("What is next?")


def test_claude_code_gives_its_true_window_and_runs_the_commands(app, agent):
    client = agent("claude-code")
    assert "Call pantheon_retrieve" in client.say("/pantheon-retrieve why SQLite?")
    assert app.show(client.session).session.context_window_source == "recorded"


@pytest.mark.parametrize("name", ["claude-code", "codex", "pi"])
def test_a_handoff_as_the_first_prompt_is_not_taken_for_an_option(app, agent, name):
    client = agent(name)
    client.say(TASK)
    start = app.continuation(client.session, name)
    assert RULE in client.say(start.prompt, new=True)
    assert len(app.state(client.session).lineage) == 2


def test_a_session_that_a_rate_limit_stopped_in_claude_code_reaches_codex_with_its_whole_plan(app, agent):
    claude, codex = agent("claude-code"), agent("codex")
    steps = [
        f"Move the rows of table_{number} to SQLite, and check that their count is the same." for number in range(40)
    ]
    plan = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
    claude.say(f"{TASK} Plan first.", {"text": f"Here is the plan:\n\n{plan}\n\nShall I use an ORM?"})
    claude.environment["CLAUDE_CODE_MAX_RETRIES"] = "0"
    first_step = {"text": "Starting on table_0.", "tool": {"name": "Bash", "input": {"command": "ls"}}}
    claude.say("no ORM. go", first_step, {"status": 429}, status=1)
    app.handoff(claude.session, target="codex")
    delivered = codex.say("Carry on.", new=True).partition(DELIVERY_NOTICE)[2].partition("[End of Pantheon")[0]
    missing = [part for part in (*steps, "no ORM. go", RULE, "Starting on table_0.") if part not in delivered]
    assert (missing, "Stopped by a usage limit" in delivered) == ([], True)


def shell(command, **more):
    return {"tool": {"name": "bash", "input": {"command": command}}, **more}


def test_pi_continues_three_times_by_itself_and_recalls_the_first_sessions_error(app, agent, model):
    client = agent("pi", continuation=True)
    recall = {"tool": {"name": "mcp__pantheon__recall", "input": {"query": "E4417"}}}
    steps = [shell(f"printf '{ERROR.replace('4417', '%s')}' 4417; exit 1"), shell("echo looked")]
    for number in range(3):
        steps += [shell(f"echo step {number}", input_tokens=FULL), shell(f"echo after {number}")]
    model.load({"steps": [*steps, recall, {"text": "Found it."}]})
    with client.rpc() as pi:
        pi.send(type="prompt", message=TASK)
        eventually(lambda: not model.steps and "Found it." in json.dumps(pi.events[-5:]), 120)
        app.scan()
        sessions = app.sessions()
        assert len(sessions) == len(app.state(sessions[0].id).lineage) == 4
        *_, before, after = client.requests()
        assert (ERROR in before, ERROR in after, RULE in after) == (False, True, True)
        assert len(client.requests(with_tools=False)) == len(steps) + 2  # No model wrote a summary.

        citation = app.search(ERROR).hits[0].citation
        assert citation in after
        assert citation.startswith(sessions[-1].id)
        opening = {"tool": {"name": "mcp__pantheon__recall_get", "input": {"citation": citation}}}
        model.load({"steps": [opening, {"text": "Opened."}]})
        pi.send(type="prompt", message="/fresh")
        eventually(lambda: json.dumps(pi.events).count("into this fresh session") == 4)
        pi.send(type="prompt", message="Open it.")
        eventually(lambda: not model.steps)
        assert ("Found it." in client.requests()[-1], ERROR in client.requests()[-1]) == (True, True)
        app.scan()
        assert len(app.sessions()) == 5


def test_pis_own_compaction_runs_if_pantheon_fails(app, agent, configure):
    client = agent("pi", continuation=True)
    client.say(TASK)
    configure("not TOML")
    client.compact(SUMMARY)
    assert SUMMARY in client.say("What is next?")
