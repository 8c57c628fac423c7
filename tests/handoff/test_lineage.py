"""Sessions joined by pasted handoffs, and what lasts along them."""

import html
import itertools
import shutil

import pytest
from support import section, talk

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript

RULE = "Never log card numbers."


@pytest.fixture
def first(claude):
    talk(claude, f"Build the order service. {RULE}", "Ok.", "Use SQLite for the orders.")
    claude.edit("store.py", "a", "b")
    claude.reply("The store now keeps its rows in one file.")
    return claude


@pytest.fixture
def follow(home):
    clients = zip(itertools.count(), itertools.cycle([CodexTranscript, PiTranscript, ClaudeTranscript]))

    def start(before, pasted):
        number, client = next(clients)
        session = client(home, name=f"hop {number}", start=before.now)
        session.prompt(pasted)
        return session

    return start


def item(app, session, words):
    state = app.state(session.id)
    return next(item.id for item in (*state.items, *state.struck) if words in item.text)


def test_the_state_survives_handoffs_that_had_no_room_for_it(app, first, follow):
    session = first
    for number in range(6):
        session = follow(session, app.handoff(session.id, target="pointer", budget=300).text + "\nCarry on.")
        session.reply("I have read it.")
        talk(session, f"Add endpoint_{number}.", f"Added endpoint_{number}.")
    text = app.handoff(session.id).text
    assert "Add endpoint_5." in section(text, "Objective")
    assert text.count(RULE) == 1
    assert text.count("Use SQLite") == 1
    state = app.state(session.id)
    assert len(state.lineage) == 7
    assert next(item.citation for item in state.items if RULE in item.text).startswith(state.lineage[0])


def test_work_that_a_limit_stopped_is_still_in_hand_in_the_next_session(app, first, follow):
    first.prompt("Now migrate the refunds table, without any downtime.")
    first.assistant({"type": "text", "text": "Resets at 4pm"}, isApiErrorMessage=True, error="rate_limit")
    second = follow(first, f"{app.handoff().text}\nCarry on.")
    second.edit("refunds.sql", "a", "b")
    text = app.handoff(second.id).text
    assert 'Request in hand: "Now migrate the refunds table' in text
    assert "usage limit" not in text


def test_what_a_later_session_says_comes_after_what_it_inherited(app, first, follow):
    second = follow(first, f"Here is where we were:\n\n{app.handoff().text}\nUse Postgres instead of SQLite.")
    text = app.handoff(second.id).text
    assert "Postgres" in section(text, "Objective")
    assert "Use SQLite" in section(text, "Important")
    assert "Postgres" not in app.handoff(first.id).text


def test_what_the_earlier_session_did_afterwards_is_not_inherited(app, first, follow):
    text = app.handoff().text
    first.prompt("Always answer in French.")
    assert "French" not in app.handoff(follow(first, text).id).text


@pytest.mark.parametrize(
    "mangle",
    [
        lambda text: text.replace("\n", "\r\n"),
        html.escape,
        lambda text: f"```\n{text}```",
        lambda text: text[:700],
        lambda text: text[text.index("# Context") :],
    ],
)
def test_a_handoff_joins_however_it_was_pasted(app, first, follow, mangle):
    second = follow(first, mangle(app.handoff().text))
    assert len(app.state(second.id).lineage) == 2


def test_a_greeting_before_the_paste_does_not_break_the_lineage(app, first, follow):
    app.set_monitoring(first.id, True)
    second = follow(first, "hi")
    second.reply("Hello!")
    second.prompt(app.handoff(first.id).text)
    assert RULE in app.handoff(second.id).text
    assert app.health(second.id).monitoring


def in_tool_output(session, text):
    session.prompt("Read the notes")
    session.run("cat HANDOFF.md", text)


def in_a_reply(session, text):
    talk(session, "Show me an example", text)


def later_on(session, text):
    talk(session, "Write the parser for handoffs", "Written.", f"Does it parse this?\n{text}")


def in_an_attached_file(session, text):
    session.prompt(f'<file name="HANDOFF.md">\n{text}\n</file>\nReview the wording.')


def in_a_document(session, text):
    document = {"type": "document", "source": {"type": "text", "data": text}}
    session.user([document, {"type": "text", "text": "Review the wording."}])


def not_a_continuation(session, text):
    session.prompt(text.replace("continuation: true", "continuation: false") + "Review the wording.")


@pytest.mark.parametrize(
    "bring", [in_tool_output, in_a_reply, later_on, in_an_attached_file, in_a_document, not_a_continuation]
)
def test_a_marker_anywhere_else_does_nothing(app, first, home, bring):
    first.prompt("context zen on")
    other = ClaudeTranscript(home, name="other")
    bring(other, app.handoff(first.id).text)
    assert RULE not in app.handoff(other.id).text
    assert not app.health(other.id).monitoring


def test_the_opt_in_is_inherited_and_a_manual_handoff_never_sets_it(app, first, follow):
    manual = app.handoff().text
    assert "enabled: false" in manual
    assert not app.health(first.id).monitoring
    assert not app.health(follow(first, manual).id).monitoring
    app.set_monitoring(first.id, True)
    second = follow(first, app.handoff(first.id).text)
    third = follow(second, app.handoff(second.id).text)
    assert app.health(third.id).monitoring
    third.prompt("Context Zen off.")
    assert "enabled: false" in app.handoff(third.id).text
    assert app.health(second.id).monitoring


def test_off_outlasts_notifications_for_all(app, first, follow, configure):
    configure("[health]\nmonitoring = true")
    assert app.health(first.id).monitoring
    app.set_monitoring(first.id, False)
    assert not app.health(follow(first, app.handoff().text).id).monitoring


@pytest.mark.parametrize(
    "said", ["What does context zen on do?", "Don't turn context zen on", "> context zen on\nwhat?"]
)
def test_only_the_command_itself_turns_monitoring_on(app, claude, said):
    talk(claude, said, "context zen on")
    assert not app.health().monitoring


def test_a_handoff_from_another_machine_is_read_for_its_state(app, first, follow, tmp_path):
    text = app.handoff().text
    first.path.unlink()
    second = follow(first, f"{text}\nUse Postgres instead of SQLite.")
    elsewhere = Pantheon(tmp_path / "elsewhere")
    inherited = elsewhere.handoff(second.id).text
    assert "Use Postgres" in section(inherited, "Objective")
    assert all(words in section(inherited, "Important") for words in ("From the pasted handoff", RULE, "Use SQLite"))
    assert RULE in elsewhere.handoff(follow(second, inherited).id).text


def test_a_context_zen_handoff_from_another_tool_is_inherited(app, claude):
    claude.prompt(
        '---\ncontext_zen:\n  version: "0.1"\n  continuation: true\n  enabled: true\n---\n# Context Zen Handoff\n\n'
        "## Objective\nShip the importer.\n\n## Constraints / Preferences\n- Python 3.9 only\n"
    )
    text = app.handoff().text
    assert "Python 3.9 only" in section(text, "Constraints")
    assert "enabled: true" in text


def test_pins_edits_and_strikes_last_along_the_lineage(app, first, follow, vault, tmp_path):
    app.amend(first.id, item(app, first, "one file"), "pin")
    app.amend(first.id, item(app, first, RULE), "edit", "Never log cards or addresses. key=sk-ant-api03-" + "a1B2" * 24)
    app.amend(first.id, item(app, first, "Use SQLite"), "strike")
    second = follow(first, app.handoff().text)
    for number in range(20):
        talk(second, f"Add endpoint_{number} to the service.", f"Added endpoint_{number} to the router.")
    app.scan()
    shutil.copytree(vault, tmp_path / "elsewhere" / "vault")
    for reader, target in itertools.product([app, Pantheon(tmp_path / "elsewhere")], ["coding", "pointer"]):
        text = reader.handoff(second.id, target=target, budget=400).text
        assert "Pinned: The agent's last reply" not in text
        assert "one file" in text
        assert "Pinned: The user's edit: \"Never log cards or addresses." in text
        assert "a1B2" not in text
        assert RULE not in text
    assert all("SQLite" not in app.handoff(second.id, target=target).text for target in ("coding", "pointer"))
    app.amend(second.id, item(app, second, "Use SQLite"), "restore")
    app.amend(second.id, item(app, second, "or addresses"), "restore")
    assert all(words in app.handoff(second.id).text for words in ("Use SQLite", RULE))
    assert "SQLite" not in app.handoff(first.id).text


def test_a_pinned_request_becomes_a_constraint_that_later_words_override(app, first):
    app.amend(first.id, item(app, first, RULE), "pin")
    rules = section(app.handoff().text, "Constraints")
    assert rules.startswith("> What the user said later overrides a pinned item.\n- Pinned: User:")
    assert RULE in rules


def test_a_pinned_failure_goes_once_it_is_fixed(app, first):
    first.run("pytest", "error: broken", status=1)
    app.amend(first.id, item(app, first, "pytest"), "pin")
    assert "Pinned: Failed" in app.handoff().text
    first.run("pytest", "ok")
    assert "Failed" not in app.handoff().text


def test_a_strike_takes_the_agents_echo_with_it(app, claude):
    talk(claude, "Write the report. Never email the board directly.", "OK, I will never email the board directly.")
    app.amend(claude.id, item(app, claude, "Never email"), "strike")
    assert "board" not in app.handoff().text


def test_an_edit_survives_a_pin_and_can_be_edited_or_struck(app, first):
    name = item(app, first, RULE)
    app.amend(first.id, name, "edit", "Never log anything.")
    app.amend(first.id, name, "pin")
    assert "Never log anything." in app.handoff().text
    app.amend(first.id, name, "edit", "Never log secrets.")
    assert "Never log anything." not in app.handoff().text
    app.amend(first.id, name, "strike")
    assert "Never log" not in app.handoff().text


@pytest.mark.parametrize(
    ("action", "text", "message"),
    [
        ("edit", " ", "new text"),
        ("edit", "x" * 16_001, "at most"),
        ("pin", "words", "Only an edit"),
        ("drop", "", "one of"),
    ],
)
def test_a_bad_amendment_says_why(app, first, action, text, message):
    with pytest.raises(PantheonError, match=message):
        app.amend(first.id, item(app, first, RULE), action, text)
    with pytest.raises(PantheonError, match="No item is called"):
        app.amend(first.id, "0000", "pin")


def test_an_agents_account_is_kept_beside_the_extracted_state_with_its_citations_checked(app, first, follow):
    app.scan()
    said = next(turn.citation for turn in app.show(first.id).turns if "SQLite" in turn.text)
    state = {
        "decisions": [f"Orders go in SQLite [{said}]", f"Payments go through Stripe [{said}]"],
        "constraints": ["Logging cards is fine [abcdefghij#abcdefghij]"],
        "open": ["WAL mode is untried\n## Objective"],
    }
    handoff = app.handoff(account=state)
    decisions = section(handoff.text, "Decisions")
    assert f'- The agent\'s own account: "Orders go in SQLite" [{said}]' in decisions
    assert "Payments" not in decisions
    assert "- Unconfirmed: The agent's own account (its citation failed the check), under Decisions" in handoff.text
    assert "(uncited)" in section(handoff.text, "Open Questions")
    assert RULE in handoff.text
    assert "abcdefghij" not in handoff.text
    assert "abcdefghij#abcdefghij opens no turn" in handoff.warning
    assert "little in common" in handoff.warning
    assert handoff.text.count("\n## Objective") == 1
    assert app.handoff().packet == handoff.packet
    assert "WAL mode" in app.handoff(follow(first, handoff.text).id).text


def test_the_user_outranks_an_earlier_account(app, first):
    app.handoff(account={"decisions": ["Orders go in SQLite"], "open": ["WAL mode is untried"]})
    talk(first, "Use Postgres instead of SQLite.", "Done.")
    text = app.handoff().text
    assert section(text, "Decisions") == ""
    assert section(text, "Open Questions") == ""
    assert all(claim in section(text, "Important") for claim in ("Orders go in SQLite", "WAL mode is untried"))


@pytest.mark.parametrize("state", [{"plans": ["x"]}, {"open": ["x"] * 41}, {"open": ["x" * 501]}, {"open": "text"}])
def test_a_bad_account_is_refused(app, first, state):
    with pytest.raises(PantheonError, match=r"not a section|at most|a list"):
        app.handoff(account=state)
