"""Previewing, correcting and copying a handoff in the window."""

import sys

import pytest
from support import section

ITEMS = "The handoff's items"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere this would use the real clipboard")


def copy_handoff(user):
    """Click "Copy handoff", wait until it is done, and return the clipboard's text."""
    before = len(user.tray.notices)
    user.click("Copy handoff")
    user.until(lambda: len(user.tray.notices) > before)
    return user.clipboard


def test_what_is_copied_is_what_was_shown(user):
    user.click("Preview handoff")
    user.choose("Hand off for", "For ChatGPT")
    user.until(lambda: user.handoff.state and "You cannot open the files" in user.handoff.state.text)
    user.find("Budget in tokens").setValue(500)
    user.sees("of 500 tokens")
    user.click("Exact text")
    text = copy_handoff(user)
    assert text == user.find("The handoff's text").toPlainText()
    assert len(text.encode()) <= 4 * 500


def test_an_item_leads_to_its_source(user):
    user.press("Ctrl+J")
    user.click_row(ITEMS, "Never deliver the same event twice")
    user.press("Return")
    user.arrives_at("Payment webhooks are lost")


def test_items_can_be_edited_struck_pinned_and_restored(user):
    user.press("Ctrl+J")
    user.click_row(ITEMS, "Keep the payload as it is")
    user.press("F2")
    user.answer("Keep the payload.\nKeep its signature too.")
    user.row(ITEMS, "its signature too")
    user.click_row(ITEMS, "Don't add a new service")
    user.press("Delete")
    user.row(ITEMS, "Struck")
    text = copy_handoff(user)
    assert "> Keep the payload.\n  > Keep its signature too." in text
    assert "Keep the payload as it is" not in text
    assert "a new service" not in text
    user.click_row(ITEMS, "Don't add a new service")
    user.click("Restore")
    user.until(lambda: not user.handoff.state.struck)
    user.click_row(ITEMS, "Don't add a new service")
    user.press("P")
    user.until(lambda: sum(item.pinned for item in user.handoff.state.items) == 2)
    assert "a new service" in section(copy_handoff(user), "Constraints")


def test_the_user_can_add_an_item_and_say_what_comes_next(user):
    user.press("Ctrl+J")
    user.row(ITEMS, "Never deliver")
    user.handoff.toolbar.add_button.menu().actions()[0].trigger()
    user.answer("Tabs only.")
    user.row(ITEMS, "Tabs only.")
    user.find("What comes next").setFocus()
    user.type("Write the runbook")
    user.row(ITEMS, "Write the runbook")
    text = copy_handoff(user)
    assert "Tabs only." in section(text, "Constraints")
    assert section(text, "Immediate").startswith('- The user says: "Write the runbook"')


def test_a_handoff_from_an_earlier_turn_knows_nothing_later(user):
    user.press("Alt+Up", "Alt+Up")
    user.until(lambda: user.here == "You, 2")
    user.press("Ctrl+Shift+J")
    user.find("As of an earlier turn")
    text = copy_handoff(user)
    assert "outbox table" in text
    assert "24 hours" not in text
    user.click("Use the latest turn")
    user.row(ITEMS, "24 hours")


def test_one_click_hands_off_the_open_session(user):
    user.read("Speed up the invoice export")
    user.click("Hand off")
    user.sees("Copied the handoff of “Speed up the invoice export”")
    assert "The CSV columns must stay in the same order" in user.clipboard


def test_a_budget_that_is_still_being_typed_counts(user):
    user.press("Ctrl+J")
    user.sees("of 6,000 tokens")
    user.find("Budget in tokens").setFocus()
    user.press("Ctrl+A")
    user.type("350")
    user.press("Ctrl+Shift+H")
    user.sees("Copied the handoff")
    assert len(user.clipboard.encode()) <= 4 * 350


def test_the_usual_keys_mean_the_usual_on_an_item(user):
    user.press("Ctrl+J")
    user.click_row(ITEMS, "Never deliver the same event twice")
    user.press("Ctrl+P", "Ctrl+C", "Delete")
    assert user.clipboard.startswith("Payment webhooks are lost")
    user.row(ITEMS, "Struck")
    user.press("Ctrl+Z")
    user.until(lambda: not user.handoff.state.struck)
    assert not any(item.pinned for item in user.handoff.state.items)
