"""Which messages, plans and lists still belong to work that is unfinished."""

import pytest
from support import section, talk

TASK = "Split the payment module into a gateway, a ledger and refunds."


def long_plan(steps):
    return "\n".join(
        f"{step}. Move table t{step} with care, and count its rows afterwards." for step in range(1, steps + 1)
    )


def approve(claude, plan):
    claude.prompt("Plan the migration, in order.")
    claude.tool("ExitPlanMode", {"plan": plan}, "User has approved your plan.")
    claude.edit("t1.sql", "a", "b")


@pytest.mark.parametrize("word", ["stop", "revert", "no"])
def test_a_last_message_of_one_word_is_shown_and_directs_the_next_step(app, claude, word):
    claude.prompt(TASK)
    claude.edit("gateway.py", "a", "b")
    claude.prompt(word)
    text = app.handoff().text
    assert f'Then the user: "{word}"' in section(text, "Objective")
    assert "Act on the user's last message" in section(text, "Immediate")


def test_a_note_says_if_the_user_has_spoken_since(app, claude):
    talk(claude, TASK, "I will delete the old script.")
    claude.run("rm old.sh", "Blocked by a hook", 1)
    claude.prompt("Keep that script.")
    claude.edit("gateway.py", "a", "b")
    assert "Agent, before the user's last message: \"I will delete" in app.handoff().text


def test_an_old_question_is_kept_where_there_is_room(app, claude):
    talk(claude, TASK, "Done.", "Why is there a lock file after every commit?", "Two commands ran at once. " * 30)
    for number in range(25):
        talk(claude, f"Now rename the helper number {number} in the gateway.", "Renamed.")
    assert "Why is there a lock file" in app.handoff().text


def test_an_answer_of_one_word_outlasts_later_tasks(app, claude):
    talk(claude, TASK, "Which store do you want for the ledger?", "sqlite", "Fine.")
    for number in range(12):
        talk(claude, f"Now rename the helper number {number} in the gateway.", "Renamed.")
    history = section(app.handoff().text, "Important")
    assert history.index("Which store") < history.index('"sqlite"')


def test_many_messages_in_mid_turn_do_not_push_out_the_request(app, claude):
    claude.prompt(TASK)
    for number in range(8):
        claude.edit("gateway.py", "a", "b")
        claude.row("attachment", attachment={"type": "queued_command", "prompt": f"Keep the name of helper {number}."})
    objective = section(app.handoff().text, "Objective")
    assert f'Request in hand: "{TASK}"' in objective
    assert objective.count("Keep the name") == 8


def test_an_approved_plan_stays_whole_after_a_question_but_is_no_longer_vouched_for(app, claude):
    approve(claude, long_plan(40))
    claude.reply("Step 1 is done. Which database?")
    claude.prompt("Postgres 16. Drop step 2.")
    claude.edit("t3.sql", "a", "b")
    text = app.handoff().text
    assert section(text, "Current State").count("with care") == 40
    assert "approved before their later messages" in text
    assert section(text, "Decisions") == ""


def test_a_plan_that_was_agreed_in_plain_words_stays_whole_after_a_question(app, claude):
    talk(claude, "Plan the migration, in order.", f"{long_plan(40)}\n\nShall I go ahead?", "Go ahead.")
    claude.edit("t1.sql", "a", "b")
    claude.reply("Step 1 is done. Which database?")
    claude.prompt("Postgres 16.")
    claude.edit("t2.sql", "a", "b")
    assert app.handoff().text.count("with care") == 40


def test_a_plan_that_is_too_long_takes_the_room_that_there_is(app, claude):
    approve(claude, long_plan(500))
    handoff = app.handoff()
    assert 5500 < handoff.tokens <= 6000
    assert "[…]" in section(handoff.text, "Decisions")


def test_an_open_to_do_list_outlasts_short_answers(app, claude):
    claude.prompt(TASK)
    claude.tool("TodoWrite", {"todos": [{"content": "Move the ledger", "status": "pending"}]}, "ok")
    claude.reply("Which database?")
    talk(claude, "Postgres 16.", "Which schema?", "The public one.")
    claude.edit("ledger.py", "a", "b")
    assert "[ ] Move the ledger" in section(app.handoff().text, "Current State")


def test_a_call_to_pantheon_after_a_remark_leaves_the_request_open(app, claude):
    talk(claude, TASK, "I will first see what was decided.")
    claude.tool("mcp__pantheon__pantheon_retrieve", {"query": "ledger"}, "Nothing.")
    assert "Carry on with the request in hand" in app.handoff().text


def test_only_a_notification_is_a_notice(app, claude):
    talk(claude, TASK, "I will start with the gateway.")
    claude.user("The date has changed.", isMeta=True)
    claude.edit("gateway.py", "a", "b")
    assert "Carry on with the request in hand" in app.handoff().text
    claude.reply("The tests run in the background.")
    claude.user("<task-notification>The tests have failed.</task-notification>")
    claude.edit("gateway.py", "b", "c")
    text = app.handoff().text
    assert "which follow up a background task" in text
    assert "The tests have failed." in text


def test_the_query_of_a_link_is_no_question(app, claude):
    talk(claude, TASK, "Done. See https://example.com/pull?id=4 for the result.")
    assert "The agent asked" not in app.handoff().text


@pytest.mark.parametrize("later", ["pytest tests/test_other.py", "pytest --collect-only"])
def test_a_narrower_run_after_an_edit_does_not_clear_a_failure(app, claude, later):
    claude.prompt(TASK)
    claude.run("pytest tests; echo done", "3 failed\ndone")
    claude.edit("gateway.py", "a", "b")
    claude.run(later, "1 passed")
    assert "Failed when last run, before edits to 1 file: `pytest tests; echo done`" in app.handoff().text


def test_a_text_with_no_words_is_marked_as_cut(app, claude):
    talk(claude, TASK, "---")
    assert 'last reply: "[…]"' in app.handoff().text
