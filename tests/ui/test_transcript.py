"""Reading one session in the window."""

import pytest
from support import talk


def current_card(user):
    """Return the layout of the card that the user is reading, or None while it loads."""
    view = user.session_pane.transcript
    return view.card_layout(view.reading_row)


def test_tool_calls_are_one_line_until_opened_and_edits_are_diffs(user):
    row = user.row("Transcript", "Bash, failed")
    assert user.rows("Transcript")[row] == "Bash, failed, pytest tests/webhooks -q"
    user.click_row("Transcript", "Bash, failed")
    user.arrives_at("delivered 2 times")
    user.press("Ctrl+2", "Up", "Up", "Right")
    user.arrives_at("-delay = 60\n+delay = min(60 * 2**attempt, 3600)")


def test_markdown_is_rendered_and_code_is_highlighted(user):
    document = user.until(lambda: current_card(user)).document
    assert "`" not in document.toPlainText()
    colours = {document.find(word).charFormat().foreground().color().name() for word in ("return", "SELECT", "Nothing")}
    assert len(colours) == 3


def test_compactions_rewinds_and_gaps_are_marked(open_window, claude):
    talk(claude, "Start", "Started.")
    fork = claude.last
    talk(claude, "A wrong turn", "Went there.")
    claude.last = fork
    talk(claude, "The right turn", "Here.")
    claude.compact("So far, so good.")
    with claude.path.open("ab") as file:
        file.write(b'{"type": "user", "mess\n')
    talk(claude, "Go on", "The end.")
    user = open_window()
    user.arrives_at("The end.")
    for mark in ("You, rewound, A wrong turn", "Context compacted", "Gap in the capture"):
        user.row("Transcript", mark)


def test_prompts_can_be_stepped_through(user):
    user.press("Alt+Up")
    user.arrives_at("Every minute is too eager")
    user.press("Alt+Up", "Alt+Up")
    user.arrives_at("Payment webhooks are lost")
    user.press("Alt+Up")
    user.sees("There is no earlier prompt.")
    user.press("Alt+Down")
    user.until(lambda: user.here == "You, 2")


def test_find_reaches_folded_and_hidden_output(user):
    user.press("Ctrl+T", "Ctrl+F")
    user.type("PASSED in")
    user.sees("1 of 2")
    user.arrives_at("18 passed in 2.1s")
    user.press("Return")
    user.arrives_at("20 passed in 2.6s")
    assert current_card(user).matches
    user.type(" vain")
    user.sees("No matches")


def test_a_copied_citation_opens_the_same_turn(user, app):
    user.press("Alt+Up", "Ctrl+Shift+C")
    cited = user.clipboard
    assert app.show(cited, around=0).turns[0].text.startswith("Every minute is too eager")
    user.read("Speed up the invoice export")
    user.press("Ctrl+O")
    user.answer(f" [{cited}] ")
    user.arrives_at("Every minute is too eager")
    user.press("Ctrl+O")
    user.answer("zzzzzzzzzz#zzzzzzzzzz")
    user.sees("zzzzzzzzzz")


def test_the_chart_and_the_reasons_lead_to_their_turns(user, app):
    user.read("Fix the flaky checkout test")
    view = user.find("Context over the session")
    chart = user.until(lambda: view.chart)
    assert [point.state for point in (chart.points[0], chart.points[-1])] == ["healthy", "handoff"]
    user.click_at(view, view.plot_area.left() + view.plot_area.width() * chart.corrections[1].x, 30)
    user.arrives_at("Revert that.")
    [reason] = [
        reason for reason in app.health(user.session_pane.session_id).reasons if "correct the agent" in reason.text
    ]
    user.click(f"› {reason.text}")
    user.until(lambda: user.session_pane.citation == reason.citations[0])


def test_a_session_exports_as_markdown(user, home):
    user.press("Ctrl+E")
    user.answer()
    user.sees("Exported to")
    text = (home / "retry-failed-webhooks.md").read_text(encoding="utf-8")
    assert text.startswith("# Retry failed webhooks\n")
    assert "AssertionError: event 7c1e was delivered 2 times" in text


def test_only_the_turns_in_view_are_read(open_window, pi):
    talk(pi, *(f"Message {number}" for number in range(1500)))
    user = open_window()
    user.arrives_at("Message 1499")
    assert user.rows("Transcript").count("Loading") > 1400
    user.press("Ctrl+2", "Home")
    user.arrives_at("Message 0")


def test_a_long_output_shows_the_part_that_was_sought(open_window, pi):
    pi.prompt("Run it")
    pi.run("make", "a line of output\n" * 20_000 + "the needle\n" + "more\n" * 500)
    user = open_window()
    user.arrives_at("make")
    user.press("Ctrl+F")
    user.type("needle")
    user.arrives_at("the needle")
    assert "Open the whole turn" in user.here
    user.press("Escape", "Ctrl+C")
    assert user.until(lambda: user.clipboard).count("a line of output") == 20_000


@pytest.mark.parametrize("kind", ["prompt", "reply", "output", "summary"])
def test_archived_text_never_acts_as_html_or_loads_anything(open_window, pi, home, kind):
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QLabel

    picture = (home / "picture.png").as_uri()
    tags = f'<h1>Big</h1><img src="{picture}"><style>p {{ background: url({picture}) }}</style>'
    text = f'{tags}\n\n![x]({picture}) [open]({picture}) [run](javascript:x) <{picture}>\n\n```"><img src=x>\n<b>\n```'
    pi.title(tags)
    write = {"prompt": pi.prompt, "reply": pi.reply, "summary": pi.compact, "output": lambda out: pi.run("cat", out)}
    pi.prompt("First")
    write[kind](text)
    user = open_window()
    user.until(lambda: user.session_pane.outline)
    user.press("Ctrl+2", "End", "Right")
    user.arrives_at(tags)
    formats = user.until(lambda: current_card(user)).document.allFormats()
    assert not any(text_format.isImageFormat() for text_format in formats)
    assert not any(text_format.toCharFormat().anchorHref() for text_format in formats)
    labels = [label for label in user.window.findChildren(QLabel) if "<h1>" in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_find_steps_through_each_match_as_it_is_shown(open_window, claude):
    claude.prompt("Which helper?")
    claude.reply("Use the **retry** helper, the `retry` helper.\n\n" + "Filler.\n\n" * 200 + "Last, the retry helper!")
    user = open_window()
    user.arrives_at("Filler")
    user.press("Ctrl+F")
    user.type("the retry helper")

    def character_after_the_match():
        card = current_card(user)
        if not card or not card.current_match:
            return None
        return card.document.characterAt(card.current_match.selectionEnd())

    for number, mark in enumerate(",.!", 1):
        user.sees(f"{number} of 3")
        user.until(lambda mark=mark: character_after_the_match() == mark)
        user.press("Return")
    claude.prompt("Why the retry helper?")
    user.sees("1 of 4")
