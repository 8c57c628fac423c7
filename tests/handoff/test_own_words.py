"""What the user puts into a handoff: the next step, added items, and changes that an earlier release stored."""

from datetime import UTC, datetime

import pytest
from support import run, section, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import CodexTranscript
from pantheon_desktop.app.services.session_notes import store_note
from pantheon_desktop.core.records import Amendment, Item

NEXT = "Now write the migration.\nLeave the API alone."


@pytest.fixture
def work(claude):
    talk(claude, "Build the order service. Never log **card numbers**, ever. Use SQLite.", "Built. Shall I test it?")
    return claude


def test_the_next_step_is_the_users_and_becomes_the_next_sessions_request(app, work, home):
    assert "the migration" in app.state(next_step=NEXT).text
    assert "the migration" not in app.state().text
    app.handoff(next_step="Something else.")
    text = run("handoff", "--next", NEXT, "--print").stdout
    assert section(text, "Immediate").startswith("- The user says:\n  > Now write the migration.\n  > Leave the API")
    assert "Something else" not in text
    assert "no answer yet" not in text
    later = CodexTranscript(home, start=work.now)
    later.prompt(text)
    later.edit("migration.sql", "a", "b")
    text = app.handoff(later.id).text
    assert "Leave the API alone." in section(text, "Objective")
    assert "Carry on with the request in hand" in section(text, "Immediate")


def test_a_next_step_belongs_to_the_handoff_that_it_was_given_for(app, work, home):
    plain = app.handoff().text
    with_a_step = app.handoff(next_step=NEXT).text
    assert "migration" not in app.state().text
    for pasted, name in ((plain, "plain"), (with_a_step, "with a step")):
        later = CodexTranscript(home, name=name, start=work.now)
        later.prompt(pasted)
        later.reply("I have read it.")
        app.scan()
        text = app.handoff(later.id).text
        has_step = pasted == with_a_step
        assert ("Request in hand:" in text) == has_step
        assert ("migration" in text) == has_step


def test_resume_has_the_next_step_until_work_goes_on(app, work):
    app.handoff(next_step=NEXT)
    work.user("<command-name>/exit</command-name>")
    app.scan()
    assert "Now write the migration." in app.resume().text
    work.run("make migration", "Written")
    app.scan()
    assert "Now write the migration." not in app.resume().text


def test_a_struck_request_takes_its_context_with_it(app, work):
    work.prompt("Yes, on host alpha-7.")
    [request] = [item for item in app.state().items if item.label == "Request in hand"]
    app.amend(work.id, request.id, "strike")
    assert "Just before it" not in app.handoff().text


def test_a_pinned_to_do_list_does_not_outlast_its_update(app, work):
    work.tool("TodoWrite", {"todos": [{"content": "Deploy", "status": "pending"}]}, "ok")
    [to_do] = [item for item in app.state().items if item.text == "[ ] Deploy"]
    app.amend(work.id, to_do.id, "pin")
    work.tool("TodoWrite", {"todos": [{"content": "Deploy", "status": "completed"}]}, "ok")
    text = app.handoff().text
    assert "[ ] Deploy" not in text
    assert "[x] Deploy" in text


def test_an_added_item_is_masked_lasts_and_can_be_taken_back(app, work):
    added = run("state", "--add", "Constraints", "Tabs only. token=ghp_" + "a1B2" * 9)
    talk(work, "Add an index to the orders table.", "Added.")
    rules = section(app.handoff(budget=300).text, "Constraints")
    assert '- Pinned: Added by the user: "Tabs only. token=[masked:' in rules
    run("state", "--restore", added.stdout.split()[-1].rstrip("."), check=True)
    assert "Tabs" not in app.handoff().text


@pytest.mark.parametrize(
    ("where", "text", "message"),
    [("next", "x", "not a section"), ("open", " ", "Give the"), ("open", "x" * 16_001, "at most")],
)
def test_a_bad_addition_says_why(app, work, where, text, message):
    app.scan()
    with pytest.raises(PantheonError, match=message):
        app.add_item(work.id, where, text)


def test_a_message_is_edited_as_a_whole_and_keeps_its_place(app, work):
    [request] = [item for item in app.state().items if item.role == "request"]
    app.amend(work.id, request.id, "edit", "Build the order service.\nUse Postgres.")
    talk(work, "Now write the documentation for everything that you have built so far.", "Written.")
    text = app.handoff().text
    assert "> Build the order service.\n  > Use Postgres." in section(text, "Important")
    assert "SQLite" not in text


@pytest.mark.parametrize(
    ("action", "edit", "rules"),
    [
        ("strike", "", ""),
        ("edit", "Never log anything.", '- Pinned: The user\'s edit: "Never log anything."'),
        ("pin", "", '- Pinned: "Never log card numbers, ever."'),
    ],
)
def test_a_change_to_one_sentence_that_the_first_release_stored_keeps_its_effect(app, work, action, edit, rules):
    app.scan()
    shown = app.show(work.id)
    sentence = Item(
        id="3kq7wzd",
        section="constraints",
        role="rule",
        speaker="user",
        text="Never log card numbers, ever.",
        citation=shown.turns[0].citation,
    )
    note = Amendment(
        id="a" * 10, time=datetime.now(UTC), turn=shown.turns[-1].id, action=action, item=sentence, text=edit
    )
    with app._archive.reading() as reader:
        store_note(app._archive, reader.catalog.session(work.id).header, note)
    text = app.handoff().text
    assert section(text, "Constraints").partition("\n")[2].partition(" [")[0] == rules
    assert ("card numbers" in text) == (action == "pin")
    assert ("Build the order service. […] Use SQLite." in text) == (action != "pin")


def test_the_default_size_that_the_first_release_wrote_into_the_settings_is_not_a_choice(app, configure):
    comment = "# The most that a handoff may take, in tokens of four bytes. "
    comment += "A chat gets half as much again, and a pointer less."
    for written, budget in (
        (f"{comment}\nbudget = 2000", 6000),
        (f"{comment}\nbudget = 2500", 2500),
        ("budget = 2000", 2000),
    ):
        configure(f"[handoff]\n{written}\n")
        assert app.settings().handoff.budget == budget
    configure(f"[handoff]\n{comment}\nbudget = 2000\n")
    app.save_settings("handoff", {"budget": 2000})
    assert app.settings().handoff.budget == 2000
