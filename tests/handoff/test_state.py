"""What a handoff says of the present, and what it leaves to the history."""

import json

import pytest
from support import section, talk

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
STEPS = ["Write a retry helper", "Use it in the charge call", "Test the third failure", "Note it in the changelog"]
PLAN = "\n".join(f"{number}. {step}" for number, step in enumerate(STEPS, 1))
QUESTION = {"question": "Which store?", "options": [{"label": "SQLite", "description": "One file"}, {"label": "Redis"}]}


def hit_the_limit(claude):
    claude.assistant({"type": "text", "text": "Resets at 4pm (UTC)"}, isApiErrorMessage=True, error="rate_limit")


def begin_call(claude, name, arguments):
    claude.assistant({"type": "tool_use", "id": "open", "name": name, "input": arguments})


def in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


@pytest.mark.parametrize("budget", [None, 600])
def test_an_agreed_plan_survives_a_limit(app, claude, budget):
    answer = "by hand, no new dependencies. go"
    talk(
        claude, "Add retries to billing. Plan first.", f"Here is the plan:\n\n{PLAN}\n\nA library, or by hand?", answer
    )
    hit_the_limit(claude)
    text = app.handoff(target="codex", budget=budget).text
    assert in_order(section(text, "Objective"), f'Request in hand: "{answer}"', *STEPS)
    assert 'Stopped by a usage limit: "Resets at 4pm (UTC)"' in section(text, "Current State")
    assert "Begin on the request" in section(text, "Immediate Next Step")


def test_a_limit_that_the_agent_got_past_is_not_where_it_stopped(app, claude):
    claude.prompt("Add retries to billing.")
    hit_the_limit(claude)
    talk(claude, "continue", "The retries are in.")
    text = app.handoff().text
    assert 'Last request: "Add retries to billing."' in text
    assert "limit" not in text
    assert "The record ends with the agent's last reply" in section(text, "Immediate Next Step")


def test_finished_work_is_history_and_no_wording_makes_a_rule_or_a_decision(app, session):
    said = ["Use SQLite for the orders. Never log card numbers.", "Actually, use Postgres instead.", "Write the docs."]
    talk(session, said[0], "They are in SQLite.", said[1], "Moved to Postgres.", said[2], "Written.")
    text = app.handoff().text
    headings = [line for line in text.splitlines() if line.startswith("## ")]
    assert headings == ["## Objective", "## Current State", "## Immediate Next Step", "## Important Historical Context"]
    assert section(text, "Objective").startswith('- Last request: "Write the docs."')
    assert in_order(section(text, "Important"), "Later entries override", said[0], "They are in SQLite.", said[1])


@pytest.mark.parametrize("rule", ["Redisは使わないでください。", "别推送", "Nada de dependências novas", "no ORM"])
def test_a_rule_in_any_language_outlasts_many_later_tasks(app, claude, rule):
    talk(claude, "Build the order service.", "Built.", rule, "Ok.")
    for number in range(30):
        talk(claude, f"Add endpoint_{number}.", f"Added endpoint_{number}. " + "It has a test. " * 40, "ok", "Good.")
    text = app.handoff(budget=2000).text
    assert f'- User: "{rule}"' in text
    assert text.count('"ok"') < 8


def test_what_was_typed_in_mid_turn_is_part_of_the_request_in_hand(app, claude):
    claude.prompt("Add the tide table.")
    claude.run("ls", "berth.py")
    claude.write(type="queue-operation", operation="enqueue", content="Work on a branch, not on main.")
    claude.write(type="queue-operation", operation="remove")
    claude.edit("berth.py", "a", "b")
    objective = section(app.handoff().text, "Objective")
    assert in_order(objective, 'Request in hand: "Add the tide', 'while the agent worked: "Work on a branch')


def test_a_short_answer_is_shown_with_the_options_that_it_picks_from(app, claude):
    offer = "I looked at both. " * 60 + "\n\n1. Keep SQLite\n2. Move to Postgres\n\nWhich one?"
    talk(claude, "Look at the store.", offer, "2", "Moved.")
    assert in_order(section(app.handoff().text, "Objective"), '"2"', "2. Move to Postgres")
    for number in range(4):
        talk(claude, f"Add endpoint_{number} to the service.", "Added.")
    assert in_order(section(app.handoff().text, "Important"), "2. Move to Postgres", 'User: "2"')


def test_an_answer_in_a_dialog_is_a_decision_until_the_user_says_more(app, claude):
    claude.prompt("Make orders survive a restart.")
    claude.tool("AskUserQuestion", {"questions": [QUESTION]}, 'The user answered: "Which store?"="SQLite".')
    claude.reply("They are in a file now.")
    assert in_order(section(app.handoff().text, "Decisions"), 'Asked: "Which store?"', "SQLite", "One file")
    talk(claude, "On second thoughts, Postgres.", "Moved.")
    text = app.handoff().text
    assert section(text, "Decisions") == ""
    assert in_order(section(text, "Important"), "survive a restart", "Which store?", "SQLite")


def test_codex_gives_its_answers_and_its_to_do_list_too(app, codex):
    codex.prompt("Make orders survive a restart.")
    calls = [
        ("request_user_input", {"questions": [QUESTION | {"id": "s"}]}, {"answers": {"s": {"answers": ["SQLite"]}}}),
        ("update_plan", {"plan": [{"step": "Write the schema", "status": "in_progress"}]}, "Plan updated"),
    ]
    for name, arguments, output in calls:
        codex.item("function_call", name=name, call_id=name, arguments=json.dumps(arguments))
        codex.item("function_call_output", call_id=name, output=json.dumps(output))
    text = app.handoff().text
    assert in_order(section(text, "Decisions"), "Which store?", "SQLite")
    assert "[in progress] Write the schema" in section(text, "Current State")


def test_a_question_or_a_plan_that_waits_is_open_and_not_decided(app, claude):
    claude.prompt("Make orders survive a restart.")
    begin_call(claude, "AskUserQuestion", {"questions": [QUESTION]})
    text = app.handoff().text
    assert in_order(section(text, "Open Questions"), "Which store?", "SQLite: One file", "Redis")
    assert "Get the user's answer" in section(text, "Immediate Next Step")
    begin_call(claude, "ExitPlanMode", {"plan": PLAN})
    text = app.handoff().text
    assert in_order(section(text, "Open Questions"), "awaits approval", *STEPS)
    assert section(text, "Decisions") == ""


def test_a_refused_plan_gives_way_to_the_approved_one_and_the_reason_is_the_users(app, claude):
    claude.prompt("Add retries to billing.")
    reason = "No library, write it by hand."
    claude.tool("ExitPlanMode", {"plan": "Use tenacity."}, f"{REFUSED} the user said:\n{reason}", failed=True)
    claude.tool("ExitPlanMode", {"plan": PLAN}, "User has approved your plan.")
    text = app.handoff().text
    assert f'Then the user, refusing ExitPlanMode: "{reason}"' in section(text, "Objective")
    assert in_order(section(text, "Decisions"), "The agent's plan, which the user approved", *STEPS)
    assert "tenacity" not in text


def test_a_session_that_starts_on_an_approved_plan_has_it_whole(app, claude):
    plan = "# Retry the charges\n\n" + "\n".join(
        f"- Step {number}: change the part called part_{number}." for number in range(150)
    )
    claude.user(f"Implement the following plan:\n\n{plan}", planContent=plan)
    claude.edit("retry.py", "a", "b")
    handoff = app.handoff()
    assert handoff.session.title == "Retry the charges"
    assert all(f"part_{number}." in section(handoff.text, "Decisions") for number in range(150))
    assert "User:" not in handoff.text


def test_work_that_was_cut_off_says_where_and_what_is_done(app, claude):
    claude.prompt("Migrate the billing tables")
    for number, step in enumerate(["Copy the invoices", "Copy the refunds", "Drop the old", "A mistake"], 1):
        claude.tool("TaskCreate", {"subject": step}, f"Task #{number} created successfully: {step}")
    for number, status in (("1", "completed"), ("2", "in_progress"), ("4", "deleted")):
        claude.tool("TaskUpdate", {"taskId": number, "status": status}, "Updated")
    begin_call(claude, "Bash", {"command": "./copy refunds"})
    text = app.handoff().text
    state = section(text, "Current State")
    assert "> [x] Copy the invoices\n  > [in progress] Copy the refunds\n  > [ ] Drop the old\n" in f"{state}\n"
    assert "Last step (Bash, no result recorded): `./copy refunds`" in state
    assert "A mistake" not in text
    assert "Carry on with the request in hand" in section(text, "Immediate Next Step")


def test_an_interruption_and_a_closing_question_leave_the_next_step_to_the_user(app, claude):
    talk(claude, "Fix the export.", "It is fixed.\n\nコミットしますか？")
    assert 'no answer yet: "コミットしますか？"' in section(app.handoff().text, "Immediate Next Step")
    claude.prompt("Now drop the old tables.")
    claude.user("[Request interrupted by user]")
    assert "The user stopped the agent" in section(app.handoff().text, "Immediate Next Step")


def test_a_report_is_not_hidden_by_a_later_line_about_a_background_task(app, claude):
    talk(claude, "Why is the export slow?", "The cause is a query for each row. " + "It adds up. " * 80)
    claude.user("<task-notification>Finished</task-notification>")
    claude.reply("That was the profiler ending.")
    assert "a query for each row" in section(app.handoff().text, "Current State")


def test_a_recap_stands_only_while_nothing_has_been_said_since(app, claude):
    talk(claude, "Fix the export.", "Fixed.")
    claude.row("system", subtype="away_summary", content="The export is fixed, and not committed.")
    assert "not committed" in section(app.handoff().text, "Objective")
    talk(claude, "commit", "Committed.")
    assert "not committed" not in app.handoff().text


def test_rewound_turns_and_asking_for_the_handoff_are_left_out(app, claude):
    talk(claude, "Add the export", "Added the export.")
    before = claude.last
    talk(claude, "Delete everything.", "Deleted.")
    claude.last = before
    talk(claude, "Make it stream the rows", "It streams them now.", "context zen handoff for codex")
    begin_call(claude, "mcp__pantheon__pantheon_handoff", {})
    text = app.handoff().text
    assert 'Last request: "Make it stream the rows"' in text
    assert "Delete" not in text


def test_the_users_words_survive_compactions_and_a_summary_speaks_only_for_missing_turns(app, session):
    session.compact("Earlier, the user forbade the live segments.")
    talk(session, "Never log card numbers.", "Ok.")
    session.compact("A summary that forgot the rule.")
    talk(session, "Rename the button to something that says what it does.", "Renamed.")
    history = section(app.handoff().text, "Important")
    assert in_order(history, "forbade the live segments", "Never log card numbers.")
    assert "forgot" not in history


@pytest.mark.parametrize(
    ("failed", "later"),
    [
        ("make test", "make test"),
        ("make test", "cd app && make test 2>&1 | tail"),
        ("pytest tests/test_store.py -x", "pytest -q"),
        ("go test ./store", "go test ./..."),
        ("./migrate up --bad-flag", "./migrate up"),
    ],
)
def test_a_failure_that_was_fixed_is_not_current(app, session, failed, later):
    session.prompt("Fix the tests please")
    session.run(failed, "error: broken", status=2)
    session.run(later, "ok")
    session.run("grep -r TODO .", "", status=1)
    session.reply("Done.")
    assert "broken" not in app.handoff().text


@pytest.mark.parametrize("later", ["pytest tests/test_other.py", "ruff check .", "ls"])
def test_a_failure_stays_until_what_failed_has_been_run_again(app, claude, later):
    claude.prompt("Fix the tests please")
    claude.run("pytest -q 2>&1 | tail", "E4417 error: volatile\n1 failed, 3 passed")
    claude.run(later, "ok")
    claude.reply("That is how it stands.")
    assert in_order(app.handoff().text, "- Failed when last run: `pytest -q", "E4417")


def test_a_result_says_if_it_is_from_before_the_latest_edits(app, claude):
    claude.prompt("Fix the tests please")
    claude.run("pytest -q", "3 passed")
    claude.edit("store.py", "a", "b")
    assert "- Passed, before edits to 1 file: `pytest -q`" in app.handoff().text


def test_the_file_trail_follows_renames_and_deletions(app, session):
    session.prompt("Split the store")
    for path in ("src/old.py", "src/scratch.py", "src/kept.py"):
        session.edit(path, "a", "b")
    session.run("git mv src/old.py src/new.py && rm src/scratch.py", "")
    assert sorted(item.text for item in app.state().items if item.role == "file") == ["src/kept.py", "src/new.py"]


def test_a_command_that_is_being_carried_out_comes_with_its_instructions_which_are_not_the_users(app, claude):
    claude.user("<command-name>/commit</command-name>\n<command-args>--auto</command-args>")
    claude.user("Write the message in English.", isMeta=True)
    claude.run("git status", "clean")
    text = app.handoff().text
    assert 'Request in hand: "/commit --auto"' in text
    assert 'The command\'s own instructions: "Write the message in English."' in section(text, "Current State")
    claude.reply("Committed.")
    assert "in English" not in app.handoff().text


def test_a_bare_correction_comes_with_what_it_corrects(app, claude):
    talk(
        claude,
        "Why is the repository so slow?",
        "It packs too often. I would set gc.auto to 0.",
        "no don't set it",
        "Ok.",
    )
    for number in range(20):
        talk(claude, f"Add endpoint_{number} to the service.", "Added.")
    assert in_order(section(app.handoff().text, "Important"), "set gc.auto to 0.", "no don't set it")
