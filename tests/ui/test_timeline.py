"""The window's list of sessions, and its frame."""

import itertools
from datetime import UTC, datetime

from support import talk

from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, PiTranscript


def titles(user):
    """Return the titles of the listed sessions, from the top."""
    return [row.title for row in user.timeline.arrangement.rows if row.session]


def test_sessions_of_all_clients_are_listed_by_day_and_open_on_a_click(user):
    rows = user.rows("Timeline")
    assert rows[0] in ("Today", "Yesterday")
    assert rows[1].startswith("Retry failed webhooks, billing, Claude Code, ")
    assert "on the branch webhook-retries" in rows[1]
    assert len(titles(user)) == 12
    user.read("Speed up the invoice export")
    user.arrives_at("1.8 seconds")


def test_filters_combine_and_can_be_cleared(user):
    user.choose("Filter by space", "storefront")
    user.choose("Filter by client", "Codex")
    user.until(lambda: titles(user) == ["Fix the flaky checkout test", "Plan the new cart"])
    user.choose("Filter by health", "Time to hand off")
    user.until(lambda: titles(user) == ["Fix the flaky checkout test"])
    user.choose("Filter by space", "handbook")
    user.sees("No sessions match")
    user.click("Clear the filters")
    user.until(lambda: len(titles(user)) == 12)


def test_a_lineage_is_one_chain(user):
    chained = [row for row in user.timeline.arrangement.rows if row.joins_above or row.joins_below]
    assert [(row.title, row.joins_above, row.joins_below) for row in chained] == [
        ("Read from the new cart", False, True),
        ("Plan the new cart", True, True),
        ("Plan the new cart", True, False),
    ]


def test_subagents_nest_under_their_session(user):
    user.press("Ctrl+1", "Right")
    assert user.row("Timeline", "List every place") == 2
    user.press("Down")
    user.arrives_at("Only webhooks/sender.py does")
    user.press("Left", "Left")
    user.until(lambda: len(titles(user)) == 12)


def test_sessions_that_begin_alike_are_told_apart(open_window, home):
    for name in ("login page", "billing report"):
        talk(PiTranscript(home, name=name), f"ok, can you look at the failing tests of the {name}", "Done.")
    for name in ("lexer", "printer"):
        session = ClaudeTranscript(home, name=name)
        session.branch = name
        talk(session, "Carry on with the plan in the notes", "Done.")
    user = open_window()
    user.until(lambda: len(titles(user)) == 4)
    rows = [row for row in user.timeline.arrangement.rows if row.session]
    assert len({(row.title[:34], row.session.branch) for row in rows}) == 4


def test_a_session_is_renamed_in_the_window_and_the_tray(user):
    user.press("Ctrl+R")
    user.answer("Webhooks, second try")
    user.until(lambda: user.session_pane.header.title_label.text() == "Webhooks, second try")
    assert user.row("Timeline", "Webhooks, second try") == 1
    user.until(lambda: user.tray.menu.actions()[0].text() == "Hand off “Webhooks, second try”")


def test_a_session_is_detached_and_joined_again(user):
    detach = user.window.menus.detach
    assert not detach.isEnabled()
    user.read("Plan the new cart")
    for label, title in (("&Detach", "Write to both carts"), ("Re&join", "Plan the new cart")):
        user.window.menus.enable_session_actions(has_session=True)
        assert detach.text().startswith(label)
        detach.trigger()
        user.until(lambda title=title: user.session_pane.header.title_label.text() == title)


def test_a_live_session_updates_in_place(user, home):
    live = PiTranscript(home, start=datetime.now(UTC))
    talk(live, "Add a dark map style", "Which palette?")
    assert user.row("Timeline", "Add a dark map style") == 1
    assert user.session_pane.header.title_label.text() == "Retry failed webhooks"
    user.read("Add a dark map style")
    talk(live, "The blue one", "Done, in blue.")
    user.arrives_at("Done, in blue.")


def test_the_activity_strip_jumps_through_time(user):
    user.window.resize(900, 460)
    strip = user.find("Activity over time")
    view = user.timeline.list
    oldest = user.row("Timeline", "Fix the broken anchors")
    user.until(lambda: view.rowViewportPosition(oldest) > view.height())
    user.click_at(strip, 2, 10)
    assert view.rowViewportPosition(oldest) < view.height()
    strip.setFocus()
    user.press("End")
    assert view.rowAt(0) == 0


def test_the_first_run_names_the_clients_and_can_be_left_at_once(open_window, home):
    write_samples(home)
    user = open_window(first_run=True)
    for text in ("Everything stays on this machine", "Claude Code", "4 session files", "12 sessions archived"):
        user.sees(text)
    user.click("Open my latest session")
    user.arrives_at("FOR UPDATE SKIP LOCKED")
    user.press("Ctrl+W")
    user.open()
    assert not user.space.welcome


def test_an_empty_archive_says_what_to_do(open_window):
    user = open_window()
    user.sees("No sessions yet")
    assert not user.find("Hand off").isEnabled()


def test_the_layout_is_remembered(user):
    user.read("Speed up the invoice export")
    user.window.resize(760, 520)
    user.press("Ctrl+Shift+T", "Ctrl+J", "Ctrl+W")
    assert not user.tray.window
    user.open()
    user.arrives_at("1.8 seconds")
    assert (user.window.width(), user.window.height()) == (760, 520)
    assert user.handoff.isVisible()
    assert not user.session_pane.header.chart_view.isVisible()


def test_a_damaged_layout_is_no_obstacle(open_window, app, claude):
    claude.prompt("Still opens")
    app.paths()["layout"][0].write_bytes(b"[General]\ngeometry=x\npanes=@ByteArray(\xff)\nsession=a,b\n\0[")
    open_window().arrives_at("Still opens")


def test_tab_reaches_every_control_and_each_has_a_name(user):
    from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox
    from support.window_user import name_of

    def walk():
        reached = set()
        for _ in range(60):
            user.press("Tab")
            reached.add(QApplication.focusWidget())
        assert all(map(name_of, reached)), [widget for widget in reached if not name_of(widget)]
        kinds = (QAbstractButton, QAbstractItemView, QComboBox)
        controls = {widget for kind in kinds for widget in user.window.findChildren(kind)}
        usable = {widget for widget in controls if widget.isVisible() and widget.isEnabled()}
        assert {widget for widget in usable - reached if widget.parent() is not user.window.search_box} == set()

    user.press("Ctrl+J")
    user.click_row("The handoff's items", "Never deliver")
    walk()
    user.press("Ctrl+Shift+M")
    walk()
    user.press("Ctrl+,")
    pages = user.find("Settings pages")
    for page in range(pages.count()):
        pages.setCurrentRow(page)
        walk()


def test_text_has_enough_contrast_in_both_themes(qtbot):
    from PySide6.QtGui import QColor

    from pantheon_desktop.ui.window.theme import DARK, LIGHT

    # The formulas and the ratio of 4.5 are those of WCAG 2.
    def linear(channel):
        return channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4

    def luminance(colour):
        red, green, blue, _alpha = QColor(colour).getRgbF()
        return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue)

    foregrounds = ("text", "muted", "accent", "healthy", "watch", "handoff")
    backgrounds = ("page", "side", "inset", "selected")
    pairs = [*itertools.product(foregrounds, backgrounds), ("text", "match"), ("on_accent", "accent")]
    for theme in (LIGHT, DARK):
        for pair in pairs:
            darker, lighter = sorted(luminance(getattr(theme, name)) for name in pair)
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
